"""The one way in which settings are checked: by pydantic, against their annotations."""

import functools
import inspect
import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError

from gnn_tax.errors import UserError

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Fraction = Annotated[float, Field(gt=0, le=1)]

_PLAIN_WORDS = {
    r"^(Value error, |Input should )(must )?": "must ",
    r"a valid integer.*": "a whole number",
    r"a valid number.*": "a number",
    r"a valid boolean.*": "true or false",
    r"a valid string.*": "text",
    r"a valid dictionary.*": "a mapping",
    r"^'str' instances.*|must be (an instance of Sequence|a valid list|a valid tuple)": "must be a list, as in [a,b]",
    r"\bNone\b": "null",
}


class Validated:
    """Base of a dataclass whose fields are checked and converted by `validate` as it is constructed."""

    #: The config group that holds these settings, by which messages name them.
    config_group: ClassVar[str] = ""

    def __post_init__(self) -> None:
        vars(self).update(_converted(type(self), vars(self), self.config_group))


def validate(key: str, value: Any, hint: Any) -> Any:
    """Convert a setting to its type, or raise a `UserError` that names it.

    Args:
        key: The setting's name as a user types it, such as `model.trees`.
        value: What was given. NumPy's numbers count as Python's, and `1e6` as a whole number.
        hint: The annotation. A validator in it raises `ValueError("must be ...")`. An unknown type passes any value.
    """
    try:
        converted = TypeAdapter(hint, config=ConfigDict(coerce_numbers_to_str=True)).validate_python(value)
    except PydanticUserError:
        return value
    except ValidationError as error:
        raise UserError(_message(key, error)) from None
    if isinstance(value, bool) and not isinstance(converted, bool):  # pydantic would read it as 0 or 1
        raise UserError(f"{key}={value} must not be true or false.")
    return converted


def validate_arguments(kind: type, arguments: Mapping[str, Any], group: str = "") -> dict[str, Any]:
    """Check a constructor's keyword arguments against its signature, and return them converted.

    Args:
        kind: Any class. A parameter's default passes as it is.
        arguments: The values by name.
        group: The config group that they come from.
    """
    parameters = _parameters(kind)
    try:
        inspect.Signature(list(parameters.values())).bind(**arguments)
    except TypeError as error:
        raise UserError(
            f"{group or kind.__name__}: {error}. Its settings are {', '.join(parameters) or 'none'}."
        ) from None
    return {**arguments, **_converted(kind, arguments, group)}


def _converted(kind: type, values: Mapping[str, Any], group: str) -> dict[str, Any]:
    return {
        name: validate(f"{group}.{name}".lstrip("."), values[name], parameter.annotation)
        for name, parameter in _parameters(kind).items()
        if values.get(name, parameter.default) is not parameter.default
    }


@functools.cache
def _parameters(kind: type) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(kind, eval_str=True).parameters
    except NameError:  # an annotation that is imported for type checkers only
        return {name: one.replace(annotation=Any) for name, one in inspect.signature(kind).parameters.items()}


def _message(key: str, error: ValidationError) -> str:
    """A union gives one complaint for each of its members, all about the same value."""
    first = error.errors()[0]
    complaints = dict.fromkeys(one["msg"] for one in error.errors() if one["input"] is first["input"])
    for pattern, words in _PLAIN_WORDS.items():
        complaints = dict.fromkeys(re.sub(pattern, words, complaint) for complaint in complaints)
    place = "".join(f"[{part}]" for part in first["loc"] if isinstance(part, int))
    return f"{key}{place}={first['input']} {' or '.join(complaints).replace(' or must be ', ' or ')}."
