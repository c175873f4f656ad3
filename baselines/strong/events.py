"""Each enterprise's events and known labels as numbers: for itself, and for its neighbours to sum."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gnn_tax.baselines.strong.columns import Block, on_grid, ratio, signed_log, typical_size
from gnn_tax.encoders.categorical import category_codes
from gnn_tax.encoders.ordinal import OrdinalEncoder
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.snapshot import Events, Snapshot

# In days. They include the GNNs' own.
HALF_LIVES = (45, 90, 180, 360, 720, 1440)
FADES = ["count", *(f"faded{days}" for days in HALF_LIVES)]
CORE_FADES = ["faded180", "faded720"]
_RATES = np.array([0, *(1 / days for days in HALF_LIVES)])
_SHORT, _LONG = (FADES.index(name) for name in CORE_FADES)
_CATEGORIES = 12
_LARGEST = 1000  # in typical sizes; one mistyped amount must not swamp a sum


@dataclass(frozen=True)
class EventColumns:
    """What training showed of one kind's attributes."""

    units: dict[str, float]
    vocabularies: dict[str, list[str]]

    @classmethod
    def fit(cls, inputs: Inputs, kind: str, events: Events) -> "EventColumns":
        frame = inputs.event_attributes(kind, events.row)
        common = {name: texts[:_CATEGORIES] for name, texts in OrdinalEncoder.fit(frame).vocabularies.items()}
        return cls({name: typical_size(frame[name].to_numpy()) for name in frame if name not in common}, common)


class KindSummary:
    """One kind of event, for `who`, the enterprises that have any. Each block is [who, columns]."""

    def __init__(self, inputs: Inputs, kind: str, events: Events, columns: EventColumns) -> None:
        self.kind = kind
        order = np.argsort(events.enterprise, kind="stable")  # each enterprise's events stay oldest first
        self.who, first = np.unique(events.enterprise[order], return_index=True)
        bounds, age = np.r_[first, len(order)], events.age[order]
        last = bounds[1:] - 1
        fade = np.exp2(-np.outer(age, _RATES))

        def summer(weight: np.ndarray) -> sparse.csr_array:
            return sparse.csr_array((weight, np.arange(len(age)), bounds), (len(first), len(age)))

        self.fades = summer(np.ones(len(age))) @ fade
        self.timing = Block.of(days_since_last=age[last], days_since_first=age[first])
        self.amounts = self.categories = self.means = Block.join([], len(first))
        if not (columns.units or columns.vocabularies):
            return
        frame = inputs.event_attributes(kind, events.row[order])
        short, long = summer(fade[:, _SHORT].copy()), summer(fade[:, _LONG].copy())
        amounts, categories, means = [], [], []
        for name, unit in columns.units.items():
            value = (frame[name].to_numpy() / unit).clip(-_LARGEST, _LARGEST)
            filled = np.nan_to_num(value)
            parts = np.column_stack([filled, signed_log(filled), ~np.isnan(value)])
            recent, lasting = short @ parts, long @ parts
            amounts.append(Block.of(faded180=recent[:, 0], faded720=lasting[:, 0]).within(name))
            mean180, mean720 = ratio(recent[:, 1], recent[:, 2]), ratio(lasting[:, 1], lasting[:, 2])
            largest = np.fmax.reduceat(value, first)
            means.append(Block.of(mean180=mean180, mean720=mean720, last=value[last], max=largest).within(name))
        for name, texts in columns.vocabularies.items():
            sums = long @ (category_codes(frame[name], texts)[:, None] == np.arange(len(texts))).astype(float)
            categories.append(Block([f"{name}={text}_faded720" for text in texts], sums))
            means.append(Block([f"{name}={text}_share720" for text in texts], ratio(sums, self.fades[:, [_LONG]])))
        self.amounts, self.categories, self.means = (Block.join(b, len(first)) for b in (amounts, categories, means))

    def faded(self, names: list[str]) -> Block:
        return Block(names, self.fades[:, [FADES.index(name) for name in names]])

    def spread(self, block: Block, enterprise: np.ndarray, size: int, empty: float) -> Block:
        """`block` for the given enterprises of `size`, with `empty` for those that have no event."""
        place = np.full(size, len(self.who), np.int32)
        place[self.who] = np.arange(len(self.who))
        padded = np.vstack([block.values, np.full((1, len(block.names)), empty)])
        return Block(block.names, padded.take(place[enterprise], 0)).within(self.kind)


class EventSummary:
    """`core`, `more` and `rare` are [all enterprises, columns]. The closer a tie, the more of them it carries."""

    def __init__(self, inputs: Inputs, snapshot: Snapshot, columns: dict[str, EventColumns]) -> None:
        self.size = len(snapshot.exists)
        kinds = snapshot.events_and_labels.items()
        self.kinds = [KindSummary(inputs, kind, events, columns[kind]) for kind, events in kinds]
        # A share is taken among events, or among labels.
        self.groups = [list(group) for group in (snapshot.events, snapshot.labels) if len(group) > 1]

    def own(self, enterprise: np.ndarray) -> Iterator[Block]:
        for kind in self.kinds:
            sums = Block.join([kind.faded(FADES), kind.amounts, kind.categories], len(kind.who))
            yield kind.spread(sums, enterprise, self.size, 0)
            yield kind.spread(Block.join([kind.timing, kind.means], len(kind.who)), enterprise, self.size, np.nan)
        counts = [kind.spread(kind.faded(FADES), enterprise, self.size, 0) for kind in self.kinds]
        yield from self.shares(Block.join(counts, len(enterprise)), FADES)

    def core(self) -> Block:
        return self._for_all([kind.faded(CORE_FADES) for kind in self.kinds])

    def more(self) -> Block:
        blocks = []
        for kind in self.kinds:
            ever = Block.of(ever=np.ones(len(kind.who)))
            blocks.append(Block.join([kind.faded(["count", "faded45"]), ever, kind.amounts], len(kind.who)))
        return self._for_all(blocks)

    def rare(self) -> Block:
        return self._for_all([kind.categories for kind in self.kinds])

    def shares(self, sums: Block, fades: list[str]) -> Iterator[Block]:
        """Each kind's share of all kinds, from a block that has the columns KIND_FADE."""
        for group in self.groups:
            names = [f"{kind}_{fade}" for kind in group for fade in fades]
            parts = sums.values[:, [sums.names.index(name) for name in names]].reshape(-1, len(group), len(fades))
            shares = ratio(parts, parts.sum(1, keepdims=True)).reshape(-1, len(names))
            skip = len(fades) * (len(group) == 2)  # of two shares, one says it all
            yield Block([f"{name}_share" for name in names[skip:]], shares[:, skip:])

    def _for_all(self, blocks: list[Block]) -> Block:
        names = [f"{kind.kind}_{name}" for kind, block in zip(self.kinds, blocks, strict=True) for name in block.names]
        values, at = np.zeros((self.size, len(names))), 0
        for kind, block in zip(self.kinds, blocks, strict=True):
            values[kind.who, at : at + len(block.names)] = on_grid(block.values)
            at += len(block.names)
        return Block(names, values)
