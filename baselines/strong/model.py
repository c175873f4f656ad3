"""`lightgbm_strong`."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
from scipy.special import expit, logit

from gnn_tax.baselines.boosting import Leaves, new_booster, parameters, read_booster
from gnn_tax.baselines.strong.design import DesignEncoder, LinearInitScore
from gnn_tax.baselines.strong.features import StrongFeatures
from gnn_tax.baselines.strong.members import MEMBER_CONFIGS, MemberConfig, boost_until_best, member_weights
from gnn_tax.baselines.strong.sampling import importance_sample, screen_columns
from gnn_tax.console import track
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.base import Learned
from gnn_tax.models.flat import FlatModel, check_has_columns
from gnn_tax.models.storage import read_state
from gnn_tax.output.files import write_json
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.settings import Count, Fraction, NonNegative, Positive, Whole
from gnn_tax.training.context import Context

_PLENTY = 10_000  # training rows of the rarer class
_BATCH = 50_000  # rows that are encoded at a time


@dataclass
class EnsembleState:
    """All that `StrongLightGBM` learns besides its trees.

    Args:
        features: Builds the frame.
        design: Turns the frame into the matrix that the trees split.
        linear: The initial score of the members that have `linear_init`.
        base_logit: The logit of the training base rate, which is the other members' initial score.
        weights: Each member's weight. They add up to 1.
        screened: The positions of the matrix's columns that the trees may split, or None for all.
    """

    features: StrongFeatures
    design: DesignEncoder
    linear: LinearInitScore
    base_logit: float
    weights: list[float]
    screened: list[int] | None = None


@dataclass
class StrongLightGBM(FlatModel):
    r"""`model=lightgbm_strong`: an ensemble of boosters on aggregates of all that a GNN may know.

    .. math:: p = \sigma \left( \sum_m w_m ( z_m(x) + f_m(x) ) \right)

    Member :math:`m` has the trees :math:`f_m` and the initial score :math:`z_m`. There are shallow trees and deeper
    ones, each once from the base rate and once from a ridge logistic regression on the same columns. The deeper trees
    that start from the regression draw their thresholds at random. Validation log loss stops each member and sets the
    weights :math:`w`, so validation figures are slightly optimistic.

    It has the paper's columns and those below, about 600 in all on the simulator. Known labels count as kinds of event.
    A *close* tie is a relation or a small contact.

    - **Own events:** counts, plain and decayed at six half-lives from 45 to 1,440 days; the days since the first and
      the last; each kind's share; decayed sums and means of attributes, and their last and largest values.
    - **History:** the mean, standard deviation, extremes and trend of each number.
    - **Each kind of link:** contacts and their sizes; the other holders' events, summed, apart for small and large
      contacts, divided by the contact's size, and at the worst contact; their mean attributes.
    - **Like holders:** for each kind of link and each category, such as the district, the number, events and event rate
      of the other holders that have the enterprise's own value.
    - **Confirmed links:** the events of enterprises that share that contact and a second one, which tells an owner from
      a namesake.
    - **Each direction of a relation:** degree and weight; the sum, weighted sum, mean and maximum of events; mean
      attributes; the events of enterprises with the same source or target.
    - **Close ties:** the same over distinct enterprises, and again over those tied more than once.
    - **Second hop:** events and attributes over two close ties, less the walks that return.

    Neighbours' categories enter as target encodings from the training rows. An enterprise's own events reach none of
    its neighbourhood columns, not even as rounding error. Beyond 64 pairs of a kind of tie and a kind of event, each
    kind of tie aggregates only the target, the known labels and the commonest other kinds, which records
    `event_kinds_cap`. Its own columns, close ties, the second hop and F3 still cover every kind.

    With 10,000 training rows of each class, the data is *large*. The ensemble then takes larger steps on fewer columns,
    which is faster, and on the simulator lowers PR-AUC in the fourth decimal.

    Args:
        members: The number of boosters. 1 is plain shallow trees, and more than 4 repeat the four with other seeds.
        learning_rate: The shrinkage of each tree, above 0. None is 0.05, or 0.1 on large data.
        num_leaves: The most leaves of a shallow tree, 2 or more. The deeper have three and four times as many.
        min_data_in_leaf: The fewest training rows in a leaf, 0 or more.
        feature_fraction: The share of the columns that each tree may split, above 0 and up to 1.
        bagging_fraction: The share of the training rows that each tree sees, above 0 and up to 1.
        lambda_l2: The L2 penalty on the leaves' values, 0 or more.
        linear_penalty: The regression's L2 penalty, which is scikit-learn's 1 / C. Above 0.
        max_trees: The most trees of one booster, 1 or more. Reaching it records `trees_cap`.
        patience: The number of trees without improvement after which a booster stops, 1 or more. None is 100, or 40 on
            large data.
        max_columns: On large data, the trees split only so many columns, those from which a pilot booster gains most,
            which records `columns_cap`. The regression reads them all. 1 or more, or None to keep all.
        max_negatives: Beyond so many, negatives are sampled by how risky they look and weighted back, which records
            `negatives_cap`. 1 or more, or None to keep all.
        small_contact: A contact is *small* if at most so many enterprises hold it. 1 or more.
        attributes_per_tie: The number of attributes averaged for each kind of tie, the most predictive first. Close
            ties average them all. 1 or more.
        shared_categories: The number of categorical attributes by which like holders are found, those with the most
            values first. 1 or more.
    """

    members: Count = 4
    learning_rate: Positive | None = None
    num_leaves: Leaves = 6
    min_data_in_leaf: Whole = 20
    feature_fraction: Fraction = 0.3
    bagging_fraction: Fraction = 0.7
    lambda_l2: NonNegative = 50.0
    linear_penalty: Positive = 3000.0
    max_trees: Count = 5000
    patience: Count | None = None
    max_columns: Count | None = 250
    max_negatives: Count | None = 200_000
    small_contact: Count = 10
    attributes_per_tie: Count = 16
    shared_categories: Count = 4

    cpu_only = True
    state = Learned[EnsembleState]()
    boosters = Learned[list[lgb.Booster]]()

    def frame(self, inputs: Inputs, rows: Rows) -> pd.DataFrame:
        return check_has_columns(self.state.features.frame(inputs, rows))

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        is_large = np.bincount(train.label).min() >= _PLENTY
        rate, patience = self.learning_rate or (0.1 if is_large else 0.05), self.patience or (40 if is_large else 100)
        data, linear = self._training_data(inputs, train, self.max_columns if is_large else None, context)
        held_out, held_out_linear = self._validation_data(inputs, validation, data)
        self.boosters, logits, step = [], [], 0
        for number, member in enumerate(track(self._members(), "Training")):
            for dataset, init in ((data, linear), (held_out, held_out_linear)):
                dataset.set_init_score(init if member.linear_init else np.full(len(init), self.state.base_logit))
            booster = new_booster(self._parameters(member, context.seed * self.members + number, rate), data, held_out)
            booster, best = boost_until_best(booster, validation.label, self.max_trees, patience, context, step)
            step = int(context.facts["steps"])
            self.boosters.append(booster)
            logits.append(best)
        self.state.weights = member_weights(validation.label, logits)
        context.validation_scores = expit(np.dot(self.state.weights, logits))
        context.facts["columns"] = len(self.state.design.ordinal.columns)
        context.facts["trees"] = ", ".join(str(booster.num_trees()) for booster in self.boosters)
        context.facts["member_weights"] = ", ".join(f"{weight:.2f}" for weight in self.state.weights)

    def score_frame(self, frame: pd.DataFrame) -> np.ndarray:
        rows, linear = self._encode(frame)
        share = self._linear_share()
        return expit(share * linear + (1 - share) * self.state.base_logit + self._predict(rows, raw_score=True))

    def contributions(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """SHAP values in log-odds, of the trees and the regression together.

        Args:
            frame: Rows as `frame` gives them.

        Returns:
            The values, `[num_samples, num_columns]`, and the base value that they add to, `[num_samples]`.
        """
        state, share, matrix = self.state, self._linear_share(), self.state.design.matrix(frame)
        of_trees = self._predict(self._screened(matrix), pred_contrib=True)
        values = np.zeros((len(matrix), matrix.shape[1] + 1))
        values[:, [*(state.screened or range(matrix.shape[1])), -1]] = of_trees
        for number in range(matrix.shape[1]):
            values[:, number] += share * state.linear.term(matrix, number)
        base = values[:, -1] + share * state.linear.intercept + (1 - share) * state.base_logit
        return state.design.sum_by_column(values[:, :-1]), base

    def save(self, folder: Path) -> None:
        write_json(folder / "columns.json", self.state)
        for number, booster in enumerate(self.boosters):
            (folder / f"trees{number}.txt").write_text(booster.model_to_string())

    def load(self, folder: Path, device: str) -> None:
        self.state = read_state(folder / "columns.json", EnsembleState)
        self.boosters = [read_booster(folder / f"trees{number}.txt") for number in range(self.members)]

    def _training_data(
        self, inputs: Inputs, train: Samples, max_columns: int | None, context: Context
    ) -> tuple[lgb.Dataset, np.ndarray]:
        """Fit `state`, all but its weights. Returns the binned rows and their linear logits, and lets the matrix go."""
        settings = {name: getattr(self, name) for name in ("small_contact", "attributes_per_tie", "shared_categories")}
        features = StrongFeatures.fit(inputs, train, **settings)
        if features.leading_events is not None:
            context.facts["event_kinds_cap"] = len(features.leading_events)
        base_logit, weights = float(logit(train.label.mean())), np.ones(len(train))
        if self.max_negatives is not None and (train.label == 0).sum() > self.max_negatives:
            train, weights = importance_sample(inputs, train, self.max_negatives, context.seed)
            context.facts["negatives_cap"] = self.max_negatives
        design, matrix = DesignEncoder.fit_transform(
            check_has_columns(features.frame(inputs, train.rows)), train.label, weights, train.enterprise, context.seed
        )
        categorical = design.ordinal.categorical
        linear = LinearInitScore.fit(matrix, train.label, weights, categorical, self.linear_penalty)
        self.state = EnsembleState(features, design, linear, base_logit, weights=[])
        binning = parameters(context.seed, max_bin=127, feature_pre_filter=False)
        if max_columns is not None and matrix.shape[1] > max_columns:
            self.state.screened = screened = screen_columns(matrix, train, weights, categorical, max_columns, binning)
            categorical = [place for place, column in enumerate(screened) if column in categorical]
            context.facts["columns_cap"] = max_columns
        rows = self._screened(matrix)
        data = lgb.Dataset(rows, train.label, weight=weights, categorical_feature=categorical, params=binning)
        return data.construct(), linear.logits(matrix)

    def _validation_data(self, inputs: Inputs, rows: Samples, data: lgb.Dataset) -> tuple[lgb.Dataset, np.ndarray]:
        matrix, linear = self._encode(self.frame(inputs, rows.rows))
        return data.create_valid(matrix, rows.label, params=data.params).construct(), linear

    def _encode(self, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """What the trees read, row by row in memory as they read it, and the regression's logits."""
        design = self.state.design
        width = len(self.state.screened or self.state.linear.slopes)
        rows, linear = np.empty((len(frame), width), np.float32), np.empty(len(frame))

        def encode(first: int) -> None:
            part = slice(first, first + _BATCH)
            matrix = design.matrix(frame.iloc[part])
            rows[part], linear[part] = self._screened(matrix), self.state.linear.logits(matrix)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(encode, range(0, len(frame), _BATCH)))
        return rows, linear

    def _screened(self, matrix: np.ndarray) -> np.ndarray:
        return matrix if self.state.screened is None else matrix.T[self.state.screened].T

    def _members(self) -> list[MemberConfig]:
        return [MEMBER_CONFIGS[number % len(MEMBER_CONFIGS)] for number in range(self.members)]

    def _parameters(self, member: MemberConfig, seed: int, learning_rate: float) -> dict[str, Any]:
        names = ("min_data_in_leaf", "feature_fraction", "bagging_fraction", "lambda_l2")
        settings = {name: getattr(self, name) for name in names}
        shape = {"num_leaves": self.num_leaves * member.leaves_factor, "extra_trees": member.extra_trees}
        return parameters(seed, learning_rate=learning_rate, bagging_freq=1, cat_smooth=50, **shape, **settings)

    def _linear_share(self) -> float:
        """The total weight of the members that start from the regression."""
        return sum(w for w, member in zip(self.state.weights, self._members(), strict=True) if member.linear_init)

    def _predict(self, matrix: np.ndarray, **output: Any) -> np.ndarray:
        """The weighted sum of the boosters' outputs, which leave out their initial scores."""
        rows = np.ascontiguousarray(matrix)  # trees read one row at a time
        return np.tensordot(self.state.weights, [booster.predict(rows, **output) for booster in self.boosters], 1)
