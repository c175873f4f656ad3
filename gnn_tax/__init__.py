"""Predict which enterprises fall into tax arrears.

The names below are imported on first use, so that the command line starts at once.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gnn_tax.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if not name.startswith("_") and importlib.util.find_spec(f"gnn_tax.{name}") is None:
        return getattr(importlib.import_module("gnn_tax.api"), name)
    raise AttributeError(f"module 'gnn_tax' has no attribute {name!r}")
