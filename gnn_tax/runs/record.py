"""A run folder for scores that were computed elsewhere."""

import hashlib
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.evaluation.calibration import Platt
from gnn_tax.graph.timeline import Timeline
from gnn_tax.hashing import digest
from gnn_tax.inspection.leaks import caveats
from gnn_tax.output.files import to_plain
from gnn_tax.runs.config import task_sections, validate_run_settings
from gnn_tax.runs.folder import MODEL, RECORD, TENSORBOARD, DamagedRunError, Run, open_run, read_record
from gnn_tax.runs.identity import finished_key, run_key, versions_of
from gnn_tax.runs.job import Config, Job
from gnn_tax.runs.results import Scores, describe_run, finish_run, write_results
from gnn_tax.runs.writing import DAMAGED, lock_folder, start_run, supersede_run
from gnn_tax.settings import must_be, validate
from gnn_tax.tasks.task import Task

_Name = Annotated[str, must_be("one line of text", lambda name: name.strip() and name.isprintable())]
# A model's config uses these keys for itself.
_RESERVED = ("name", "_target_", "search")


def record(
    task: Task,
    folder: Path | str,
    name: str,
    validation: ArrayLike,
    test: ArrayLike,
    *,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    false_alarm_rate: float = 0.05,
) -> Run:
    """Make a run folder from scores of your own, which `report` compares and pairs with other runs on the same samples.

    The scores are calibrated and evaluated as a trained model's are. The folder holds no model, so `predict` and
    `explain` refuse it. Recording other scores there moves the earlier ones to `.superseded/`. A folder that holds a
    trained run, a recorded one with another config, or files of yours that a run would replace is refused.

    Args:
        task: The task that was scored, from `prepare`.
        folder: Where the run goes. It is created if need be.
        name: What reports call the model.
        validation: A probability for each of `task.splits.validation`, in that order, `[num_samples]` or
            `[num_samples, 1]`. It may be an array, a list, a Series, whose index is ignored, or a tensor on any device.
        test: The same for `task.splits.test`.
        seed: The seed of your fit, from 0 to 2³¹ - 1. Runs that differ only in it make one row of a report.
        settings: Plain values that describe the model, as in `{"layers": 2}`. Those that differ between runs of one
            name tell their rows apart.
        false_alarm_rate: The share of negative validation samples that may lie above the threshold of the metric
            `recall_at_threshold`. At least 0 and below 1.

    Returns:
        The finished run.

    Example:
        .. code-block:: python

            import gnn_tax
            from gnn_tax.sources.simulator import Simulated

            task = gnn_tax.prepare(Simulated(enterprises=3000))

            def score(samples):
                past = task.inputs.frame(samples)["f3_own_tax_arrears_total"]
                return past / (past + 1)

            validation, test = score(task.splits.validation), score(task.splits.test)
            run = gnn_tax.record(task, "runs/past", name="past_arrears", validation=validation, test=test)
    """
    if not isinstance(task, Task):
        raise UserError(f"record takes the task that gnn_tax.prepare returns, and was given a {type(task).__name__}.")
    config = validate_run_settings({"seed": seed, "false_alarm_rate": false_alarm_rate})
    config |= task_sections(task.inputs.features, task.inputs.task, task.protocol)
    # A task does not know its source. A report takes that from the trained runs on the same samples.
    config |= {"data": {"name": "in_memory"}, "model": _model_section(name, settings)}
    job = Job(to_plain(config, str), Path(folder).expanduser())
    raw = {"validation": _probabilities(validation, "validation", task), "test": _probabilities(test, "test", task)}
    _recorded_key(job)  # before the lock leaves its file in a folder that is refused
    description = _describe(job, task, raw)
    with lock_folder(job.folder):
        if earlier_key := _recorded_key(job):
            if is_same := earlier_key == description["key"]:
                with suppress(DamagedRunError):
                    return open_run(job.folder)
            supersede_run(job.folder, DAMAGED if is_same else "The scores, the data or the code have changed since")
        _write_run(job, task, raw, description)
    echo(f"Recorded {job.config['model']['name']} in {job.folder}.")
    return open_run(job.folder)


def _model_section(name: str, settings: Mapping[str, Any] | None) -> Config:
    settings = validate("settings", {} if settings is None else settings, dict[str, Any])
    if reserved := [key for key in settings if key in _RESERVED]:
        raise UserError(f"settings cannot have the key {reserved[0]}, which a run's config uses. Rename it.")

    def refuse(value: object) -> None:
        # An object's text often holds its address, which would make each seed a row of its own.
        raise UserError(f"settings must hold numbers, text, lists and mappings, but has a {type(value).__name__}.")

    return {"name": validate("name", name, _Name)} | to_plain(settings, refuse)


