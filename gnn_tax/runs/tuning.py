"""A search that is seeded trial by trial, so that a resumed one ends exactly as an undisturbed one does."""

import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna
import yaml
from optuna.trial import TrialState, create_trial

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import pr_auc
from gnn_tax.models.fitted import fit
from gnn_tax.output.files import atomic_write, write_json
from gnn_tax.runs.config import fingerprint_of, model_of, task_of
from gnn_tax.runs.execute import print_samples
from gnn_tax.runs.failure import describe
from gnn_tax.runs.identity import run_key, versions_of
from gnn_tax.runs.job import Config, slug
from gnn_tax.runs.search_space import Space, to_params, to_settings, with_settings
from gnn_tax.runs.writing import locked
from gnn_tax.tasks.task import Task
from gnn_tax.training.context import Context, resolve_device

TRIALS = "trials.json"


def tune(config: Config, space: Space, budget: int, folder: Path | None = None) -> Path:
    """The best model's config file. The first trial is the config as it stands, so the best is no worse than that."""
    model_of(config)  # a mistake here is better found before the data is read
    task = task_of(config)
    task = replace(task, splits=replace(task.splits, test=task.splits.test[:0]))
    print_samples(task)
    key = run_key(config | {"search": repr(sorted(space.items()))}, fingerprint_of(task), versions_of(config))
    name = f"{slug(config['model']['name'])}_tuned"
    folder = folder or Path("runs") / f"{name}-{key[:8]}"
    best = folder / "model" / f"{name}.yaml"
    with locked(folder):
        trials = _earlier_trials(folder, key, best)
        while len(trials) < budget:
            settings = _suggest(space, trials, config["seed"]) if trials else {}
            trials.append(_try(config, settings, task))
            write_json(folder / TRIALS, {"key": key, "config": config, "trials": trials})
            _write_best(best, config, trials)
            echo(f"Trial {len(trials)}/{budget}: {_described(trials[-1])}")
        echo(f"Best of {len(trials)}: {_described(_write_best(best, config, trials))}")
    return best


def _earlier_trials(folder: Path, key: str, best: Path) -> list[Config]:
    if not (folder / TRIALS).exists():
        if best.exists():
            raise UserError(f"{best} exists and would be overwritten. Choose another out=.")
        return []
    saved = json.loads((folder / TRIALS).read_bytes())
    if saved["key"] != key:
        raise UserError(f"{folder} holds a search with another config, data or code. Choose another out=.")
    echo(f"Resuming after {len(saved['trials'])} trials.")
    return saved["trials"]


def _suggest(space: Space, trials: list[Config], seed: int) -> Config:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=int(np.random.default_rng([seed, len(trials)]).integers(2**32)))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    # The first trial may lie outside the space. A failed one counts as the worst, so that its region is avoided.
    for trial in trials[1:]:
        params, value = to_params(trial["settings"], space), trial["pr_auc"] or 0.0
        study.add_trial(create_trial(state=TrialState.COMPLETE, params=params, distributions=space, value=value))
    return to_settings(study.ask(space).params, space)


def _try(config: Config, settings: Config, task: Task) -> Config:
    started, trial = time.perf_counter(), {"settings": settings, "pr_auc": None}
    try:
        model = model_of({"model": with_settings(config["model"], settings)})
        fitted = fit(model, task, Context(config["seed"], resolve_device(config["device"], model.cpu_only)))
        assert fitted.validation_scores is not None
        result: Config = {"pr_auc": pr_auc(task.splits.validation.label, fitted.validation_scores)}
    except Exception as error:
        if not settings:  # the config itself is at fault
            raise
        result = {"error": describe(error)}
    return trial | result | {"seconds": time.perf_counter() - started}


def _write_best(path: Path, config: Config, trials: list[Config]) -> Config:
    best = max(trials, key=lambda trial: trial["pr_auc"] or 0.0)
    model = with_settings(config["model"], best["settings"]) | {"name": path.stem}
    heading = f"# The best of {len(trials)} trials, with validation PR-AUC {best['pr_auc']:.4f}. See ../{TRIALS}.\n"
    path.parent.mkdir(exist_ok=True)
    with atomic_write(path) as partial:
        partial.write_text(heading + yaml.safe_dump(model, sort_keys=False, allow_unicode=True), "utf-8")
    return best


def _described(trial: Config) -> str:
    shown = [
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in trial["settings"].items()
    ]
    result = f"failed ({trial['error']})" if "error" in trial else f"validation PR-AUC {trial['pr_auc']:.4f}"
    return f"{result} with {' '.join(shown) or 'the settings of the config'}"
