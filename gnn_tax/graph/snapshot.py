"""What is visible on a date. Features and HeteroData both come from here."""

from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from gnn_tax.graph.days import PAST, UNDATED
from gnn_tax.ops.ragged import run_starts
from gnn_tax.tables.dates import to_days
from gnn_tax.tables.schema import attribute_columns


class ParallelArrays:
    """Base of a dataclass of arrays of one length, from which a mask or an index selects together."""

    def __getitem__(self, index: np.ndarray | slice) -> Self:
        return type(self)(*(None if values is None else values[index] for values in vars(self).values()))


@dataclass(frozen=True)
class Links(ParallelArrays):
    """The distinct enterprise-contact edges of one kind, sorted by enterprise.

    Args:
        enterprise: Each link's enterprise, `[num_links]`.
        contact: Each link's contact, `[num_links]`. Contacts keep the timeline's numbers, so some are unused.
        date: The earliest `valid_from` of the pair's valid rows as a day number, or `PAST`, `[num_links]`. Links that
            come from no table have None.
    """

    enterprise: np.ndarray
    contact: np.ndarray
    date: np.ndarray | None = None


@dataclass(frozen=True)
class Relations(ParallelArrays):
    """The distinct directed edges of one kind between different enterprises, sorted.

    Args:
        source: The enterprise at which each edge starts, `[num_relations]`.
        target: The enterprise at which it ends, `[num_relations]`.
        weight: The largest weight valid on the date, or 1 where none is given, `[num_relations]`.
        date: As for `Links`.
    """

    #: Whether the kind is declared undirected. Each edge is then there in both directions, with one weight.
    undirected: ClassVar[bool] = False

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    date: np.ndarray | None = None

    def once(self) -> "Relations":
        """The edges, with only one direction of each if they are undirected."""
        kept = self.source < self.target if self.undirected else slice(None)
        return Relations(**vars(self))[kept]


class UndirectedRelations(Relations):
    """The edges of an undirected kind. A selection from them must keep both directions of an edge, or neither."""

    undirected = True


@dataclass(frozen=True)
class Events(ParallelArrays):
    """The events of one kind, oldest first.

    Args:
        enterprise: Whose each event is, `[num_events]`.
        age: Days since the event, 1 or more, `[num_events]`.
        row: Its row in the timeline's table of that kind, which `Inputs.event_attributes` takes, `[num_events]`.
    """

    enterprise: np.ndarray
    age: np.ndarray
    row: np.ndarray


@dataclass(frozen=True)
class Snapshot:
    """The graph as known strictly before a date, in NumPy arrays.

    Enterprises keep the timeline's numbers, as in `Rows.enterprise`, so a number means the same on every date.
    `gnn_tax.graph.hetero.to_hetero_data` converts a snapshot for PyG.

    Args:
        day: The date, in days since 1970, or `UNDATED` for all that ever happened.
        exists: True for an enterprise once it is founded, and still after it closes, `[num_enterprises]`.
        links: The enterprise-contact edges valid on the date, by kind.
        relations: The enterprise-enterprise edges valid on the date, by kind.
        events: The earlier events, by kind.
        labels: The labels from a table whose window has ended, as events of the kinds `past_label_0` and
            `past_label_1` on the last day of that window.
    """

    day: int
    exists: np.ndarray
    links: dict[str, Links] = field(default_factory=dict)
    relations: dict[str, Relations] = field(default_factory=dict)
    events: dict[str, Events] = field(default_factory=dict)
    labels: dict[str, Events] = field(default_factory=dict)

    @property
    def events_and_labels(self) -> dict[str, Events]:
        """Every kind of event, and then the known labels."""
        return self.events | self.labels


#: The kinds of event as which known labels of 0 and of 1 are shown.
LABEL_KINDS = ("past_label_0", "past_label_1")
#: The key in the metadata of a table of `Timeline.relations` that marks its kind as undirected.
UNDIRECTED = b"undirected"
_NONE = np.empty(0, np.int32)


def is_undirected(table: pa.Table) -> bool:
    """Whether `table`, one kind of `Timeline.relations`, is declared undirected."""
    return UNDIRECTED in (table.schema.metadata or {})


