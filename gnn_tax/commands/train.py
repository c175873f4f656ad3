"""Fit a model, score the validation and test rows, and write a run folder. With -m, sweep.

  gnn-tax train
  gnn-tax train model=lightgbm data=tables data.path=DIR hydra.run.dir=runs/mine
  gnn-tax train -m model=lightgbm,contagion features=f1_f2,f1_f2_f3 seed=0,1,2
  gnn-tax train +experiment=demo
  gnn-tax train -m seed=0,1,2,3 hydra/launcher=parallel     (or slurm)

Repeat a sweep's command to resume it. To see a model's settings: gnn-tax train model=NAME --cfg job
"""

import secrets
import shlex
import time
from pathlib import Path

from omegaconf import DictConfig

from gnn_tax.commands.config import CommandLine, resolve_env_set, resolve_job
from gnn_tax.commands.sweep import chosen_folder, is_sweep, run_sweep, sweep_config
from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.runs.job import Job, slug


def main(arguments: list[str]) -> None:
    """Run `gnn-tax train` with the `arguments` that follow its name."""
    line = CommandLine("train", arguments)
    config = sweep_config(line)
    line.show_if_asked(config)
    if not is_sweep(line, config):
        folder = _run_once(config)
        _print_results([folder], folder)
        return
    root, finished, failures = run_sweep(line, config)
    if finished:
        _print_results(finished, root)
    if failures:
        listed = "".join(f"\n  {name}: {reason}" for name, reason in failures)
        raise UserError(f"{len(failures)} of {len(failures) + len(finished)} jobs failed:{listed}")


def _run_once(config: DictConfig) -> Path:
    from gnn_tax.runs.config import validate_config
    from gnn_tax.runs.execute import execute

    if "BasicLauncher" not in config.hydra.launcher._target_:
        raise UserError("A launcher runs sweeps only. Add -m.")
    settings = validate_config(resolve_job(config))
    fresh = f"{time.strftime('%Y%m%d-%H%M%S')}-{slug(settings['model']['name'])}-{secrets.token_hex(3)}"
    job = Job(settings, chosen_folder(config, "run", "sweep") or Path("runs", fresh))
    if environment := resolve_env_set(config, folder=job.folder):
        from gnn_tax.runs.worker import run_in_child, stop_child

        # In a new process, since this one has loaded libraries that read their variables once.
        run_in_child(job, environment)
        stop_child()
    else:
        execute(job)
    return job.folder


def _print_results(runs: list[Path], root: Path) -> None:
    from gnn_tax.report.terminal import print_summary

    print_summary(runs)
    where = shlex.quote(str(root))
    echo(f"Saved in {root}\n  Curves:  tensorboard --logdir {where}\n  Report:  gnn-tax report runs={where}")
