"""Every mistake in a setting is told in one plain sentence."""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, make_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pytest
from pydantic import BaseModel, Field, ValidationError

from gnn_tax.baselines.zheng_li import LightGBM
from gnn_tax.errors import UserError
from gnn_tax.settings import (
    Count,
    Fraction,
    NonNegative,
    Positive,
    Rate,
    format_error,
    must_be,
    validate,
    validate_arguments,
)


class Plain:
    def __init__(self, depth: int, rate: Rate = 0.1, helper: "Undefined" = None, anything=None):  # noqa: F821
        pass


class Annotations:
    def __init__(self, depth: Count, helper: Plain | None = None, anything=None):
        pass


@pytest.mark.parametrize(
    ("value", "hint", "expected"),
    [
        (np.int64(8), Count, 8),
        (np.float32(0.5), Rate, 0.5),
        (np.bool_(True), bool, True),
        (np.int64(2), Literal[1, 2], 2),
        (np.str_("a"), str, "a"),
        (np.array([1, 2]), Sequence[Count], [1, 2]),
        (np.array([1, 2]), tuple[int, ...], (1, 2)),
        (1e6, Count, 1_000_000),
        (1, Positive, 1.0),
        (2020, str, "2020"),
        (None, Count | None, None),
        ("auto", Count | Literal["auto"], "auto"),
        (True, bool | int, True),
    ],
)
def test_values_are_converted(value, hint, expected):
    converted = validate("x", value, hint)
    assert (converted, type(converted)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("value", "hint", "message"),
    [
        (2.5, Count, "x=2.5 must be a whole number."),
        (np.float64(2.5), Count, "x=2.5 must be a whole number."),
        (np.int64(0), Count, "x=0 must be greater than or equal to 1."),
        (np.array([1, 2]), Count, "x=[1, 2] must be a whole number."),
        (None, Count, "x=None must be a whole number."),
        ("fast", Positive, "x=fast must be a number."),
        (True, Count, "x=True must not be true or false."),
        (np.bool_(True), float, "x=True must not be true or false."),
        ([1, True], list[int], "x=[1, True] must not hold true or false."),
        ("no", bool, "x=no must be true or false."),
        ("", Count, "x='' must be a whole number."),
        ("maybe", bool, "x=maybe must be true or false."),
        (float("nan"), Positive, "x=nan must be a finite number."),
        (float("inf"), NonNegative, "x=inf must be a finite number."),
        (float("nan"), Count, "x=nan must be a finite number."),
        (float("nan"), Rate, "x=nan must be less than 1."),
        (float("nan"), Fraction, "x=nan must be less than or equal to 1."),
        ("c", Literal["a", "b"], "x=c must be 'a' or 'b'."),
        ("c", Count | Literal["auto"], "x=c must be a whole number or 'auto'."),
        (None, str | Path, "x=None must be text or a path."),
        ("a", list[str], "x=a must be a list, as in [a,b]."),
        ("a", Sequence[str], "x=a must be a list, as in [a,b]."),
        (3, tuple[int, ...] | None, "x=3 must be a list, as in [a,b]."),
        ([1, 0, 0], list[Count], "x[1]=0 must be greater than or equal to 1."),
        ([1, "a"], list[int] | Literal["all"], "x[1]=a must be a whole number."),
        ([1, "a"], Literal["all"] | list[int], "x[1]=a must be a whole number."),
        ([], Annotated[list[int], Field(min_length=1)], "x=[] must have at least 1 item."),
        ([1, 2, 3], tuple[int, int], "x=[1, 2, 3] must have at most 2 items."),
        ([1], tuple[int, int], "x=[1] must have more items."),
        ({"a": "b"}, dict[str, float], "x.a=b must be a number."),
        ({"a": "b"}, Count, "x={'a': 'b'} must be a whole number."),
        ("a", dict[str, float], "x=a must be a mapping."),
        (3, Annotated[int, must_be("even", lambda n: n % 2 == 0)], "x=3 must be even."),
    ],
)
def test_a_mistake_is_a_sentence_with_the_key_and_the_value(value, hint, message):
    with pytest.raises(UserError) as refusal:
        validate("x", value, hint)
    assert str(refusal.value) == message


@pytest.mark.parametrize("hint", [Any, np.ndarray, Plain, "Undefined"])
def test_an_unknown_annotation_passes_the_value_as_it_is(hint):
    value = np.ones(2)
    assert validate("x", value, hint) is value


def test_a_plain_class_is_held_to_its_signature():
    given = {"depth": 1e2, "helper": object(), "anything": np.ones(2)}
    converted = validate_arguments(Annotations, given, "model")
    assert repr(converted["depth"]) == "100"
    assert converted["helper"] is given["helper"] and converted["anything"] is given["anything"]
    assert validate_arguments(Plain, {"depth": 3, "helper": 1}) == {"depth": 3, "helper": 1}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"depth": 0}, "model.depth=0 must be greater than or equal to 1."),
        ({}, "model.depth is required. Its settings are depth, helper, anything."),
        ({"depth": 1, "dept": 1}, "model.dept is not a setting. Its settings are depth, helper, anything."),
    ],
)
def test_wrong_missing_and_unknown_arguments(given, message):
    with pytest.raises(UserError) as refusal:
        validate_arguments(Annotations, given, "model")
    assert str(refusal.value) == message


def test_our_fields_are_checked_on_construction_in_any_subclass():
    class Wrapped(LightGBM):
        def __init__(self, **kwargs: float):
            self.kwargs = kwargs
            super().__init__(**kwargs)

    assert repr(Wrapped(trees=np.float64(1e3)).trees) == "1000"
    with pytest.raises(UserError, match=r"^model\.trees=2.5 must be"):
        Wrapped(trees=2.5)


def test_a_users_own_fields_and_mixins_are_left_alone_on_construction():
    class Setup:
        def __post_init__(self):
            self.ready = True

    @dataclass
    class Own(LightGBM, Setup):
        hidden: tuple[int] = (8,)
        num_leaves: "np.array | None" = None

    model = Own(hidden=[64, 32], num_leaves="many")
    assert (model.hidden, model.num_leaves, model.ready) == ([64, 32], "many", True)
    assert validate_arguments(Own, {"num_leaves": "many"}) == {"num_leaves": "many"}


@pytest.mark.parametrize(
    ("hint", "value"),
    [(Iterable[str], ["a"]), (float, 3), (dict[str, float], {"verbose": -1}), (Path, "x"), (tuple[int, ...], [1])],
)
def test_a_users_class_is_given_what_its_config_holds(hint, value):
    kind = make_dataclass("Own", [("x", hint)])
    assert repr(validate_arguments(kind, {"x": value})["x"]) == repr(value)


class Inner(BaseModel, extra="forbid"):
    size: Count


class Outer(BaseModel):
    parts: list[Inner]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"parts": [{"size": 1}, {"size": "big"}]}, "parts[1].size=big must be a whole number."),
        ({"parts": [{}]}, "parts[0].size is required."),
        ({"parts": [{"size": 1, "colour": "red"}]}, "parts[0].colour is not a setting."),
        ({"parts": [3]}, "parts[0]=3 must be a mapping."),
        ({}, "parts is required."),
    ],
)
def test_nested_keys_are_named_in_full(content, message):
    with pytest.raises(ValidationError) as error:
        Outer.model_validate(content)
    assert format_error(error.value, content) == message


def test_checking_settings_needs_no_numpy():
    subprocess.run(
        [sys.executable, "-c", "import sys, gnn_tax.settings; assert 'numpy' not in sys.modules"], check=True
    )
