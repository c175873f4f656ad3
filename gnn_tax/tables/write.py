"""From `Tables` to a folder of files."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from gnn_tax.tables.schema import Tables, attribute_columns


def write_tables(tables: Tables, folder: str | Path, format: str = "parquet") -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, table in tables.present().items():
        columns = {}
        for column, cells in zip(table.column_names, table.columns, strict=True):
            columns[column] = cells.cast(pa.string()) if pa.types.is_dictionary(cells.type) else cells
            if column in attribute_columns(name, table) and pa.types.is_string(cells.type):
                columns[column] = cells.dictionary_encode()
        write = pyarrow.parquet.write_table if format == "parquet" else pyarrow.csv.write_csv
        write(pa.table(columns), Path(folder) / f"{name}.{format}")
