"""The `search` section of a model's config, as Optuna's distributions."""

import copy
import json
from collections.abc import Collection
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from gnn_tax.errors import UserError
from gnn_tax.runs.job import Config, flatten_config

# By dotted setting. A choice is held as JSON, since Optuna takes no list as one.
Space = dict[str, BaseDistribution]


def read_space(model: Config, fixed: Collection[str] = ()) -> Space:
    search, settings = model.get("search") or {}, flatten_config(model)
    if not isinstance(search, dict):
        raise UserError("model.search must map settings to {low:, high:, log:} or {choices: [...]}.")
    if unknown := [key for key in search if key not in settings and key not in model]:
        raise UserError(f"model.search names {unknown[0]}, which is not in the model's config.")
    space = {key: _distribution(key, entry) for key, entry in search.items() if key not in fixed}
    if not space:
        raise UserError(
            f"model={model.get('name')} has nothing to search. Add a search section to its config, "
            "or a range such as '+model.search={SETTING:{low:1,high:9}}'."
        )
    return space


def _distribution(key: str, entry: Any) -> BaseDistribution:
    try:
        if set(entry) == {"choices"} and isinstance(entry["choices"], list):
            return CategoricalDistribution([json.dumps(choice) for choice in entry["choices"]])
        whole = isinstance(entry["low"], int) and isinstance(entry["high"], int)
        return IntDistribution(**entry) if whole else FloatDistribution(**entry)
    except (KeyError, TypeError, ValueError):
        raise UserError(
            f"model.search.{key}={entry} must be {{choices: [...]}} or {{low:, high:, log:}}, "
            "with low no more than high, and above zero for a log scale."
        ) from None


def to_settings(params: Config, space: Space) -> Config:
    return {key: json.loads(value) if _is_choice(space[key]) else value for key, value in params.items()}


def to_params(settings: Config, space: Space) -> Config:
    return {key: json.dumps(value) if _is_choice(space[key]) else value for key, value in settings.items()}


def with_settings(model: Config, settings: Config) -> Config:
    model = copy.deepcopy(model)
    for key, value in settings.items():
        *parents, last = key.split(".")
        section = model
        for parent in parents:
            section = section[parent]
        section[last] = value
    return model


def _is_choice(distribution: BaseDistribution) -> bool:
    return isinstance(distribution, CategoricalDistribution)
