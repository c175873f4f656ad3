"""A grid of cells under its header, whatever file it came from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.words import pattern

TOTALS, NOTE = c.in_any_case("totals"), pattern("NOTE")


@dataclass(frozen=True)
class Sheet:
    """The cells of one file, worksheet or frame.

    Args:
        origin: How messages name it.
        headers: As they are written. One may be empty or repeat another.
        columns: The cells under each header.
        rows: The number of each row, as a spreadsheet shows it.
        title: The text above the header.
        skipped: The totals and notes that were left out.
        separator: That of a text file.
        date_system: 1904 for a workbook that says that it counts days from then.
        file_name: The name of its file, from which a layout may take a value.
    """

    origin: str
    headers: list[str]
    columns: list[c.Column]
    rows: range | np.ndarray
    title: str = ""
    skipped: tuple[str, ...] = ()
    separator: str | None = None
    date_system: int | None = None
    file_name: str = ""

    def filter(self, keep: np.ndarray) -> "Sheet":
        """The sheet with only the rows under the mask `keep`."""
        columns = [column.filter(keep) for column in self.columns]
        return replace(self, columns=columns, rows=np.asarray(self.rows)[keep])


def title_of(rows: Iterable[Iterable[str | None]]) -> str:
    """The filled cells of `rows` as one line of text."""
    return " ".join(cell for row in rows for cell in row if cell)


def frame_sheet(origin: str, frame: Any) -> Sheet:
    """A sheet from `frame`: an Arrow table, a pandas frame or a mapping of columns. Messages call it `origin`."""
    if isinstance(frame, pa.Table):
        headers, columns = frame.column_names, frame.columns
    elif hasattr(frame, "items"):
        if hasattr(frame, "index") and all(name and name not in frame for name in frame.index.names):
            frame = frame.reset_index()
        headers, columns = [str(name) for name in frame], [_array(cells) for _, cells in frame.items()]
    else:
        raise UserError(f"{origin} is a {type(frame).__name__}; give a pandas frame or an Arrow table.")
    if len({len(column) for column in columns}) > 1:
        raise UserError(f"The columns of {origin} differ in length.")
    return Sheet(origin, headers, columns, range(1, 1 + (len(columns[0]) if columns else 0)))


def _array(cells: Any) -> c.Column:
    if isinstance(cells, c.Column):
        return cells
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        if hasattr(cells, "notna"):
            cells = cells.astype(object).where(cells.notna(), None)
        return pa.array([c.cell_text(cell) for cell in cells], pa.string())


def is_total_or_note(line: str, separator: str) -> bool:
    """Whether a `line` of text, with too few or too many cells between `separator`, is what `data_rows` skips."""
    return pa.scalar(line.split(separator)[0]) in TOTALS or c.matches(pa.array([line]), NOTE)[0]


def data_rows(sheet: Sheet) -> Sheet:
    """A `sheet` of text without its blank rows, repeated headers, totals and closing notes."""
    named = [index for index, header in enumerate(sheet.headers) if header]
    if not named or not len(sheet.rows):
        return sheet
    lead = sheet.columns[named[0]]
    suspect = c.to_mask(pc.is_in(lead, pa.array([None, " ", *TOTALS.to_pylist(), sheet.headers[named[0]]])))
    suspect[-10:] = True
    columns = [c.text(column.filter(suspect), None) for column in sheet.columns]
    opening = pc.coalesce(*columns)
    filled = np.sum([c.to_mask(column.is_valid()) for column in columns], axis=0)
    worded = np.sum([c.matches(column, r"\pL|\d[-/]\d") for column in columns], axis=0)
    is_header = np.all([c.to_mask(pc.equal(columns[i], sheet.headers[i].strip())) for i in named], axis=0)
    is_total = c.to_mask(pc.is_in(opening, TOTALS)) & (worded == 1)
    remark = is_total | (c.matches(opening, NOTE) & (filled == 1))
    keep = ~suspect
    keep[suspect] = ~((filled == 0) | is_header | remark)
    if keep.all():
        return sheet
    return replace(sheet.filter(keep), skipped=(*sheet.skipped, *opening.filter(remark).to_pylist()))
