"""Finding and opening run folders."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

from gnn_tax.cache import default_cache
from gnn_tax.errors import UserError
from gnn_tax.graph.days import UNDATED, DateLike
from gnn_tax.hashing import find_damaged
from gnn_tax.models.fitted import Fitted
from gnn_tax.models.forecast import first_forecast
from gnn_tax.runs.config import build_source, override_data
from gnn_tax.runs.job import Config, with_f4_switches
from gnn_tax.sources.base import Source
from gnn_tax.tables.dates import to_days
from gnn_tax.tasks.task import Data

FORMAT = 2
CONFIG, RECORD, METRICS, ERROR = "config.yaml", "run.json", "metrics.json", "error.txt"
MODEL, TENSORBOARD, PREDICTIONS, SLICES = "model", "tensorboard", "predictions.parquet", "slices.parquet"
EXPLAIN, REPORT = "explain", "report"  # where those commands write by default
# In the order of deletion. From when metrics.json goes until run.json does, the folder is an unfinished run.
CONTENTS = (METRICS, PREDICTIONS, SLICES, MODEL, TENSORBOARD, ERROR, CONFIG, RECORD)


class DamagedRunError(UserError):
    """The file at `path`, which belongs to a run, is missing, unreadable or fails its checksum."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is missing or damaged. Restore it, or train again.")


@dataclass(frozen=True)
class Run:
    """A finished run, as `open_run`, `train` and `record` return it. Nothing in its folder refers to where that is.

    Args:
        path: The run folder.
        config: The content of `config.yaml`: the resolved config, with the data's path made absolute.
        record: The content of `run.json`: the folder's `format`, the data's `fingerprint`, the `versions` of the
            libraries and the code, `device`, `simulated`, `protocol`, `caveats` about leaks, `facts` such as caps
            on training, and `checksums`.
        metrics: The content of `metrics.json`: each metric under `validation` and `test`, and the `seconds` taken.
    """

    path: Path
    config: Config
    record: dict[str, Any]
    metrics: dict[str, dict[str, float]]

    @property
    def is_recorded(self) -> bool:
        """Whether `record` made it, so that it holds scores but no model."""
        return bool(self.record.get("recorded"))

    def predictions(self) -> pd.DataFrame:
        """The validation and test samples with their scores.

        Returns:
            A row for each sample, with `enterprise_id`, `as_of`, `split`, `label`, the model's `raw_score` and the
            calibrated `score`.
        """
        return self.prediction_table().to_pandas()

    def prediction_table(self, columns: list[str] | None = None, filters: list[tuple] | None = None) -> pa.Table:
        """Part of `predictions`, as an Arrow table.

        Args:
            columns: The columns to read, or None for all.
            filters: Conditions that a row must meet, in pyarrow's form, such as `[("split", "==", "test")]`.
        """
        try:
            return pq.read_table(self.path / PREDICTIONS, columns=columns, filters=filters)
        except (OSError, ValueError) as error:  # format 1 has no checksums to have found it by
            raise DamagedRunError(self.path / PREDICTIONS) from error

    def last_date(self) -> DateLike | None:
        """The latest `as_of` that the run scored, or None for undated labels."""
        return pc.max(self.prediction_table(["as_of"])["as_of"]).as_py()

    def fitted(self, device: str = "auto") -> Fitted:
        """Load the fitted model, with its preprocessing and calibration. Nothing is unpickled.

        Args:
            device: `auto`, `cpu`, `cuda` or `cuda:N`. It need not be the one that the model was fitted on.
        """
        self._refuse_recorded()
        fitted = Fitted.load(self.path / MODEL, device)
        if self.record["format"] == 1 and (self.path / PREDICTIONS).exists():
            fitted.first_forecast = self._first_forecast(fitted)
        return fitted

    def _refuse_recorded(self) -> None:
        if self.is_recorded:
            raise UserError(
                f"The run in {self.path} holds no model, only scores from gnn_tax.record, so it can be reported but "
                "cannot predict or explain. For those, make the model a gnn_tax.Model and train it."
            )

    def _first_forecast(self, fitted: Fitted) -> int | None:
        """Format 1 did not store it, but its predictions have the validation dates."""
        rows = self.prediction_table(["as_of"], [("split", "==", "validation")])
        return first_forecast(to_days(rows, "as_of", UNDATED), fitted.task, self.record["protocol"])

    def source(self, changes: Config | None = None) -> Source:
        """The source that the run was fitted on. Its data is not read yet.

        Args:
            changes: Settings that replace the source's own, as in `{"path": "newer"}`. A value of None changes
                nothing. A folder of tables suits a run that was fitted on any source.
        """
        self._refuse_recorded()
        return build_source({"data": override_data(self.config["data"], changes or {})})

    def predict(
        self,
        as_of: DateLike | None,
        data: Data | None = None,
        device: str = "auto",
        *,
        observed_until: DateLike | None = None,
        in_sample: bool = False,
    ) -> pd.DataFrame:
        """Rank every enterprise that exists on a date by its calibrated probability of a target event.

        Args:
            as_of: The date, as text or a `date`. Only what was known before it is used. It may be None if the run's
                labels were undated.
            data: A source or tables to score, or None for the run's own data. It needs no labels.
            device: `auto`, `cpu`, `cuda` or `cuda:N`.
            observed_until: Vouches that no target event is missing up to this day. Without it, data whose recent
                target events seem to be missing is refused.
            in_sample: Whether to allow a date whose outcomes the fit has seen.

        Returns:
            `enterprise_id`, `as_of` and `score`, riskiest first.
        """
        fitted, data = self.fitted(device), self.source() if data is None else data
        return fitted.predict(data, as_of, default_cache(), observed_until=observed_until, in_sample=in_sample)


