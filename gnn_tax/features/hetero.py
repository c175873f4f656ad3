"""A snapshot as PyG `HeteroData` with its nodes' raw attributes, whose category codes mean the same on every date."""

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from torch_geometric.data import HeteroData

from gnn_tax.features.attributes import lag_name
from gnn_tax.features.inputs import Inputs
from gnn_tax.features.schema import Columns
from gnn_tax.graph.days import FUTURE
from gnn_tax.graph.hetero import ENTERPRISE, to_hetero_data
from gnn_tax.graph.snapshot import Snapshot, macro_dates
from gnn_tax.samples.rows import Rows

# By column, its categories in the order in which they became known. A later one can only be added at the end.
Vocabularies = dict[str, pd.Index]


def attributed_graph(inputs: Inputs, snapshot: Snapshot) -> HeteroData:
    """A `snapshot` of `inputs`, with the node attributes that `gnn_tax.hetero_data` lists."""
    timeline, day, graph = inputs.timeline, snapshot.day, to_hetero_data(snapshot)
    enterprise = graph[ENTERPRISE].n_id.numpy()
    graph[ENTERPRISE].enterprise_id = timeline.ids.take(enterprise).to_pylist()
    attributes = inputs.attributes(Rows.on(day, enterprise))
    graph[ENTERPRISE].update(_raw_tensors(attributes, _enterprise_vocabularies(inputs, day)))
    for kind in graph.link_kinds:
        graph[kind].value = timeline.contacts[kind]["value"].take(graph[kind].n_id.numpy()).to_pylist()
    for kind in graph.event_kinds:
        vocabularies = _dated_vocabularies(inputs, timeline.events.get(kind), inputs.schema.events.get(kind, {}), day)
        graph[kind].update(_raw_tensors(inputs.event_attributes(kind, graph[kind].n_id.numpy()), vocabularies))
    if timeline.simulated:
        graph.simulated = True
    return graph


def _raw_tensors(frame: pd.DataFrame, vocabularies: Vocabularies) -> dict[str, object]:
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


def _enterprise_vocabularies(inputs: Inputs, day: int) -> Vocabularies:
    """For the text columns of `inputs.attributes`, as known before `day`."""
    timeline, schema = inputs.timeline, inputs.schema
    own = _vocabularies(timeline.enterprises, schema.attributes, timeline.founded, day)
    found = {f"f2_{name}": values for name, values in own.items()}
    if (macro := timeline.macro) is not None:
        dates = macro_dates(macro, inputs.task.lag(), schema.published)
        found |= {f"f1_{name}": values for name, values in _vocabularies(macro, schema.macro, dates, day).items()}
    for name, values in _dated_vocabularies(inputs, timeline.history, schema.history, day).items():
        found |= {lag_name(name, lag): values for lag in range(1, inputs.features.steps + 1)}
    return found


def _dated_vocabularies(inputs: Inputs, table: pa.Table | None, columns: Columns, day: int) -> Vocabularies:
    """For `history` or a kind of event, whose rows are not known before their enterprise is."""
    if table is None:
        return {}
    founded = inputs.timeline.founded[table["enterprise_id"].to_numpy()]
    return _vocabularies(table, columns, np.maximum(table["date"].to_numpy(), founded), day)


def _vocabularies(table: pa.Table, columns: Columns, dates: np.ndarray, day: int) -> Vocabularies:
    found = {}
    for name in (name for name, kind in columns.items() if kind == "text"):
        coded = table[name].chunk(0)  # its dictionary is sorted, which settles ties
        first = np.full(len(coded.dictionary) + 1, FUTURE, dates.dtype)  # the last is for empty cells
        np.minimum.at(first, coded.indices.fill_null(-1).to_numpy(), dates)
        order = np.argsort(first[:-1], kind="stable")
        found[name] = pd.Index(coded.dictionary.take(order[first[order] < day]).to_pandas())
    return found
