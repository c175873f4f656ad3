"""The `search` section of a model's config, as Optuna's distributions."""

import copy
import json
from collections.abc import Collection
from typing import Annotated, Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import AfterValidator

from gnn_tax.errors import UserError
from gnn_tax.runs.job import Config, flatten_config
from gnn_tax.settings import validate

# By dotted setting. A choice is held as JSON, since Optuna takes no list as one.
Space = dict[str, BaseDistribution]


def read_space(model: Config, fixed: Collection[str] = ()) -> Space:
    """The distributions in the `search` section of a `model` config, less those of the `fixed` settings."""
    search, settings = validate("model.search", model.get("search") or {}, dict[str, Any]), flatten_config(model)
    if unknown := [key for key in search if key not in settings and key not in model]:
        raise UserError(f"model.search names {unknown[0]}, which is not in the model's config.")
    space = {key: validate(f"model.search.{key}", entry, _Entry) for key, entry in search.items() if key not in fixed}
    if not space:
        raise UserError(
            f"model={model.get('name')} has nothing to search. Add a search section to its config, "
            "or a range such as '+model.search={SETTING:{low:1,high:9}}'."
        )
    return space


def _to_distribution(entry: Any) -> BaseDistribution:
    try:
        if set(entry) == {"choices"} and isinstance(entry["choices"], list):
            return CategoricalDistribution([json.dumps(choice) for choice in entry["choices"]])
        whole = isinstance(entry["low"], int) and isinstance(entry["high"], int)
        return IntDistribution(**entry) if whole else FloatDistribution(**entry)
    except (KeyError, TypeError, ValueError):
        raise ValueError(
            "must be {choices: [...]} or {low:, high:, log:}, with low at most high, and above zero for a log scale"
        ) from None


_Entry = Annotated[Any, AfterValidator(_to_distribution)]


def to_settings(params: Config) -> Config:
    """A trial's `params` as a model's settings. Only a choice is text among them."""
    return {key: json.loads(value) if isinstance(value, str) else value for key, value in params.items()}


def with_settings(model: Config, settings: Config) -> Config:
    """A copy of the `model` config with these `settings`, whose dotted keys reach into nested sections."""
    model = copy.deepcopy(model)
    for key, value in settings.items():
        *parents, last = key.split(".")
        section = model
        for parent in parents:
            section = section[parent]
        section[last] = value
    return model
