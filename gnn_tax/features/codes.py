"""Codes for categories that mean the same on every date."""

import numpy as np
import pandas as pd
import pyarrow as pa

from gnn_tax.features.attributes import lag_name
from gnn_tax.features.inputs import Inputs
from gnn_tax.features.schema import Columns
from gnn_tax.graph.days import FUTURE
from gnn_tax.graph.snapshot import macro_dates

# By column, its categories in the order in which they became known. A later one can only be added at the end.
Vocabularies = dict[str, pd.Index]


def enterprise_vocabularies(inputs: Inputs, day: int) -> Vocabularies:
    """For the text columns of `inputs.attributes`, as known before `day`."""
    timeline, schema = inputs.timeline, inputs.schema
    own = _vocabularies(timeline.enterprises, schema.attributes, timeline.founded, day)
    found = {f"f2_{name}": values for name, values in own.items()}
    if (macro := timeline.macro) is not None:
        dates = macro_dates(macro, inputs.task.lag(), schema.published)
        found |= {f"f1_{name}": values for name, values in _vocabularies(macro, schema.macro, dates, day).items()}
    for name, values in dated_vocabularies(inputs, timeline.history, schema.history, day).items():
        found |= {lag_name(name, lag): values for lag in range(1, inputs.features.steps + 1)}
    return found


def dated_vocabularies(inputs: Inputs, table: pa.Table | None, columns: Columns, day: int) -> Vocabularies:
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
