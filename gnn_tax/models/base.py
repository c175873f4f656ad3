"""The interface that every model has."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Generic, TypeVar, cast

import numpy as np

from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.settings import Validated
from gnn_tax.training.context import Context

T = TypeVar("T")


class Learned(Generic[T]):
    """Declares an attribute that `fit` and `load` set, as in `booster = Learned[Booster]()`.

    Reading it before then raises a `UserError` which says that the model is not fitted.
    """

    def __get__(self, model: object, owner: type) -> T:
        if model is None:
            return cast(T, self)
        raise UserError(f"This {owner.__name__} is not fitted yet. Call gnn_tax.fit(model, task) first.")


class Model(Validated, ABC):
    """A model's settings are its constructor's keyword arguments, each kept in an attribute of the same name,
    as a dataclass does. They must be plain values. To open a saved model, it is built with them and told to `load`.
    """

    config_group = "model"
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
