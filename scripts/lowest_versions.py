"""Print each dependency in pyproject.toml pinned to its lower bound, as a requirements file for `make test-lowest`.

An argument such as `torch==2.13.0` takes the place of that package's pin.
"""

import re
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path


def lowest_versions(dependencies: Iterable[str], overrides: Iterable[str] = ()) -> list[str]:
    pins = {}
    for dependency in dependencies:
        if not (bound := re.search(r">=\s*([\w.]+)", dependency)):
            raise SystemExit(f"{dependency} has no lower bound. Give it one with >= in pyproject.toml.")
        pins[_name(dependency)] = f"{_name(dependency)}=={bound[1]}"
    return list((pins | {_name(override): override for override in overrides}).values())


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    print(*lowest_versions(project["dependencies"], sys.argv[1:]), sep="\n")
