"""The objects that a plain config describes. Each function reads only the sections that it needs."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field

from gnn_tax.cache import default_cache
from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.models.base import Model
from gnn_tax.paths import locate_class
from gnn_tax.runs.job import Config, with_f4_switches
from gnn_tax.samples.settings import Protocol, TaskSettings
from gnn_tax.settings import Rate, validate, validate_arguments
from gnn_tax.sources.base import Source
from gnn_tax.tables.folder import holds_tables
from gnn_tax.tasks.task import Task, prepare

T = TypeVar("T")

_SECTIONS = ("data", "task", "protocol", "features", "model")
_FOLDER = "gnn_tax.sources.folder.Folder"
# LightGBM takes no larger seed.
_SETTINGS = {"seed": Annotated[int, Field(ge=0, le=2**31 - 1)], "device": str, "false_alarm_rate": Rate}


def build_source(config: Config) -> Source:
    """The source that the `data` section of `config` describes."""
    return _instantiate(locate_class(config["data"].get("_target_"), Source, "data._target_"), config, "data")


def build_model(config: Config) -> Model:
    """The unfitted model that the `model` section of `config` describes."""
    return _instantiate(model_class(config), config, "model")


def model_class(config: Config) -> type[Model]:
    """The class that the `model` section of `config` names."""
    return locate_class(config["model"].get("_target_"), Model, "model._target_")


def build_features(config: Config) -> FeatureSet:
    """The feature set that the `features` section of `config` describes."""
    return _instantiate(FeatureSet, config, "features")


def build_task_settings(config: Config) -> TaskSettings:
    """The settings in the `task` section of `config`."""
    return _instantiate(TaskSettings, config, "task")


def _instantiate(kind: type[T], config: Config, group: str) -> T:
    arguments = {key: value for key, value in config[group].items() if key not in ("name", "search", "_target_")}
    return kind(**validate_arguments(kind, arguments, group))


def build_task(config: Config) -> Task:
    """Read the data of `config`, through the shared cache, and make its samples."""
    protocol = config["protocol"]["name"]
    return prepare(build_source(config), build_features(config), build_task_settings(config), protocol, default_cache())


def fingerprint_of(task: Task) -> str:
    """The fingerprint of the data behind a `task` from `build_task`, without reading its files again."""
    assert task.inputs.cache is not None
    return task.inputs.cache[1]


def validate_config(config: Config) -> Config:
    """`config` as a run keeps it, after every check that needs neither the data nor the model's module."""
    for group in _SECTIONS:
        if not isinstance(config.get(group), dict):
            raise UserError(f"The config has no {group} section. Choose one with {group}=NAME.")
    if "experiment" in config:
        raise UserError("The first line of a study's file must be: # @package _global_")
    if extra := sorted(config.keys() - {*_SECTIONS, *_SETTINGS}):
        raise UserError(f"{extra[0]} is not a setting. See gnn-tax train --help.")
    config = {"seed": None, "device": None} | config  # these are required, and a search has no false_alarm_rate
    config |= validate_run_settings(config)
    config |= {"data": _resolve_paths(_with_name(config["data"])), "model": _with_name(config["model"])}
    for build in (build_source, build_features, build_task_settings):
        build(config)
    # The features are sorted, so that one choice is one run and one row.
    return config | {"features": with_f4_switches(config["features"] | {"extra": list(build_features(config).extra)})}


def validate_run_settings(config: Config) -> Config:
    """Those of `seed`, `device` and `false_alarm_rate` that `config` has, checked and converted."""
    return {key: validate(key, config[key], hint) for key, hint in _SETTINGS.items() if key in config}


def task_sections(features: FeatureSet, task: TaskSettings, protocol: Protocol) -> Config:
    """The `task`, `protocol` and `features` sections that the command line would compose for these objects.

    Args:
        features: The feature set.
        task: The task's settings.
        protocol: How its samples are made and split.
    """
    parts = [part for part in ("f1", "f2", "f3") if getattr(features, part)]
    name = "f1_f2_own" if features == FeatureSet.named("f1_f2_own") else "_".join(parts) or "f4"
    return {
        "task": asdict(task.for_protocol(protocol)),
        "protocol": {"name": protocol},
        "features": {"name": name} | asdict(features),
    }


def _with_name(section: Config) -> Config:
    name = str(section.get("name") or str(section.get("_target_")).rpartition(".")[2])
    return {"name": name} | {key: value for key, value in section.items() if key not in ("name", "search")}


def _resolve_paths(data: Config) -> Config:
    """With absolute paths, so that a run finds its data from any working directory."""
    paths = {key: Path(data[key]).expanduser() for key in ("path", "layout") if isinstance(data.get(key), str)}
    return data | {key: str(path.resolve()) for key, path in paths.items() if key == "path" or path.is_file()}


def override_data(own: Config, changes: Config) -> Config:
    """A run's `own` data section, under those of `changes` that are not null."""
    given = _resolve_paths({key: value for key, value in changes.items() if value is not None})
    if "_target_" in given:  # the user chose a group, as in data=tables
        return given
    if own["_target_"] == _FOLDER:
        if "path" not in given and not Path(own["path"]).exists():
            raise UserError(f"The run's data was in {own['path']}, which is gone. Say where it is with data.path=DIR.")
    elif "path" in given and ("path" not in own or "layout" in given or holds_tables(given["path"])):
        # A simulator has no files, and a public data set may have been exported as tables.
        return {"_target_": _FOLDER} | given
    return own | given
