"""Predict which enterprises fall into tax arrears.

The names below are imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gnn_tax.api import *  # noqa: F403

# ruff: noqa: F405
__all__ = [
    "Context",
    "FeatureSet",
    "Fitted",
    "Model",
    "Run",
    "Task",
    "TaskSettings",
    "UserError",
    "find_runs",
    "fit",
    "from_pyg",
    "hetero_data",
    "open_run",
    "prepare",
    "record",
    "train",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("gnn-tax")
    if name == "testing":
        return import_module("gnn_tax.testing")
    if name in __all__:
        return getattr(import_module("gnn_tax.api"), name)
    raise AttributeError(f"module 'gnn_tax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
