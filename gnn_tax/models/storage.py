"""Reading what a model saved, whichever release saved it. Nothing is unpickled."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from gnn_tax.models.migration import migrate_state, migrate_weights

T = TypeVar("T")


def read_state(path: Path, kind: type[T]) -> T:
    """The instance of `kind`, a dataclass that may hold others, which `write_json` wrote to `path`."""
    return TypeAdapter(kind).validate_python(migrate_state(kind.__name__, json.loads(path.read_bytes())))


def read_weights(path: Path, device: str) -> dict[str, Any]:
    """The state dictionary that `torch.save` wrote to `path`, on `device`."""
    import torch

    return migrate_weights(torch.load(path, device, weights_only=True))
