"""CSV files in which users' text stays text. A spreadsheet would run a cell that starts like a formula."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

FORMULA_START = r"[=+@\-]"
_FORMULA = f"^([ \t-\r\u00a0\u3000]*{FORMULA_START})"  # Arrow and Python disagree on what \s is


def write_csv(table: pa.Table, path: Path, guard: bool = True, bom: bool = False) -> None:
    """Write an Arrow table as UTF-8.

    Args:
        table: The rows. Text is quoted, and so are the headers if any of them needs it.
        path: The file, which is replaced.
        guard: Whether to put an apostrophe before each text or header that starts like a formula.
        bom: Whether to start with a byte-order mark, without which Excel garbles Chinese.
    """
    if guard:
        columns = [_guard_column(cells) if pa.types.is_string(cells.type) else cells for cells in table.columns]
        table = pa.table(columns, [_guard_cell(name) for name in table.column_names])
    quoting = "needed" if re.search(r'[,"\r\n]', "".join(table.column_names)) else "none"
    with path.open("wb") as stream:
        stream.write(codecs.BOM_UTF8 if bom else b"")
        pyarrow.csv.write_csv(table, stream, pyarrow.csv.WriteOptions(quoting_header=quoting))


def records_csv(records: Iterable[dict[str, Any]], last: str | None = None) -> bytes:
    """A small guarded CSV file with a row for each of `records`, whose columns may mix types.

    Columns come in the order in which they are first seen, except that the one named `last` ends each row.
    """
    import pandas as pd

    frame = pd.DataFrame(records).map(_guard_cell)
    frame = frame[sorted(frame.columns, key=lambda column: column == last)]
    return frame.rename(columns=_guard_cell).to_csv(index=False).encode("utf-8-sig")


def _guard_column(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    # Looking costs a fraction of replacing.
    found = pc.any(pc.match_substring_regex(cells, _FORMULA)).as_py()
    return pc.replace_substring_regex(cells, _FORMULA, r"'\1") if found else cells


def _guard_cell(value: Any) -> Any:
    return re.sub(_FORMULA, r"'\1", value) if isinstance(value, str) else value
