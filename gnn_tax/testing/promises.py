"""What a model promises. Each function takes its fits and a case, and says what it saw if the promise is broken."""

import json
import pydoc
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.models.fitted import Fitted
from gnn_tax.testing.cases import CASES, FEATURE_SETS, Fits, most_tied, split_scores, task_of
from gnn_tax.testing.pickles import needs_unpickling
from gnn_tax.testing.toy import with_bad_past, with_hidden_parts_changed, with_other_future

_TOLERANCE = 1e-5  # of float32, whose sums depend on their order
_LEAST_AUC = {"attribute": 0.75, "graph": 0.7}


@dataclass(frozen=True)
class Promise:
    """Something that every model should do.

    Args:
        find_breach: Takes the fits and a case, and returns what went wrong, or None.
        cases: The keys of `CASES` on which it is checked.
        statement: What is promised.
        cause: What most often breaks it.
    """

    find_breach: Callable[[Fits, str], str | None]
    cases: tuple[str, ...]
    statement: str
    cause: str


def _compare(found: ArrayLike, expected: ArrayLike, when: str, tolerance: float = _TOLERANCE) -> str | None:
    gap = np.abs(np.asarray(found) - np.asarray(expected))
    if gap.max() <= tolerance:
        return None
    return f"{np.count_nonzero(gap > tolerance)} of {gap.size} scores moved by up to {gap.max():.2g} {when}"


def _independent_rows(fits: Fits, case: str) -> str | None:
    fitted, task = fits.fitted(case), task_of(case)
    rows = task.splits.train
    together = fitted.raw_scores(task.inputs, rows)
    order = np.random.default_rng(0).permutation(len(rows))
    for some, when in (
        (order[:40], "when a few rows were shuffled"),
        (order[:1], "when one row was scored alone"),
        (order[rows.day[order] == rows.day.min()][:40], "when rows of the first date were scored without later ones"),
    ):
        if breach := _compare(fitted.raw_scores(task.inputs, rows[some]), together[some], when):
            return breach
    return None


def _seeded(fits: Fits, case: str) -> str | None:
    first, second = (split_scores(fitted, task_of(case)) for fitted in (fits.fitted(case), fits.fit(case)))
    return _compare(second, first, "in a second fit with the same seed", tolerance=0)


def _survives_saving(fits: Fits, case: str) -> str | None:
    fitted, task = fits.fitted(case), task_of(case)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        fitted.save(folder)
        loaded = split_scores(_load(fitted, Path(folder)), task)
    return _compare(loaded, split_scores(fitted, task), "after saving and loading", tolerance=1e-9)


def _load(fitted: Fitted, folder: Path) -> Fitted:
    """A class that is defined inside a test cannot be imported by name, as `Fitted.load` would."""
    saved, kind = json.loads((folder / "model.json").read_text()), type(fitted.model)
    if pydoc.locate(saved["class"]) is kind:
        return Fitted.load(folder)
    model = kind(**saved["settings"])
    model.load(folder, "cpu")
    return replace(fitted, model=model)


def _no_pickle(fits: Fits, case: str) -> str | None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        fits.fitted(case).model.save(Path(folder))
        files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        pickles = [path.name for path in files if needs_unpickling(path.name, path.read_bytes())]
    return f"{', '.join(pickles)} cannot be read without unpickling" if pickles else None


def _ignores_future(fits: Fits, case: str) -> str | None:
    before, after = fits.scores(case), fits.scores(case, with_other_future)
    return _compare(after[before.index], before, "when only later data was changed")


def _fit_ignores_future(fits: Fits, case: str) -> str | None:
    task, other = task_of(case), fits.fit(case, with_other_future)
    found = other.raw_scores(other.inputs(task.inputs.timeline), task.splits.test)
    breach = _compare(found, split_scores(fits.fitted(case), task), "after a fit on data with another future")
    # Two fits of an unseeded model differ anyway, which says nothing of the future.
    return breach if breach and not _seeded(fits, case) else None


def _obeys_feature_set(fits: Fits, case: str) -> str | None:
    after = fits.scores(case, with_hidden_parts_changed, CASES[case].features)
    return _compare(after, fits.scores(case), "when only hidden data was changed")


