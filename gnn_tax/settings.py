"""The one way in which settings are checked: by pydantic, against their annotations."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError

from gnn_tax.errors import UserError

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Fraction = Annotated[float, Field(gt=0, le=1)]

# From pydantic's complaints to ours, in this order.
_PLAIN_WORDS = {
    r"^Value error, ": "",
    r"^Input should ": "must ",
    r"a valid integer.*": "a whole number",
    r"a valid number.*": "a number",
    r"a valid boolean.*": "true or false",
    r"a valid string.*": "text",
    r"a valid dictionary.*": "a mapping",
    r"^Input is not a valid path.*": "must be a path",
    r"^\w+ should (have|match)": r"must \1",
    r" after validation.*": "",
    r"^Field required": "must have more items",
    r"^'str' instances.*|must be (an instance of Sequence|a valid list|a valid tuple)": "must be a list, as in [a,b]",
    r"\bNone\b": "null",
}


class Validated:
    """Base of a dataclass whose fields are checked and converted by `validate` as it is constructed.

    That covers the fields that this package declares. Those of a user's subclass are checked by `validate_arguments`
    when a run is configured, so that a loose annotation never keeps a stored model from opening.
    """

    #: The config group that holds these settings, by which messages name them.
    config_group: ClassVar[str] = ""

    def __post_init__(self) -> None:
        declared_by = {name: kind for kind in reversed(type(self).__mro__) for name in inspect.get_annotations(kind)}
        for name, kind in declared_by.items():
            default = getattr(kind, name, MISSING)
            if kind.__module__.startswith("gnn_tax.") and (value := vars(self).get(name, default)) is not default:
                key = f"{self.config_group}.{name}".lstrip(".")
                vars(self)[name] = validate(key, value, kind.__annotations__[name])
        getattr(super(), "__post_init__", lambda: None)()  # of a user's mixin


def must_be(description: str, holds: Callable[[Any], object]) -> AfterValidator:
    """A condition for an `Annotated` setting, as in `Annotated[int, must_be("even", lambda n: n % 2 == 0)]`.

    Args:
        description: What is allowed, as it goes on from "must be".
        holds: Whether a value, already converted to the annotated type, is allowed.
    """

    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(f"must be {description}")
        return value

    return AfterValidator(check)


def validate(key: str, value: Any, hint: Any) -> Any:
    """Convert a setting to its type, or raise a `UserError` that names it.

    Args:
        key: The setting's name as a user types it, such as `model.trees`.
        value: What was given. NumPy's numbers and arrays count as Python's numbers and lists, and
            `1e6` as a whole number.
        hint: The annotation. A validator in it raises `ValueError("must be ...")`. An unknown type passes any value.
    """
    # NumPy would give a time in nanoseconds as a plain number.
    is_numpy = type(value).__module__ == "numpy" and hasattr(value, "tolist") and value.dtype.kind != "M"
    plain = value.tolist() if is_numpy and hint not in (Any, object) else value
    try:
        converted = TypeAdapter(hint, config=ConfigDict(coerce_numbers_to_str=True)).validate_python(plain)
    except PydanticUserError:
        return value
    except ValidationError as error:
        raise UserError(format_error(error, plain, key)) from None
    if isinstance(converted, bool) and not isinstance(plain, bool):  # a run's config would keep `no` as text
        raise UserError(f"{key}={plain} must be true or false.")
    if _loses_boolean(plain, converted):
        raise UserError(f"{key}={plain} must not {'be' if isinstance(plain, bool) else 'hold'} true or false.")
    return converted


def validate_arguments(kind: type, arguments: Mapping[str, Any], group: str = "") -> dict[str, Any]:
    """Check a constructor's keyword arguments against its signature.

    Args:
        kind: Any class. A parameter's default passes as it is.
        arguments: The values by name.
        group: The config group that they come from.

    Returns:
        The arguments as they are to be passed and stored. Only single numbers and texts are converted, as `1e6` is for
        an `int`. A whole number stays one, since libraries read 1 and 1.0 differently.
    """
    try:
        signature = inspect.signature(kind, eval_str=True)
    except Exception:  # an annotation that only a type checker can read, which then passes any value
        signature = inspect.signature(kind)
    parameters = signature.parameters
    try:
        signature.bind(**arguments)
    except TypeError as error:
        name = str(error).split("'")[-2]
        problem = f"{name} {'is not a setting' if name in arguments else 'is required'}"
        raise UserError(
            f"{group or kind.__name__}.{problem}. Its settings are {', '.join(parameters) or 'none'}."
        ) from None
    checked = dict(arguments)
    for name, value in arguments.items():
        if name in parameters and value is not parameters[name].default:
            converted = validate(f"{group}.{name}".lstrip("."), value, parameters[name].annotation)
            if type(converted) in (bool, int, float, str) and not (type(value) is int and type(converted) is float):
                checked[name] = converted
    return checked


def format_error(error: ValidationError, value: Any, key: str = "") -> str:
    """The first of pydantic's complaints as a sentence, which names the setting, its value and what is allowed.

    Args:
        error: What pydantic raised.
        value: What it was given, within which the faulty part is named, as in `sources[0].table`.
        key: The name of `value` itself, if it has one.
    """
    by_place: dict[str, list[Any]] = {}  # A union gives a complaint for each of its members.
    for one in error.errors():
        by_place.setdefault(_locate(key, value, one["loc"]), []).append(one)
    # That an item of a list is wrong says more than that the list is not the union's other member.
    place = next(one for one in by_place if not any(other.startswith(f"{one}[") for other in by_place))
    first = by_place[place][0]
    kind, given = first["type"], first["input"]
    if kind == "missing" and isinstance(given, Mapping):
        return f"{place}.{first['loc'][-1]} is required.".lstrip(".")
    if kind == "extra_forbidden":
        return f"{place} is not a setting."
    complaints = dict.fromkeys(one["msg"] for one in by_place[place])
    for pattern, words in _PLAIN_WORDS.items():
        complaints = dict.fromkeys(re.sub(pattern, words, complaint) for complaint in complaints)
    given = "''" if isinstance(given, str) and not given else given
    subject = place if not place or (kind == "value_error" and isinstance(given, Mapping)) else f"{place}={given}"
    return f"{subject or 'it'} {' or '.join(complaints).replace(' or must be ', ' or ')}."


def _locate(key: str, value: Any, path: tuple[Any, ...]) -> str:
    """Only the steps of `path` that lead into `value` count, since it also names the members of unions."""
    for step in path:
        if isinstance(value, Mapping) and step in value:
            key, value = f"{key}.{step}", value[step]
        elif isinstance(value, list | tuple) and step in range(len(value)):
            key, value = f"{key}[{step}]", value[step]
    return key.lstrip(".")


def _loses_boolean(given: Any, converted: Any) -> bool:
    """pydantic reads true and false as 1 and 0 where a number is wanted."""
    if isinstance(given, list | tuple) and isinstance(converted, list | tuple):
        return any(map(_loses_boolean, given, converted))
    return isinstance(given, bool) and not isinstance(converted, bool)
