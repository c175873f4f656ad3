"""Columns of any type as text, and the text that means "nothing here"."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.output.csv import FORMULA_START
from gnn_tax.tables.words import words

Column: TypeAlias = pa.Array | pa.ChunkedArray

# Excel keeps 15 digits, so a number this large is no longer the id that was typed.
INEXACT = 1e15
ROUNDED = r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$"
SPACES = " \t\r\n\v\f\u00a0\u2007\u202f\u3000\u200b\u200e\u200f\u202a\u202c\u202d\ufeff"
UNCOMPOSED = r"[\x{300}-\x{36f}\x{a0}\x{1100}-\x{11ff}\x{3099}\x{309a}]"


def in_any_case(*keys: str) -> pa.Array:
    """The words that the word lists have under `keys`, as written and in lower, upper and title case."""
    return pa.array(sorted({case(word) for word in words(*keys) for case in (str, str.lower, str.upper, str.title)}))


BLANKS = in_any_case("blanks")
BLANK_WORDS = in_any_case("blanks", "null_words", "not_available")


class BadCell(Exception):
    """Cell number `index` cannot be read. The reason, `why`, goes on from "…, which"."""

    def __init__(self, index: int, why: str) -> None:
        super().__init__(why)
        self.index = index


def first(mask: Column) -> int:
    """The position of the first true cell of `mask`, or -1."""
    return pc.index(mask, True).as_py()


def to_mask(mask: Column) -> np.ndarray:
    """Arrow's `mask` as a NumPy array, in which null is false."""
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def matches(cells: Column, pattern: str) -> np.ndarray:
    """A mask of the `cells` in which the RE2 `pattern` is found."""
    return to_mask(pc.match_substring_regex(cells, pattern))


def refuse_cells(mask: Column, why: str) -> None:
    """Raise a `BadCell` for the first cell under `mask`, if there is one. `why` goes on from "…, which"."""
    if (index := first(mask)) >= 0:
        raise BadCell(index, why)


def one_chunk(column: Column) -> pa.Array:
    """`column` as one array, copied only if it has several chunks."""
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def with_column(table: pa.Table, name: str, cells: Column) -> pa.Table:
    """Replace a column of a table, in the same position.

    Args:
        table: Any table.
        name: One of its columns.
        cells: The new content, which may be of another type.
    """
    return table.set_column(table.column_names.index(name), name, cells)


def null_where(cells: pa.Array, mask: np.ndarray) -> pa.Array:
    """`cells` with null where `mask` is true."""
    return pc.if_else(mask, None, cells) if mask.any() else cells


def rewrite(cells: pa.Array, *rules: tuple[str, str]) -> pa.Array:
    """Apply `rules`, each an RE2 pattern and its replacement, to `cells` in turn."""
    for pattern, replacement in rules:
        # Looking costs a fraction of replacing, and most rules apply to few cells.
        substitute = partial(pc.replace_substring_regex, pattern=pattern, replacement=replacement)
        cells = apply_where(cells, matches(cells, pattern), substitute)
    return cells


def apply_where(cells: pa.Array, mask: np.ndarray, change: Callable[..., pa.Array]) -> pa.Array:
    """Change some cells, and spend no work on the others.

    Args:
        cells: All the cells, `[num_cells]`.
        mask: Those to change, `[num_cells]`.
        change: Takes those cells, and returns as many of the same type.
    """
    return pc.replace_with_mask(cells, mask, change(cells.filter(mask))) if mask.any() else cells


def half_width(cells: pa.Array) -> pa.Array:
    """`cells` in Unicode NFKC, which above all turns full-width letters, digits and brackets into ASCII."""
    unusual = matches(cells, r"[^\x00-\x7f\x{4e00}-\x{9fff}]")
    return apply_where(cells, unusual, lambda some: pc.utf8_normalize(some, "NFKC"))


def compose_accents(cells: pa.Array) -> pa.Array:
    """`cells` in one form for text that looks the same: accents as a Mac writes them, and no-break spaces."""
    unusual = matches(cells, UNCOMPOSED)
    return apply_where(cells, unusual, lambda some: pc.replace_substring(pc.utf8_normalize(some, "NFC"), "\u00a0", " "))


def strip_accents(cells: pa.Array) -> pa.Array:
    """`cells` without the accents of Latin letters."""
    accented = matches(cells, r"[\x{c0}-\x{36f}\x{1e00}-\x{1eff}]")
    marks = (r"[\x{300}-\x{36f}]", "")
    return apply_where(cells, accented, lambda some: rewrite(pc.utf8_normalize(some, "NFD"), marks))