def _hides_own_events(fits: Fits, case: str) -> str | None:
    own = [fits.scores(case, with_bad_past, enterprise)[enterprise] for enterprise in most_tied(case)]
    return _compare(own, fits.scores(case)[most_tied(case)], "when the enterprise's own past was changed")


def _test_auc(fits: Fits, case: str) -> float:
    task = task_of(case)
    return roc_auc(task.splits.test.label, split_scores(fits.fitted(case), task))


def _chance_on_noise(fits: Fits, case: str) -> str | None:
    label, auc = task_of(case).splits.test.label, _test_auc(fits, case)
    limit = 0.5 + 3 * np.sqrt((1 / label.sum() + 1 / (1 - label).sum()) / 12)  # three standard errors
    return None if auc < limit else f"its test ROC-AUC is {auc:.2f}, where luck stays below {limit:.2f}"


def _learns(fits: Fits, case: str) -> str | None:
    auc = _test_auc(fits, case)
    return None if auc > _LEAST_AUC[case] else f"its test ROC-AUC is {auc:.2f}, and must be above {_LEAST_AUC[case]}"


# A breach of an early promise may break later ones too, so the first that fails names the cause best.
PROMISES = {
    "independent_rows": Promise(
        _independent_rows,
        ("attribute", "graph"),
        "a score depends on neither the other rows nor their order",
        "statistics taken from the rows being scored, a network left in training mode, neighbours drawn at random, "
        "self-loops between two node types, one graph for rows of several dates, or scores returned in the order of "
        "`rows.by_day()`",
    ),
    "seeded": Promise(
        _seeded,
        ("labels",),
        "the same seed gives the same scores",
        "a random generator of NumPy, torch or a library that `fit` does not seed from `context.seed`",
    ),
    "survives_saving": Promise(
        _survives_saving,
        ("attribute", "related_labels"),
        "a saved model gives the same scores once it is loaded",
        "`save` or `load` leaves out or rounds something that `fit` learned, such as a scaler or a vocabulary",
    ),
    "no_pickle": Promise(
        _no_pickle,
        ("attribute", "related_labels"),
        "a saved model holds no pickle, which could run code when it is opened",
        "pickle, joblib or `torch.save` of a whole module, where JSON, arrays of numbers or a `state_dict` would do",
    ),
    "ignores_future": Promise(
        _ignores_future,
        ("attribute", "graph", "labels"),
        "nothing from a sample's date or later changes its score",
        "reading `inputs.timeline` or a later date's snapshot, or keeping something by enterprise, contact or "
        "category number, which other data numbers otherwise",
    ),
    "fit_ignores_future": Promise(
        _fit_ignores_future,
        ("labels",),
        "neither the test labels nor anything else from the test date on reaches the fit",
        "`fit` reads `inputs.timeline` or a snapshot from after the test date, or draws random numbers for "
        "enterprises that are not founded yet",
    ),
    "obeys_feature_set": Promise(
        _obeys_feature_set,
        tuple(FEATURE_SETS),
        "it runs under every feature set, and what that leaves out changes no score",
        "reading `inputs.timeline`, or counting on a column or a kind of tie that the feature set hides",
    ),
    "hides_own_events": Promise(
        _hides_own_events,
        ("graph", "related_labels"),
        "under `own_events=false`, an enterprise's own events and labels do not reach its score",
        "a snapshot holds everybody's events, and they return through a contact or over a relation and back",
    ),
    "chance_on_noise": Promise(
        _chance_on_noise,
        ("noise",),
        "it does not beat chance where outcomes are random",
        "`fit` or `score` sees the outcomes, through `inputs.timeline` or a later date's snapshot",
    ),
    "learns": Promise(
        _learns,
        ("attribute",),
        "it learns a planted signal, which an attribute and an enterprise's own past both carry",
        "too few steps for 600 enterprises, unscaled or empty inputs, or the probability of the wrong class",
    ),
    "learns_from_graph": Promise(
        _learns,
        ("graph",),
        "it learns a signal that only related enterprises' events carry",
        "it reads no graph, or too few hops of it: a related enterprise is two links away, and its events three",
    ),
}
