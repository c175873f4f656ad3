"""What a fit is given besides data."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gnn_tax.errors import UserError

Log = Callable[[str, float, int], None]


@dataclass
class Context:
    """What a fit is given besides data, and where it reports."""

    seed: int = 0
    device: str = "cpu"
    # Takes a tag, a value and a step. Every model logs `train/loss` and `validation/pr_auc`.
    log: Log = lambda tag, value, step: None
    # Shown with the results: each cap that limited training (its name ends in `_cap`), and what was chosen.
    facts: dict[str, float | int | str] = field(default_factory=dict)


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
