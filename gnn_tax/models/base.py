"""The interface that every model has."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from gnn_tax.features.inputs import Inputs
from gnn_tax.samples.rows import Rows, Samples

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


class Model(ABC):
    """A model's settings are its constructor's keyword arguments, each kept in an attribute of the same name,
    as a dataclass does. They must be plain values. To open a saved model, it is built with them and told to `load`.
    """

    # True for a model that never uses a GPU, which spares `device=auto` the import of torch.
    cpu_only: ClassVar[bool] = False
    # Its need of memory on a CPU, relative to LightGBM's. A fit that cannot fit is refused.
    memory_factor: ClassVar[float] = 1

    @abstractmethod
    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        """Learn from `train`. `validation` is for stopping and tuning."""

    @abstractmethod
    def score(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        """The model's own probability for each row, in float64, whatever the order and the other rows."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what `fit` learned into `folder`, which exists, in formats that need no unpickling."""

    @abstractmethod
    def load(self, folder: Path, device: str) -> None:
        """Read what `save` wrote."""
