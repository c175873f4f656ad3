"""Where the package's own files are.

`conf` and `baselines` lie inside `gnn_tax` in a wheel, but beside it in a checkout, where Git may not have made the
symlinks to them. So their place is asked of the import system, and never derived from `__file__`.
"""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path


def package_folder(part: str) -> Path:
    """The folder of a part of the package, such as `baselines` or `conf/layout`. The part is not imported."""
    name, _, below = part.partition("/")
    spec = find_spec(f"gnn_tax.{name}")
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError(f"gnn_tax.{name} is missing. In a checkout without symlinks, run: pip install -e .")
    return Path(spec.submodule_search_locations[0], below)


def source_files(parts: Iterable[str]) -> list[Path]:
    """The code and configs of these parts, in an order that does not depend on how the package was installed."""
    files = (path for part in sorted(parts) for path in sorted(package_folder(part).rglob("*")))
    return [path for path in files if path.suffix in (".py", ".yaml")]


CONF = package_folder("conf")
