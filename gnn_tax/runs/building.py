"""An object from a config section, with each mistake in the section named."""

import importlib
import inspect
import types
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from gnn_tax.errors import UserError

T = TypeVar("T")

_NOT_ARGUMENTS = ("name", "search", "_target_")
_NOUNS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
    type(None): "null",
}


def locate(section: Mapping[str, Any], group: str, base: type) -> Any:
    """The section's `_target_`. Nothing but a subclass of `base` is returned, so a config cannot call a function."""
    target = section.get("_target_")
    module, _, name = str(target).rpartition(".")
    if not module or module.startswith("."):
        raise UserError(f"{group}._target_={target} must name a class, as in my_module.My{base.__name__}.")
    try:
        kind = getattr(importlib.import_module(module), name, None)
    except ModuleNotFoundError as error:
        raise UserError(
            f"{group}._target_={target} cannot be imported: there is no module {error.name}. "
            "Install it, or add its folder to PYTHONPATH."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise UserError(f"{group}._target_={target} is not a subclass of {base.__module__}.{base.__name__}.")
    if missing := sorted(getattr(kind, "__abstractmethods__", ())):
        raise UserError(f"{target} must define {', '.join(missing)}.")
    return kind


def construct(kind: type[T], section: Mapping[str, Any], group: str) -> T:
    """`kind(**section)`, once the keys and values have been held to its signature and annotations."""
    arguments = {key: value for key, value in section.items() if key not in _NOT_ARGUMENTS}
    try:
        signature = inspect.signature(kind, eval_str=True)
    except NameError:  # an annotation that is imported for type checkers only
        signature = inspect.signature(kind)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise UserError(f"{group}: {error}. Its settings are {', '.join(signature.parameters) or 'none'}.") from None
    for key in arguments.keys() & signature.parameters.keys():
        hint = signature.parameters[key].annotation
        if hint is int and isinstance(arguments[key], float) and arguments[key].is_integer():
            arguments[key] = int(arguments[key])  # written as 1e6
        require(f"{group}.{key}", arguments[key], hint)
    return kind(**arguments)


def require(key: str, value: object, hint: Any) -> None:
    if not _fits(value, hint):
        raise UserError(f"{key}={value} must be {_noun(hint)}.")


def _fits(value: object, hint: Any) -> bool:
    """A hint of any other kind than these passes."""
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin in (list, tuple, Sequence):
        return isinstance(value, list | tuple) and all(
            any(_fits(item, part) for part in parts if part is not ...) or not parts for item in value
        )
    if origin in (dict, Mapping):
        return isinstance(value, dict)
    if origin in _NOUNS:
        allowed = {float: (int, float), Path: (str, Path)}.get(origin, origin)
        return isinstance(value, allowed) and (origin is bool or not isinstance(value, bool))
    return True


def _noun(hint: Any) -> str:
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(_noun, parts))
    if origin is Literal:
        return f"one of {', '.join(map(str, parts))}"
    if origin in (list, tuple, Sequence):
        return "a list in square brackets" + (f", each item {_noun(parts[0])}" if parts else "")
    return _NOUNS.get(origin, "a mapping")
