"""From `Tables` to a folder of files, which `read_tables` reads back as equal."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import yaml

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.folder import SIMULATED
from gnn_tax.tables.layout import IN_FOLDER
from gnn_tax.tables.numbers import is_numeric, read_numbers
from gnn_tax.tables.reader import SUFFIXES
from gnn_tax.tables.schema import REQUIRED, Tables, attribute_columns
from gnn_tax.tables.settings import Settings


def write_tables(tables: Tables, folder: str | Path, format: str = "parquet") -> None:
    """Refuses a folder that holds tables already: they may be someone's input, or would be read with these."""
    if format not in ("parquet", "csv"):
        raise UserError(f"Tables are written as parquet or csv, not {format!r}.")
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
        file, draft = folder / f"{name}.{format}", folder / f".{name}.{format}"
        texts = [key for key in attribute_columns(name, table) if pa.types.is_string(table[key].type)]
        columns = {key: _plain(table[key]) for key in table.column_names}
        if format == "parquet":
            columns |= {key: columns[key].dictionary_encode() for key in texts}
            pyarrow.parquet.write_table(pa.table(columns), draft)
        else:
            headers = _guarded(pa.array(list(columns))).to_pylist()
            pyarrow.csv.write_csv(pa.table([_guarded(cells) for cells in columns.values()], headers), draft)
            if codes := [key for key in texts if is_numeric([read_numbers(table[key], Settings())])]:
                # CSV has no way to say that these digits are categories.
                sources.append({"table": name, "files": file.name, "categories": codes})
                (folder / IN_FOLDER).write_text(yaml.safe_dump({"sources": sources}), "utf-8")
        draft.replace(file)


def mark_simulated(folder: Path) -> None:
    (folder / SIMULATED).write_text("This data is simulated. Keep this file with it, so that results are marked so.\n")


def _plain(column: c.Column) -> pa.Array:
    return c.as_string(column) if pa.types.is_dictionary(column.type) else c.one_chunk(column)


def _guarded(cells: pa.Array) -> pa.Array:
    """Keep a spreadsheet from running text as a formula. Reading takes the apostrophe off again."""
    return c.rewrite(cells, (f"^({c.FORMULA_START})", r"'\1")) if pa.types.is_string(cells.type) else cells
