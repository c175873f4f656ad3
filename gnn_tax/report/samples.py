"""Reads predictions, and decides which runs were scored on the very same samples."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gnn_tax.report.runs import Run
from gnn_tax.runs.folder import PREDICTIONS, SLICES

KEYS = ["enterprise_id", "as_of", "label"]
GROUPS = {
    "first-time": ("repeat_offender", False),
    "repeat offenders": ("repeat_offender", True),
    "isolated": ("linked", False),
    "linked": ("linked", True),
}


@dataclass(eq=False)
class Samples:
    """The rows of one split, sorted, so that the order in a run's file does not matter."""

    table: pa.Table

    @cached_property
    def labels(self) -> np.ndarray:
        return self.table["label"].to_numpy()

    @property
    def enterprises(self) -> np.ndarray:
        return self.table["enterprise_id"].combine_chunks().dictionary_encode().indices.to_numpy()

    @property
    def period(self) -> str:
        if self.table["as_of"].null_count == len(self.table):
            return "undated"
        bounds = pc.min_max(self.table["as_of"]).as_py().values()
        return " to ".join(dict.fromkeys(f"{bound:%Y-%m-%d}" for bound in bounds))


@dataclass(frozen=True)
class Predictions:
    """One run's files, seen in the order of its samples. Columns are read on demand, so memory stays flat."""

    run: Run
    samples: Samples
    positions: np.ndarray  # [samples], rows of the files

    def column(self, name: str, file: str = PREDICTIONS) -> np.ndarray:
        return pq.read_table(self.run.path / file, columns=[name])[name].to_numpy()[self.positions]

    def slices(self) -> dict[str, np.ndarray]:
        """A mask for each slice that is a true part of the samples."""
        if not (self.run.path / SLICES).is_file():
            return {}
        masks = {name: self.column(flag, SLICES) == side for name, (flag, side) in GROUPS.items()}
        return {name: mask for name, mask in masks.items() if 0 < mask.sum() < len(mask)}


class Reader:
    """Gives runs with the same enterprises, dates and labels the same `Samples` object."""

    def __init__(self, split: str) -> None:
        self.split = split
        self._lock = threading.Lock()
        self._seen: list[tuple[pa.Table, Samples, np.ndarray]] = []

    def read(self, run: Run) -> Predictions:
        table = pq.read_table(run.path / PREDICTIONS, columns=[*KEYS, "split"])
        with self._lock:
            return Predictions(run, *self._match(table))

    def _match(self, table: pa.Table) -> tuple[Samples, np.ndarray]:
        # A sweep's files hold the same rows in the same order, so this nearly always saves the sort.
        for known, samples, positions in self._seen:
            if known.equals(table):
                return samples, positions
        rows = np.flatnonzero(pc.equal(table["split"], self.split).to_numpy())
        keys = table.select(KEYS).take(rows)
        keys = keys.cast(pa.schema(zip(KEYS, (pa.string(), pa.date32(), pa.int8()), strict=True)))
        order = pc.sort_indices(keys, [(key, "ascending") for key in KEYS]).to_numpy()
        keys = keys.take(order)
        samples = next((known for _, known, _ in self._seen if known.table.equals(keys)), Samples(keys))
        self._seen.append((table, samples, rows[order]))
        return self._seen[-1][1:]
