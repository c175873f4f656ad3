"""F1, the region's indicators, and F2, the enterprise's own attributes."""

from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.features.schema import Columns, Schema
from gnn_tax.graph.days import PAST, UNDATED
from gnn_tax.graph.snapshot import macro_dates, visible_history
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.rows import Rows

Column: TypeAlias = np.ndarray | pd.Categorical
AGE = "f2_enterprise_age"
YEAR = 365.25  # days


def lag_name(column: str, lag: int) -> str:
    """The feature name of the value that `column` of `history` had `lag` rows back, 1 being the newest."""
    return f"f2_{column}_lag{lag}"


def attribute_features(
    timeline: Timeline, schema: Schema, rows: Rows, steps: int, macro_lag: int
) -> list[tuple[str, Column]]:
    """Compute the F1 and F2 columns, each sample's as known before its date.

    Args:
        timeline: The data.
        schema: The columns to take.
        rows: The samples.
        steps: The number of rows of `history` for each sample.
        macro_lag: The years that indicators take to appear.

    Returns:
        Each column's name and its values, `[num_rows]`.
    """
    founded = timeline.founded[rows.enterprise]
    # A labels table may name an enterprise before its founding, when nothing is known of it.
    known = np.where(founded < rows.day, rows.enterprise, -1)
    today = np.where(rows.day == UNDATED, timeline.today(int(rows.day.max(initial=0))), rows.day)
    columns: list[tuple[str, Column]] = []
    if schema.macro:
        position, days = pd.factorize(rows.day)
        region = np.where(known < 0, -1, region_codes(timeline)[known])
        latest = latest_macro_rows(timeline, days, macro_lag, schema.published)[position, region]
        columns += [(f"f1_{name}", values) for name, values in read_columns(timeline.macro, schema.macro, latest)]
    columns += [(f"f2_{name}", values) for name, values in read_columns(timeline.enterprises, schema.attributes, known)]
    if schema.age:
        columns.append((AGE, np.where((known >= 0) & (founded > PAST), (today - founded) / YEAR, np.nan)))
    if schema.history:
        for lag, some in enumerate(visible_history(timeline.history, known, rows.day, steps), 1):
            past = read_columns(timeline.history, schema.history, some)
            columns += [(lag_name(name, lag), values) for name, values in past]
    return columns


def read_columns(table: pa.Table | None, columns: Columns, rows: np.ndarray) -> list[tuple[str, Column]]:
    """Read some rows of a table as named columns of floats or of categories.

    Args:
        table: A table of the timeline. None gives empty cells throughout.
        columns: The columns to read, each with its type.
        rows: Row numbers, `[num_rows]`. Row -1 is empty.
    """
    if table is None:
        table, rows = pa.table(dict.fromkeys(columns, pa.nulls(1))), np.full(len(rows), -1)
    return [
        (name, _numbers(name, table[name], rows) if kind == "number" else _categories(table[name], rows))
        for name, kind in columns.items()
    ]


def _numbers(name: str, column: pa.ChunkedArray, rows: np.ndarray) -> np.ndarray:
    try:
        values = column.cast(pa.float64()).to_numpy()[rows]
    except pa.ArrowInvalid as error:
        raise UserError(
            f"The column {name} held numbers when the model was fitted, and now holds text: {error}"
        ) from None
    values[rows < 0] = np.nan
    return values


def _categories(column: pa.ChunkedArray, rows: np.ndarray) -> pd.Categorical:
    coded = _dictionary_encode(column)
    codes = np.where(rows < 0, -1, coded.indices.fill_null(-1).to_numpy()[rows])
    return pd.Categorical.from_codes(codes, coded.dictionary.to_pandas(), validate=False)


def _dictionary_encode(column: pa.ChunkedArray) -> pa.DictionaryArray:
    if pa.types.is_dictionary(column.type):
        return column.chunk(0)
    # A column of new data may be empty, or be numbers in a frame that the user typed.
    return column.cast(pa.string()).combine_chunks().dictionary_encode()


def region_codes(timeline: Timeline) -> np.ndarray:
    """The number of each enterprise's region in `timeline`, or -1 for none, `[num_enterprises]`."""
    if timeline.macro is None:
        return np.full(timeline.size, -1)
    return _regions(timeline).indices.fill_null(-1).to_numpy()


def latest_macro_rows(timeline: Timeline, days: np.ndarray, lag: int, published: bool) -> np.ndarray:
    """Find the row of `macro` with each region's latest year that a day may see.

    Args:
        timeline: The data.
        days: Day numbers, `[num_days]`.
        lag: The years that indicators take to appear.
        published: Whether a row's own `published` date counts instead.

    Returns:
        Row numbers, or -1, by day and by `region_codes`, `[num_days, num_regions + 1]`. The last serves region -1.
    """
    if (macro := timeline.macro) is None:
        return np.full((len(days), 1), -1)
    regions = _regions(timeline).dictionary
    of_row = pc.index_in(macro["region"], regions).fill_null(-1).to_numpy()
    dates = macro_dates(macro, lag, published)
    latest = np.full((len(days), len(regions) + 1), -1)
    for number, as_of in enumerate(days):
        allowed = np.flatnonzero((dates < as_of) & (of_row >= 0))
        np.maximum.at(latest[number], of_row[allowed], allowed)
    return latest


def _regions(timeline: Timeline) -> pa.DictionaryArray:
    if "region" not in timeline.enterprises.column_names:
        raise UserError("There is a macro table, but enterprises has no region column to join it on.")
    return _dictionary_encode(timeline.enterprises["region"])
