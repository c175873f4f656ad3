"""Finding out what a researcher's class takes, and trying it on a small graph."""

import difflib
import inspect
import pydoc
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product

import torch
import torch_geometric.nn as pyg
from torch import Tensor, nn

from gnn_tax.errors import UserError

#: The small graph: seven sources, some of them shared, and four targets of different degrees.
EDGE_INDEX = torch.tensor([[0, 4, 6, 1, 4, 6, 2, 3, 4, 6], [0, 1, 1, 2, 2, 2, 3, 3, 3, 3]])
NUM_SOURCES, NUM_TARGETS, NUM_EDGES = 7, 4, 10
_EDGE_ATTR_NAMES = (r"edge_attr\w*", r"(e|edges?|rel)_?(attr|feat|emb)\w*|(ea?|edge|attrs?)(_dict)?")  # surest first


def pattern(rows: int, columns: int, number: int = 0) -> Tensor:
    """So many `rows` and `columns` of irregular values from 0 to 1. They follow `number`, and no random generator."""
    steps = torch.arange(rows * columns, dtype=torch.float64) + 1000 * number
    return (steps.square() * 0.618_033_988_75).frac().float().view(rows, columns)


def agree(found: Tensor, expected: Tensor, tolerance: float = 1e-3) -> bool:
    """Whether `found` differs from `expected` by no more than a share `tolerance` of its largest value."""
    return found.shape == expected.shape and bool((found - expected).abs().max() <= tolerance * expected.abs().max())


def find_module(key: str, name: str) -> type[nn.Module]:
    """The class with some `name`: a dotted path, or else one of `torch_geometric.nn`. Errors name the setting `key`."""
    if "<locals>" in name:
        raise UserError(f"{key}={name} could not be found again by its name. Define it outside any function.")
    try:
        kind = pydoc.locate(name) if "." in name else getattr(pyg, name, None)
    except pydoc.ErrorDuringImport as error:
        raise UserError(f"{key}={name} cannot be imported: {error.value!r}") from error
    if kind is None and "." in name:
        raise UserError(f"{key}={name} was not found. Check its spelling, and that PYTHONPATH has the module's folder.")
    if kind is None:
        close = difflib.get_close_matches(name.lower(), (layers := {one.lower(): one for one in pyg.conv.classes}), 1)
        hint = f"Did you mean {layers[close[0]]}? " if close else ""
        raise UserError(f"{key}={name} is not in torch_geometric.nn. {hint}Name your own as my_module.MyClass.")
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise UserError(f"{key}={name} must be a subclass of torch.nn.Module.")
    return kind


def parameters_of(kind: type, method: str, inherited: bool = True) -> dict[str, inspect.Parameter]:
    """The named parameters of a `method` of `kind`, and if `inherited`, those that it may pass on in `**kwargs`."""
    found: dict[str, inspect.Parameter] = {}
    for owner in (one for one in kind.__mro__ if method in vars(one) and one is not object):
        _, *parameters = inspect.signature(vars(owner)[method]).parameters.values()
        # Both forwards start with the states and the edges, perhaps under other names.
        for one in parameters[min(len(found), 2) if method == "forward" else 0 :]:
            if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                found.setdefault(one.name, one)
        if not inherited or all(one.kind != one.VAR_KEYWORD for one in parameters):
            break
    return found


def edge_attr_name(kind: type) -> str | None:
    """Which parameter of the `forward` of `kind`, after the states and the edges, takes the edges' attributes."""
    for inherited, form in product((False, True), _EDGE_ATTR_NAMES):
        for name, one in list(parameters_of(kind, "forward", inherited).items())[2:]:
            if re.fullmatch(form, name) and not isinstance(one.default, int | float | str):
                return name
    return None


@contextmanager
def reporting(kind: type, refusal: Callable[[str], UserError]) -> Iterator[None]:
    """Turn an error in the code of `kind` into a `refusal`, which is given the error and the line that led to it."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_globals.get("__name__") == kind.__module__]
        place = f" at line {lines[-1]} of {kind.__module__}" if lines else ""
        raise refusal(f"{type(error).__name__}{place}: {str(error).rstrip('.')}") from error
