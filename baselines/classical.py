"""Lee and Kim's `random_forest`, `svm` and `logistic`, from scikit-learn."""

import json
from abc import abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from gnn_tax.console import track
from gnn_tax.encoders.categorical import category_codes, target_encoding
from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.encoders.ordinal import OrdinalEncoder
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import pr_auc, roc_auc
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.flat import FlatModel, require_choice, require_counts, require_positive
from gnn_tax.samples.rows import Samples
from gnn_tax.training.context import Context

_ROWS_SCORED = 50_000  # at a time
_ROWS_FOR_LOSS = 5000
_TREES_AT_A_TIME = 50


class Estimator(FlatModel):
    """By default it reads numbers as normal scores and categories one-hot, as the networks' encoder gives them."""

    cpu_only = True
    encoder: Any
    estimator: Any

    @abstractmethod
    def _fit(self, frame: pd.DataFrame, labels: np.ndarray, context: Context) -> None:
        """Set `encoder`, a dataclass of plain values, and `estimator`."""

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        frame = self.frame(inputs, train.rows)
        self._fit(frame, train.label, context)
        some = slice(None, None, 1 + len(train) // _ROWS_FOR_LOSS)
        context.log("train/loss", log_loss(train.label[some], self.score_frame(frame.iloc[some]), labels=[0, 1]), 1)
        scores = self.score(inputs, validation.rows)
        context.log("validation/pr_auc", pr_auc(validation.label, scores), 1)
        context.log("validation/roc_auc", roc_auc(validation.label, scores), 1)

    def score_frame(self, frame: pd.DataFrame) -> np.ndarray:
        parts = (frame.iloc[at : at + _ROWS_SCORED] for at in range(0, len(frame), _ROWS_SCORED))
        return np.concatenate([self._probabilities(self._matrix(part)) for part in parts])

    def save(self, folder: Path) -> None:
        import skops.io

        (folder / "encoder.json").write_text(json.dumps(asdict(self.encoder)))
        skops.io.dump(self.estimator, folder / "estimator.skops", compression=ZIP_DEFLATED, compresslevel=1)

    def load(self, folder: Path, device: str) -> None:
        import skops.io

        self.encoder = self._encoder(**json.loads((folder / "encoder.json").read_text()))
        try:
            self.estimator = skops.io.load(folder / "estimator.skops", trusted=["sklearn.tree._tree.Tree"])
        except skops.io.exceptions.UntrustedTypesFoundException as error:
            raise UserError(
                f"{folder} holds objects that this model never saves, so it was not opened: {error}"
            ) from None

    def _encoder(self, **saved: Any) -> Any:
        return FrameEncoder(**saved)

    def _matrix(self, frame: pd.DataFrame) -> np.ndarray:
        return self.encoder.dense(frame).double().numpy()

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return expit(self.estimator.decision_function(matrix))


@dataclass
class Logistic(Estimator):
    C: float = 1.0
    max_iter: int = 2000  # scikit-learn's 100 often stops short

    def __post_init__(self) -> None:
        require_positive(self, "C")
        require_counts(self, "max_iter")

    def _fit(self, frame: pd.DataFrame, labels: np.ndarray, context: Context) -> None:
        self.encoder = FrameEncoder.fit(frame)
        self.estimator = LogisticRegression(C=self.C, max_iter=self.max_iter).fit(self._matrix(frame), labels)
        if self.estimator.n_iter_[0] >= self.max_iter:
            context.facts["iterations_cap"] = self.max_iter


@dataclass
class SVM(Estimator):
    """Its score is the logistic function of the margin, so that 0.5 is the machine's own boundary.

    The exact solver's time grows with the square of the rows. Above `exact_rows`, a linear machine with the squared
    hinge loss is fitted instead, for `rbf` on `components` Nyström features of at most `max_rows` rows.
    """

    kernel: str = "rbf"
    C: float = 1.0
    class_weight: str | None = None
    exact_rows: int = 20_000
    components: int = 500
    max_rows: int = 300_000

    def __post_init__(self) -> None:
        require_choice(self, "kernel", "rbf", "linear")
        require_choice(self, "class_weight", None, "balanced")
        require_positive(self, "C")
        require_counts(self, "exact_rows", "components", "max_rows")

    def _fit(self, frame: pd.DataFrame, labels: np.ndarray, context: Context) -> None:
        self.encoder = FrameEncoder.fit(frame)
        if len(labels) > self.max_rows:
            # Evenly through the rows in the order of their labels, so that both classes keep their shares.
            order = np.lexsort([np.random.default_rng(context.seed).random(len(labels)), labels])
            kept = np.sort(order[np.linspace(0, len(labels) - 1, self.max_rows).astype(int)])
            frame, labels, context.facts["rows_cap"] = frame.iloc[kept], labels[kept], self.max_rows
        matrix = self._matrix(frame)
        shared = {"C": self.C, "class_weight": self.class_weight, "random_state": context.seed}
        if len(labels) <= self.exact_rows:
            self.estimator = SVC(kernel=self.kernel, cache_size=1000, **shared)
        elif self.kernel == "linear":
            self.estimator = LinearSVC(dual=False, **shared)
            context.facts["solver_approximation"] = "squared hinge loss"
        else:
            gamma = 1 / (matrix.shape[1] * float(matrix.var() or 1))  # SVC's `scale`
            features = Nystroem(gamma=gamma, n_components=min(self.components, len(labels)), random_state=context.seed)
            self.estimator = make_pipeline(features, LinearSVC(dual=False, **shared))
            context.facts["kernel_approximation"] = f"Nystroem, {features.n_components} components, squared hinge loss"
        self.estimator.fit(matrix, labels)


@dataclass
class RandomForest(Estimator):
    """Categories are numbered by their training rate, so that one split can part the risky ones from the rest."""

    trees: int = 500
    min_samples_leaf: int = 1
    max_features: str | float = "sqrt"

    def __post_init__(self) -> None:
        require_counts(self, "trees", "min_samples_leaf")
        share = self.max_features
        if share not in ("sqrt", "log2") and not (isinstance(share, float) and 0 < share <= 1):
            raise UserError(f"model.max_features={share} must be sqrt, log2 or a share of the columns, such as 0.3.")

    def _fit(self, frame: pd.DataFrame, labels: np.ndarray, context: Context) -> None:
        self.encoder = OrdinalEncoder.fit(frame)
        for name, texts in self.encoder.vocabularies.items():
            lift = target_encoding(category_codes(frame[name], texts), labels, len(texts))
            texts[:] = [texts[code] for code in np.argsort(lift[:-1], kind="stable")]
        matrix = self._matrix(frame)
        settings = {"min_samples_leaf": self.min_samples_leaf, "max_features": self.max_features}
        self.estimator = RandomForestClassifier(random_state=context.seed, warm_start=True, **settings)
        # As many threads as LightGBM would take, so that a sweep's jobs keep to their share of the cores.
        self.estimator.n_jobs = torch.get_num_threads()
        for trees in track([*range(_TREES_AT_A_TIME, self.trees, _TREES_AT_A_TIME), self.trees], "Training"):
            self.estimator.set_params(n_estimators=trees).fit(matrix, labels)
        self.estimator.n_jobs = 1  # threads would add up the trees in any order

    def _encoder(self, **saved: Any) -> OrdinalEncoder:
        return OrdinalEncoder(**saved)

    def _matrix(self, frame: pd.DataFrame) -> np.ndarray:
        return self.encoder.matrix(frame)

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return self.estimator.predict_proba(np.ascontiguousarray(matrix))[:, 1]
