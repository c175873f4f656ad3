"""Reads predictions, and decides which runs were scored on the very same samples."""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gnn_tax.runs.folder import PREDICTIONS, SLICES

KEYS = pa.schema({"enterprise_id": pa.string(), "as_of": pa.date32(), "label": pa.int8()})
SLICE_FLAGS = {
    "first-time": ("repeat_offender", False),
    "repeat offenders": ("repeat_offender", True),
    "isolated": ("linked", False),
    "linked": ("linked", True),
}


@dataclass(frozen=True)
class RunPredictions:
    """One run's files, seen in the order of its samples. Columns are read on demand, so memory stays flat.

    Args:
        folder: The run's folder.
        samples: The `KEYS` of one split, sorted, so that the order in the run's files does not matter.
        positions: Each sample's row in those files, `[num_samples]`.
    """

    folder: Path
    samples: pa.Table
    positions: np.ndarray

    @property
    def period(self) -> str:
        """The samples' date or range of dates, for a heading."""
        if self.samples["as_of"].null_count == len(self.samples):
            return "undated"
        bounds = pc.min_max(self.samples["as_of"]).as_py().values()
        return " to ".join(dict.fromkeys(f"{bound:%Y-%m-%d}" for bound in bounds))

    def column(self, name: str, file: str = PREDICTIONS) -> np.ndarray:
        """Read the column `name` of the run's `file`, `[num_samples]`."""
        return pq.read_table(self.folder / file, columns=[name])[name].to_numpy()[self.positions]

    def slices(self) -> dict[str, np.ndarray]:
        """A mask for each slice that holds some of the samples but not all."""
        if not (self.folder / SLICES).is_file():
            return {}
        masks = {name: self.column(flag, SLICES) == side for name, (flag, side) in SLICE_FLAGS.items()}
        return {name: mask for name, mask in masks.items() if 0 < mask.sum() < len(mask)}


class PredictionReader:
    """Reads the rows of one `split`. Runs with the same enterprises, dates and labels share one `samples` object."""

    def __init__(self, split: str) -> None:
        self.split = split
        self._lock = threading.Lock()
        self._seen: list[tuple[pa.Table, pa.Table, np.ndarray]] = []

    def read(self, folder: Path) -> RunPredictions:
        """Open the predictions of the run in `folder`. Several threads may call this at once."""
        table = pq.read_table(folder / PREDICTIONS, columns=[*KEYS.names, "split"])
        with self._lock:
            # A sweep's files hold the same rows in the same order, so this nearly always saves the sort.
            for known, samples, positions in self._seen:
                if known.equals(table):
                    return RunPredictions(folder, samples, positions)
            rows = np.flatnonzero(pc.equal(table["split"], self.split).to_numpy())
            keys = table.select(KEYS.names).take(rows).cast(KEYS)
            order = pc.sort_indices(keys, [(key, "ascending") for key in KEYS.names]).to_numpy()
            keys, positions = keys.take(order), rows[order]
            samples = next((known for _, known, _ in self._seen if known.equals(keys)), keys)
            self._seen.append((table, samples, positions))
            return RunPredictions(folder, samples, positions)
