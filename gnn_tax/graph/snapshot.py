"""What is visible on a date. Features and HeteroData both come from here."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from gnn_tax.graph.days import PAST, UNDATED, to_days
from gnn_tax.tables.schema import attribute_columns


class _Arrays:
    """A dataclass of arrays of one length, which a mask or an index selects from together."""

    def __getitem__(self, index: np.ndarray) -> Self:
        return type(self)(*(values[index] for values in vars(self).values()))


@dataclass(frozen=True)
class Links(_Arrays):
    """Distinct enterprise-contact edges, sorted. Contacts keep the timeline's numbers, so some are unused."""

    enterprise: np.ndarray
    contact: np.ndarray


@dataclass(frozen=True)
class Relations(_Arrays):
    """Distinct directed edges between different enterprises, sorted."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Events(_Arrays):
    """Events of one kind, oldest first."""

    enterprise: np.ndarray
    age: np.ndarray  # in days, 1 or more
    row: np.ndarray  # in the timeline's table of that kind, which holds the attributes


@dataclass(frozen=True)
class Snapshot:
    """The graph as known strictly before `day`. Enterprises keep the timeline's numbers."""

    day: int
    exists: np.ndarray  # [enterprises], true once founded, and still after closing
    links: dict[str, Links] = field(default_factory=dict)
    relations: dict[str, Relations] = field(default_factory=dict)
    events: dict[str, Events] = field(default_factory=dict)
    # Labels from a table whose window has ended, as events of the kinds `LABEL_KINDS`.
    labels: dict[str, Events] = field(default_factory=dict)

    @property
    def events_and_labels(self) -> dict[str, Events]:
        """Every kind of event, and then the known labels."""
        return self.events | self.labels


LABEL_KINDS = ("past_label_0", "past_label_1")
_NONE = np.empty(0, np.int32)


def visible_links(table: pa.Table | None, day: int, exists: np.ndarray) -> Links:
    if table is None:
        return Links(_NONE, _NONE)
    enterprise, contact = table["enterprise"].to_numpy(), table["contact"].to_numpy()
    rows = _first_of_pairs(enterprise, contact, _valid(table, day) & exists[enterprise])
    return Links(enterprise[rows], contact[rows])


def visible_relations(table: pa.Table | None, day: int, exists: np.ndarray) -> Relations:
    if table is None:
        return Relations(_NONE, _NONE, np.empty(0))
    source, target = table["source"].to_numpy(), table["target"].to_numpy()
    visible = _valid(table, day) & exists[source] & exists[target] & (source != target)
    rows = _first_of_pairs(source, target, visible)
    return Relations(source[rows], target[rows], table["weight"].to_numpy()[rows])


def visible_events(table: pa.Table | None, today: int, exists: np.ndarray, since: int = PAST) -> Events:
    if table is None:
        return Events(_NONE, _NONE, _NONE)
    date, enterprise = table["date"].to_numpy(), table["enterprise_id"].to_numpy()
    rows = np.arange(*np.searchsorted(date, [since, today]))
    rows = rows[exists[enterprise[rows]]]
    return Events(enterprise[rows], today - date[rows], rows)


def visible_history(table: pa.Table | None, enterprise: np.ndarray, day: np.ndarray, steps: int) -> np.ndarray:
    """Rows of `table` [steps, samples] that each sample knows, newest first, and -1 where it has fewer."""
    if table is None:
        return np.full((steps, len(enterprise)), -1)
    owner = table["enterprise_id"].to_numpy()
    key = (owner.astype(np.int64) << 32) + table["date"].to_numpy()
    rows = np.searchsorted(key, (enterprise.astype(np.int64) << 32) + day) - np.arange(1, steps + 1)[:, None]
    return np.where((rows >= 0) & (owner[np.maximum(rows, 0)] == enterprise), rows, -1)


def macro_dates(table: pa.Table, lag: int, published: bool) -> np.ndarray:
    """The day on which each row of `macro` became known: its `published`, or the end of the `lag`-th year after."""
    following = (table["year"].to_numpy().astype(np.int64) + lag + 1 - 1970).astype("datetime64[Y]")
    assumed = following.astype("datetime64[D]").astype(np.int64) - 1
    if not published or "published" in attribute_columns("macro", table):
        return assumed
    stated = to_days(table, "published", PAST)
    return np.where(stated == PAST, assumed, stated)


def _valid(table: pa.Table, day: int) -> np.ndarray:
    if day == UNDATED:
        return np.ones(len(table), bool)
    return (table["start"].to_numpy() < day) & (table["end"].to_numpy() >= day)


def _first_of_pairs(left: np.ndarray, right: np.ndarray, visible: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(visible)
    left, right = left[rows], right[rows]
    first = np.ones(len(rows), bool)
    first[1:] = (left[1:] != left[:-1]) | (right[1:] != right[:-1])
    return rows[first]
