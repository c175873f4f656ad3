"""Calling a researcher's function of a graph, and holding it to its contract."""

import pydoc
import random
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import UNDATED, format_day
from gnn_tax.own_code import UNFILED, loaded_code_digest, own_code_digest


class CustomFeature:
    """A function that takes `gnn_tax.hetero_data` of a date, and returns named values for its enterprises.

    Args:
        name: The function's dotted path.

    Attributes:
        reads_events: Whether it says that it keeps an enterprise's own events out, and so always sees all events.
        imports: The heavy modules that it needs.
    """

    imports = ("gnn_tax.features.hetero",)

    def __init__(self, name: str) -> None:
        self.name, self._function = name, _import_function(name)
        self.reads_events = getattr(self._function, "keeps_own_events_out", False) is True

    @cached_property
    def code(self) -> str:
        """The digest of its files."""
        return own_code_digest([self.name]) or UNFILED

    @cached_property
    def key(self) -> str | None:
        """What its results are cached under, or None if its code has no file."""
        return loaded_code_digest(self.name, self._function)

    def compute(self, inputs: Inputs, day: int, targets: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Its columns' names, and their values for `targets` in `inputs` on `day`, `[num_columns, num_targets]`."""
        from gnn_tax.features.hetero import attributed_graph  # it imports torch

        snapshot, when = inputs.snapshot(day), "" if day == UNDATED else f" on {format_day(day)}"
        if not (inputs.features.own_events or self.reads_events):
            events, labels = (
                {kind: some[:0] for kind, some in of.items()} for of in (snapshot.events, snapshot.labels)
            )
            snapshot = replace(snapshot, events=events, labels=labels)
        graph, nodes = attributed_graph(inputs, snapshot), np.flatnonzero(snapshot.exists)
        try:
            with _seeded():
                result = self._function(graph)
        except Exception as error:
            raise self._fault(f"failed{when}, {_place(error)}: {_describe(error)}") from error
        if not isinstance(result, Mapping):
            raise self._fault(
                f'returned a {type(result).__name__}. It must return a dictionary, as in {{"x": values}}.'
            )
        columns = [column for key, values in result.items() for column in self._columns(key, values, len(nodes), when)]
        values = np.array([column for _, column in columns]).reshape(len(columns), len(nodes))
        return [name for name, _ in columns], values[:, np.searchsorted(nodes, targets)]

    def _columns(self, key: object, given: Any, size: int, when: str) -> list[tuple[str, np.ndarray]]:
        if not (isinstance(key, str) and key):
            raise self._fault(f"returned the key {key!r}. Each key names a column, and must be text.")
        try:
            values = np.asarray(given.detach().cpu().double() if hasattr(given, "detach") else given)
        except (TypeError, ValueError, RuntimeError):
            values = np.asarray(None)
        if values.dtype.kind not in "biuf":
            raise self._fault(f"returned a {type(given).__name__} for {key} that is not an array of real numbers.")
        if values.ndim not in (1, 2) or len(values) != size:
            raise self._fault(
                f"returned {key} with the shape {list(values.shape)}{when}. It must have a value for each of the "
                f'{size:,} nodes of graph["enterprise"], in their order: the length must be {size}.'
            )
        if np.isinf(values).any():
            raise self._fault(f"returned an infinite value in {key}{when}. Give NaN for an enterprise that has none.")
        if values.ndim == 1 or values.shape[1] == 1:
            return [(key, values.astype(float).ravel())]
        return [(f"{key}_{number}", column) for number, column in enumerate(values.astype(float).T, 1)]

    def _fault(self, what: str) -> UserError:
        return UserError(f"The graph feature {self.name} {what}")


def _import_function(name: str) -> Callable[..., Any]:
    try:
        function = pydoc.locate(name)
    except pydoc.ErrorDuringImport as error:
        raise UserError(f"The graph feature {name} cannot be imported: {_describe(error.value)}") from error
    if not callable(function):
        raise UserError(
            f"The graph feature {name} is no function that can be imported. Check its name, and add its module's "
            "folder to PYTHONPATH."
        )
    return function


@contextmanager
def _seeded() -> Iterator[None]:
    """A stored model calls its features again, so one that draws from a global generator must draw the same."""
    import torch

    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng([]):
        for seed in (random.seed, np.random.seed, torch.default_generator.manual_seed):
            seed(0)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


def _describe(error: BaseException | None) -> str:
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


def _place(error: Exception) -> str:
    """The last line of the function's own file that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f"in line {own[-1].lineno} of {Path(own[-1].filename).name}" if own else "as it was called with the graph"
