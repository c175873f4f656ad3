"""`gnn-tax train` for objects made in Python."""

import json
import pydoc
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.models.base import Model
from gnn_tax.models.fitted import constructor_arguments
from gnn_tax.paths import CONF
from gnn_tax.runs.config import checked
from gnn_tax.runs.execute import execute
from gnn_tax.runs.folder import Run, open_run
from gnn_tax.runs.job import Config, Job
from gnn_tax.samples.settings import Protocol, TaskSettings
from gnn_tax.sources.base import Source


def train(
    model: Model,
    data: Source,
    folder: Path | str,
    features: FeatureSet | str = "f1_f2_f3",
    task: TaskSettings | None = None,
    protocol: Protocol = "temporal",
    seed: int = 0,
    device: str = "auto",
    false_alarm_rate: float = 0.05,
) -> Run:
    """Fit a copy of `model` into a run folder that `report`, `predict` and `explain` take. A finished one is reused."""
    if not isinstance(data, Source):
        raise UserError(
            "A run must be able to find its data again, so train takes a source such as Folder(path). "
            "For tables in memory use prepare and fit, or write them out with write_tables."
        )
    features = FeatureSet.named(features) if isinstance(features, str) else features
    config = {
        "seed": seed,
        "device": device,
        "false_alarm_rate": false_alarm_rate,
        "task": asdict((task or TaskSettings()).under(protocol)),
        "data": _section(data, "data"),
        "protocol": {"name": protocol},
        "features": {"name": _name(features)} | asdict(features),
        "model": _section(model, "model"),
    }
    execute(Job(checked(json.loads(json.dumps(config, default=_plain))), Path(folder).expanduser()))
    return open_run(folder)


def _section(instance: Model | Source, group: str) -> Config:
    """Named as on the command line if the package has a config for the class."""
    kind, settings = type(instance), constructor_arguments(instance)
    for path in sorted((CONF / group).glob("*.yaml")):
        config = yaml.safe_load(path.read_bytes())
        target = config.get(group, config).get("_target_", "")
        if target.endswith(f".{kind.__name__}") and pydoc.locate(target) is kind:
            return {"name": path.stem, "_target_": target} | settings
    return {"name": kind.__name__, "_target_": f"{kind.__module__}.{kind.__qualname__}"} | settings


def _name(features: FeatureSet) -> str:
    parts = [part for part in ("f1", "f2", "f3") if getattr(features, part)]
    return "f1_f2_own" if features == FeatureSet.named("f1_f2_own") else "_".join(parts)


def _plain(value: Any) -> Any:
    """NumPy's numbers as Python's; dates and paths as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
