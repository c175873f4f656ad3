"""A sweep: Hydra expands and launches it, and only the jobs that have not finished are launched."""

import shlex
from pathlib import Path

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig

from gnn_tax.commands.config import CommandLine, short_errors
from gnn_tax.commands.environment import job_settings
from gnn_tax.commands.quoting import quote_text
from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.runs.job import slug


def sweep_config(line: CommandLine) -> DictConfig:
    """The config that says whether and how to sweep. For a single run it is that run's config."""
    study = [
        override for override in line.overrides if override.lstrip("+~").startswith(("hydra", "experiment", "variants"))
    ]
    if any("experiment=" in override and "," in override for override in study):
        raise UserError("Run one +experiment at a time.")
    try:
        return line.compose(line.overrides, line.flags.multirun)
    except UserError:
        # A setting may belong to a swept model or data set and not to the default one. Each job checks its own.
        config = line.compose(study, sweep=True)
        if line.flags.cfg or not is_sweep(line, config):
            raise
        return config


def is_sweep(line: CommandLine, config: DictConfig) -> bool:
    study = config.hydra.mode == RunMode.MULTIRUN or config.variants or config.hydra.sweeper.get("params")
    return bool(line.flags.multirun or study)


def chosen_folder(config: DictConfig, *kinds: str) -> Path | None:
    """`hydra.run.dir` and `hydra.sweep.dir` stand in for each other, since a study sweeps without -m."""
    with short_errors():
        folders = [config.hydra[kind].dir for kind in kinds]
    return next((Path(folder).expanduser() for folder in folders if folder != "auto"), None)


def run_sweep(line: CommandLine, config: DictConfig) -> tuple[Path, list[Path], list[tuple[str, str]]]:
    """The sweep's folder, its finished runs, and the name and reason of each job that failed."""
    from gnn_tax.commands.launch import Origins, launch
    from gnn_tax.runs.config import checked
    from gnn_tax.runs.identity import config_digest
    from gnn_tax.runs.sweep import place_jobs, unfinished

    root = _root(config, line)
    grid = _expand(line, config)
    shared = set.intersection(*map(set, grid))
    hydra_overrides = [override for override in line.overrides if override.lstrip("+~").startswith("hydra")]
    planned, failures = [], []
    origins: Origins = {}
    for number, overrides in enumerate(grid):
        name = " ".join(override for override in overrides if override not in shared or len(grid) == 1)
        try:
            composed = line.compose([*overrides, *hydra_overrides])
            settings = checked(job_settings(composed, number))
            planned.append((name, settings, _subdir(composed, number)))
            if composed.hydra.job.env_set:
                origins.setdefault(config_digest(settings), (number, [*overrides, *hydra_overrides]))
        except UserError as error:
            failures.append((name, str(error)))
    if not planned and len({reason for _, reason in failures}) == 1:
        raise UserError(failures[0][1])
    for name, reason in failures:
        echo(f"Cannot run {name}: {reason}")
    jobs = place_jobs(planned, root)
    waiting = unfinished(jobs)
    echo(f"Sweep in {root}: {len(jobs)} jobs, {len(jobs) - len(waiting)} already finished and skipped.")
    reasons = launch(line, config, root, waiting, origins) if waiting else {}
    failures += [(job.name, why) for job in waiting if (why := reasons.get(job.folder))]
    return root, [job.folder for job in jobs if not reasons.get(job.folder)], failures


def _expand(line: CommandLine, config: DictConfig) -> list[list[str]]:
    """Each job's overrides. The command line wins over a study's variants, and those over its grid."""
    from gnn_tax.commands.from_data import spelt_out

    if "BasicSweeper" not in config.hydra.sweeper._target_:
        raise UserError("train sweeps with Hydra's basic sweeper only. To search settings, use gnn-tax tune.")
    parser = OverridesParser.create(line.loader)
    typed = [quote_text(override, sweep=True) for override in line.flags.overrides]
    grid: list[list[str]] = []
    with short_errors("train"):
        params = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
        for variant in config.variants or [""]:
            arm = [quote_text(word, sweep=True) for word in shlex.split(str(variant))]
            if own := [item for item in (*params, *arm) if item.lstrip("+~").startswith("hydra.job.env_")]:
                raise UserError(
                    f"{own[0]} cannot be in variants or hydra.sweeper.params. Set it once under hydra.job.env_set in "
                    "the study's file, where it may follow a setting, as in ${seed}."
                )
            overrides = parser.parse_overrides([*params, *arm, *typed])
            grid += BasicSweeper.split_arguments([item for item in overrides if not item.is_hydra_override()], None)[0]
    if not (grid := [job for overrides in grid for job in spelt_out(line, overrides)]):
        raise UserError("The sweep has no jobs: one of its ranges or globs is empty.")
    return grid


def _root(config: DictConfig, line: CommandLine) -> Path:
    from gnn_tax.hashing import digest

    if chosen := chosen_folder(config, "sweep", "run"):
        return chosen
    # More seeds, or another launcher, continue the same sweep.
    command = sorted(override for override in line.overrides if not override.lstrip("+").startswith(("seed=", "hydra")))
    return Path("runs") / f"{slug(config.hydra.runtime.choices.get('experiment') or 'sweep')}-{digest(command)[:8]}"


def _subdir(config: DictConfig, number: int) -> str | None:
    config.hydra.job.num, config.hydra.job.id = number, str(number)
    with short_errors():
        return None if config.hydra.sweep.subdir == "auto" else config.hydra.sweep.subdir
