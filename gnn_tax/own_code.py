"""A digest of a researcher's own code, which changes when that does."""

import ast
import importlib.util
import secrets
import site
import sys
from collections.abc import Iterable
from pathlib import Path

from gnn_tax.hashing import digest

#: How the digest of code that has no file, such as a notebook's, starts. It is never the same twice.
UNFILED = "unfiled"


def own_code_digest(paths: Iterable[object], libraries: Iterable[str] = ()) -> str | None:
    """A digest of the top-level modules behind some dotted paths, and of the user's other modules that they import.

    Args:
        paths: Such as `my_module.MyModel`. Anything else is passed over.
        libraries: The names of distributions whose versions are recorded instead.

    Returns:
        The digest, or None if no such module is found. Nothing is run.
    """
    own: dict[str, list[Path]] = {}
    for module, dot, _ in (str(path).partition(".") for path in paths):
        if dot and module.isidentifier() and module.replace("_", "-") not in libraries:
            _collect_files(module, own, installed_too=True)
    if "__main__" in own and not own["__main__"]:
        return UNFILED + secrets.token_hex(8)
    files = [path for name in sorted(own) for path in own[name]]
    return digest(files=files)[:16] if files else None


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
