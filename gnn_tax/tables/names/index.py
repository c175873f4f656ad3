"""Matching names to enterprises: by normalised name or former name, loose spelling, then a typo.

A name dated d is compared with the enterprises founded by d and no others, so that a later namesake can
neither take a match nor cancel it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.ops.ragged import expand_ranges, run_starts
from gnn_tax.tables import cells as c
from gnn_tax.tables.dates import ANY_DATE
from gnn_tax.tables.names.keys import loose_key, name_key, placeless_key
from gnn_tax.tables.names.typos import deletion_hashes, is_typo

# With this many candidates a name is doubtful whatever they are, which bounds the work on common names.
MAX_RIVALS = 8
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
UNKNOWN, SAME, FORMER, LOOSE, TYPO, SEVERAL, SIMILAR, FOUNDED_LATER, OTHER_CODE = range(len(REASONS))


@dataclass(frozen=True)
class NameMatches:
    """The outcome of matching some names.

    Args:
        row: The enterprise that each name matched or narrowly missed, or -1, `[num_names]`.
        reason: Positions in `REASONS`, `[num_names]`.
    """

    row: np.ndarray
    reason: np.ndarray

    @property
    def merged(self) -> np.ndarray:
        """A mask of the names whose match is beyond doubt."""
        return (self.reason >= SAME) & (self.reason <= TYPO)


@dataclass
class NameIndex:
    """Every name by which the register's enterprises are known.

    Args:
        names: Present and former names, `[num_names]`.
        row: The enterprise of each, `[num_names]`.
        former: Whether each is a former name, `[num_names]`.
        founded: The first day of each enterprise, `[num_enterprises]`.
        closed: Its last day, `[num_enterprises]`.
    """

    names: pa.Array
    row: np.ndarray
    former: np.ndarray
    founded: np.ndarray
    closed: np.ndarray

    @cached_property
    def keys(self) -> pa.Array:
        """The `name_key` of each name."""
        return name_key(self.names)

    @cached_property
    def loose_keys(self) -> pa.Array:
        """The `loose_key` of each name."""
        return loose_key(self.keys)

    def match(self, names: pa.Array, day: np.ndarray) -> NameMatches:
        """Match each of `names` as of its `day`, which counts from 1970 or is `ANY_DATE`."""
        found = NameMatches(np.full(len(names), -1), np.full(len(names), UNKNOWN))
        keys = c.on_distinct(names, name_key)
        for reason in (SAME, LOOSE, TYPO):
            asked = np.flatnonzero(np.isin(found.reason, (UNKNOWN, FOUNDED_LATER)) & c.to_mask(keys.is_valid()))
            if not len(asked) or not len(self.names):
                break
            spellings = keys.take(asked)
            coded = (c.on_distinct(spellings, loose_key) if reason >= LOOSE else spellings).dictionary_encode()
            spelling, entry = self._candidates(coded.dictionary, reason)
            query, pair = equal_pairs(coded.indices.to_numpy(), spelling)
            query, entry, spelling = asked[query], entry[pair], spelling[pair]
            chosen = self._choose(found, query, self.row[entry], day, reason)
            # Names have no dates, so a present one does not outrank another enterprise's former one.
            if reason == SAME:
                found.reason[query[chosen & self.former[entry]]] = FORMER
            if reason == TYPO:
                typo = self._are_typos(coded.dictionary, spelling[chosen], entry[chosen])
                found.reason[query[chosen][~typo]] = SIMILAR
        self._note_placeless(found, keys, day)
        return found

    def _note_placeless(self, found: NameMatches, keys: pa.Array, day: np.ndarray) -> None:
        """A name that lacks its city is a near miss and no more: other cities have enterprises of that name."""
        asked = np.flatnonzero((found.reason == UNKNOWN) & c.to_mask(keys.is_valid()))
        if len(asked):
            entry = pc.index_in(keys.take(asked), placeless_key(self.keys))
            asked, row = asked[c.to_mask(entry.is_valid())], self.row[entry.drop_null().to_numpy()]
            exists = self.founded[row] <= day[asked]
            found.row[asked[exists]], found.reason[asked[exists]] = row[exists], SIMILAR

    def _candidates(self, spellings: pa.Array, reason: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a spelling and an entry, one for each enterprise."""
        if reason == TYPO:
            wanted, spelling = deletion_hashes(spellings)
            block, entry = deletion_hashes(self.loose_keys, among=pa.array(np.unique(wanted)))
            block, entry = self._earliest(block, entry)
            left, right = equal_pairs(wanted, block)
            return self._earliest(spelling[left], entry[right])
        position = pc.index_in(self.loose_keys if reason == LOOSE else self.keys, spellings)
        fits = c.to_mask(position.is_valid())
        return self._earliest(position.filter(fits).to_numpy(), np.flatnonzero(fits))

    def _earliest(self, group: np.ndarray, entry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In each group, one entry for each of the MAX_RIVALS oldest enterprises."""
        order = np.lexsort((entry, self.row[entry], self.founded[self.row[entry]], group))
        order = order[run_starts(group[order]) | run_starts(self.row[entry[order]])]
        rank = np.arange(len(order)) - np.searchsorted(group[order], group[order])
        return group[order[rank < MAX_RIVALS]], entry[order[rank < MAX_RIVALS]]

    def _choose(
        self, found: NameMatches, query: np.ndarray, row: np.ndarray, day: np.ndarray, reason: int
    ) -> np.ndarray:
        """Record each query's only candidate, or its doubt. Returns which pairs were chosen."""
        exists = self.founded[row] <= day[query]
        alive = exists & (self.closed[row] >= day[query])
        count, count_alive = (np.bincount(query[mask], minlength=len(day))[query] for mask in (exists, alive))
        chosen = exists & (count == 1)
        if reason != TYPO:
            # A name passes to a new enterprise once the old one has closed.
            chosen |= alive & (count_alive == 1) & (count < MAX_RIVALS) & (day[query] != ANY_DATE)
        later = ~exists & (reason != TYPO)
        for mask, why in ((later, FOUNDED_LATER), (exists, SIMILAR if reason == TYPO else SEVERAL), (chosen, reason)):
            found.row[query[mask]], found.reason[query[mask]] = row[mask], why
        return chosen

    def _are_typos(self, spellings: pa.Array, spelling: np.ndarray, entry: np.ndarray) -> np.ndarray:
        _, at, position = np.unique(spelling.astype(np.int64) << 32 | entry, return_index=True, return_inverse=True)
        pairs = spellings.take(spelling[at]).to_pylist(), self.loose_keys.take(entry[at]).to_pylist()
        return np.array(list(map(is_typo, *pairs)), bool)[position]


def equal_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) for which item i of `left` equals item j of `right`, which is sorted."""
    start = np.searchsorted(right, left)
    j, i = expand_ranges(start, np.searchsorted(right, left, side="right") - start)
    return i, j
