"""The parts of one table, typed and stacked. Formats are read file by file; types hold for the table."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.dates import check_date_range, find_impossible, read_dates
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.kinds import read_kinds
from gnn_tax.tables.limits import check_column, check_rows
from gnn_tax.tables.numbers import ParsedNumbers, is_numeric, read_numbers
from gnn_tax.tables.parts import FIXED, NAME_OF, NEEDED, TablePart
from gnn_tax.tables.schema import SPLITS

DATES = ("founded", "closed", "valid_from", "valid_to", "date", "as_of", "published")
SPLIT_NAMES = {"training": "train", "val": "validation", "valid": "validation", "testing": "test"}
SPLIT_NAMES |= {name: name for name in SPLITS}
YES_AND_NO = (r"(?i)^\s*(yes|y|是)\s*$", "1"), (r"(?i)^\s*(no|n|否)\s*$", "0")
TRUE_AND_FALSE = (r"(?i)^(true|t|1([.,]0+)?)$", "1"), (r"(?i)^(false|f|0([.,]0+)?)$", "0")


@dataclass(frozen=True)
class TypedTable:
    """One table with its columns typed, except that ids and link values are still raw text.

    Args:
        name: The table's name.
        table: The rows of `parts`, in order.
        parts: Where the rows came from.
    """

    name: str
    table: pa.Table
    parts: list[TablePart]

    def column(self, name: str) -> pa.Array:
        """The column `name` as one array, which is all null if the table lacks it."""
        if name in self.table.column_names:
            return c.one_chunk(self.table[name])
        return pa.nulls(self.table.num_rows, pa.date32() if name in DATES else pa.string())

    def locate(self, index: int) -> str:
        """The file and the row that row number `index` came from, for a message."""
        for part in self.parts:
            if index < len(part.rows):
                break
            index -= len(part.rows)
        return f"{part.origin}, row {part.rows[index]}"

    def check_id_precision(self, column: str, cells: pa.Array, at: np.ndarray | None = None) -> None:
        """Refuse ids that Excel has rounded, such as `9.12301E+17`.

        Args:
            column: What messages call the ids.
            cells: The ids as text.
            at: The row of each, if they are not simply those of all the rows.
        """
        if (index := c.first(pc.match_substring_regex(cells, c.ROUNDED))) >= 0:
            raise UserError(
                f"{self.locate(index if at is None else int(at[index]))}: `{column}` is {cells[index]}, an id "
                "that Excel has rounded as a number. Export it again with that column as text."
            )


def stack_parts(name: str, parts: list[TablePart], findings: Findings) -> TypedTable:
    """Type the columns of a table's parts, and put the parts end to end.

    Args:
        name: The table's name.
        parts: Its parts, whose columns are taken out of them.
        findings: Where cells that are emptied or doubtful are listed.
    """
    check_rows(name, sum(len(part.rows) for part in parts))
    present = {column for part in parts for column in part.columns} | set(NEEDED[name])
    # A layout or a fitted model may declare `published` an attribute.
    fixed = [key for key in FIXED[name] if key in present and not (key == "published" and key in parts[0].types)]
    columns = {}
    for column in [*fixed, *sorted(present - set(fixed))]:
        cells = [part.take_column(column) for part in parts]
        check_column(f"Column `{column}` of `{name}`", sum(piece.nbytes for piece in cells))
        if column not in fixed:
            pieces = _read_attribute(parts, column, cells, findings)
        elif column in NAME_OF and len(cells) == 1 and _is_coded_text(cells[0]):
            pieces = [c.one_chunk(cells[0])]  # Each id is then looked up once, however many rows it has.
        else:
            pieces = [_read_fixed(part, column, piece, findings) for part, piece in zip(parts, cells, strict=True)]
        columns[column] = c.one_chunk(pa.chunked_array(pieces))
        if pa.types.is_string(pieces[0].type) and (column == "region" or column not in fixed):
            findings.add(name, "doubtful", "categories differ only in case", _look_alike(columns[column]), column)
    return TypedTable(name, pa.table(columns), parts)


def _look_alike(categories: pa.Array) -> pa.Array:
    """They stay apart, since `a` and `A` may be two codes, but the user should know."""
    distinct = pc.unique(categories).drop_null()
    key = pc.utf8_rtrim(pc.utf8_lower(distinct), ".。").dictionary_encode().indices.to_numpy()
    return distinct.filter(np.bincount(key)[key] > 1)


def _is_coded_text(cells: c.Column) -> bool:
    return pa.types.is_dictionary(cells.type) and cells.type.value_type in (pa.string(), pa.large_string())


def _read_fixed(part: TablePart, column: str, cells: c.Column, findings: Findings) -> pa.Array:
    with part.report_cells(column, cells):
        if column in NAME_OF or column == "value":
            return c.as_string(cells)
        try:
            values = _convert(part, column, cells)
        except c.BadCell as bad:
            if column == "published":
                raise c.BadCell(bad.index, f"{bad}. If the column is an indicator, rename it") from None
            if column not in ("founded", "closed"):
                raise
            values = _convert(part, column, _repair_dates(part, column, c.as_string(cells), findings))
        if values.null_count and column in NEEDED[part.table]:
            c.refuse_cells(values.is_null(), "means nothing. Fill it in, or delete the row")
        return values


def _repair_dates(part: TablePart, column: str, cells: pa.Array, findings: Findings) -> pa.Array:
    """Official registers have a few impossible dates. Many would be a format that we misread, and are left to fail."""
    impossible = find_impossible(cells, part.settings)
    if impossible.sum() > min(3 + len(cells) / 100, max(1, len(cells) / 2)):
        return cells
    findings.add(part.table, "set aside", "impossible date", cells.filter(impossible), f"{column} in {part.origin}")
    if column == "closed":
        return c.null_where(cells, impossible)
    # With no `founded` an enterprise would exist in every past year, so the end of the year is kept.
    return c.apply_where(cells, impossible, lambda some: c.rewrite(some, (r"^.*?((19|20)\d\d).*$", r"\1-12-31")))


def _convert(part: TablePart, column: str, cells: c.Column) -> pa.Array:
    if column in DATES:
        return check_date_range(read_dates(cells, part.settings), column)
    if column in ("weight", "amount", "balance"):
        return _only_numbers(_numbers(part, column, cells))
    if column == "year":
        return _whole_numbers(_only_numbers(_numbers(part, column, cells)), range(1600, 2201), "is not a year")
    if column == "label":
        words = c.on_distinct(c.as_string(cells), lambda distinct: c.rewrite(distinct, *YES_AND_NO))
        labels = _only_numbers(_numbers(part, column, words), "is not 0 or 1")
        return _whole_numbers(labels, range(2), "is not 0 or 1").cast(pa.int8())
    if column == "undirected":
        words = c.on_distinct(c.as_string(cells), _read_flags)
        c.refuse_cells(pc.invert(pc.is_in(words, pa.array(["0", "1", None]))), "is not yes or no")
        return pc.equal(words, "1").fill_null(False)
    if column == "split":
        words = pc.utf8_lower(_categories(cells))
        found = pc.index_in(words, pa.array(list(SPLIT_NAMES)))
        c.refuse_cells(pc.and_(found.is_null(), words.is_valid()), "is not train, validation or test")
        return pa.array(list(SPLIT_NAMES.values())).take(found)
    if column == "kind":
        return read_kinds(cells)
    if column in ("region", "tax"):
        # pandas writes the code 230100 as 230100.0 if its column has a gap.
        return c.on_distinct(_categories(cells), lambda codes: c.rewrite(codes, (r"^(\d+)\.0$", r"\1")))
    return c.compose_accents(c.text(cells))


def _read_flags(cells: pa.Array) -> pa.Array:
    return c.rewrite(c.text(c.half_width(cells), c.BLANK_WORDS), *YES_AND_NO, *TRUE_AND_FALSE)


def _whole_numbers(values: pa.Array, allowed: range, why: str) -> pa.Array:
    c.refuse_cells(pc.invert(pc.is_in(values, pa.array([None, *allowed], pa.float64()))), why)
    return values.cast(pa.int32())


def _numbers(part: TablePart, column: str, cells: c.Column) -> ParsedNumbers:
    percent_unit = any(word in column for word in ("%", "percent", "pct"))
    return read_numbers(cells, part.decimal, part.powers.get(column, 0), percent_unit)


def _only_numbers(numbers: ParsedNumbers, why: str = "is not a number. Correct it, or leave it empty") -> pa.Array:
    if numbers.unread is not None:
        c.refuse_cells(numbers.unread.is_valid(), why)
    if numbers.ambiguity:
        raise numbers.ambiguity
    return numbers.values


def _categories(cells: c.Column) -> pa.Array:
    return c.on_distinct(c.as_string(cells), lambda distinct: c.text(c.half_width(distinct)))


def _read_attribute(parts: list[TablePart], column: str, cells: list[c.Column], findings: Findings) -> list[pa.Array]:
    declared = {part.types.get(column) for part in parts}
    categorical = any(pa.types.is_dictionary(piece.type) for piece in cells)
    if "text" in declared or (categorical and "number" not in declared):
        return [_categories(piece) for piece in cells]
    read = []
    for part, piece in zip(parts, cells, strict=True):
        with part.report_cells(column, piece):
            read.append(_numbers(part, column, piece))
    if "number" not in declared and not is_numeric(read):
        return [_categories(piece) for piece in cells]
    for part, piece, numbers in zip(parts, cells, read, strict=True):
        with part.report_cells(column, piece):
            if numbers.ambiguity:
                raise numbers.ambiguity
            if "number" in declared and numbers.unread is not None:
                figures = c.matches(numbers.unread, r"\d")
                if figures.sum() > max(1, len(piece) / 5):
                    why = "is no number that we can read, nor are many others. Correct them"
                    raise c.BadCell(int(figures.argmax()), why)
        if numbers.unread is not None:
            findings.add(part.table, "set aside", "cell that is not a number", numbers.unread.drop_null(), column)
        if numbers.foreign is not None:
            reason = "foreign currency taken at face value"
            findings.add(part.table, "noted", reason, numbers.foreign.drop_null(), column)
    return [numbers.values for numbers in read]
