"""The parts of one table, typed and stacked. Formats are read file by file; types hold for the table."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.dates import impossible, plausible, to_dates
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.kinds import read_kinds
from gnn_tax.tables.limits import check_column, check_rows
from gnn_tax.tables.numbers import Numbers, is_numeric, read_numbers
from gnn_tax.tables.parts import FIXED, NAME_OF, NEEDED, Part
from gnn_tax.tables.schema import SPLITS

DATES = ("founded", "closed", "valid_from", "valid_to", "date", "as_of")
SPLIT_NAMES = {"training": "train", "val": "validation", "valid": "validation", "testing": "test"}
SPLIT_NAMES |= {name: name for name in SPLITS}


@dataclass(frozen=True)
class Stack:
    """`table` has the rows of `parts` in order. Ids and link values are still raw text."""

    name: str
    table: pa.Table
    parts: list[Part]

    def column(self, name: str) -> pa.Array:
        """All null where the table lacks it."""
        if name in self.table.column_names:
            return c.one_chunk(self.table[name])
        return pa.nulls(self.table.num_rows, pa.date32() if name in DATES else pa.string())

    def where(self, index: int) -> str:
        for part in self.parts:
            if index < len(part.rows):
                break
            index -= len(part.rows)
        return f"{part.origin}, row {part.rows[index]}"

    def refuse_ruined(self, column: str, cells: pa.Array, at: np.ndarray | None = None) -> None:
        """`cells` are ids, from the rows `at` or from all."""
        if (ruined := c.matches(cells, c.RUINED)).any():
            index = int(ruined.argmax())
            raise UserError(
                f"{self.where(index if at is None else int(at[index]))}: `{column}` is {cells[index]}, an id "
                "that Excel has rounded as a number. Export it again with that column as text."
            )


def stack(name: str, parts: list[Part], findings: Findings) -> Stack:
    check_rows(name, sum(len(part.rows) for part in parts))
    present = {column for part in parts for column in part.columns} | set(NEEDED[name])
    columns = {}
    for column in [*(key for key in FIXED[name] if key in present), *sorted(present - set(FIXED[name]))]:
        cells = [part.release(column) for part in parts]
        check_column(f"Column `{column}` of `{name}`", sum(piece.nbytes for piece in cells))
        if column in NAME_OF and column in FIXED[name] and len(cells) == 1 and _is_coded_text(cells[0]):
            pieces = [c.one_chunk(cells[0])]  # Each id is then looked up once, however many rows it has.
        elif column in FIXED[name] and not (column == "published" and column in parts[0].types):
            pieces = [_fixed(part, column, piece, findings) for part, piece in zip(parts, cells, strict=True)]
        else:
            pieces = _attribute(parts, column, cells, findings)
        columns[column] = c.one_chunk(pa.chunked_array(pieces))
        if pa.types.is_string(pieces[0].type) and (column == "region" or column not in FIXED[name]):
            findings.add(name, "doubtful", "categories differ only in case", _look_alike(columns[column]), column)
    return Stack(name, pa.table(columns), parts)


def _look_alike(categories: pa.Array) -> pa.Array:
    """They stay apart, since `a` and `A` may be two codes, but the user should know."""
    distinct = pc.unique(categories).drop_null()
    key = pc.utf8_rtrim(pc.utf8_lower(distinct), ".。").dictionary_encode().indices.to_numpy()
    return distinct.filter(np.bincount(key)[key] > 1)


def _is_coded_text(cells: c.Column) -> bool:
    return pa.types.is_dictionary(cells.type) and cells.type.value_type in (pa.string(), pa.large_string())


def _fixed(part: Part, column: str, cells: c.Column, findings: Findings) -> pa.Array:
    with part.reading(column, cells):
        if column in NAME_OF or column == "value":
            return c.as_string(cells)
        try:
            values = _convert(part, column, cells)
        except c.BadCell:
            if column not in ("founded", "closed"):
                raise
            values = _convert(part, column, _without_strays(part, column, c.as_string(cells), findings))
        if values.null_count and column in NEEDED[part.table]:
            raise c.BadCell(c.first(values.is_null()), "means nothing. Fill it in, or delete the row")
        return values


def _without_strays(part: Part, column: str, cells: pa.Array, findings: Findings) -> pa.Array:
    """Official registers have a few impossible dates. Many would be a format that we misread, and are left to fail."""
    stray = impossible(cells, part.settings)
    if stray.sum() > min(3 + len(cells) / 100, max(1, len(cells) / 2)):
        return cells
    findings.add(part.table, "set aside", "impossible date", cells.filter(stray), f"{column} in {part.origin}")
    if column == "closed":
        return c.without(cells, stray)
    # With no `founded` a firm would exist in every past year, so the end of the year is kept.
    return c.amend(cells, stray, lambda some: c.rewrite(some, (r"^.*?((19|20)\d\d).*$", r"\1-12-31")))


def _convert(part: Part, column: str, cells: c.Column) -> pa.Array:
    if column == "published":
        try:
            return plausible(to_dates(cells, part.settings), column)
        except c.BadCell as bad:
            raise c.BadCell(bad.index, f"{bad}. If the column is an indicator, rename it") from None
    if column in DATES:
        return plausible(to_dates(cells, part.settings), column)
    if column in ("weight", "amount", "balance"):
        return _only_numbers(_numbers(part, column, cells))
    if column == "year":
        years = _only_numbers(_numbers(part, column, cells))
        _require(pc.is_in(years, pa.array([None, *range(1600, 2201)], pa.float64())), "is not a year")
        return years.cast(pa.int32())
    if column == "label":
        words = c.on_distinct(c.as_string(cells), _yes_and_no)
        labels = _only_numbers(_numbers(part, column, words), "is not 0 or 1")
        _require(pc.is_in(labels, pa.array([None, 0.0, 1.0])), "is not 0 or 1")
        return labels.cast(pa.int8())
    if column == "split":
        words = pc.utf8_lower(_categories(cells))
        found = pc.index_in(words, pa.array(list(SPLIT_NAMES)))
        _require(pc.or_(found.is_valid(), words.is_null()), "is not train, validation or test")
        return pa.array(list(SPLIT_NAMES.values())).take(found)
    if column == "kind":
        return read_kinds(cells)
    if column in ("region", "tax"):
        # pandas writes the code 230100 as 230100.0 if its column has a gap.
        return c.on_distinct(_categories(cells), lambda codes: c.rewrite(codes, (r"^(\d+)\.0$", r"\1")))
    return c.composed(c.text(cells))


def _yes_and_no(cells: pa.Array) -> pa.Array:
    return c.rewrite(cells, (r"(?i)^\s*(yes|y|是)\s*$", "1"), (r"(?i)^\s*(no|n|否)\s*$", "0"))


def _require(holds: pa.Array, why: str) -> None:
    if (index := c.first(pc.invert(holds))) >= 0:
        raise c.BadCell(index, why)


def _numbers(part: Part, column: str, cells: c.Column) -> Numbers:
    percent_unit = any(word in column for word in ("%", "percent", "pct"))
    return read_numbers(cells, part.settings, part.powers.get(column, 0), percent_unit)


def _only_numbers(numbers: Numbers, why: str = "is not a number. Correct it, or leave it empty") -> pa.Array:
    if numbers.odd is not None:
        _require(numbers.odd.is_null(), why)
    if numbers.doubt:
        raise numbers.doubt
    return numbers.values


def _categories(cells: c.Column) -> pa.Array:
    return c.on_distinct(c.as_string(cells), lambda distinct: c.text(c.half_width(distinct)))


def _attribute(parts: list[Part], column: str, cells: list[c.Column], findings: Findings) -> list[pa.Array]:
    declared = {part.types.get(column) for part in parts}
    categorical = any(pa.types.is_dictionary(piece.type) for piece in cells)
    if "text" in declared or (categorical and "number" not in declared):
        return [_categories(piece) for piece in cells]
    read = []
    for part, piece in zip(parts, cells, strict=True):
        with part.reading(column, piece):
            read.append(_numbers(part, column, piece))
    if "number" not in declared and not is_numeric(read):
        return [_categories(piece) for piece in cells]
    for part, piece, numbers in zip(parts, cells, read, strict=True):
        with part.reading(column, piece):
            if numbers.doubt:
                raise numbers.doubt
            if (
                "number" in declared
                and numbers.odd is not None
                and (figures := c.matches(numbers.odd, r"\d")).sum() > max(1, len(piece) / 5)
            ):
                raise c.BadCell(
                    int(figures.argmax()), "is no number that we can read, nor are many others. Correct them"
                )
        if numbers.odd is not None:
            findings.add(part.table, "set aside", "cell that is not a number", numbers.odd.drop_null(), column)
        if numbers.foreign is not None:
            reason = "foreign currency taken at face value"
            findings.add(part.table, "noted", reason, numbers.foreign.drop_null(), column)
    return [numbers.values for numbers in read]
