"""A digest of a researcher's own code, which changes when that does."""

import ast
import importlib.util
import secrets
import site
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType

import psutil

from gnn_tax.hashing import digest

#: How the digest of code that has no file, such as a notebook's, starts. It is never the same twice.
UNFILED = "unfiled"
# By the id of a function or a module's spec: a token for it, and itself, which keeps that id from being used again.
_TOKENS: dict[int, tuple[str, object]] = {}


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
    spaces = (getattr(module, "__dict__", {}) for _, module in sorted(sys.modules.copy().items()))
    loaded = [space for space in spaces if str(space.get("__file__")) in names]
    constants = [_constants(space) for space in loaded]
    if any(file.stat().st_mtime > started for file in files):
        # What is loaded may be older than its file, so the results serve only until something is imported again.
        imports = [function, *(space.get("__spec__") for space in loaded)]
        return digest(
            constants, [_TOKENS.setdefault(id(one), (secrets.token_hex(8), one))[0] for one in imports], files=files
        )
    return digest(constants, files=files)


def _constants(space: Mapping[str, object], classes: bool = True) -> list[tuple[str, object]]:
    """Those of a module or a class, and of the `classes` in it."""
    found = {
        name: _constants(vars(value), False) if classes and isinstance(value, type) else _constant(value)
        for name, value in space.items()
        if not name.startswith("__")
    }
    return [(name, value) for name, value in found.items() if value is not None]


def _constant(value: object) -> object:
    """What tells a number, a text, a function or a tuple of them from another, and None for anything else."""
    if isinstance(value, partial):
        return _constant((value.func, value.args, tuple(value.keywords.items())))
    if isinstance(value, FunctionType):
        enclosed = []
        with suppress(ValueError):  # a variable that has no value yet
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        defaults = value.__defaults__, tuple((value.__kwdefaults__ or {}).values())
        return _constant((value.__code__, defaults, tuple(one for one in enclosed if not callable(one))))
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
