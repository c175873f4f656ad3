"""The steps of the command line, for notebooks."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gnn_tax.errors import UserError
from gnn_tax.features.codes import Vocabularies, dated_vocabularies, enterprise_vocabularies
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.features.inputs import Inputs
from gnn_tax.features.schema import Schema
from gnn_tax.graph.days import UNDATED, DateLike, to_day
from gnn_tax.models.base import Model
from gnn_tax.models.fitted import Fitted, fit
from gnn_tax.runs.folder import Run, find_runs, open_run
from gnn_tax.runs.train import train
from gnn_tax.samples.rows import Rows
from gnn_tax.samples.settings import Protocol, TaskSettings
from gnn_tax.tasks.task import Data, Task, load_timeline, prepare
from gnn_tax.training.context import Context

if TYPE_CHECKING:
    import pandas as pd
    from torch_geometric.data import HeteroData

__all__ = [
    "Context",
    "FeatureSet",
    "Fitted",
    "Model",
    "Run",
    "Task",
    "TaskSettings",
    "find_runs",
    "fit",
    "hetero_data",
    "open_run",
    "prepare",
    "train",
]


def hetero_data(
    data: Data,
    as_of: DateLike | None,
    features: FeatureSet | str = "f1_f2_f3",
    task: TaskSettings | None = None,
    cache: Path | None = None,
    protocol: Protocol = "temporal",
) -> "HeteroData":
    """The graph as known before `as_of`, or all of it for None. docs/graph.md lists what it holds."""
    from gnn_tax.graph.hetero import ENTERPRISE, to_hetero_data

    features = FeatureSet.named(features) if isinstance(features, str) else features
    task = (task or TaskSettings()).under(protocol)
    timeline, _ = load_timeline(data, cache)
    day = UNDATED if as_of is None else to_day(as_of)
    schema = Schema.of(timeline, features, task, protocol=protocol)
    if schema.labels and task.horizon is None:
        raise UserError("The labels are dated, so say how long their window is, as in task.horizon=1y or 30d.")
    inputs = Inputs(timeline, features, task, schema)
    graph = to_hetero_data(inputs.snapshot(day))
    enterprise = graph[ENTERPRISE].n_id.numpy()
    graph[ENTERPRISE].enterprise_id = timeline.ids.take(enterprise).to_pylist()
    attributes = inputs.attributes(Rows.on(day, enterprise))
    graph[ENTERPRISE].update(_raw_tensors(attributes, enterprise_vocabularies(inputs, day)))
    for kind in graph.link_kinds:
        graph[kind].value = timeline.contacts[kind]["value"].take(graph[kind].n_id.numpy()).to_pylist()
    for kind in graph.event_kinds:
        vocabularies = dated_vocabularies(inputs, timeline.events.get(kind), schema.events.get(kind, {}), day)
        graph[kind].update(_raw_tensors(inputs.event_attributes(kind, graph[kind].n_id.numpy()), vocabularies))
    if timeline.simulated:
        graph.simulated = True
    return graph


def _raw_tensors(frame: "pd.DataFrame", vocabularies: Vocabularies) -> dict[str, object]:
    import torch

    numbers = frame.select_dtypes(exclude="category")
    text = {name: frame[name].cat.set_categories(vocabularies[name]) for name in frame.select_dtypes("category")}
    codes = np.array([column.cat.codes for column in text.values()], np.int64).reshape(len(text), len(frame))
    return {
        "x": torch.tensor(numbers.to_numpy(np.float32)),
        "x_names": list(numbers.columns),
        "category": torch.tensor(codes.T),
        "category_names": list(text),
        "category_values": [list(column.cat.categories) for column in text.values()],
    }
