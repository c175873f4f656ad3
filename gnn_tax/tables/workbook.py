"""Excel workbooks."""

import re
import zipfile
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables.cells import apply_where, cell_text, matches, null_where, to_mask
from gnn_tax.tables.headers import DEPTH, find_header, header_key
from gnn_tax.tables.numbers import EITHER, TRUE_NUMBER
from gnn_tax.tables.sheet import Sheet, title_of


def read_workbook(origin: str, file: Path, expected: Collection[str] | None, pattern: str | None) -> list[Sheet]:
    """Read the tables of an xlsx or xls file, with every cell as text.

    Args:
        origin: How messages name the file.
        file: The workbook.
        expected: The keys of the headers to look for, or None if its sheets have no header.
        pattern: A name or a glob of sheets, of which all that have a header are read. Without it, the one that fits
            best is.
    """
    import python_calamine as calamine

    try:
        with file.open("rb") as stream:
            book = calamine.CalamineWorkbook.from_filelike(stream)
        visible = {s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible}
        matching = {name for name in visible if fnmatchcase(name, pattern or "*")}
        names = [name for name in book.sheet_names if name == pattern or name in matching]
        if not names:
            raise UserError(f"{origin} has no sheet {pattern!r}; it has {', '.join(book.sheet_names)}.")
        grids = {name: _grid(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    except calamine.CalamineError as error:
        raise UserError(f"{origin} cannot be read as a workbook ({error}). Save it again.") from None
    heads = {name: [list(map(cell_text, row)) for row in grid[:DEPTH]] for name, grid in grids.items() if grid}
    if not heads:
        raise UserError(f"{origin} is empty. Export it again, or remove it.")
    found = {name: find_header(head, expected or ()) for name, head in heads.items()}
    best = max(score for (score, _), _ in found.values())
    # Under a pattern, a list of taxpayers with unknown headers is taken too, so that it is refused and not passed over.
    tables = [name for name, head in heads.items() if pattern and re.search(r"\d{6}[\dA-Z*]{9}", str(head))]
    least = min(best, 2) if pattern else best
    chosen = [name for name, ((score, _), _) in found.items() if score >= least or name in tables]
    if len(chosen) > 1 and not pattern and (best or expected is None):
        raise UserError(
            f"{origin} has several sheets that fit: {', '.join(chosen)}. "
            "Set data.sheet to one of them, or to '*' to read them all."
        )
    date_system = _inspect_xml(origin, file) if zipfile.is_zipfile(file) else None
    origins = {name: f"{origin}, sheet {name}" if len(chosen) > 1 else origin for name in chosen}
    return [_sheet(origins[name], grids[name], found[name][1], expected, date_system) for name in chosen]


def _inspect_xml(origin: str, file: Path) -> int | None:
    """Return the date system if it is 1904, and refuse formulas that were never calculated. calamine shows neither."""
    with zipfile.ZipFile(file) as archive:
        book = b"".join(archive.read(name) for name in archive.namelist() if name == "xl/workbook.xml")
        sheets = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if b"fullCalcOnLoad" in book and any(re.search(rb"</f>(<v ?/>|<v>0?</v>|</c>)", xml) for xml in sheets):
            raise UserError(f"{origin} has formulas that were never calculated. Open it in Excel and save it.")
    return 1904 if re.search(rb'date1904="(1|true)"', book) else None


def _grid(sheet: Any) -> list[list[Any]]:
    grid = sheet.to_python(skip_empty_area=False)
    # A taxpayer's cell is often merged down its several taxes. A merged amount is not repeated, or it
    # would be counted twice; whole numbers of eight digits or more are taken for ids and dates.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < len(grid) and left < len(grid[top]):
            cell = grid[top][left]
            if not isinstance(cell, int | float) or (cell >= 1e7 and cell % 1 == 0):
                for row in grid[top + 1 : bottom + 1]:
                    row[left] = cell
    return grid


def _sheet(origin: str, grid: list[list[Any]], at: int, expected: Collection[str] | None, epoch: int | None) -> Sheet:
    title = "" if expected is None else title_of(map(cell_text, row) for row in grid[:at])
    if expected is None:
        headers, at = [str(n + 1) for n in range(len(grid[0]))], -1
    else:
        headers = [cell_text(cell) or "" for cell in grid[at]]
        # Headers merged down two rows leave the lower row as a copy, with any sub-headers in it.
        while at + 1 < len(grid) and any(
            cell == header and header_key(header) in expected
            for cell, header in zip(grid[at + 1], headers, strict=True)
        ):
            at += 1
            headers = [cell_text(cell) or header for cell, header in zip(grid[at], headers, strict=True)]
    body = grid[at + 1 :]
    columns = [_column([row[n] for row in body]) for n in range(len(headers))]
    return Sheet(origin, headers, columns, range(at + 2, at + 2 + len(body)), title, date_system=epoch)


def _column(cells: list[Any]) -> pa.Array:
    try:
        text = pa.array(cells, pa.string())
    except pa.ArrowTypeError:
        text = pa.array(map(cell_text, cells), pa.string())
        numbers = matches(text, EITHER) & [isinstance(cell, float) for cell in cells]
        return apply_where(text, numbers, lambda some: pc.binary_join_element_wise(some, TRUE_NUMBER, ""))
    return null_where(text, to_mask(pc.equal(text, "")))
