"""Matching names to enterprises: by normalised name or former name, loose spelling, then a slip.

A name dated d is compared with the enterprises founded by d and no others, so that a later namesake can
neither take a match nor spoil it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables import cells as c
from gnn_tax.tables.duplicates import run_starts
from gnn_tax.tables.names.keys import loose_key, name_key, placeless_key
from gnn_tax.tables.names.slips import blocks, is_slip

ALWAYS, NEVER = -(2**31), 2**31 - 1
UNDATED = NEVER - 1
# With this many candidates a name is doubtful whatever they are, which bounds the work on common names.
CROWD = 8
REASONS = (
    "unknown enterprise",
    "same name",
    "former name",
    "same name, spelt differently",
    "name with a slip",
    "several enterprises fit the name",
    "similar name",
    "name of an enterprise founded later",
    "same name, another credit code",
)
UNKNOWN, SAME, FORMER, LOOSE, SLIP, SEVERAL, SIMILAR, FOUNDED_LATER, OTHER_CODE = range(len(REASONS))


@dataclass(frozen=True)
class Matches:
    row: np.ndarray  # The enterprise matched or narrowly missed, or -1.
    reason: np.ndarray  # Positions in REASONS.

    @property
    def merged(self) -> np.ndarray:
        return (self.reason >= SAME) & (self.reason <= SLIP)


@dataclass
class NameIndex:
    """`names`, `row` and `former` have an entry for each name; `founded` and `closed` for each enterprise."""

    names: pa.Array
    row: np.ndarray
    former: np.ndarray
    founded: np.ndarray
    closed: np.ndarray

    @cached_property
    def keys(self) -> pa.Array:
        return name_key(self.names)

    @cached_property
    def loose_keys(self) -> pa.Array:
        return loose_key(self.keys)

    def match(self, names: pa.Array, day: np.ndarray) -> Matches:
        """`day` counts from 1970, or is UNDATED."""
        found = Matches(np.full(len(names), -1), np.full(len(names), UNKNOWN))
        keys = c.on_distinct(names, name_key)
        for reason in (SAME, LOOSE, SLIP):
            asked = np.flatnonzero(np.isin(found.reason, (UNKNOWN, FOUNDED_LATER)) & c.flags(keys.is_valid()))
            if not len(asked) or not len(self.names):
                break
            spellings = keys.take(asked)
            coded = (c.on_distinct(spellings, loose_key) if reason >= LOOSE else spellings).dictionary_encode()
            spelling, entry = self._candidates(coded.dictionary, reason)
            query, pair = equal_pairs(coded.indices.to_numpy(), spelling)
            query, entry, spelling = asked[query], entry[pair], spelling[pair]
            chosen = self._choose(found, query, self.row[entry], day, reason)
            if reason == SAME:  # Names have no dates, so a present one does not outrank another firm's former one.
                found.reason[query[chosen & self.former[entry]]] = FORMER
            if reason == SLIP:
                slip = self._are_slips(coded.dictionary, spelling[chosen], entry[chosen])
                found.reason[query[chosen][~slip]] = SIMILAR
        self._note_placeless(found, keys, day)
        return found

    def _note_placeless(self, found: Matches, keys: pa.Array, day: np.ndarray) -> None:
        """A name that lacks its city is a near miss and no more: other cities have firms of that name."""
        asked = np.flatnonzero((found.reason == UNKNOWN) & c.flags(keys.is_valid()))
        if len(asked):
            entry = pc.index_in(keys.take(asked), placeless_key(self.keys))
            asked, row = asked[c.flags(entry.is_valid())], self.row[entry.drop_null().to_numpy()]
            exists = self.founded[row] <= day[asked]
            found.row[asked[exists]], found.reason[asked[exists]] = row[exists], SIMILAR

    def _candidates(self, spellings: pa.Array, reason: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a spelling and an entry, one for each enterprise."""
        if reason == SLIP:
            wanted, spelling = blocks(spellings)
            block, entry = blocks(self.loose_keys, among=pa.array(np.unique(wanted)))
            block, entry = self._earliest(block, entry)
            left, right = equal_pairs(wanted, block)
            return self._earliest(spelling[left], entry[right])
        position = pc.index_in(self.loose_keys if reason == LOOSE else self.keys, spellings)
        fits = c.flags(position.is_valid())
        return self._earliest(position.filter(fits).to_numpy(), np.flatnonzero(fits))

    def _earliest(self, group: np.ndarray, entry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In each group, one entry for each of the CROWD oldest enterprises."""
        order = np.lexsort((entry, self.row[entry], self.founded[self.row[entry]], group))
        order = order[run_starts(group[order]) | run_starts(self.row[entry[order]])]
        rank = np.arange(len(order)) - np.searchsorted(group[order], group[order])
        return group[order[rank < CROWD]], entry[order[rank < CROWD]]

    def _choose(self, found: Matches, query: np.ndarray, row: np.ndarray, day: np.ndarray, reason: int) -> np.ndarray:
        """Record each query's only candidate, or its doubt. Returns which pairs were chosen."""
        exists = self.founded[row] <= day[query]
        alive = exists & (self.closed[row] >= day[query])
        count, count_alive = (np.bincount(query[mask], minlength=len(day))[query] for mask in (exists, alive))
        chosen = exists & (count == 1)
        if reason != SLIP:
            # A name passes to a new firm once the old one has closed.
            chosen |= alive & (count_alive == 1) & (count < CROWD) & (day[query] != UNDATED)
        later = ~exists & (reason != SLIP)
        for mask, why in ((later, FOUNDED_LATER), (exists, SIMILAR if reason == SLIP else SEVERAL), (chosen, reason)):
            found.row[query[mask]], found.reason[query[mask]] = row[mask], why
        return chosen

    def _are_slips(self, spellings: pa.Array, spelling: np.ndarray, entry: np.ndarray) -> np.ndarray:
        _, at, position = np.unique(spelling.astype(np.int64) << 32 | entry, return_index=True, return_inverse=True)
        pairs = spellings.take(spelling[at]).to_pylist(), self.loose_keys.take(entry[at]).to_pylist()
        return np.array(list(map(is_slip, *pairs)), bool)[position]


def equal_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with left[i] == right[j], for a sorted `right`."""
    start = np.searchsorted(right, left)
    count = np.searchsorted(right, left, side="right") - start
    i = np.repeat(np.arange(len(left)), count)
    return i, np.arange(len(i)) + np.repeat(start - (np.cumsum(count) - count), count)
