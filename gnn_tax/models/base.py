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


class NotFittedError(UserError, AttributeError):
    """A model was used before its fit. As in scikit-learn, `hasattr` takes this for an attribute that is absent."""


class Learned(Generic[T]):
    """Declares an attribute that `fit` and `load` set, as in `booster = Learned[Booster]()`.

    Reading it before then raises a `NotFittedError`.
    """

    def __get__(self, model: object, owner: type) -> T:
        if model is None:
            return cast(T, self)
        raise NotFittedError(f"This {owner.__name__} is not fitted yet. Call gnn_tax.fit(model, task) first.")


class Model(Validated, ABC):
    """The interface of every model.

    A model's settings are its constructor's keyword arguments. They are plain values, each kept in an attribute of the
    same name, as a dataclass does, and a run's config is checked against their annotations. A saved model is opened
    by constructing it with them and calling `load`.

    Attributes:
        cpu_only: True for a model that never uses a GPU, which spares `device=auto` the import of torch.
        memory_factor: Its need of memory on a CPU, relative to LightGBM's. A fit without room is refused at once.
    """

    config_group = "model"
    cpu_only: ClassVar[bool] = False
    memory_factor: ClassVar[float] = 1

    @property
    def runs_outside_code(self) -> bool:
        """Whether our own tests cannot vouch for it, so that every fit checks that its scores are independent."""
        return not type(self).__module__.startswith("gnn_tax.")

    @abstractmethod
    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        """Learn from the training samples.

        Args:
            inputs: The features and snapshots that the model may read.
            train: The samples to learn from.
            validation: Samples for stopping and choosing only.
            context: The seed and the device, and where to log.
        """

    @abstractmethod
    def score(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        """The model's own probability for each row, `[num_rows]` in float64, whatever the order and the other rows.

        Args:
            inputs: The features and snapshots that the model may read. They may be of other data than the fit's.
            rows: The enterprises and their dates, without labels.
        """

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what `fit` learned into `folder`, which exists, in formats that need no unpickling."""

    @abstractmethod
    def load(self, folder: Path, device: str) -> None:
        """Read what `save` wrote into `folder`, and put it on `device`."""
