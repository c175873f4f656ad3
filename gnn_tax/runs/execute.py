"""One run, from its config to its finished folder. Nothing here knows which model it has."""

import importlib
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gnn_tax.console import echo
from gnn_tax.evaluation.metrics import evaluate, false_alarm_threshold
from gnn_tax.features.slices import slices
from gnn_tax.graph.days import format_day
from gnn_tax.hashing import checksums
from gnn_tax.inspection.leaks import caveats
from gnn_tax.models.base import Model
from gnn_tax.models.fitted import fit
from gnn_tax.output.files import write_json
from gnn_tax.runs.config import build_model, build_source, build_task, fingerprint_of
from gnn_tax.runs.folder import FORMAT, METRICS, MODEL, PREDICTIONS, RECORD, SLICES, TENSORBOARD
from gnn_tax.runs.identity import finished_key, holds_run, run_key, versions_of
from gnn_tax.runs.job import Config, Job
from gnn_tax.runs.writing import lock_folder, start_run, supersede_run
from gnn_tax.samples.rows import Rows
from gnn_tax.sources.base import data_fingerprint
from gnn_tax.tasks.task import Task, sample_keys
from gnn_tax.training.context import Context, resolve_device

_WINDOWS_SHOWN = 30  # past this, one line for each split


def execute(job: Job) -> None:
    """Make the run of `job`, unless its folder holds it. Nothing is written until config and data prove sound."""
    started, config = time.perf_counter(), job.config
    versions = versions_of(config)
    if finished_key(job) and holds_run(job, run_key(config, data_fingerprint(build_source(config)), versions)):
        echo(f"{job.folder} already holds this run, with the same data and code.")
        return
    task, model, device = _prepare(config)
    fingerprint = fingerprint_of(task)
    record: Config = {
        "format": FORMAT,
        "key": run_key(config, fingerprint, versions),
        "fingerprint": fingerprint,
        "versions": versions,
        "device": device,
        "simulated": task.inputs.timeline.simulated,
        "protocol": task.protocol,
        "caveats": print_samples(task),
    }
    with lock_folder(job.folder):
        if holds_run(job, record["key"]):  # a job beside this one has just made it
            return
        if earlier_key := finished_key(job):
            supersede_run(job.folder, damaged=earlier_key == record["key"])
        start_run(job)
        echo(f"Fitting {config['model']['name']} on {device}.")
        _fit_and_score(job, task, model, record, started)


def print_samples(task: Task) -> list[str]:
    """Print the samples in each window of `task`, and what may leak. Return the latter."""
    windows = task.splits.windows()
    if len(windows) > _WINDOWS_SHOWN:
        parts = [(name, part) for name, part in task.splits.items() if len(part)]
        lines = [(name, _span(part.day), len(part), int(part.label.sum())) for name, part in parts]
    else:
        lines = [(name, format_day(day), count, positives) for name, day, count, positives in windows]
    for name, dates, count, positives in lines:
        echo(f"  {name:<10} {dates} {count:>10,} samples {positives:>8,} positives ({positives / count:.1%})")
    found = caveats(task)
    for caveat in found:
        echo(f"Note: {caveat}")
    return found


def _span(days: np.ndarray) -> str:
    return " to ".join(map(format_day, dict.fromkeys((days.min(), days.max()))))


def _prepare(config: Config) -> tuple[Task, Model, str]:
    """Importing torch takes seconds, so it goes on while Arrow and NumPy read the data."""

    def load_model() -> tuple[Model, str]:
        model = build_model(config)
        importlib.import_module("gnn_tax.runs.tensorboard_logger")
        return model, resolve_device(config["device"], model.cpu_only)

    echo(f"Preparing {config['data'].get('path') or config['data']['name'] + ' data'}.")
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load_model)
        return build_task(config), *loading.result()


def _fit_and_score(job: Job, task: Task, model: Model, record: Config, started: float) -> None:
    from gnn_tax.runs.tensorboard_logger import TensorBoardLogger

    folder, splits = job.folder, task.splits
    with closing(TensorBoardLogger(folder / TENSORBOARD)) as logger:
        logger.log_hparams(job)
        context = Context(job.config["seed"], record["device"], logger.log_scalar)
        prepared = time.perf_counter()
        fitted = fit(model, task, context)
        fit_ended = time.perf_counter()
        assert fitted.validation_scores is not None
        raw = {"validation": fitted.validation_scores, "test": fitted.raw_scores(task.inputs, splits.test)}
        scored = time.perf_counter()
        calibrated = {split: fitted.calibration(scores) for split, scores in raw.items()}
        threshold = false_alarm_threshold(splits.validation.label, raw["validation"], job.config["false_alarm_rate"])
        metrics = {}
        for split in raw:
            labels = getattr(splits, split).label
            metrics[split] = evaluate(labels, raw[split], calibrated[split], threshold)
            logger.log_pr_curve(f"pr_curve/{split}", labels, calibrated[split])
        logger.log_metrics(metrics)
    fitted.save(folder / MODEL)
    _write_rows(folder, task, raw, calibrated)
    files = [folder / PREDICTIONS, folder / SLICES, *(folder / MODEL).rglob("*")]
    write_json(folder / RECORD, record | {"facts": context.facts, "checksums": checksums(folder, files)})
    seconds = {"prepare": prepared - started, "fit": fit_ended - prepared, "score": scored - fit_ended}
    write_json(folder / METRICS, metrics | {"seconds": seconds | {"total": time.perf_counter() - started}})


def _write_rows(folder: Path, task: Task, raw: dict[str, np.ndarray], calibrated: dict[str, np.ndarray]) -> None:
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