def visible_links(table: pa.Table | None, day: int, exists: np.ndarray) -> Links:
    """Select the links that started before a day and had not ended before it.

    Args:
        table: One kind of `Timeline.links`, or None for a kind that this data lacks.
        day: The day number. `UNDATED` sees ended links too.
        exists: The mask of the enterprises founded before that day, `[num_enterprises]`.
    """
    if table is None:
        return Links(_NONE, _NONE)
    enterprise, contact = table["enterprise"].to_numpy(), table["contact"].to_numpy()
    rows, date = _first_of_pairs(table, enterprise, contact, _is_valid(table, day) & exists[enterprise])
    return Links(enterprise[rows], contact[rows], date)


def visible_relations(table: pa.Table | None, day: int, exists: np.ndarray) -> Relations:
    """Select the relations that started before a day and had not ended before it, without self-loops.

    Args:
        table: One kind of `Timeline.relations`, or None for a kind that this data lacks.
        day: The day number. `UNDATED` sees ended relations too.
        exists: The mask of the enterprises founded before that day, `[num_enterprises]`.
    """
    if table is None:
        return Relations(_NONE, _NONE, np.empty(0))
    source, target = table["source"].to_numpy(), table["target"].to_numpy()
    visible = _is_valid(table, day) & exists[source] & exists[target] & (source != target)
    rows, date = _first_of_pairs(table, source, target, visible)
    kind = UndirectedRelations if is_undirected(table) else Relations
    return kind(source[rows], target[rows], table["weight"].to_numpy()[rows], date)


def visible_events(table: pa.Table | None, today: int, exists: np.ndarray, since: int = PAST) -> Events:
    """Select the events strictly before a day.

    Args:
        table: One kind of `Timeline.events`, or None for a kind that this data lacks.
        today: The day number, from which ages are counted.
        exists: The mask of the enterprises founded before that day, `[num_enterprises]`.
        since: The first day whose events count.
    """
    if table is None:
        return Events(_NONE, _NONE, _NONE)
    date, enterprise = table["date"].to_numpy(), table["enterprise_id"].to_numpy()
    rows = np.arange(*np.searchsorted(date, [since, today]))
    rows = rows[exists[enterprise[rows]]]
    return Events(enterprise[rows], today - date[rows], rows)


def visible_history(table: pa.Table | None, enterprise: np.ndarray, day: np.ndarray, steps: int) -> np.ndarray:
    """Find the latest rows of `history` that are dated strictly before each sample.

    Args:
        table: `Timeline.history`.
        enterprise: Each sample's enterprise, `[num_samples]`.
        day: Each sample's day number, `[num_samples]`.
        steps: The number of rows for each sample.

    Returns:
        Row numbers, newest first, and -1 where a sample has fewer, `[steps, num_samples]`.
    """
    if table is None:
        return np.full((steps, len(enterprise)), -1)
    owner = table["enterprise_id"].to_numpy()
    key = (owner.astype(np.int64) << 32) + table["date"].to_numpy()
    rows = np.searchsorted(key, (enterprise.astype(np.int64) << 32) + day) - np.arange(1, steps + 1)[:, None]
    return np.where((rows >= 0) & (owner[np.maximum(rows, 0)] == enterprise), rows, -1)


def macro_dates(table: pa.Table, lag: int, published: bool) -> np.ndarray:
    """Work out the day on which each row of `macro` became known, `[num_rows]`.

    Args:
        table: `Timeline.macro`.
        lag: A row is taken to appear on the last day of the year that lies this many years after its own.
        published: Whether a row's own `published` date counts instead, where it has one.
    """
    following = (table["year"].to_numpy().astype(np.int64) + lag + 1 - 1970).astype("datetime64[Y]")
    assumed = following.astype("datetime64[D]").astype(np.int64) - 1
    if not published or "published" in attribute_columns("macro", table):
        return assumed
    stated = to_days(table, "published", PAST)
    return np.where(stated == PAST, assumed, stated)


def _is_valid(table: pa.Table, day: int) -> np.ndarray:
    if day == UNDATED:
        return np.ones(len(table), bool)
    return (table["start"].to_numpy() < day) & (table["end"].to_numpy() >= day)


def _first_of_pairs(
    table: pa.Table, left: np.ndarray, right: np.ndarray, visible: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first `visible` row and the least start of each pair of `left` and `right`, by which rows are sorted."""
    rows, start = np.flatnonzero(visible), table["start"].to_numpy()
    is_first = run_starts(left[rows]) | run_starts(right[rows])
    first, others = rows[is_first], rows[~is_first]
    date = start[first]
    np.minimum.at(date, np.searchsorted(first, others) - 1, start[others])
    return first, date
