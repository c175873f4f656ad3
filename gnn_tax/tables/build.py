"""From frames to validated `Tables`."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables.schema import OPTIONAL, REQUIRED, Tables, attribute_columns

TYPES = {
    **dict.fromkeys(("founded", "closed", "valid_from", "valid_to", "date", "as_of"), pa.date32()),
    "year": pa.int32(),
    "label": pa.int8(),
    "weight": pa.float64(),
}


def make_tables(**frames: Any) -> Tables:
    """Validate Arrow tables or pandas frames, named as the fields of `Tables`."""
    tables = {name: _typed(name, frame) for name, frame in frames.items() if frame is not None}
    if "enterprises" not in tables or not {"events", "labels"} & set(tables):
        raise UserError("The data needs an `enterprises` table, with `events` or `labels`.")
    enterprises = tables.pop("enterprises").sort_by("enterprise_id").combine_chunks()
    ids = enterprises["enterprise_id"].combine_chunks()
    for name, table in tables.items():
        for column in {"enterprise_id", "source_id", "target_id"} & set(REQUIRED[name]):
            rows = pc.index_in(table[column], ids).combine_chunks()
            coded = pa.DictionaryArray.from_arrays(rows, ids)
            table = table.set_column(table.column_names.index(column), column, coded).filter(rows.is_valid())
        tables[name] = table.combine_chunks()
    return Tables(enterprises=enterprises, **tables)


def _typed(name: str, frame: Any) -> pa.Table:
    table = frame if isinstance(frame, pa.Table) else pa.Table.from_pandas(frame, preserve_index=False)
    if missing := [column for column in REQUIRED[name] if column not in table.column_names]:
        raise UserError(f"Table `{name}` has no column `{missing[0]}`.")
    columns = {}
    for column in [*REQUIRED[name], *OPTIONAL[name]]:
        if column in table.column_names:
            columns[column] = _cells(table[column]).cast(TYPES.get(column, pa.string()), safe=False)
    for column in attribute_columns(name, table):
        cells = _cells(table[column])
        try:
            columns[column] = cells.cast(pa.string() if pa.types.is_dictionary(cells.type) else pa.float64())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            columns[column] = cells.cast(pa.string())
    return pa.table(columns)


def _cells(column: pa.ChunkedArray) -> pa.Array:
    cells = column.combine_chunks()
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return pc.if_else(pc.equal(cells, ""), None, cells)
    return cells
