"""Handing a sweep's jobs to a Hydra launcher."""

import copy
import os
import signal
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from hydra._internal.callbacks import Callbacks
from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib.externals.loky import get_reusable_executor
from omegaconf import DictConfig, OmegaConf
from submitit.core.utils import UncompletedJobError

from gnn_tax.commands.config import CommandLine
from gnn_tax.commands.environment import env_set
from gnn_tax.commands.quoting import escaped
from gnn_tax.commands.slurm import OUT_OF_TIME, check_log_folder, run_array
from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.runs.failure import describe
from gnn_tax.runs.gpus import GpuPool, uses_gpu, visible_gpus
from gnn_tax.runs.identity import config_digest
from gnn_tax.runs.job import Job
from gnn_tax.runs.sweep import unfinished
from gnn_tax.runs.worker import dismiss, exit_with, run_apart

# For each job that has an `env_set`, by its config's digest: its number in the whole sweep, and its overrides.
Origins = dict[str, tuple[int, list[str]]]


def launch(line: CommandLine, config: DictConfig, root: Path, jobs: list[Job], origins: Origins) -> dict[Path, str]:
    """Why each job that failed did so, by its folder."""
    root.mkdir(parents=True, exist_ok=True)
    # The launcher would make a subfolder of its own, and resolve env_set without the job's settings.
    config.hydra.sweep.dir, config.hydra.sweep.subdir = escaped(str(root.resolve())), "."
    config.hydra.job.env_set = {}
    placed = [replace(job, folder=job.folder.resolve()) for job in jobs]  # a job may start in another directory
    task = _Task(line, placed, origins, config.hydra.launcher._target_.rpartition(".")[2], os.getpid())
    try:
        launcher = _launcher(config, task)
        if task.launcher == "SlurmLauncher":
            check_log_folder(launcher, root.resolve())
            reasons = run_array(launcher, [job.name for job in jobs])
        else:
            with TemporaryDirectory(prefix="gnn-tax-") as scratch:
                if task.launcher == "JoblibLauncher":
                    _set_up_joblib(launcher.joblib, task, Path(scratch))
                reasons = [result.return_value for result in launcher.launch([[]] * len(jobs), initial_job_idx=0)]
    except UserError:
        raise
    except Exception as error:
        reasons = [f"The launcher stopped before it finished. {describe(error)}"] * len(jobs)
    finally:
        dismiss()
        if task.launcher == "JoblibLauncher":  # joblib would keep its workers, and they their children
            get_reusable_executor(reuse=True).shutdown(kill_workers=True)
    failed = {job.folder: reason for job, reason in zip(jobs, reasons, strict=True) if reason}
    # A job may have finished its run just before it was stopped.
    return {job.folder: failed[job.folder] for job in unfinished([job for job in jobs if job.folder in failed])}


@dataclass
class _Task:
    """Hydra's task function. The launcher calls it once for each job, in a process and on a node of its choice."""

    line: CommandLine
    jobs: list[Job]
    origins: Origins
    launcher: str  # its class's name
    sweep_pid: int
    gpus: GpuPool | None = None

    def __call__(self, _: DictConfig) -> str | None:
        if self.launcher == "LocalLauncher":
            exit_with(self.sweep_pid)
        elif self.launcher == "SlurmLauncher":
            # The child inherits this. Slurm may not requeue a job that exits in the grace time of a pre-emption.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        number = HydraConfig.get().job.num
        job = self.jobs[number]
        try:
            asked = self._environment(job)
            with self.gpus.assign(job, asked) if self.gpus else nullcontext(asked) as environment:
                echo(f"\n[{number + 1}/{len(self.jobs)}] {job.name}")
                return run_apart(job, environment)
        except UserError as error:
            return str(error)
        except UncompletedJobError:  # from submitit's handler of the signal that comes before a time limit
            return OUT_OF_TIME
        finally:
            if self.launcher not in ("BasicLauncher", "JoblibLauncher"):  # no next job, and exiting waits for the child
                dismiss()

    def _environment(self, job: Job) -> dict[str, str]:
        if (origin := self.origins.get(config_digest(job.config))) is None:
            return {}
        (number, overrides), hydra = origin, HydraConfig.get()
        config = self.line.compose(overrides)
        config.hydra.sweep.dir = escaped(hydra.sweep.dir)
        environment = env_set(config, number, hydra.job.id if self.launcher == "SlurmLauncher" else None, job.folder)
        if self.launcher == "JoblibLauncher" and (threads := environment.get("OMP_NUM_THREADS")):
            # joblib sets these too, and their libraries would prefer them.
            return dict.fromkeys(("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads) | environment
        return environment


class _Composed:
    """Stands for Hydra's config loader. The jobs' configs are composed already, so the launcher gets the sweep's."""

    def load_sweep_config(self, config: DictConfig, _: list[str]) -> DictConfig:
        config = copy.deepcopy(config)
        OmegaConf.set_readonly(config.hydra, False)
        return config


def _launcher(config: DictConfig, task: _Task) -> Any:
    # Hydra resolves a launcher's settings twice, and the second time would take `${` in a path for an interpolation.
    if logs := config.hydra.launcher.get("submitit_folder"):
        config.hydra.launcher.submitit_folder = ""
    HydraConfig.instance().set_config(config)
    context = HydraContext(cast(ConfigLoader, _Composed()), Callbacks(config))
    launcher: Any = Plugins.instance().instantiate_launcher(context, task, config)
    if logs:
        launcher.params["submitit_folder"] = logs
    return launcher


def _set_up_joblib(options: dict[str, Any], task: _Task, scratch: Path) -> None:
    """Choose how many workers there are, give them the GPUs to share, and have them end with the sweep."""
    users = frozenset(job.folder for job in task.jobs if uses_gpu(job))
    gpus = visible_gpus(counted=bool(users))
    options["n_jobs"] = options["n_jobs"] or max(2, len(gpus) if users else 0)
    options |= {"initializer": exit_with, "initargs": (task.sweep_pid,)}
    if len(gpus) > 1:
        task.gpus = GpuPool(gpus, scratch, users)
        if users:
            echo(f"Spreading the jobs over GPUs {', '.join(gpus)}.")
