"""Columns of any type as text, and the text that means "nothing here"."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables.words import words

Column: TypeAlias = pa.Array | pa.ChunkedArray

# Excel keeps 15 digits, so a number this large is no longer the id that was typed.
INEXACT = 1e15
RUINED = r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$"
SPACES = " \t\r\n\v\f\u00a0\u2007\u202f\u3000\u200b\u200e\u200f\u202a\u202c\u202d\ufeff"
UNCOMPOSED = r"[\x{300}-\x{36f}\x{a0}\x{1100}-\x{11ff}\x{3099}\x{309a}]"
FORMULA_START = r"[=+@\-]"


def in_any_case(*keys: str) -> pa.Array:
    return pa.array(sorted({case(word) for word in words(*keys) for case in (str, str.lower, str.upper, str.title)}))


BLANKS = in_any_case("blanks")
BLANK_WORDS = in_any_case("blanks", "null_words", "not_available")


class BadCell(Exception):
    """Cell number `index` cannot be read; the message goes on from "…, which"."""

    def __init__(self, index: int, why: str) -> None:
        super().__init__(why)
        self.index = index


def first(mask: Column) -> int:
    """The position of the first true cell, or -1."""
    return pc.index(mask, True).as_py()


def flags(mask: Column) -> np.ndarray:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def matches(cells: Column, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(cells, pattern))


def one_chunk(column: Column) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def without(cells: pa.Array, mask: np.ndarray) -> pa.Array:
    """`cells` with null where `mask` is true."""
    return pc.if_else(mask, None, cells) if mask.any() else cells


def rewrite(cells: pa.Array, *rules: tuple[str, str]) -> pa.Array:
    """Apply (RE2 pattern, replacement) rules in turn."""
    for pattern, replacement in rules:
        # Looking costs a fraction of atomic_write, and most rules apply to few cells.
        cells = amend(cells, matches(cells, pattern), lambda some, p=pattern, r=replacement: _replace(some, p, r))
    return cells


def _replace(cells: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(cells, pattern, replacement)


def amend(cells: pa.Array, mask: np.ndarray, change: Callable[..., pa.Array]) -> pa.Array:
    """`cells`, with `change` applied to those under `mask` alone."""
    return pc.replace_with_mask(cells, mask, change(cells.filter(mask))) if mask.any() else cells


def half_width(cells: pa.Array) -> pa.Array:
    """Unicode NFKC, which above all turns full-width letters, digits and brackets into ASCII."""
    unusual = matches(cells, r"[^\x00-\x7f\x{4e00}-\x{9fff}]")
    return amend(cells, unusual, lambda some: pc.utf8_normalize(some, "NFKC"))


def composed(cells: pa.Array) -> pa.Array:
    """One form for text that looks the same: accents as a Mac writes them, and no-break spaces."""
    unusual = matches(cells, UNCOMPOSED)
    return amend(cells, unusual, lambda some: pc.replace_substring(pc.utf8_normalize(some, "NFC"), "\u00a0", " "))


def unaccented(cells: pa.Array) -> pa.Array:
    accented = matches(cells, r"[\x{c0}-\x{36f}\x{1e00}-\x{1eff}]")
    return amend(cells, accented, lambda some: _replace(pc.utf8_normalize(some, "NFD"), r"[\x{300}-\x{36f}]", ""))


def sample(column: Column) -> pa.Array:
    """Some filled cells as text, however few the column has."""
    return (text(column[:1000]).drop_null() or text(column).drop_null())[:200]


def on_distinct(cells: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    coded = cells.dictionary_encode()
    changed = change(coded.dictionary)
    return cells if changed.equals(coded.dictionary) else changed.take(coded.indices)


def try_cast(cells: pa.Array, to: pa.DataType) -> pa.Array | None:
    try:
        cells[:200].cast(to)  # A cast that fails on every cell is slow to say so.
        return cells.cast(to)
    except pa.ArrowInvalid:
        return None


def cell_text(cell: object) -> str | None:
    """One cell of a workbook or of a mixed pandas column."""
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
    if pa.types.is_timestamp(column.type) and column.type.tz:
        column = pc.local_timestamp(column)
    return column.cast(pa.date32(), safe=False)


def as_string(column: Column) -> pa.Array:
    """The cells as a person would have typed them, uncleaned."""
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

    def spell(distinct: pa.Array) -> pa.Array:
        numbers = distinct.to_pylist()
        return pa.array([f"{n:.16E}" if abs(n) >= inexact else cell_text(n) for n in numbers], pa.string())

    coded = cells.cast(pa.float64()).dictionary_encode()
    return spell(coded.dictionary).take(coded.indices)


def text(column: Column, blanks: pa.Array | None = BLANKS) -> pa.Array:
    """Trimmed text, with null for empty cells and for `blanks`."""
    cells = pc.utf8_trim(as_string(column), SPACES)
    guarded = flags(pc.starts_with(cells, "'")) | flags(pc.starts_with(cells, '="'))
    # The two ways in which exports stop Excel from reading text as a number or a formula.
    guards = (r'^="(.*)"$', r"\1"), (rf"^'({FORMULA_START}|\d[\dA-Z]*$)", r"\1")
    cells = amend(cells, guarded, lambda some: rewrite(some, *guards))
    nothing = pa.array([""]) if blanks is None else pa.concat_arrays([pa.array([""]), blanks])
    return without(cells, flags(pc.is_in(cells, nothing)))


def split(cells: pa.Array, separators: str) -> tuple[np.ndarray, pa.Array]:
    """The trimmed pieces of each cell, and the number of the cell that each came from."""
    if not matches(cells, separators).any():
        return np.flatnonzero(flags(cells.is_valid())), cells.drop_null()
    lists = pc.split_pattern(rewrite(cells, (separators, "\x1f")), "\x1f")
    pieces = text(lists.flatten(), None)
    filled = flags(pieces.is_valid())
    return pc.list_parent_indices(lists).to_numpy()[filled], pieces.filter(filled)
