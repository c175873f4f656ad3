"""From `Tables` to a folder of files, which `read_tables` reads back as equal."""

from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet
import yaml

from gnn_tax.errors import UserError
from gnn_tax.output.csv import write_csv
from gnn_tax.output.files import atomic_write
from gnn_tax.settings import validate
from gnn_tax.tables import cells as c
from gnn_tax.tables.folder import SIMULATED
from gnn_tax.tables.layout import IN_FOLDER
from gnn_tax.tables.numbers import DecimalHints, is_numeric, read_numbers
from gnn_tax.tables.reader import SUFFIXES
from gnn_tax.tables.schema import REQUIRED, Tables, attribute_columns


def write_tables(tables: Tables, folder: str | Path, format: str = "parquet") -> None:
    """Write tables to a folder, from which `read_tables` reads them back as equal.

    Args:
        tables: What to write, each table to a file of its name.
        folder: Where to. One that holds tables already is refused, since they may be someone's input, or would be read
            with these.
        format: `parquet` or `csv`. In CSV, a cell or header that a spreadsheet would run as a formula gets a leading
            apostrophe, and a `layout.yaml` names any categories that look like numbers.
    """
    format = validate("format", format, Literal["parquet", "csv"])
    folder = Path(folder)
    if folder.is_file():
        raise UserError(f"{folder} is a file; tables are written to a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for file in folder.iterdir():
        if file.name in (IN_FOLDER, SIMULATED) or (file.stem.lower() in REQUIRED and file.suffix.lower() in SUFFIXES):
            raise UserError(f"{folder} already holds {file.name}. Write to a new folder, or empty this one.")
    if tables.simulated:
        mark_simulated(folder)
    sources = []
    # `enterprises` goes last, so that a folder left half written cannot be read.
    for name, table in reversed(tables.present().items()):
        texts = [key for key in attribute_columns(name, table) if pa.types.is_string(table[key].type)]
        columns = {key: _decode(table[key]) for key in table.column_names}
        with atomic_write(folder / f"{name}.{format}") as partial:
            if format == "parquet":
                columns |= {key: columns[key].dictionary_encode() for key in texts}
                pyarrow.parquet.write_table(pa.table(columns), partial)
            else:
                write_csv(pa.table(columns), partial)
                if codes := [key for key in texts if is_numeric([read_numbers(table[key], DecimalHints())])]:
                    # CSV has no way to say that these digits are categories.
                    sources.append({"table": name, "files": f"{name}.csv", "categories": codes})
                    (folder / IN_FOLDER).write_text(yaml.safe_dump({"sources": sources}), "utf-8")


def mark_simulated(folder: Path) -> None:
    """Put a file in `folder` that marks what is there as invented."""
    (folder / SIMULATED).write_text("This data is simulated. Keep this file with it, so that results are marked so.\n")


def _decode(column: c.Column) -> pa.Array:
    return c.as_string(column) if pa.types.is_dictionary(column.type) else c.one_chunk(column)
