"""From a folder of files to `Tables`."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from gnn_tax.errors import UserError
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.schema import REQUIRED, Tables


def input_files(path: str | Path, layout: str | None = None) -> list[Path]:
    if not Path(path).is_dir():
        raise UserError(f"data.path={path} is not a folder.")
    files = (Path(path) / f"{name}.{suffix}" for name in REQUIRED for suffix in ("csv", "parquet"))
    return [file for file in files if file.exists()]


def read_tables(path: str | Path, layout: str | None = None) -> Tables:
    return make_tables(**{file.stem: _read(file) for file in input_files(path, layout)})


def _read(file: Path) -> pa.Table:
    if file.suffix == ".parquet":
        return pyarrow.parquet.read_table(file)
    types = dict.fromkeys(pyarrow.csv.open_csv(file).schema.names, pa.string())
    return pyarrow.csv.read_csv(file, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
