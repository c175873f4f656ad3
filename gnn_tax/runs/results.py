"""From raw scores to a finished run folder, whether they come from a fit or were recorded."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gnn_tax.evaluation.calibration import Platt
from gnn_tax.evaluation.metrics import evaluate, false_alarm_threshold
from gnn_tax.features.slices import slices
from gnn_tax.hashing import checksums
from gnn_tax.output.files import write_json
from gnn_tax.runs.folder import FORMAT, METRICS, MODEL, PREDICTIONS, RECORD, SLICES
from gnn_tax.runs.job import Config, Job
from gnn_tax.samples.rows import Rows
from gnn_tax.tasks.task import Task, sample_keys

if TYPE_CHECKING:
    from gnn_tax.runs.tensorboard_logger import TensorBoardLogger

# By split, `[num_samples]` each.
Scores = dict[str, np.ndarray]


def describe_run(task: Task, key: str, fingerprint: str, versions: dict[str, str], device: str | None) -> Config:
    """The part of `run.json` that says what a run was made from.

    Args:
        task: The run's task.
        key: Its `run_key`.
        fingerprint: A digest of its data.
        versions: Those of its code and libraries.
        device: Where its model is fitted, or None if that is unknown.
    """
    return {
        "format": FORMAT,
        "key": key,
        "fingerprint": fingerprint,
        "versions": versions,
        "device": device,
        "simulated": task.inputs.timeline.simulated,
        "protocol": task.protocol,
        **({"f4": task.inputs.f4.costs()} if task.inputs.f4 else {}),
    }


def write_results(job: Job, task: Task, raw: Scores, calibration: Platt, logger: "TensorBoardLogger") -> Config:
    """Calibrate and evaluate scores, and write the predictions, the slices and TensorBoard's final figures.

    Args:
        job: The run, whose folder has been started.
        task: The samples that were scored.
        raw: The model's own probabilities for `validation` and `test`.
        calibration: The map that was fitted on the validation rows.
        logger: The run's open event file.

    Returns:
        The metrics of each split.
    """
    calibrated = {split: calibration(scores) for split, scores in raw.items()}
    threshold = false_alarm_threshold(task.splits.validation.label, raw["validation"], job.config["false_alarm_rate"])
    metrics = {}
    for split in raw:
        labels = getattr(task.splits, split).label
        metrics[split] = evaluate(labels, raw[split], calibrated[split], threshold)
        logger.log_pr_curve(f"pr_curve/{split}", labels, calibrated[split])
    logger.log_metrics(metrics)
    _write_rows(job.folder, task, raw, calibrated)
    return metrics


def finish_run(folder: Path, record: Config, metrics: Config, seconds: Mapping[str, float | None]) -> None:
    """Write `run.json` with its checksums, and then `metrics.json`, which marks the run as finished.

    Args:
        folder: The run folder, with all its other files written.
        record: The rest of `run.json`.
        metrics: From `write_results`.
        seconds: The time that each stage took, or None where it is unknown.
    """
    files = [folder / PREDICTIONS, folder / SLICES, *(folder / MODEL).rglob("*")]
    write_json(folder / RECORD, record | {"checksums": checksums(folder, files)})
    write_json(folder / METRICS, metrics | {"seconds": seconds})


def _write_rows(folder: Path, task: Task, raw: Scores, calibrated: Scores) -> None:
    predictions, groups = [], []
    for split in raw:
        samples = getattr(task.splits, split)
        head = sample_keys(task.inputs.timeline, samples)
        columns = {"split": pa.repeat(split, len(samples)), "label": samples.label}
        scores = {"raw_score": raw[split], "score": calibrated[split]}
        predictions.append(pa.table(dict(zip(head.column_names, head.columns, strict=True)) | columns | scores))
        groups.append(pa.table(slices(task.inputs, Rows(samples.enterprise, samples.day))))
    # Ids and scores hardly repeat, and trying a dictionary on them doubles the time.
    pq.write_table(pa.concat_tables(predictions), folder / PREDICTIONS, use_dictionary=["as_of", "split", "label"])
    pq.write_table(pa.concat_tables(groups), folder / SLICES)
