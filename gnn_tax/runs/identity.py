"""What makes two runs the same (their config, their data and their code), and whether a folder holds a job's run."""

import contextlib
import functools
import importlib.metadata
import json
import platform

from gnn_tax.errors import UserError
from gnn_tax.hashing import digest
from gnn_tax.own_code import own_code_digest
from gnn_tax.paths import DATA_PACKAGES, source_files
from gnn_tax.runs.folder import CONTENTS, METRICS, MODEL, RECORD, DamagedRunError, open_run, read_config, read_record
from gnn_tax.runs.job import Config, Job

# The parts that decide a run's results. Editing a report or a command redoes nothing.
_RUN_PACKAGES = (
    *DATA_PACKAGES,
    *("encoders", "nn", "evaluation", "loader", "tasks", "training", "models", "baselines", "runs"),
)
_LIBRARIES = (
    "gnn-tax",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "scikit-learn",
    "lightgbm",
    "torch",
    "torch-geometric",
    "networkit",
)


def config_digest(config: Config) -> str:
    """A digest of `config` that does not depend on the order of its keys."""
    return digest(json.dumps(config, sort_keys=True))


def run_key(config: Config, fingerprint: str, versions: dict[str, str]) -> str:
    """A digest that two runs share only if one can stand for the other.

    Args:
        config: The run's validated config.
        fingerprint: Its data's, from `data_fingerprint`.
        versions: Its code's, from `versions_of`.
    """
    return digest(config_digest(config), fingerprint, sorted(versions.items()))


def finished_key(job: Job) -> str | None:
    """The key of the finished run in the folder of `job`, or None. A folder that is not the job's is refused."""
    folder, remedy = job.folder, "Choose another folder, or move it away."
    if folder.is_file():
        raise UserError(f"{folder} is a file, and a run needs a folder. {remedy}")
    if not (folder / RECORD).exists():
        if taken := [name for name in CONTENTS if (folder / name).exists()]:
            raise UserError(f"{folder} is not a run folder, and its {taken[0]} would be overwritten. {remedy}")
        return None
    record = read_record(folder)
    if not (folder / METRICS).exists():
        return None
    if read_config(folder) != job.config:
        raise UserError(f"{folder} holds a finished run with another config. {remedy}")
    return record["key"]


def holds_run(job: Job, key: str | None) -> bool:
    """Whether the folder of `job` holds the finished run with this `key`, undamaged and with its model."""
    with contextlib.suppress(DamagedRunError):
        # The checksums come last, since they read every file.
        return key is not None and key == finished_key(job) and (open_run(job.folder).path / MODEL).exists()
    return False


def versions_of(config: Config) -> dict[str, str]:
    """The versions of Python, the numerical libraries and the code behind `config`.

    `code` is a digest of this package, `own_code` of the user's modules behind the model, its layer or network and the
    data, and `feature_code` of those behind the graph features. A notebook's code has no file to compare, so its runs
    never pass for one another.
    """
    paths = [config["model"].get(key) for key in ("_target_", "layer", "network")] + [config["data"].get("_target_")]
    parts = {"own_code": paths, "feature_code": config.get("features", {}).get("extra") or []}
    own = {name: own_code_digest(some, _LIBRARIES) for name, some in parts.items()}
    return _installed_versions() | {name: found for name, found in own.items() if found}


@functools.cache
def _installed_versions() -> dict[str, str]:
    versions = {"code": digest(files=source_files(_RUN_PACKAGES))[:16], "python": platform.python_version()}
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions
