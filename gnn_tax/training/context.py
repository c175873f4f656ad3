"""What a fit is given besides data."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from gnn_tax.errors import UserError

Log = Callable[[str, float, int], None]


@dataclass
class Context:
    """What a fit is given besides data, and where it reports.

    Args:
        seed: The source of all the model's randomness.
        device: `cpu`, `cuda` or `cuda:N`. `gnn_tax.fit` also takes `auto`.
        log: Takes a tag, a value and a step, for TensorBoard. Our models log `train/loss` and `validation/pr_auc`.
        facts: What the fit chose, for `run.json`. A name that ends in `_cap` marks the run as capped in every report.
        validation_scores: What `score` would give the validation rows. A fit that has them may leave them here, and
            they are then not computed again.
    """

    seed: int = 0
    device: str = "cpu"
    log: Log = lambda tag, value, step: None
    facts: dict[str, float | int | str] = field(default_factory=dict)
    validation_scores: np.ndarray | None = None


def resolve_device(device: str, cpu_only: bool = False) -> str:
    """The torch device that a model runs on.

    Args:
        device: `auto`, `cpu`, `cuda` or `cuda:N`. A GPU that does not exist is refused.
        cpu_only: Whether the model never uses a GPU. `auto` then costs no import of torch.
    """
    if device == "cpu" or (cpu_only and device == "auto"):
        return "cpu"
    import torch

    count = torch.cuda.device_count()
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if device not in [*["cuda"] * bool(count), *(f"cuda:{number}" for number in range(count))]:
        raise UserError(f"device={device} is not available: {count} CUDA devices were found. Use device=auto or cpu.")
    return "cpu" if cpu_only else device
