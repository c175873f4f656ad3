"""What is found through the import system: the package's own files, and the classes that configs name.

`conf` and `baselines` lie inside `gnn_tax` in a wheel, but beside it in a checkout, where Git may not have made the
symlinks to them. So their place is asked of the import system, and never derived from `__file__`.
"""

from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gnn_tax.errors import UserError

#: The parts of the package that turn users' files into samples and features.
DATA_PACKAGES = ("ops", "tables", "sources", "graph", "samples", "features")


def package_folder(part: str) -> Path:
    """The folder of a `part` of the package, such as `baselines` or `conf/layout`. The part is not imported."""
    name, _, below = part.partition("/")
    spec = find_spec(f"gnn_tax.{name}")
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError(f"gnn_tax.{name} is missing. In a checkout without symlinks, run: pip install -e .")
    return Path(spec.submodule_search_locations[0], below)


def source_files(parts: Iterable[str]) -> list[Path]:
    """The code and configs of these `parts`, in an order that does not depend on how the package was installed."""
    files = (path for part in sorted(parts) for path in sorted(package_folder(part).rglob("*")))
    return [path for path in files if path.suffix in (".py", ".yaml")]


def locate_class(target: object, base: type, key: str) -> Any:
    """Import a class by name. Nothing but a subclass of `base` is returned, so a config cannot call a function.

    Args:
        target: The class's dotted path, such as `my_module.MyModel`.
        base: The class that it must extend, with every abstract method defined.
        key: What messages call the setting that holds `target`, such as `model._target_`.
    """
    module, _, name = str(target).rpartition(".")
    if not module or module.startswith("."):
        raise UserError(f"{key}={target} must name a class, as in my_module.My{base.__name__}.")
    try:
        kind = getattr(import_module(module), name, None)
    except ModuleNotFoundError as error:
        raise UserError(
            f"{key}={target} cannot be imported: there is no module {error.name}. "
            "Install it, or add its folder to PYTHONPATH."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise UserError(f"{key}={target} is not a subclass of {base.__module__}.{base.__name__}.")
    if missing := sorted(getattr(kind, "__abstractmethods__", ())):
        raise UserError(f"{target} must define {', '.join(missing)}.")
    return kind


CONF = package_folder("conf")
