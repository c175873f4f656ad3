"""Lee and Kim's `random_forest`, `svm` and `logistic`, from scikit-learn."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal
from zipfile import ZIP_DEFLATED

import numpy as np
import pandas as pd
import torch
from pydantic import BeforeValidator, Field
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
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.base import Learned
from gnn_tax.models.flat import FlatModel, log_validation, row_batches
from gnn_tax.models.storage import read_state
from gnn_tax.output.files import write_json
from gnn_tax.samples.rows import Samples
from gnn_tax.settings import Count, Fraction
from gnn_tax.training.context import Context

InversePenalty = Annotated[float, Field(gt=0)]  # may be infinite, for no penalty
_ROWS_FOR_LOSS = 5000
_TREES_AT_A_TIME = 50


class SklearnModel(FlatModel):
    """An encoder and a scikit-learn estimator, which is saved with skops.

    Unless a subclass says otherwise, it reads numbers as normal scores and categories one-hot, from `FrameEncoder`.
    """

    cpu_only = True
    encoder_class: ClassVar[type[FrameEncoder | OrdinalEncoder]] = FrameEncoder
    encoder = Learned[Any]()
    estimator = Learned[Any]()

    @abstractmethod
    def _fit_estimator(self, frame: pd.DataFrame, labels: np.ndarray, context: Context) -> None:
        """Set `estimator`. The encoder is already fitted."""

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        frame = self.frame(inputs, train.rows)
        self.encoder = self.encoder_class.fit(frame)
        self._fit_estimator(frame, train.label, context)
        some = slice(None, None, 1 + len(train) // _ROWS_FOR_LOSS)
        context.log("train/loss", log_loss(train.label[some], self.score_frame(frame.iloc[some]), labels=[0, 1]), 1)
        log_validation(context.log, validation.label, self.score(inputs, validation.rows), 1)

    def score_frame(self, frame: pd.DataFrame) -> np.ndarray:
        return np.concatenate([self._probabilities(batch) for batch in row_batches(frame)])

    def save(self, folder: Path) -> None:
        import skops.io

        write_json(folder / "encoder.json", self.encoder)
        skops.io.dump(self.estimator, folder / "estimator.skops", compression=ZIP_DEFLATED, compresslevel=1)

    def load(self, folder: Path, device: str) -> None:
        import skops.io

        self.encoder = read_state(folder / "encoder.json", self.encoder_class)
        try:
            self.estimator = skops.io.load(folder / "estimator.skops", trusted=["sklearn.tree._tree.Tree"])
        except skops.io.exceptions.UntrustedTypesFoundException as error:
            raise UserError(
                f"{folder} holds objects that this model never saves, so it was not opened: {error}"
            ) from None

    def _matrix(self, frame: pd.DataFrame) -> np.ndarray:
        return self.encoder.dense(frame).double().numpy()

    def _probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        return expit(self.estimator.decision_function(self._matrix(frame)))


@dataclass
class Logistic(SklearnModel):
    """`model=logistic`: logistic regression on normal scores and one-hot categories.

    Args:
        C: The inverse of the L2 penalty's strength, above 0.
        max_iter: The solver's most iterations, 1 or more. Reaching it records `iterations_cap`.
    """

    C: InversePenalty = 1.0
    max_iter: Count = 2000  # scikit-learn's 100 often stops short

    def _fit_estimator(self, frame: pd.DataFrame, labels: np.ndarray, context: Context) -> None:
        self.estimator = LogisticRegression(C=self.C, max_iter=self.max_iter).fit(self._matrix(frame), labels)
        if self.estimator.n_iter_[0] >= self.max_iter:
            context.facts["iterations_cap"] = self.max_iter


@dataclass
class SVM(SklearnModel):
    """`model=svm`: a support vector machine on normal scores and one-hot categories.

    Its raw score is the logistic function of the margin, so that 0.5 is the machine's own boundary.

    Args:
        kernel: `rbf` or `linear`.
        C: The inverse of the penalty's strength, above 0.
        class_weight: `balanced` weighs the two classes equally, and None weighs the rows equally.
        exact_rows: The most training rows for the exact solver, whose time grows with their square. With more, a linear
            machine with the squared hinge loss is fitted, and the run records an approximation. 1 or more.
        components: The number of Nyström features that this linear machine reads under `rbf`, 1 or more.
        max_rows: Beyond so many training rows, a stratified sample is taken and recorded as `rows_cap`. 1 or more.
    """

    kernel: Literal["rbf", "linear"] = "rbf"
    C: InversePenalty = 1.0
    class_weight: Literal["balanced", None] = None
    exact_rows: Count = 20_000
    components: Count = 500
    max_rows: Count = 300_000

    def _fit_estimator(self, frame: pd.DataFrame, labels: np.ndarray, context: Context) -> None:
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


def _refuse_count(value: object) -> object:
    if isinstance(value, int):
        raise ValueError("must be sqrt, log2 or a share of the columns, such as 0.3 or 1.0")
    return value


@dataclass
class RandomForest(SklearnModel):
    """`model=random_forest`: a forest whose trees are grown in full, so that the saved model grows with the rows.

    Categories are numbered in the order of their target encoding, so that one split can part the risky from the rest.

    Args:
        trees: The number of trees, 1 or more.
        min_samples_leaf: The fewest training rows in a leaf, 1 or more.
        max_features: The columns tried at each split: `sqrt` or `log2` of their number, or a share above 0, such as
            0.3 or 1.0. A whole number is refused, since scikit-learn would take it for a count.
    """

    trees: Count = 500
    min_samples_leaf: Count = 1
    max_features: Annotated[Literal["sqrt", "log2"] | Fraction, BeforeValidator(_refuse_count)] = "sqrt"

    encoder_class = OrdinalEncoder

    def _fit_estimator(self, frame: pd.DataFrame, labels: np.ndarray, context: Context) -> None:
        for name, vocabulary in self.encoder.vocabularies.items():
            encoding = target_encoding(category_codes(frame[name], vocabulary), labels, len(vocabulary))
            vocabulary[:] = [vocabulary[code] for code in np.argsort(encoding[:-1], kind="stable")]
        matrix = self.encoder.matrix(frame)
        settings = {"min_samples_leaf": self.min_samples_leaf, "max_features": self.max_features}
        self.estimator = RandomForestClassifier(random_state=context.seed, warm_start=True, **settings)
        # As many threads as LightGBM would take, so that a sweep's jobs keep to their share of the cores.
        self.estimator.n_jobs = torch.get_num_threads()
        for trees in track([*range(_TREES_AT_A_TIME, self.trees, _TREES_AT_A_TIME), self.trees], "Training"):
            self.estimator.set_params(n_estimators=trees).fit(matrix, labels)
        self.estimator.n_jobs = 1  # threads would add up the trees in any order

    def _probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        return self.estimator.predict_proba(np.ascontiguousarray(self.encoder.matrix(frame)))[:, 1]
