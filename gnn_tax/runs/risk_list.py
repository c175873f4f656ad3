"""A ranked list of enterprises as a file. An id stays text, and no spreadsheet runs it as a formula."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from gnn_tax.console import track
from gnn_tax.errors import UserError
from gnn_tax.output.csv import write_csv
from gnn_tax.output.files import atomic_write

_SHEET_ROWS = 2**20 - 1  # Excel's limit, less the header


def check_destination(out: Path, overwrite: bool) -> None:
    """Refuse an `out` of an unknown format, or one that exists unless `overwrite`, before scoring has cost any time."""
    if out.suffix.lower() not in _WRITERS or out.is_dir():
        raise UserError(f"out={out} must be a file that ends in one of {', '.join(_WRITERS)}.")
    if out.exists() and out.stat().st_size and not overwrite:
        raise UserError(f"{out} exists. Choose another out=, or add overwrite=true.")


def write_risk_list(ranked: pd.DataFrame, out: Path) -> None:
    """Write `ranked`, a result of `Run.predict`, to `out` in the format that its suffix names."""
    schema = pa.schema({"enterprise_id": pa.string(), "as_of": pa.date32(), "score": pa.float64()})
    table = pa.Table.from_pandas(ranked, schema, preserve_index=False).replace_schema_metadata()
    with atomic_write(out) as partial:
        _WRITERS[out.suffix.lower()](table, partial)


def _write_csv(table: pa.Table, path: Path) -> None:
    write_csv(table, path, bom=not pc.all(pc.string_is_ascii(table["enterprise_id"])).as_py())


def _write_xlsx(table: pa.Table, path: Path) -> None:
    """A list too long for one sheet goes on in the next."""
    import xlsxwriter

    with path.open("wb") as stream, xlsxwriter.Workbook(stream, {"constant_memory": True}) as book:
        text, date = book.add_format({"num_format": "@"}), book.add_format({"num_format": "yyyy-mm-dd"})
        for start in range(0, len(table), _SHEET_ROWS):
            part, sheet = table.slice(start, _SHEET_ROWS), book.add_worksheet()
            sheet.set_column(0, 2, 22)
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, table.column_names)
            rows = enumerate(zip(*part.to_pydict().values(), strict=True), 1)
            for row, (enterprise, as_of, score) in track(rows, "Writing", len(part)):
                sheet.write_string(row, 0, enterprise, text)
                if as_of is not None:
                    sheet.write_datetime(row, 1, as_of, date)
                sheet.write_number(row, 2, score)


_WRITERS = {".csv": _write_csv, ".xlsx": _write_xlsx, ".parquet": pyarrow.parquet.write_table}
