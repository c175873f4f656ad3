"""The toy tasks on which promises are checked, and a model's fits on them. Each is made once, on first use."""

import copy
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from gnn_tax.console import console
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.graph.days import to_day
from gnn_tax.graph.timeline import Timeline
from gnn_tax.models.base import Model
from gnn_tax.models.fitted import Fitted, constructor_arguments, fit_unchecked
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.tables.build import make_tables
from gnn_tax.tasks.task import Task, active_enterprises, prepare
from gnn_tax.testing.toy import TEST_DATE, Frames, toy, with_labels
from gnn_tax.training.context import Context

_TEST_DAY = to_day(TEST_DATE.date())


@dataclass(frozen=True)
class Case:
    """A toy task.

    Args:
        size: Its number of enterprises.
        signal: What its outcomes depend on, as `toy` takes it.
        features: What a model may know.
        labelled: Whether its outcomes come as a table of labels. No model has to learn on such a case.
    """

    size: int
    signal: str = "attribute"
    features: FeatureSet = FeatureSet()  # noqa: RUF009 (it is frozen)
    labelled: bool = False

    def frames(self) -> Frames:
        """Its data."""
        frames = toy(self.size, signal=self.signal)
        return with_labels(frames) if self.labelled else frames


FEATURE_SETS = {name: FeatureSet.named(name) for name in ("f1_f2", "f3", "f1_f3", "f2_f3", "f1_f2_own")} | {
    "switches": FeatureSet(links=["phone"], events=["trust_breaking"], shuffle_links=True, window="2y", steps=1)
}
CASES = {
    "attribute": Case(600),
    "graph": Case(600, "graph", FeatureSet(f2=False, own_events=False)),
    "noise": Case(1200, "none"),
    "labels": Case(300, labelled=True),
    "related_labels": Case(300, "graph", FeatureSet(own_events=False), labelled=True),
    **{name: Case(300, features=features, labelled=True) for name, features in FEATURE_SETS.items()},
}
# Takes a case's frames and any further arguments, and returns other frames.
Change = Callable[..., Frames]


@cache
def timeline_of(case: str, change: Change | None = None, *arguments: object) -> Timeline:
    """The data of a case.

    Args:
        case: A key of `CASES`.
        change: What is done to its frames first.
        arguments: What `change` takes after the frames.
    """
    frames = CASES[case].frames()
    with console.capture():  # notes on the toy data would read as notes on the model
        return Timeline.from_tables(make_tables(**(change(frames, *arguments) if change else frames)))


@cache
def task_of(case: str, change: Change | None = None) -> Task:
    """The task of a `case`, on its data after any `change`."""
    return prepare(timeline_of(case, change), CASES[case].features, TaskSettings(horizon="1y"))


@cache
def most_tied(case: str) -> list[str]:
    """The ids of the three enterprises of a `case` with the most paths by which their own events could come back."""
    frames, timeline = CASES[case].frames(), timeline_of(case, None)
    relations = [frames["relations"]["source_id"], frames["relations"]["target_id"]]
    ties = pd.concat([frames["links"]["enterprise_id"], *relations * 3]).value_counts()
    active = timeline.ids.take(active_enterprises(timeline, _TEST_DAY).enterprise).to_pylist()
    return ties.index[ties.index.isin(active)][:3].tolist()


def split_scores(fitted: Fitted, task: Task) -> np.ndarray:
    """The raw scores that `fitted` gives to the test split of `task`."""
    return fitted.raw_scores(task.inputs, task.splits.test)


class Fits:
    """Copies of a model, fitted on the cases as checks ask for them.

    Args:
        model: The model whose settings are copied.
        brief: The one that stands in for it where nothing has to be learned.

    Attributes:
        logged: By case, the tags under which its fit logged a finite value.
    """

    def __init__(self, model: Model, brief: Model) -> None:
        self.model, self.brief = model, brief
        self.logged: dict[str, set[str]] = defaultdict(set)
        self._fitted: dict[str, Fitted] = {}
        self._scores: dict[tuple, pd.Series] = {}

    def fit(self, case: str, change: Change | None = None) -> Fitted:
        """Fit a new copy on a `case`, on its data after any `change`."""

        def log(tag: str, value: float, step: int) -> None:
            if np.isfinite(float(value)):
                self.logged[case].add(tag)

        model = self.brief if CASES[case].labelled else self.model
        unfitted = type(model)(**copy.deepcopy(constructor_arguments(model)))
        return fit_unchecked(unfitted, task_of(case, change), Context(log=log))

    def fitted(self, case: str) -> Fitted:
        """The fit on a `case` that all checks share."""
        if case not in self._fitted:
            self._fitted[case] = self.fit(case)
        return self._fitted[case]

    def scores(self, case: str, change: Change | None = None, *arguments: object) -> pd.Series:
        """Score every enterprise on the test date, by id. Scores are raw, since a brief fit's calibration may be flat.

        Args:
            case: The case whose shared fit scores.
            change: What is done to the case's frames after the fit.
            arguments: What `change` takes after the frames.
        """
        if (key := (case, change, *arguments)) not in self._scores:
            fitted = self.fitted(case)
            inputs = fitted.inputs(timeline_of(*key))
            rows = active_enterprises(inputs.timeline, _TEST_DAY)
            ids = inputs.timeline.ids.take(rows.enterprise).to_pylist()
            self._scores[key] = pd.Series(fitted.raw_scores(inputs, rows), ids)
        return self._scores[key]
