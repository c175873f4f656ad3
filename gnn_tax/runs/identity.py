"""What makes two runs the same: their config, their data and their code."""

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

from gnn_tax.hashing import digest
from gnn_tax.paths import source_files
from gnn_tax.runs.job import Config

# The parts that decide a run's results. Editing a report or a command redoes nothing.
_DECIDING = (
    "ops",
    "tables",
    "sources",
    "graph",
    "samples",
    "features",
    "encoders",
    "nn",
    "evaluation",
    "tasks",
    "training",
    "models",
    "baselines",
    "runs",
)
_LIBRARIES = ("gnn-tax", "numpy", "pandas", "pyarrow", "scipy", "scikit-learn", "lightgbm", "torch", "torch-geometric")


def config_digest(config: Config) -> str:
    return digest(json.dumps(config, sort_keys=True))


def run_key(config: Config, fingerprint: str, versions: dict[str, str]) -> str:
    return digest(config_digest(config), fingerprint, sorted(versions.items()))


def versions_of(config: Config) -> dict[str, str]:
    """`code` is a digest of this package, and `own_code` of the user's modules behind the model and the data."""
    own: dict[str, list[Path]] = {}
    for group in ("model", "data"):
        _collect(str(config[group].get("_target_")).partition(".")[0], own, installed_too=True)
    files = [path for name in sorted(own) for path in own[name]]
    if "__main__" in own and not own["__main__"]:
        # A notebook's classes have no file to compare, so their runs never pass for one another.
        return _installed() | {"own_code": secrets.token_hex(8)}
    return _installed() | ({"own_code": digest(files=files)[:16]} if files else {})


@functools.cache
def _installed() -> dict[str, str]:
    files = source_files(_DECIDING)
    versions = {"code": digest(files=files)[:16], "python": platform.python_version()}
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def _collect(name: str, found: dict[str, list[Path]], installed_too: bool = False) -> None:
    """Add the files of a top-level module or package, and of the user's others that it imports. None is run."""
    if name in found or name in ("", "gnn_tax") or name in sys.stdlib_module_names:
        return
    found[name] = []
    # A namespace package names its folder once for each time that sys.path leads to it.
    places = {Path(place).absolute() for place in _places(name) if place and Path(place).exists()}
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    if not installed_too and any(place.is_relative_to(folder) for place in places for folder in libraries):
        return
    found[name] = sorted(path for place in places for path in (place.rglob("*.py") if place.is_dir() else [place]))
    for path in found[name]:
        for imported in _imports(path):
            _collect(imported.partition(".")[0], found)


def _places(name: str) -> list[str]:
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
