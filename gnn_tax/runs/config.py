"""The objects that a plain config describes. Each function reads only the sections that it needs."""

from pathlib import Path

from gnn_tax.cache import default_cache
from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.models.base import Model
from gnn_tax.runs.building import construct, locate, require
from gnn_tax.runs.job import Config
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.sources.base import Source
from gnn_tax.tables.folder import holds_tables
from gnn_tax.tasks.task import Task, prepare

_SECTIONS = ("data", "task", "protocol", "features", "model")
_FOLDER = "gnn_tax.sources.folder.Folder"
_MAX_SEED = 2**31 - 1  # LightGBM's


def source_of(config: Config) -> Source:
    return construct(locate(config["data"], "data", Source), config["data"], "data")


def features_of(config: Config) -> FeatureSet:
    return construct(FeatureSet, config["features"], "features")


def settings_of(config: Config) -> TaskSettings:
    return construct(TaskSettings, config["task"], "task")


def task_of(config: Config) -> Task:
    """Reads the data, through the shared cache."""
    protocol = config["protocol"]["name"]
    return prepare(source_of(config), features_of(config), settings_of(config), protocol, default_cache())


def fingerprint_of(task: Task) -> str:
    """Of the data behind `task_of`'s result, without reading its files again."""
    assert task.inputs.cache is not None
    return task.inputs.cache[1]


def model_of(config: Config) -> Model:
    return construct(locate(config["model"], "model", Model), config["model"], "model")


def checked(config: Config) -> Config:
    """The config as a run keeps it, after every check that needs neither the data nor the model's module."""
    for group in _SECTIONS:
        if not isinstance(config.get(group), dict):
            raise UserError(f"The config has no {group} section. Choose one with {group}=NAME.")
    require("seed", config.get("seed"), int)
    require("device", config.get("device"), str)
    rate = config.get("false_alarm_rate", 0)  # a search has none
    require("false_alarm_rate", rate, float)
    if not 0 <= config["seed"] <= _MAX_SEED:
        raise UserError(f"seed={config['seed']} must be from 0 to {_MAX_SEED}.")
    if not 0 <= rate < 1:
        raise UserError(f"false_alarm_rate={rate} must be at least 0 and below 1.")
    if "experiment" in config:
        raise UserError("The first line of a study's file must be: # @package _global_")
    if extra := sorted(config.keys() - {*_SECTIONS, "seed", "device", "false_alarm_rate"}):
        raise UserError(f"{extra[0]} is not a setting. See gnn-tax train --help.")
    config = config | {"data": anchored(_named(config["data"])), "model": _named(config["model"])}
    for build in (source_of, features_of, settings_of):
        build(config)
    return config


def _named(section: Config) -> Config:
    name = str(section.get("name") or str(section.get("_target_")).rpartition(".")[2])
    return {"name": name} | {key: value for key, value in section.items() if key not in ("name", "search")}


def anchored(data: Config) -> Config:
    """With absolute paths, so that a run finds its data from any working directory."""
    paths = {key: Path(data[key]).expanduser() for key in ("path", "layout") if isinstance(data.get(key), str)}
    return data | {key: str(path.resolve()) for key, path in paths.items() if key == "path" or path.is_file()}


def changed_data(own: Config, changes: Config) -> Config:
    """A run's `data` section under those of `changes` that are not null."""
    given = anchored({key: value for key, value in changes.items() if value is not None})
    if "_target_" in given:  # the user chose a group, as in data=tables
        return given
    if own["_target_"] == _FOLDER:
        if "path" not in given and not Path(own["path"]).exists():
            raise UserError(f"The run's data was in {own['path']}, which is gone. Say where it is with data.path=DIR.")
    elif "path" in given and ("path" not in own or "layout" in given or holds_tables(given["path"])):
        # A simulator has no files, and a public data set may have been exported as tables.
        return {"_target_": _FOLDER} | given
    return own | given
