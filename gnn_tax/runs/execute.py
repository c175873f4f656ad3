"""One run, from its config to its finished folder. Nothing here knows which model it has."""

import importlib
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from gnn_tax.console import echo
from gnn_tax.graph.days import format_day
from gnn_tax.inspection.leaks import caveats
from gnn_tax.models.base import Model
from gnn_tax.models.fitted import fit
from gnn_tax.runs.config import build_features, build_model, build_source, build_task, fingerprint_of
from gnn_tax.runs.folder import MODEL, TENSORBOARD
from gnn_tax.runs.identity import finished_key, holds_run, run_key, versions_of
from gnn_tax.runs.job import Config, Job
from gnn_tax.runs.results import describe_run, finish_run, write_results
from gnn_tax.runs.writing import DAMAGED, lock_folder, start_run, supersede_run
from gnn_tax.sources.base import data_fingerprint
from gnn_tax.tasks.task import Task
from gnn_tax.training.context import Context, resolve_device

_WINDOWS_SHOWN = 30  # past this, one line for each split
_OUT_OF_DATE = "The data or the code has changed since"


def execute(job: Job) -> None:
    """Make the run of `job`, unless its folder holds it. Nothing is written until config and data prove sound."""
    started, config = time.perf_counter(), job.config
    versions = versions_of(config)
    if finished_key(job) and holds_run(job, run_key(config, data_fingerprint(build_source(config)), versions)):
        echo(f"{job.folder} already holds this run, with the same data and code.")
        return
    task, model, device = _prepare(config)
    fingerprint = fingerprint_of(task)
    record = describe_run(task, run_key(config, fingerprint, versions), fingerprint, versions, device)
    record["caveats"] = print_samples(task)
    with lock_folder(job.folder):
        if holds_run(job, record["key"]):  # a job beside this one has just made it
            return
        if earlier_key := finished_key(job):
            supersede_run(job.folder, DAMAGED if earlier_key == record["key"] else _OUT_OF_DATE)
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
    build_source(config)  # its module may import PyG, which two threads cannot do at once
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load_model)
        if build_features(config).f4:  # a feature may import PyG too, and is timed
            loading.result()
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
        metrics = write_results(job, task, raw, fitted.calibration, logger)
    fitted.save(folder / MODEL)
    seconds = {"prepare": prepared - started, "fit": fit_ended - prepared, "score": scored - fit_ended}
    finish_run(folder, record | {"facts": context.facts}, metrics, seconds | {"total": time.perf_counter() - started})
