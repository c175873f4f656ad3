"""Ways in which the future may reach a model although the time rules hold."""

import numpy as np
import pandas as pd
import pyarrow as pa

from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.features.f4.definitions import SPECTRAL
from gnn_tax.features.feature_set import KNOWN_LABELS_NOTE
from gnn_tax.features.schema import Schema, date_columns
from gnn_tax.graph.days import PAST
from gnn_tax.graph.snapshot import is_undirected
from gnn_tax.graph.timeline import Timeline
from gnn_tax.tasks.task import Task

ROWS_PER_CLASS = 4000
FEWEST_PER_CLASS = 12
SUSPECT_AUC = 0.9


def caveats(task: Task) -> list[str]:
    """Sentences on what may leak in `task`, for a run's record. They cover only what its features let a model see."""
    inputs = task.inputs
    schema = inputs.f4.graph.schema if inputs.f4 else inputs.schema
    return _f4_caveats(task) + undated_caveats(inputs.timeline, schema) + suspect_columns(task)


def _f4_caveats(task: Task) -> list[str]:
    inputs = task.inputs
    if (f4 := inputs.f4) is None:
        return []
    sentences = [KNOWN_LABELS_NOTE] * inputs.features.known_labels
    if inputs.features.links == ():
        sentences.append(
            "F4 sees no tie, as features.links=[]. To keep them from F3 alone, use features.f3_ties=false."
        )
    if empty := [name for name in inputs.features.f4 if not f4.column_names([name])]:
        sentences.append(f"No column comes of {', '.join(empty)} on this data.")
    if SPECTRAL in inputs.features.extra and len(rows := task.splits.validation):
        columns = dict(f4.columns(rows[:: 1 + len(rows) // ROWS_PER_CLASS], private=False))
        unplaced = np.all([columns[name] == 0 for name in f4.column_names([SPECTRAL])], 0).mean()
        if unplaced > 0.9:
            sentences.append(
                f"spectral is zero for {unplaced:.0%} of validation samples: its basis does not reach them."
            )
    return sentences


def undated_caveats(timeline: Timeline, schema: Schema) -> list[str]:
    """Sentences on the undated parts of `timeline` that `schema` shows to a model, and on date attributes."""
    sentences = []
    for noun in ("links", "relations"):
        tables, kinds = getattr(timeline, noun), getattr(schema, noun)
        starts = {kind: _start_days(tables[kind]) for kind in kinds}
        counts = {kind: np.count_nonzero(days == PAST) for kind, days in starts.items()}
        if parts := [f"{kind} {count:,} of {len(starts[kind]):,}" for kind, count in counts.items() if count]:
            sentences.append(
                f"Undated {noun} ({'; '.join(parts)}) have no valid_from, so they may be today's ties shown in "
                "past years."
            )
    if names := list(schema.attributes):
        shown = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
        sentences.append(f"Undated attributes ({shown}) may be today's values shown in past years.")
    attributed = [(name, getattr(timeline, name)) for name in ("enterprises", "macro", "history")]
    attributed += [("events", table) for table in timeline.events.values()]
    dates = dict.fromkeys((name, column) for name, table in attributed for column in date_columns(name, table))
    return sentences + [
        f"The attribute {column} of {name} holds dates, which may lie after a sample's, so models do not see it. If it "
        "is `founded` or `closed`, rename it. If not, make it a kind of event."
        for name, column in dates
    ]


def _start_days(ties: pa.Table) -> np.ndarray:
    """An undirected relation is held in both directions, and counts once."""
    days = ties["start"].to_numpy()
    return days[ties["source"].to_numpy() <= ties["target"].to_numpy()] if is_undirected(ties) else days


def suspect_columns(task: Task) -> list[str]:
    """Sentences on the attributes and F4 of `task` that all but give away the label, judged on training rows."""
    train, random = task.splits.train, np.random.default_rng(0)
    classes = [np.flatnonzero(train.label == label) for label in (0, 1)]
    if min(map(len, classes)) < FEWEST_PER_CLASS:
        return []
    chosen = [random.choice(rows, min(len(rows), ROWS_PER_CLASS), replace=False) for rows in classes]
    sample = train[np.sort(np.concatenate(chosen))]
    # An enterprise keeps to one half, or a column as good as an id would seem to know its repeated labels.
    owners, owner = np.unique(sample.enterprise, return_inverse=True)
    half = random.permutation(len(owners))[owner] % 2
    positive, base_odds = sample.label == 1, len(classes[1]) / len(classes[0])
    bins = int(np.clip(min(map(len, classes)) // 10, 4, 32))
    sentences = []
    for name, column in task.inputs.attributes(sample).items():
        ratio = _likelihood_ratio(_groups(column, positive, bins), positive, half)
        if evidence := _evidence(ratio, positive, base_odds):
            sentences.append(
                f"Suspect column: {str(name)[3:]} all but gives away the label ({evidence}). If it was recorded after "
                "the outcome, remove it."
            )
    return sentences


def _groups(column: pd.Series, positive: np.ndarray, bins: int) -> np.ndarray:
    """A group for each category or range of numbers, for each very common number, and for empty cells."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pd.factorize(column.cat.codes.to_numpy())[0]
    values = column.to_numpy()
    filled = ~np.isnan(values)
    # Each class gives its own quantiles, so the rare one is not lost inside a single range.
    ordered = [np.sort(values[filled & among]) for among in (positive, ~positive)]
    edges = np.unique(np.concatenate([some[:: max(1, 2 * len(some) // bins)] for some in ordered]))
    return np.where(filled, 1 + np.searchsorted(edges, values) + np.searchsorted(edges, values, "right"), 0)


def _likelihood_ratio(group: np.ndarray, positive: np.ndarray, half: np.ndarray) -> np.ndarray:
    """How many times commoner each row's group is among positives than negatives, in the other half."""
    size = int(group.max()) + 1
    counts = np.bincount(group + size * (positive + 2 * half), minlength=4 * size).reshape(2, 2, size)
    share = counts / np.maximum(counts.sum(-1, keepdims=True), 1) + 1e-9  # [half, label, group]
    return (share[:, 1] / share[:, 0])[1 - half, group]


def _evidence(ratio: np.ndarray, positive: np.ndarray, base_odds: float) -> str | None:
    if (auc := roc_auc(positive, ratio)) >= SUSPECT_AUC:
        return f"ROC-AUC {auc:.2f} by itself on training rows"

    def shares(rows: np.ndarray, of: np.ndarray) -> tuple[float, float]:
        """The share of a class that lies in `rows`, and a cautious share of the other class."""
        return float(rows[of].mean()), (rows[~of].sum() + 1) / (~of).sum()

    # A status such as `revoked` marks only some of the positives, but next to nobody else.
    needed = max(20, 9 / base_odds)
    marked, others = shares(ratio >= needed, positive)
    if marked >= 0.15 and marked >= needed * others:
        return f"some of its values hold {marked:.0%} of the training positives and almost no negative"
    # A flag such as `ever in arrears` clears many negatives, and never a positive.
    cleared, others = shares(ratio <= 1 / 50, ~positive)
    if cleared >= 0.3 and cleared >= 50 * others:
        return f"some of its values hold {cleared:.0%} of the training negatives and almost no positive"
    return None
