"""Attributes encoded once, so that a batch only gathers rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gnn_tax.encoders.frame import Device, FrameEncoder
from gnn_tax.features.attributes import AGE, YEAR, latest_macro_rows, read_columns, region_codes
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import FUTURE, PAST, UNDATED
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.ops.ragged import expand_ranges, run_starts
from gnn_tax.ops.tensor.temporal import TemporalIndex
from gnn_tax.samples.rows import Rows
from gnn_tax.tables.limits import require_memory

_ENCODED_ROWS = 250_000


class EncodedTable:
    """The encoded rows of a table, on a device.

    Args:
        encoder: Only those of its columns that the table has are encoded.
        read: Gives the frame of some row numbers, in which row -1 is empty.
        rows: The row numbers to encode, `[num_rows]`.
        device: Where the result is kept.
    """

    def __init__(
        self, encoder: FrameEncoder, read: Callable[[np.ndarray], pd.DataFrame], rows: np.ndarray, device: Device
    ) -> None:
        rows = np.r_[-1, rows]
        self.encoder = encoder = encoder.select(read(rows[:1]).columns)
        self._numbers = torch.empty(len(rows), encoder.width, device=device)
        self._codes = torch.empty(len(rows), len(encoder.vocabularies), dtype=torch.int32, device=device)
        for first in range(0, len(rows), _ENCODED_ROWS):
            part = slice(first, first + _ENCODED_ROWS)
            frame = read(rows[part])
            self._numbers[part], self._codes[part] = encoder.numbers(frame, device), encoder.codes(frame, device)

    def gather(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """The numbers and the category codes at some `positions` among the encoded rows, where -1 is empty."""
        positions = positions + 1
        return self._numbers.index_select(0, positions), self._codes.index_select(0, positions)


class SnapshotAttributes:
    """`Inputs.attributes` under an encoder, for the enterprises of one snapshot. Any other has only empty cells.

    Args:
        inputs: The data.
        encoder: The fitted encoder.
        snapshot: Gives the date and the enterprises.
        device: Where the table is kept.
    """

    def __init__(self, inputs: Inputs, encoder: FrameEncoder, snapshot: Snapshot, device: Device) -> None:
        def read(rows: np.ndarray) -> pd.DataFrame:
            return inputs.attributes(Rows(rows, np.where(rows < 0, PAST, snapshot.day)), private=True)

        rows, position = np.flatnonzero(snapshot.exists), np.full(len(snapshot.exists), -1, np.int32)
        position[rows] = np.arange(len(rows))
        self._table, self._position = EncodedTable(encoder, read, rows, device), torch.from_numpy(position).to(device)

    def gather(self, enterprise: Tensor, date: Tensor) -> tuple[Tensor, Tensor]:
        """The `numbers` and `codes` of the encoder for each `enterprise`. There is only one `date`."""
        return self._table.gather(self._position.index_select(0, enterprise))


class EnterpriseAttributes:
    """`Inputs.attributes` under an encoder, for any enterprise on any of some days.

    The register, the ages, `macro`, `history` and F4 are each encoded as a table, and a node is one row of each.

    Args:
        inputs: The data.
        encoder: The fitted encoder of all the columns.
        days: The day numbers that will be asked for, ascending.
        device: Where the tables are kept.
    """

    def __init__(self, inputs: Inputs, encoder: FrameEncoder, days: np.ndarray, device: Device) -> None:
        self._inputs, self._encoder, self._days, self._device = inputs, encoder, days, device
        self._founded, self._day = self._tensor(inputs.timeline.founded), self._tensor(days)
        # Each table comes with the function that finds its row for an enterprise and a position in `days`.
        self._tables: list[tuple[EncodedTable, Callable[[Tensor, Tensor], Tensor]]] = []
        self._add_register()
        if inputs.schema.age:
            self._add_ages()
        if inputs.schema.macro:
            self._add_macro()
        if inputs.schema.history:
            self._add_history()
        if inputs.f4:
            self._add_f4()
        parts = [table.encoder for table, _ in self._tables]
        self._number_order = self._order([name for part in parts for name in part.number_names], encoder.number_names)
        self._code_order = self._order([name for part in parts for name in part.vocabularies], [*encoder.vocabularies])

    def gather(self, enterprise: Tensor, date: Tensor) -> tuple[Tensor, Tensor]:
        """The `numbers` and `codes` of the encoder for each `enterprise` on its `date`, a position in `days`."""
        unfounded = self._founded.index_select(0, enterprise) >= self._day.index_select(0, date)
        parts = [table.gather(find(enterprise, date).masked_fill(unfounded, -1)) for table, find in self._tables]
        numbers, codes = (torch.cat(some, 1) for some in zip(*parts, strict=True))
        return numbers.index_select(1, self._number_order), codes.index_select(1, self._code_order)

    def _add_register(self) -> None:
        inputs = _only(self._inputs, attributes=self._inputs.schema.attributes)

        def read(rows: np.ndarray) -> pd.DataFrame:
            return inputs.attributes(Rows(rows, np.where(rows < 0, PAST, UNDATED)))

        self._add(read, np.arange(inputs.timeline.size), self._register_row)

    def _register_row(self, enterprise: Tensor, date: Tensor) -> Tensor:
        return enterprise

    def _add_ages(self) -> None:
        timeline = self._inputs.timeline
        today = np.array([timeline.today(day) for day in self._days.tolist()])
        oldest = today.max() - timeline.founded[timeline.founded > PAST].min(initial=today.max())
        self._today = self._tensor(today)
        ages = np.arange(oldest + 1)
        self._add(lambda age: pd.DataFrame({AGE: np.where(age < 0, np.nan, age / YEAR)}), ages, self._age_row)

    def _age_row(self, enterprise: Tensor, date: Tensor) -> Tensor:
        founded = self._founded.index_select(0, enterprise)
        return (self._today.index_select(0, date) - founded).masked_fill_(founded == PAST, -1)

    def _add_macro(self) -> None:
        timeline, schema = self._inputs.timeline, self._inputs.schema
        self._region = self._tensor(region_codes(timeline))
        self._macro = self._tensor(latest_macro_rows(timeline, self._days, self._inputs.task.lag(), schema.published))

        def read(rows: np.ndarray) -> pd.DataFrame:
            columns = read_columns(timeline.macro, schema.macro, rows)
            return pd.DataFrame({f"f1_{name}": values for name, values in columns})

        self._add(read, np.arange(len(timeline.macro or ())), self._macro_row)

    def _macro_row(self, enterprise: Tensor, date: Tensor) -> Tensor:
        return self._macro[date, self._region.index_select(0, enterprise)]

    def _add_history(self) -> None:
        """An encoded row holds all the lags as they stand once a row of `history` is known, if any day sees that."""
        inputs = _only(self._inputs, history=self._inputs.schema.history)
        timeline, owner, known = inputs.timeline, np.empty(0, np.int32), np.empty(0, np.int32)
        if timeline.history is not None:
            owner = timeline.history["enterprise_id"].to_numpy()
            known = np.maximum(timeline.history["date"].to_numpy(), timeline.founded[owner])
        replaced = np.where(np.roll(run_starts(owner), -1), FUTURE, np.roll(known, -1))
        seen = np.searchsorted(self._days, known, "right") < np.searchsorted(self._days, replaced, "right")
        self._history = TemporalIndex(owner[seen], known[seen], timeline.size, self._device)
        states = Rows(np.r_[owner[seen], 0], np.r_[known[seen] + 1, PAST])  # the last serves row -1
        self._add(lambda rows: inputs.attributes(states[rows]), np.arange(seen.sum()), self._history_row)

    def _history_row(self, enterprise: Tensor, date: Tensor) -> Tensor:
        stop = self._history.search(enterprise, self._day.index_select(0, date))
        return (stop - 1).masked_fill_(stop == self._history.first(enterprise), -1)

    def _add_f4(self) -> None:
        """It differs on every date, so it has a row for each enterprise on each."""
        inputs, founded = replace(_only(self._inputs), f4=self._inputs.f4), self._inputs.timeline.founded
        by_age = np.argsort(founded, kind="stable")
        count = np.searchsorted(founded[by_age], self._days)
        width = sum(name.startswith("f4_") for name, _ in self._encoder.number_names)
        work = f"Giving a GNN {width:,} F4 columns of {len(founded):,} enterprises on {len(count):,} dates"
        require_memory(int(count.sum()) * (4 * width + 32), work, "Use fewer dates or features, or model=contagion")
        place, date = expand_ranges(np.zeros_like(count), count)
        rows = Rows(np.r_[by_age[place], 0], np.r_[self._days[date], PAST])  # the last serves row -1
        self._f4_place, self._f4_first = self._tensor(np.argsort(by_age)), self._tensor(np.cumsum(count) - count)
        self._add(lambda some: inputs.attributes(rows[some], private=True), np.arange(len(place)), self._f4_row)

    def _f4_row(self, enterprise: Tensor, date: Tensor) -> Tensor:
        return self._f4_first.index_select(0, date) + self._f4_place.index_select(0, enterprise)

    def _add(
        self, read: Callable[[np.ndarray], pd.DataFrame], rows: np.ndarray, find: Callable[[Tensor, Tensor], Tensor]
    ) -> None:
        self._tables.append((EncodedTable(self._encoder, read, rows, self._device), find))

    def _order(self, found: list, wanted: list) -> Tensor:
        position = {name: number for number, name in enumerate(found)}
        return self._tensor(np.array([position[name] for name in wanted], int))

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._device)


def _only(inputs: Inputs, **columns: dict[str, str]) -> Inputs:
    """`inputs` with no F1, F2 or F4 but some `columns` of its schema."""
    shown: dict = {"macro": {}, "attributes": {}, "age": False, "history": {}} | columns
    return replace(inputs, schema=replace(inputs.schema, **shown), f4=None)
