"""A digest of a researcher's own code, which changes when that does."""

import ast
import importlib.util
import secrets
import site
import sys
from collections.abc import Iterable
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType

import psutil

from gnn_tax.hashing import digest

#: How the digest of code that has no file, such as a notebook's, starts. It is never the same twice.
UNFILED = "unfiled"
# By the id of a function whose files are newer than this process: a token for it, and itself, which keeps that id.
_IMPORTS: dict[int, tuple[str, object]] = {}


def own_code_digest(paths: Iterable[object], libraries: Iterable[str] = ()) -> str | None:
    """A digest of the top-level modules behind some dotted paths, and of the user's other modules that they import.

    Args:
        paths: Such as `my_module.MyModel`. Anything else is passed over.
        libraries: The names of distributions whose versions are recorded instead.

    Returns:
        The digest, or None if no such module is found. Nothing is run.
    """
    if (files := _own_files(paths, libraries)) is None:
        return UNFILED + secrets.token_hex(8)
    return digest(files=files)[:16] if files else None


def loaded_code_digest(path: str, function: object) -> str | None:
    """A digest of the code behind a dotted `path` as this process holds it, or None if it has no file.

    The files alone would not do for a cache. A notebook may edit one without importing it again, or set a constant in
    a module, and the results of that `function` must not pass for those of the files.
    """
    if not (files := _own_files([path], ())):
        return None
    names, started = set(map(str, files)), psutil.Process().create_time()
    loaded = {name: vars(module) for name, module in sys.modules.copy().items() if hasattr(module, "__dict__")}
    constants = [
        (name, key, found)
        for name in sorted(name for name, space in loaded.items() if str(space.get("__file__")) in names)
        for key, value in loaded[name].items()
        if not key.startswith("__") and (found := _constant(value)) is not None
    ]
    may_be_stale = any(file.stat().st_mtime > started for file in files)
    return digest(
        constants, may_be_stale and _IMPORTS.setdefault(id(function), (secrets.token_hex(8), function))[0], files=files
    )


def _constant(value: object) -> object:
    """What tells a number, a text, a function or a tuple of them from another, and None for anything else."""
    if isinstance(value, FunctionType):
        return _constant((value.__code__, value.__defaults__, tuple((value.__kwdefaults__ or {}).values())))
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _constant(value.co_consts)
    if isinstance(value, tuple):
        return [_constant(item) for item in value]
    return value if isinstance(value, Number | str) else None


def _own_files(paths: Iterable[object], libraries: Iterable[str]) -> list[Path] | None:
    own: dict[str, list[Path]] = {}
    for module, dot, _ in (str(path).partition(".") for path in paths):
        if dot and module.isidentifier() and module.replace("_", "-") not in libraries:
            _collect_files(module, own, installed_too=True)
    return None if own.get("__main__") == [] else [path for name in sorted(own) for path in own[name]]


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