def find_runs(root: Path | str) -> list[Path]:
    """List run folders, finished or not, in sorted order.

    Args:
        root: A run folder, or a folder with runs at any depth. Hidden folders, which hold superseded runs, are skipped.
    """
    if not Path(root).expanduser().is_dir():
        raise UserError(f"{root} is not a folder.")
    found = []
    for folder, children, files in os.walk(Path(root).expanduser()):
        children[:] = [child for child in children if not child.startswith(".")]
        if RECORD in files:
            found.append(Path(folder))
    return sorted(found)


def open_run(path: Path | str) -> Run:
    """Open a finished run and verify its checksums.

    Args:
        path: The run folder. It may have been moved or copied, and its `model/` may have been deleted.

    Raises:
        UserError: If the run is unfinished or damaged, or was written in a newer format.
    """
    folder = Path(path).expanduser()
    if not (folder / RECORD).is_file():
        inside = find_runs(folder)
        hint = f" It holds {len(inside)}; choose one, such as {inside[0]}" if inside else f" It has no {RECORD}."
        raise UserError(f"{path} is not a run folder.{hint}")
    record = read_record(folder)
    if not (folder / METRICS).is_file():
        raise UserError(f"The run in {path} did not finish. Repeat the command that started it.")
    # The model may have been deleted to save room, and a report does not need it.
    for name in find_damaged(folder, record.get("checksums", {})):
        if (folder / MODEL).exists() or not name.startswith(f"{MODEL}/"):
            raise DamagedRunError(folder / name)
    return Run(folder, read_config(folder), record, _read(folder / METRICS))


def read_config(folder: Path) -> Config:
    """The config of the run in `folder`, with the settings that older formats lack filled in."""
    config = _read(folder / CONFIG)
    if isinstance(config.get("task"), dict):
        config["task"].setdefault("sparse_windows", "refuse")  # format 1 has no such setting
    if isinstance(config.get("features"), dict):
        config["features"] = with_f4_switches(config["features"])
    return config


def read_record(folder: Path) -> dict[str, Any]:
    """The `run.json` in `folder`. A format newer than this version's is refused."""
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
        raise DamagedRunError(path)
    return content
