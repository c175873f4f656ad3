"""One spelling for each phone, e-mail and address, and no link from a placeholder.

Each value is judged alone, given whether its kind is anonymised. How many enterprises share it never counts, since
later rows would then change earlier ones.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables import cells as c
from gnn_tax.tables.parts import CONTACT_KINDS
from gnn_tax.tables.words import pattern, words

LIST = r"[;；,，、|\n]"
# An id such as `p17`, which stands for a contact in anonymised data and is left alone.
OPAQUE = r"[A-Za-z][\w-]*"
MASKED, WITHHELD, FILLER_NUMBER = pattern("MASKED"), pattern("WITHHELD"), pattern("FILLER_NUMBER")
TYPED_FILLER = {"phone": r"^\D*$", "email": r"^[^@\d]*$"}
NULL_WORDS = c.in_any_case("blanks", "null_words")
INVISIBLE = r"[\x00-\x08\x0e-\x1f\x7f-\x9f\x{ad}\x{200b}-\x{200f}\x{202a}-\x{202e}\x{2060}\x{feff}]|_x00[01][0-9A-F]_"


def clean_values(
    kind: str, column: pa.Array, country_code: int, from_column: bool
) -> tuple[np.ndarray, pa.Array, pa.Array]:
    """Give each contact one spelling, split lists of them, and reject placeholders.

    Args:
        kind: The kind of link. Phones, e-mails, addresses and legal persons have rules of their own.
        column: The cells as read.
        country_code: The calling code that is dropped from phones.
        from_column: Whether these are cells of `enterprises`, which people typed. There `0` is no id, and a cell of any
            kind may be a list.

    Returns:
        The cell that each value came from (a cell may hold several, or none), the values, and the rejected ones.
    """
    cells = c.text(column, None)
    cells = c.apply_where(cells, c.matches(cells, f"{INVISIBLE}|{c.UNCOMPOSED}"), _drop_invisible)
    index = np.arange(len(cells))
    if from_column and kind not in ("phone", "email", "address"):
        chinese = c.matches(cells, r"\p{Han}")
        cells = c.apply_where(cells, chinese, lambda some: c.rewrite(some, (",", ";"), (r"[\s\x{3000}]", "")))
        index, cells = c.split(cells, r"[;；，、|\n]")
    if kind == "phone":
        plain = c.matches(cells, rf"^(1[3-9]\d{{9}}|[1-9]\d{{0,8}}|{OPAQUE})$")
        index, cells = _split_untidy(cells, plain, lambda some: _phone_lists(some, country_code))
        junk = c.matches(cells, rf"^{FILLER_NUMBER}$|{c.ROUNDED}|{MASKED}|\d[xX]{{3}}|^\D*\p{{Han}}\D*$|{WITHHELD}")
    elif kind == "email":
        plain = c.matches(cells, rf"^([a-z0-9._+-]+@[a-z0-9.-]*[a-z0-9]|{OPAQUE})$")
        index, cells = _split_untidy(cells, plain, _email_lists)
        junk = c.matches(
            cells,
            rf"{pattern('FILLER_EMAIL')}|^{FILLER_NUMBER}@.*\.(com|cn|net)$|{MASKED}|^[^@]*\p{{Han}}[^@]*$|{WITHHELD}",
        )
    elif kind == "address":
        hidden = c.matches(cells, rf"{MASKED}|{WITHHELD}") | c.to_mask(pc.is_in(cells, c.BLANK_WORDS))
        cells = c.apply_where(cells, c.matches(cells, r"\W") & ~hidden, _addresses)
        junk = hidden | (c.matches(cells, pattern("VAGUE_ADDRESS")) & ~c.matches(cells, "[路街道村园]|[小社]区"))
    elif kind == "legal_person":
        junk = c.matches(cells, rf"{MASKED}|^\p{{Han}}(某+|[xX]{{2,}})$|{WITHHELD}")
    else:
        junk = c.matches(cells, rf"{MASKED}{{2}}|^{WITHHELD}$")
    if from_column:
        junk = junk | c.matches(cells, f"^0+$|{TYPED_FILLER.get(kind, '^$')}")
    short = c.to_mask(pc.is_in(cells, pa.array(words("short_fillers") if kind in ("phone", "email") else ["0"])))
    if short.any() and ((from_column and kind == "phone") or _are_real(cells.filter(~short & ~junk))):
        junk = junk | short
    junk = junk | c.to_mask(pc.is_in(cells, c.BLANK_WORDS if kind in CONTACT_KINDS else NULL_WORDS))
    keep = ~junk & c.to_mask(cells.is_valid())
    if keep.all():
        return index, cells, cells[:0]
    return index[keep], cells.filter(keep), cells.filter(junk)


def _drop_invisible(cells: pa.Array) -> pa.Array:
    return pc.coalesce(c.compose_accents(c.text(c.rewrite(cells, (INVISIBLE, "")), None)), "-")


def _are_real(values: pa.Array) -> bool:
    """As against the short numbers and tokens of anonymised data, among which 0 is an id like any other."""
    return 2 * c.matches(values, r"^(\d{1,7}|[A-Za-z][\w-]*\d[\w-]*)$").sum() < len(values) - values.null_count


def _split_untidy(
    cells: pa.Array, plain: np.ndarray, tidy: Callable[[pa.Array], tuple[np.ndarray, pa.Array]]
) -> tuple[np.ndarray, pa.Array]:
    """Spend the work of `tidy` on the cells that are not `plain`."""
    if plain.all():
        return np.arange(len(cells)), cells
    source, pieces = tidy(cells.filter(~plain))
    return c.splice(cells, ~plain, np.flatnonzero(~plain)[source], pieces)


def _phone_lists(cells: pa.Array, country_code: int) -> tuple[np.ndarray, pa.Array]:
    cells = c.rewrite(
        c.half_width(cells),
        (r"^(\d),(\d+[eE]\+)", r"\1.\2"),
        (r"^(\d{7,}),0+$", r"\1"),
        (r"^(\d{1,3}),(\d{3}),(\d{3})(?:,(\d{3}))?(?:,(\d{3}))?(\.0+)?$", r"\1\2\3\4\5"),
        (r"(\d{7}) ?[/ ] ?([+(]?\d[\d)-]{6})", r"\1;\2"),
    )
    index, pieces = c.split(c.apply_where(cells, c.matches(cells, c.ROUNDED), _expand_exponents), LIST)
    # A few digits beside another number are its extension.
    whole = ~(c.matches(pieces, r"^\d{1,4}$") & (np.bincount(index)[index] > 1))
    index, pieces = index[whole], pieces.filter(whole)
    bare = c.rewrite(
        pieces,
        (r"(?i)^(tel|phone|fax|mobile|\p{Han}+)[.: ]*([+(]?\d)", r"\2"),
        (r"(?i)(\d) ?(\(\p{Han}+\)|\p{Han}+|(转|分机|ext\.?|x|#) ?\d{1,5})$", r"\1"),
        (r"^(\d{7,})\.0+$", r"\1"),
        (r"^(\(?0\d{2,3}[-) ]+\d{7,8})[-/]\d{1,4}$", r"\1"),
    )
    dialled = c.matches(bare, r"^\(?\+?([\s().\p{Pd}]*\d){7,}[\s.]*$")
    rules = [
        (r"[^\d+]", ""),
        (rf"^(\+|00){country_code}0?([1-9]\d{{5,}})$", r"\2"),
        (r"^(\+|00)([1-9]\d{8,})$", r"\2"),
        *([(r"^0?86(1[3-9]\d{9})$", r"\1")] if country_code == 86 else []),
        # The trunk zero goes, since +86 and Excel both drop it.
        (r"^0([1-9]\d{8,10})$", r"\1"),
    ]
    return index, pc.if_else(dialled, c.rewrite(bare, *rules), pieces)


def _expand_exponents(cells: pa.Array) -> pa.Array:
    """Numbers with an exponent, written out where they still have all their digits."""
    parts = [cell.replace(".", "").lower().partition("e") for cell in cells.to_pylist()]
    return pc.coalesce(pa.array([d if len(d) == int(e) + 1 else None for d, _, e in parts], pa.string()), cells)


def _email_lists(cells: pa.Array) -> tuple[np.ndarray, pa.Array]:
    index, pieces = c.split(c.rewrite(c.half_width(cells), (r"(@[\w.-]+)[ /]+([\w.+-]+@)", r"\1;\2")), LIST)
    rules = (r"^.*<(.*)>$", r"\1"), (r"^(mailto|e-?mail|邮箱):|\s|[.。]+$", ""), ("。", ".")
    return index, c.apply_where(pieces, c.matches(pieces, "@"), lambda some: c.rewrite(pc.utf8_lower(some), *rules))


def _addresses(cells: pa.Array) -> pa.Array:
    """Punctuation counts only between digits, so that 1-23 and 12-3 stay two doors."""
    spaced = c.rewrite(pc.utf8_lower(c.half_width(cells)), (r"[^\pL\pN]+", " "))
    # Twice, because neighbouring matches such as `1 2 3` share a digit.
    return c.rewrite(spaced, *[(r"(\d) (\d)", r"\1-\2")] * 2, (" ", ""))
