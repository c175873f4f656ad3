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

from gnn_tax.commands.config import CommandLine, resolve_env_set
from gnn_tax.commands.quoting import escape_interpolation
from gnn_tax.commands.slurm import OUT_OF_TIME, check_log_folder, run_array
from gnn_tax.console import echo
from gnn_tax.errors import UserError, describe_error
from gnn_tax.runs.gpus import GpuPool, uses_gpu, visible_gpus
from gnn_tax.runs.job import Job
from gnn_tax.runs.sweep import unfinished_jobs
from gnn_tax.runs.worker import JobError, exit_with, run_in_child, stop_child
from gnn_tax.runs.writing import record_failure


def launch(line: CommandLine, config: DictConfig, root: Path, jobs: list[Job]) -> dict[Path, str]:
    """Run jobs through the launcher that the config names, and wait for them.

    Args:
        line: The command line, with which a job's `env_set` is composed on its node.
        config: The sweep's config.
        root: The sweep's folder.
        jobs: The jobs that are left to do.

    Returns:
        Why each job that failed did so, by its folder.
    """
    root.mkdir(parents=True, exist_ok=True)
    # The launcher would make a subfolder of its own, and resolve env_set without the job's settings.
    config.hydra.sweep.dir, config.hydra.sweep.subdir = escape_interpolation(str(root.resolve())), "."
    config.hydra.job.env_set = {}
    placed = [replace(job, folder=job.folder.resolve()) for job in jobs]  # a job may start in another directory
    task = _TaskFunction(line, placed, config.hydra.launcher._target_.rpartition(".")[2], os.getpid())
    try:
        launcher = _make_launcher(config, task)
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
        reasons = [f"The launcher stopped before it finished. {describe_error(error)}"] * len(jobs)
    finally:
        stop_child()
        if task.launcher == "JoblibLauncher":  # joblib would keep its workers, and they their children
            get_reusable_executor(reuse=True).shutdown(kill_workers=True)
    failed = {job.folder: reason for job, reason in zip(jobs, reasons, strict=True) if reason}
    # A job may have finished its run just before it was stopped.
    return {job.folder: failed[job.folder] for job in unfinished_jobs([job for job in jobs if job.folder in failed])}


@dataclass
class _TaskFunction:
    """Hydra's task function. The launcher calls it once for each job, in a process and on a node of its choice."""

    line: CommandLine
    jobs: list[Job]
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
                run_in_child(job, environment)
            return None
        except JobError as error:
            record_failure(job, error.details)
            echo(error.details if os.environ.get("HYDRA_FULL_ERROR") == "1" else f"Failed: {error}")
            return str(error)
        except UserError as error:
            return str(error)
        except UncompletedJobError:  # from submitit's handler of the signal that comes before a time limit
            return OUT_OF_TIME
        finally:
            if self.launcher not in ("BasicLauncher", "JoblibLauncher"):  # exiting would wait for the idle child
                stop_child()

    def _environment(self, job: Job) -> dict[str, str]:
        if job.overrides is None:
            return {}
        config, hydra = self.line.compose(job.overrides), HydraConfig.get()
        config.hydra.sweep.dir = escape_interpolation(hydra.sweep.dir)
        job_id = hydra.job.id if self.launcher == "SlurmLauncher" else None
        environment = resolve_env_set(config, job.number, job_id, job.folder)
        if self.launcher == "JoblibLauncher" and (threads := environment.get("OMP_NUM_THREADS")):
            # joblib sets these too, and their libraries would prefer them.
            return dict.fromkeys(("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads) | environment
        return environment


class _SweepConfigLoader:
    """Stands for Hydra's config loader. The jobs' configs are composed already, so the launcher gets the sweep's."""

    def load_sweep_config(self, config: DictConfig, _: list[str]) -> DictConfig:
        config = copy.deepcopy(config)
        OmegaConf.set_readonly(config.hydra, False)
        return config


def _make_launcher(config: DictConfig, task: _TaskFunction) -> Any:
    # Hydra resolves a launcher's settings twice, and the second time would take `${` in a path for an interpolation.
    if logs := config.hydra.launcher.get("submitit_folder"):
        config.hydra.launcher.submitit_folder = ""
    HydraConfig.instance().set_config(config)
    # A launcher needs `Callbacks`, which Hydra does not export. Only `hydra.main` would make it for us.
    context = HydraContext(cast(ConfigLoader, _SweepConfigLoader()), Callbacks(config))
    launcher: Any = Plugins.instance().instantiate_launcher(context, task, config)
    if logs:
        launcher.params["submitit_folder"] = logs
    return launcher


def _set_up_joblib(options: dict[str, Any], task: _TaskFunction, scratch: Path) -> None:
    """Choose how many workers there are, give them the GPUs to share, and have them end with the sweep."""
    users = frozenset(job.folder for job in task.jobs if uses_gpu(job))
    gpus = visible_gpus(counted=bool(users))
    options["n_jobs"] = options["n_jobs"] or max(2, len(gpus) if users else 0)
    options |= {"initializer": exit_with, "initargs": (task.sweep_pid,)}
    if len(gpus) > 1:
        task.gpus = GpuPool(gpus, scratch, users)
        if users:
            echo(f"Spreading the jobs over GPUs {', '.join(gpus)}.")
