"""Handing a sweep's jobs to a Hydra launcher."""

import functools
from dataclasses import replace
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from gnn_tax.commands.config import CommandLine
from gnn_tax.commands.quoting import quoted
from gnn_tax.console import say
from gnn_tax.runs.failure import describe
from gnn_tax.runs.job import Job


def launch(line: CommandLine, config: DictConfig, root: Path, jobs: list[Job]) -> dict[Path, str | None]:
    """Why the job in each folder failed, if it did."""
    from gnn_tax.runs.sweep import unfinished
    from gnn_tax.runs.worker import dismiss

    root.mkdir(parents=True, exist_ok=True)
    config.hydra.sweep.dir = str(root.resolve())
    # The launcher composes a config for each job from these, and would make its own subfolder.
    config.hydra.overrides.hydra.extend([f"hydra.sweep.dir={quoted(config.hydra.sweep.dir)}", "hydra.sweep.subdir=."])
    HydraConfig.instance().set_config(config)
    placed = [replace(job, folder=job.folder.resolve()) for job in jobs]  # a job may start in another directory
    context = HydraContext(line.loader, Callbacks(config))
    try:
        launcher = Plugins.instance().instantiate_launcher(context, functools.partial(_run_job, placed), config)
        study = [override for override in line.overrides if "experiment=" in override]
        results = launcher.launch([study for _ in jobs], initial_job_idx=0)
        return {job.folder: result.return_value for job, result in zip(jobs, results, strict=True)}
    except Exception as error:
        return {job.folder: f"The launcher stopped before it finished. {describe(error)}" for job in unfinished(jobs)}
    finally:
        dismiss()


def _run_job(jobs: list[Job], _: DictConfig) -> str | None:
    from gnn_tax.runs.worker import run_apart

    number = HydraConfig.get().job.num
    say(f"\n[{number + 1}/{len(jobs)}] {jobs[number].name}")
    return run_apart(jobs[number])
