"""What makes two runs the same (their config, their data and their code), and whether a folder holds a job's run."""

import ast
import contextlib
import functools
import importlib.metadata
import importlib.util
import json
import platform
import secrets
import site
import sys
from pathlib import Path

from gnn_tax.errors import UserError
from gnn_tax.hashing import digest
from gnn_tax.paths import DATA_PACKAGES, source_files
from gnn_tax.runs.folder import CONTENTS, METRICS, MODEL, RECORD, DamagedRunError, open_run, read_config, read_record
from gnn_tax.runs.job import Config, Job

# The parts that decide a run's results. Editing a report or a command redoes nothing.
_RUN_PACKAGES = (
    *DATA_PACKAGES,
    *("encoders", "nn", "evaluation", "loader", "tasks", "training", "models", "baselines", "runs"),
)
_LIBRARIES = ("gnn-tax", "numpy", "pandas", "pyarrow", "scipy", "scikit-learn", "lightgbm", "torch", "torch-geometric")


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

    `code` is a digest of this package, and `own_code` of the user's modules behind the model, its layer or network,
    and the data.
    """
    own: dict[str, list[Path]] = {}
    paths = [config["model"].get(key) for key in ("_target_", "layer", "network")] + [config["data"].get("_target_")]
    for module, dot, _ in (str(path).partition(".") for path in paths):
        if dot and module.isidentifier() and module.replace("_", "-") not in _LIBRARIES:
            _collect_files(module, own, installed_too=True)
    files = [path for name in sorted(own) for path in own[name]]
    if "__main__" in own and not own["__main__"]:
        # A notebook's classes have no file to compare, so their runs never pass for one another.
        return _installed_versions() | {"own_code": secrets.token_hex(8)}
    return _installed_versions() | ({"own_code": digest(files=files)[:16]} if files else {})


@functools.cache
def _installed_versions() -> dict[str, str]:
    versions = {"code": digest(files=source_files(_RUN_PACKAGES))[:16], "python": platform.python_version()}
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def _collect_files(name: str, found: dict[str, list[Path]], installed_too: bool = False) -> None:
    """Add the files of a top-level module or package, and of the user's others that it imports. None is run."""
    if name in found or name in ("", "gnn_tax") or name in sys.stdlib_module_names:
        return
    found[name] = []
    # A namespace package names its folder once for each time that sys.path leads to it.
    paths = {Path(place).absolute() for place in _module_paths(name) if place and Path(place).exists()}
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    if not installed_too and any(place.is_relative_to(folder) for place in paths for folder in libraries):
        return
    found[name] = sorted(path for place in paths for path in (place.rglob("*.py") if place.is_dir() else [place]))
    for path in found[name]:
        for imported in _imports(path):
            _collect_files(imported.partition(".")[0], found)


def _module_paths(name: str) -> list[str]:
    """A package's folders, or a module's file."""
    if module := sys.modules.get(name):
        return list(getattr(module, "__path__", None) or [getattr(module, "__file__", "")])
    spec = importlib.util.find_spec(name)
    return list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []


def _imports(path: Path) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):  # importing it will say what is wrong
        return []
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return plain + [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
