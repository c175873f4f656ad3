"""A search that is seeded trial by trial, so that a resumed one ends exactly as an undisturbed one does."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import yaml
from filelock import FileLock
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from gnn_tax.console import echo
from gnn_tax.errors import UserError, describe_error
from gnn_tax.evaluation.metrics import pr_auc
from gnn_tax.models.fitted import fit
from gnn_tax.output.files import atomic_write, write_json
from gnn_tax.runs.config import build_model, build_task, fingerprint_of
from gnn_tax.runs.execute import print_samples
from gnn_tax.runs.identity import run_key, versions_of
from gnn_tax.runs.job import Config, slug
from gnn_tax.runs.search_space import Space, to_settings, with_settings
from gnn_tax.runs.writing import lock_folder
from gnn_tax.tasks.task import Task
from gnn_tax.training.context import Context, resolve_device

TRIALS, JOURNAL = "trials.json", "study.journal"


def tune(config: Config, space: Space, budget: int, folder: Path | None = None) -> Path:
    """Search a model's settings for the best validation PR-AUC, or resume that search.

    Args:
        config: A validated config. The first trial takes it as it stands, so the best is no worse than that.
        space: The settings to search, from `read_space`.
        budget: The number of trials, those of earlier calls and failed ones included.
        folder: Where the study and its results go. None is a folder under `runs/` that is the same for the same search.

    Returns:
        The best model's config file.
    """
    build_model(config)  # a mistake here is better found before the data is read
    task = build_task(config)
    task = replace(task, splits=replace(task.splits, test=task.splits.test[:0]))
    print_samples(task)
    key = run_key(config | {"search": repr(sorted(space.items()))}, fingerprint_of(task), versions_of(config))
    name = f"{slug(config['model']['name'])}_tuned"
    folder = folder or Path("runs") / f"{name}-{key[:8]}"
    best = folder / "model" / f"{name}.yaml"
    with lock_folder(folder):
        study = _open_study(folder, key, best)
        for number in range(len(_trial_records(study)), budget):
            record = _run_trial(study, number, config, space, task)
            _write_results(study, config, best)
            echo(f"Trial {number + 1}/{budget}: {_describe_trial(record)}")
        echo(f"Best of {len(_trial_records(study))}: {_describe_trial(_write_results(study, config, best))}")
    return best


def _open_study(folder: Path, key: str, best: Path) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # Optuna's own lock outlives a process that is killed, and the next one then waits half a minute.
    lock: Any = FileLock(folder / ".study.lock")
    storage = JournalStorage(JournalFileBackend(str(folder / JOURNAL), lock))
    study = optuna.create_study(storage=storage, study_name="tune", direction="maximize", load_if_exists=True)
    if records := _trial_records(study):
        if study.user_attrs["key"] != key:
            raise UserError(f"{folder} holds a search with another config, data or code. Choose another out=.")
        echo(f"Resuming after {len(records)} trials.")
    elif taken := [path for path in (best, folder / TRIALS) if path.exists()]:
        raise UserError(f"{taken[0]} exists and would be overwritten. Choose another out=.")
    study.set_user_attr("key", key)
    for interrupted in study.get_trials(states=[TrialState.RUNNING]):
        study.tell(interrupted.number, state=TrialState.FAIL)  # the sampler ignores it, and draws its settings again
    return study


def _trial_records(study: optuna.Study) -> list[Config]:
    """The first trial may lie outside the space, so it is an attribute of the study and the sampler never sees it."""
    later = [trial.user_attrs["record"] for trial in study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])]
    return [study.user_attrs["first_trial"], *later] if "first_trial" in study.user_attrs else []


def _run_trial(study: optuna.Study, number: int, config: Config, space: Space, task: Task) -> Config:
    if number == 0:
        study.set_user_attr("first_trial", _evaluate(config, {}, task))
        return study.user_attrs["first_trial"]
    seed = np.random.default_rng([config["seed"], number]).integers(2**32)
    study.sampler = optuna.samplers.TPESampler(seed=int(seed))
    trial = study.ask(space)
    record = _evaluate(config, to_settings(trial.params), task)
    trial.set_user_attr("record", record)
    study.tell(trial, record["pr_auc"] or 0.0)  # a failed trial counts as the worst, so that its region is avoided
    return record


def _evaluate(config: Config, settings: Config, task: Task) -> Config:
    started, trial = time.perf_counter(), {"settings": settings, "pr_auc": None}
    try:
        model = build_model({"model": with_settings(config["model"], settings)})
        fitted = fit(model, task, Context(config["seed"], resolve_device(config["device"], model.cpu_only)))
        assert fitted.validation_scores is not None
        result: Config = {"pr_auc": pr_auc(task.splits.validation.label, fitted.validation_scores)}
    except Exception as error:
        if not settings:  # the config itself is at fault
            raise
        result = {"error": describe_error(error)}
    return trial | result | {"seconds": time.perf_counter() - started}


def _write_results(study: optuna.Study, config: Config, path: Path) -> Config:
    """Write the best model's config to `path` and every trial to `trials.json`. Return the best trial's record."""
    trials = _trial_records(study)
    write_json(path.parents[1] / TRIALS, {"key": study.user_attrs["key"], "config": config, "trials": trials})
    best = max(trials, key=lambda trial: trial["pr_auc"] or 0.0)
    model = with_settings(config["model"], best["settings"]) | {"name": path.stem}
    heading = f"# The best of {len(trials)} trials, with validation PR-AUC {best['pr_auc']:.4f}. See ../{TRIALS}.\n"
    with atomic_write(path) as partial:
        partial.write_text(heading + yaml.safe_dump(model, sort_keys=False, allow_unicode=True), "utf-8")
    return best


def _describe_trial(trial: Config) -> str:
    shown = [
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in trial["settings"].items()
    ]
    result = f"failed ({trial['error']})" if "error" in trial else f"validation PR-AUC {trial['pr_auc']:.4f}"
    return f"{result} with {' '.join(shown) or 'the settings of the config'}"
