"""Finding and opening run folders. docs/commands.md lists what one holds."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from gnn_tax.errors import UserError
from gnn_tax.hashing import damaged
from gnn_tax.runs.job import Config

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from gnn_tax.graph.days import DateLike
    from gnn_tax.models.fitted import Fitted
    from gnn_tax.sources.base import Source
    from gnn_tax.tasks.task import Data

FORMAT = 2
CONFIG, RECORD, METRICS, ERROR = "config.yaml", "run.json", "metrics.json", "error.txt"
MODEL, TENSORBOARD, PREDICTIONS, SLICES = "model", "tensorboard", "predictions.parquet", "slices.parquet"
EXPLAIN, REPORT = "explain", "report"  # where those commands write by default


class Damaged(UserError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is missing or damaged. Restore it, or train again.")


@dataclass(frozen=True)
class Run:
    """A finished run. Nothing in its folder refers to where that folder is."""

    path: Path
    config: Config
    record: dict[str, Any]  # run.json
    metrics: dict[str, dict[str, float]]

    def predictions(self) -> "pd.DataFrame":
        return self.prediction_table().to_pandas()

    def prediction_table(self, columns: list[str] | None = None, filters: list[tuple] | None = None) -> "pa.Table":
        import pyarrow.parquet as pq

        try:
            return pq.read_table(self.path / PREDICTIONS, columns=columns, filters=filters)
        except (OSError, ValueError) as error:  # format 1 has no checksums to have found it by
            raise Damaged(self.path / PREDICTIONS) from error

    def last_date(self) -> "DateLike | None":
        """The latest `as_of` that the run scored, or None for undated labels."""
        import pyarrow.compute as pc

        return pc.max(self.prediction_table(["as_of"])["as_of"]).as_py()

    def fitted(self, device: str = "auto") -> "Fitted":
        from gnn_tax.models.fitted import Fitted

        fitted = Fitted.load(self.path / MODEL, device)
        if self.record["format"] == 1 and (self.path / PREDICTIONS).exists():
            fitted.first_forecast = self._first_forecast(fitted)
        return fitted

    def _first_forecast(self, fitted: "Fitted") -> int | None:
        """Format 1 did not store it, but its predictions have the validation dates."""
        from gnn_tax.graph.days import UNDATED, to_days
        from gnn_tax.models.forecast import first_forecast

        rows = self.prediction_table(["as_of"], [("split", "==", "validation")])
        return first_forecast(to_days(rows, "as_of", UNDATED), fitted.task, self.record["protocol"])

    def source(self, changes: Config | None = None) -> "Source":
        """The data that the run was fitted on, from where it was then, or with other settings such as `path`."""
        from gnn_tax.runs.config import changed_data, source_of

        return source_of({"data": changed_data(self.config["data"], changes or {})})

    def predict(
        self,
        as_of: "DateLike | None",
        data: "Data | None" = None,
        device: str = "auto",
        *,
        observed_until: "DateLike | None" = None,
        in_sample: bool = False,
    ) -> "pd.DataFrame":
        """`Fitted.predict`, on the run's own data unless given other."""
        from gnn_tax.cache import default_cache

        fitted, data = self.fitted(device), self.source() if data is None else data
        return fitted.predict(data, as_of, default_cache(), observed_until=observed_until, in_sample=in_sample)


def find_runs(root: Path | str) -> list[Path]:
    """The run folders at or under `root`, finished or not. Hidden folders, which hold superseded runs, are skipped."""
    if not Path(root).expanduser().is_dir():
        raise UserError(f"{root} is not a folder.")
    found = []
    for folder, children, files in os.walk(Path(root).expanduser()):
        children[:] = [child for child in children if not child.startswith(".")]
        if RECORD in files:
            found.append(Path(folder))
    return sorted(found)


def open_run(path: Path | str) -> Run:
    folder = Path(path).expanduser()
    if not (folder / RECORD).is_file():
        inside = find_runs(folder)
        hint = f" It holds {len(inside)}; choose one, such as {inside[0]}" if inside else f" It has no {RECORD}."
        raise UserError(f"{path} is not a run folder.{hint}")
    record = read_record(folder)
    if not (folder / METRICS).is_file():
        raise UserError(f"The run in {path} did not finish. Repeat the command that started it.")
    # The model may have been deleted to save room, and a report does not need it.
    spared = () if (folder / MODEL).exists() else (f"{MODEL}/",)
    if names := [name for name in damaged(folder, record.get("checksums", {})) if not name.startswith(spared)]:
        raise Damaged(folder / names[0])
    return Run(folder, read_config(folder), record, _read(folder / METRICS))


def read_config(folder: Path) -> Config:
    config = _read(folder / CONFIG)
    if isinstance(config.get("task"), dict):
        config["task"].setdefault("sparse_windows", "refuse")  # format 1 has no such setting
    return config


def read_record(folder: Path) -> dict[str, Any]:
    record = _read(folder / RECORD)
    if not isinstance(record.get("format"), int):
        raise UserError(f"{folder / RECORD} was not written by gnn-tax.")
    if record["format"] > FORMAT:
        raise UserError(
            f"The run in {folder} has format {record['format']}, and this version reads up to {FORMAT}. "
            "Upgrade gnn-tax."
        )
    return record


def _read(path: Path) -> dict[str, Any]:
    try:
        content = (yaml.safe_load if path.suffix == ".yaml" else json.loads)(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError):
        content = None
    if not isinstance(content, dict):
        raise Damaged(path)
    return content
