"""`gnn-tax train` for objects made in Python."""

from pathlib import Path

import yaml

from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.models.base import Model
from gnn_tax.models.fitted import constructor_arguments
from gnn_tax.output.files import to_plain
from gnn_tax.paths import CONF, locate_class
from gnn_tax.runs.config import task_sections, validate_config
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
    """Fit and score a model into a run folder, as `gnn-tax train` does, for `report`, `predict` and `explain` to take.

    A finished run there with the same config, data and code is reused, unless the model's class was defined in a
    notebook and so has no file to compare. One with other data or code moves to `.superseded/` and is redone, and one
    with another config is refused.

    Args:
        model: The model whose settings are used. A copy is fitted, and this one is left as it is.
        data: A source, so that the run can find its data again. Tables in memory go through `prepare` and `fit`.
        folder: Where the run goes. It is created if need be.
        features: What the model may know: a `FeatureSet`, or the name of one.
        task: How samples, labels and splits are made, or None for the defaults.
        protocol: `temporal` splits the samples by date. `paper` repeats an enterprise for each of its events and
            splits at random, which raises the scores.
        seed: The model's seed, from 0 to 2³¹ - 1. It never changes the data or the split.
        device: `auto`, `cpu`, `cuda` or `cuda:N`. Trees always run on the CPU.
        false_alarm_rate: The share of negative validation samples that may lie above the threshold of the metric
            `recall_at_threshold`. At least 0 and below 1.

    Returns:
        The finished run.
    """
    if not isinstance(data, Source):
        raise UserError(
            "A run must be able to find its data again, so train takes a source such as Folder(path). "
            "For tables in memory use prepare and fit, or write them out with write_tables."
        )
    config = {
        "seed": seed,
        "device": device,
        "false_alarm_rate": false_alarm_rate,
        "data": _section(data, "data"),
        **task_sections(FeatureSet.named(features), task or TaskSettings(), protocol),
        "model": _section(model, "model"),
    }
    execute(Job(validate_config(to_plain(config, str)), Path(folder).expanduser()))
    return open_run(folder)


def _section(instance: Model | Source, group: str) -> Config:
    """Named as on the command line if the package has a config for the class."""
    kind, settings = type(instance), constructor_arguments(instance)
    for path in sorted((CONF / group).glob("*.yaml")):
        config = yaml.safe_load(path.read_bytes())
        target = config.get(group, config).get("_target_", "")
        if target.endswith(f".{kind.__name__}") and locate_class(target, object, group) is kind:
            return {"name": path.stem, "_target_": target} | settings
    return {"name": kind.__name__, "_target_": f"{kind.__module__}.{kind.__qualname__}"} | settings