def sample(column: Column) -> pa.Array:
    """Up to 200 filled cells of `column` as text, found however sparse it is."""
    return (text(column[:1000]).drop_null() or text(column).drop_null())[:200]


def on_distinct(cells: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply `change` to `cells`, working on each distinct value once."""
    coded = cells.dictionary_encode()
    changed = change(coded.dictionary)
    return cells if changed.equals(coded.dictionary) else changed.take(coded.indices)


def try_cast(cells: pa.Array, to: pa.DataType) -> pa.Array | None:
    """`cells` cast to the type `to`, or None if any of them does not fit."""
    try:
        cells[:200].cast(to)  # A cast that fails on every cell is slow to say so.
        return cells.cast(to)
    except pa.ArrowInvalid:
        return None


def cell_text(cell: object) -> str | None:
    """The text of one `cell` of a workbook or of a mixed pandas column, or None if it is empty."""
    if isinstance(cell, str):
        return cell or None
    if cell is None or cell != cell:
        return None
    if isinstance(cell, float):
        if abs(cell) >= INEXACT:
            return f"{cell:.16E}"
        return str(int(cell)) if cell.is_integer() else str(cell)
    return cell.date().isoformat() if isinstance(cell, datetime) else str(cell)


def local_dates(column: pa.Array) -> pa.Array:
    """The days of a `column` of dates or timestamps, in its own time zone."""
    if pa.types.is_timestamp(column.type) and column.type.tz:
        column = pc.local_timestamp(column)
    return column.cast(pa.date32(), safe=False)


def as_string(column: Column) -> pa.Array:
    """The cells of `column` as a person would have typed them, uncleaned."""
    if pa.types.is_dictionary(column.type):
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        return one_chunk(pa.chunked_array([as_string(c.dictionary).take(c.indices) for c in chunks], "string"))
    cells = one_chunk(column)
    if pa.types.is_floating(cells.type):
        return _floats_as_string(cells)
    if pa.types.is_timestamp(cells.type):
        cells = local_dates(cells)
    return cells.cast(pa.string())


def _floats_as_string(cells: pa.Array) -> pa.Array:
    inexact = INEXACT if cells.type == pa.float64() else 2.0**24
    coded = cells.cast(pa.float64()).dictionary_encode()
    spellings = [f"{n:.16E}" if abs(n) >= inexact else cell_text(n) for n in coded.dictionary.to_pylist()]
    return pa.array(spellings, pa.string()).take(coded.indices)


def text(column: Column, blanks: pa.Array | None = BLANKS) -> pa.Array:
    """`column` as trimmed text, with null for empty cells and for the words in `blanks`."""
    cells = pc.utf8_trim(as_string(column), SPACES)
    guarded = to_mask(pc.starts_with(cells, "'")) | to_mask(pc.starts_with(cells, '="'))
    # The two ways in which exports stop Excel from reading text as a number or a formula.
    guards = (r'^="(.*)"$', r"\1"), (rf"^'({FORMULA_START}|\d[\dA-Z]*$)", r"\1")
    cells = apply_where(cells, guarded, lambda some: rewrite(some, *guards))
    nothing = pa.array([""]) if blanks is None else pa.concat_arrays([pa.array([""]), blanks])
    return null_where(cells, to_mask(pc.is_in(cells, nothing)))


def splice(cells: pa.Array, replaced: np.ndarray, index: np.ndarray, pieces: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Replace some cells by any number of pieces each, keeping the order.

    Args:
        cells: All the cells, `[num_cells]`.
        replaced: A mask of those that go, `[num_cells]`.
        index: The cell that each piece came from, `[num_pieces]`.
        pieces: What takes their place, `[num_pieces]`.

    Returns:
        The cell that each value came from, and the values.
    """
    index = np.concatenate([np.flatnonzero(~replaced), index])
    order = np.argsort(index, kind="stable")
    return index[order], pa.concat_arrays([cells.filter(~replaced), pieces]).take(order)


def split(cells: pa.Array, separators: str) -> tuple[np.ndarray, pa.Array]:
    """Split `cells` at the pattern `separators`. Returns the cell that each piece came from, and the trimmed pieces."""
    if not matches(cells, separators).any():
        return np.flatnonzero(to_mask(cells.is_valid())), cells.drop_null()
    lists = pc.split_pattern(rewrite(cells, (separators, "\x1f")), "\x1f")
    pieces = text(lists.flatten(), None)
    filled = to_mask(pieces.is_valid())
    return pc.list_parent_indices(lists).to_numpy()[filled], pieces.filter(filled)