def _probabilities(given: Any, split: str, task: Task) -> np.ndarray:
    """The scores that were `given` for a `split`, as float64, `[num_samples]`."""
    size = len(getattr(task.splits, split))
    wanted = f"{split} must hold one probability for each of the {size:,} samples in task.splits.{split}"
    try:
        scores = _to_array(given)
    except (TypeError, ValueError) as error:
        raise UserError(f"{wanted}, but is not an array of numbers. If it holds batches, concatenate them.") from error
    if scores.ndim == 2 and scores.shape[1] == 1:
        scores = scores[:, 0]
    if scores.ndim != 1:
        hint = " Give the column of the positive class, as in scores[:, 1]." if scores.shape == (size, 2) else ""
        found = f"has the shape {list(scores.shape)}" if scores.ndim else f"is {given!r}"
        raise UserError(f"{wanted}, but {found}.{hint}")
    if len(scores) != size:
        others = [name for name, samples in task.splits.items() if len(samples) == len(scores)]
        hint = f" That is the length of task.splits.{others[0]}." if others else ""
        raise UserError(f"{wanted}, but has {len(scores):,}.{hint}")
    if len(missing := np.flatnonzero(np.isnan(scores))):
        raise UserError(
            f"{split} has NaN for {len(missing):,} of its {size:,} samples, first at position {missing[0]}. "
            "Score every sample. If the model diverged, lower its learning rate."
        )
    if scores.min() < 0 or scores.max() > 1:
        raise UserError(
            f"{split} must hold probabilities from 0 to 1, but runs from {scores.min():.7g} to {scores.max():.7g}. "
            "If these are logits, apply a sigmoid first."
        )
    return scores


def _to_array(given: Any) -> np.ndarray:
    """Tensors are known by their methods, so that torch is not imported."""
    if hasattr(given, "detach"):
        given = given.detach().cpu().double().numpy()
    elif isinstance(given, pd.Series | pd.DataFrame):
        given = given.to_numpy(np.float64, na_value=np.nan)
    elif isinstance(given, list | tuple) and given and hasattr(given[0], "detach"):
        given = [_to_array(part) for part in given]
    return np.ma.filled(np.asanyarray(given, np.float64), np.nan)


def _recorded_key(job: Job) -> str | None:
    """As `finished_key`, but a trained run is refused even if it is unfinished."""
    folder, remedy = job.folder, "Choose another folder, or move it away."
    if (folder / RECORD).is_file():
        if not read_record(folder).get("recorded"):
            raise UserError(f"{folder} holds a trained run, which recorded scores never replace. {remedy}")
        if (folder / MODEL).exists():
            raise UserError(f"{folder / MODEL} is not part of the recorded run, and would be replaced. {remedy}")
    return finished_key(job)


def _describe(job: Job, task: Task, raw: Scores) -> Config:
    """The run's `run.json`, less its checksums."""
    fingerprint, versions, cache = _digest_timeline(task.inputs.timeline), versions_of(job.config), task.inputs.cache
    scores = hashlib.sha256(np.concatenate(list(raw.values())).data).hexdigest()
    key = run_key(job.config | {"scores": scores}, fingerprint, versions)
    marks = {"recorded": True, "source_fingerprint": cache[1] if cache else None}
    return describe_run(task, key, fingerprint, versions, None) | {"caveats": caveats(task), "facts": {}} | marks


def _digest_timeline(timeline: Timeline) -> str:
    """By content, so that it is the same for a source, its tables in memory and its entry in the cache."""
    tables = [(name, getattr(timeline, name)) for name in ("enterprises", "macro", "history", "labels")]
    tables += [*timeline.links.items(), *timeline.relations.items(), *timeline.events.items()]
    parts = []
    for name, table in tables:
        if table is not None:
            rows = pd.util.hash_pandas_object(table.to_pandas(date_as_object=False), index=False, categorize=False)
            parts.append((name, table.column_names, hashlib.sha256(rows.to_numpy().data).hexdigest()))
    return digest(*parts)


def _write_run(job: Job, task: Task, raw: Scores, description: Config) -> None:
    from gnn_tax.runs.tensorboard_logger import TensorBoardLogger

    start_run(job, recorded=True)
    with closing(TensorBoardLogger(job.folder / TENSORBOARD)) as logger:
        logger.log_hparams(job)
        metrics = write_results(job, task, raw, Platt.fit(task.splits.validation.label, raw["validation"]), logger)
    finish_run(job.folder, description, metrics, dict.fromkeys(("prepare", "fit", "score", "total")))
