"""Numbers, however they are spelt."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables import cells as c
from gnn_tax.tables.words import pattern

POWERS = {"": 0, "%": -2, "千": 3, "万": 4, "百万": 6, "千万": 7, "亿": 8, "万亿": 12}
# Databases write infinity as the largest float, and sums of anything near it overflow in a network.
LARGEST = 1e30
POWER, FOREIGN = "|".join(filter(None, POWERS)), pattern("foreign_currencies")
CURRENCY = pattern("CURRENCY", "foreign_currencies")
NUMBER = (
    rf"^(?P<before>[-+(]?) ?(?:{CURRENCY})? ?(?P<sign>-?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)"
    rf"(?:e(?P<exponent>-\d{{1,3}}|\+?\d{{1,3}}))? ?(?P<power>{POWER})?"
    rf" ?(?:{CURRENCY}|[ 人个家次天年户件])* ?(?P<after>[-)]?)$"
)
WITH_POINT = r"^(\d*|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$"
WITH_COMMA = r"^(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?$"
EITHER = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
DECIMAL_COMMA = r"^\D{0,3}(\d{1,3}(\.\d{3})+(,\d+|\.\d{3})|\d+,\d\d?)\D{0,4}$"
# Ends a workbook's number that fits EITHER, whose point is no thousands mark. It is trimmed like any space.
TRUE_NUMBER = "\u200b"
AMBIGUOUS = "may have a decimal mark or a thousands mark. Set data.decimal=point or data.decimal=comma"


@dataclass(frozen=True)
class DecimalHints:
    """What is known of a file's decimal mark before its numbers are read.

    Args:
        stated: The mark that the user stated, `point` or `comma`.
        comma_locale: Whether the file has semicolons or evident decimal commas, so that `1.200` may be 1200.
        tab_separated: Whether the file has tabs, which are used with either mark.
    """

    stated: str | None = None
    comma_locale: bool = False
    tab_separated: bool = False


@dataclass(frozen=True)
class ParsedNumbers:
    """A column read as numbers, before anyone has decided that it is one.

    Args:
        values: The numbers as float64, null where a cell is none.
        unread: The filled cells that are no number, and null elsewhere. None if there are none.
        ambiguity: Why `values` cannot be trusted, should the column be numeric.
        foreign: The cells in a foreign currency, and null elsewhere. None if there are none.
    """

    values: pa.Array
    unread: pa.Array | None = None
    ambiguity: c.BadCell | None = None
    foreign: pa.Array | None = None


def read_numbers(column: c.Column, hints: DecimalHints, power: int = 0, percent_unit: bool = False) -> ParsedNumbers:
    """Read a column of any type as numbers, with their thousands marks, currencies and units such as 万.

    Args:
        column: The cells as read.
        hints: What is known of the decimal mark.
        power: The power of ten of a unit in the header, such as 4 for 万元. It holds where a cell has no unit.
        percent_unit: Whether the column counts in per cent, so that `12%` is 12 and not 0.12.
    """
    kind = column.type
    typed = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    if typed and not power:
        return ParsedNumbers(_finite(c.one_chunk(column).cast(pa.float64(), safe=False)))
    cells = c.as_string(column)
    if typed:
        hints = DecimalHints("point")
    if not power and (values := c.try_cast(cells, pa.float64())) is not None:
        may_group = hints.stated == "comma" or (hints.comma_locale and not hints.stated)
        if not may_group or not c.matches(cells, EITHER).any():
            return ParsedNumbers(_finite(values))
    return _parse(cells.dictionary_encode(), hints, power, {**POWERS, "%": 0} if percent_unit else POWERS)


def is_numeric(pieces: list[ParsedNumbers]) -> bool:
    """Whether `pieces` of one column are numbers with a few words, rather than categories of which some are digits."""
    unread = sum(pc.count(piece.unread).as_py() for piece in pieces if piece.unread is not None)
    if not unread:
        return True
    values = pa.chunked_array([piece.values for piece in pieces])
    numbers, distinct = pc.count(values).as_py(), pc.count_distinct(values).as_py()
    if numbers > unread and (unread <= 3 or unread <= numbers / 10):
        return True
    words = pc.count_distinct(pa.chunked_array([p.unread for p in pieces if p.unread is not None])).as_py()
    return distinct >= max(20, 2 * words)


def _finite(values: pa.Array) -> pa.Array:
    return c.null_where(values, c.to_mask(pc.invert(pc.less(pc.abs(values), LARGEST))))


def _parse(coded: pa.DictionaryArray, hints: DecimalHints, power: int, powers: dict[str, int]) -> ParsedNumbers:
    cells = c.text(coded.dictionary, c.BLANK_WORDS)
    plain = c.rewrite(
        pc.utf8_lower(c.half_width(cells)),
        ("[−–]", "-"),
        (rf"[(\[【](?:单位:?)?((?:{CURRENCY}|{POWER}| )+)[)\]】]", r"\1"),
        (rf"(\d ?)({CURRENCY})({POWER})", r"\1\3\2"),
        ("^true$", "1"),
        ("^false$", "0"),
    )
    found = pc.extract_regex(plain, NUMBER)
    part = {field.name: pc.struct_field(found, field.name) for field in found.type}
    point, comma = c.matches(part["digits"], WITH_POINT), c.matches(part["digits"], WITH_COMMA)
    either = c.matches(part["digits"], EITHER) & ~c.to_mask(pc.ends_with(coded.dictionary, TRUE_NUMBER))
    decimal = _decimal_mark(part["digits"], point & ~comma, comma & ~point, either, hints)
    by_comma = (comma & ~point) | (either & (decimal == "comma"))
    digits = pc.if_else(
        by_comma, c.rewrite(part["digits"], ("[. ']", ""), (",", ".")), c.rewrite(part["digits"], ("[, ']", ""))
    )
    unit = pc.index_in(part["power"], pa.array(list(powers)))
    shift = pa.array([value if key else power for key, value in powers.items()]).take(unit)
    exponent = pc.add(c.rewrite(part["exponent"], (r"^\+", ""), ("^$", "0")).cast(pa.int64()), shift)
    # Scaling in the text keeps 1.1万 exactly equal to 11000.
    scientific = pc.binary_join_element_wise(digits, exponent.cast(pa.string()), "e")
    values = c.null_where(scientific, ~(point | comma)).cast(pa.float64())
    marks = pc.binary_join_element_wise(part["before"], part["sign"], part["after"], "")
    values = pc.if_else(c.matches(marks, r"-|\(\)"), pc.negate(values), values)
    is_number = c.to_mask(values.is_valid())
    unread = c.null_where(cells, is_number | c.matches(plain, "^[-+]?inf(inity)?$"))
    foreign = c.null_where(cells, ~(is_number & c.matches(cells, FOREIGN)))
    unread, foreign = (None if some.null_count == len(some) else some.take(coded.indices) for some in (unread, foreign))
    ambiguity = None if decimal else c.BadCell(c.first(pc.take(either, coded.indices)), AMBIGUOUS)
    return ParsedNumbers(_finite(values).take(coded.indices), unread, ambiguity, foreign)


def _decimal_mark(
    digits: pa.Array, point: np.ndarray, comma: np.ndarray, either: np.ndarray, hints: DecimalHints
) -> str | None:
    """How to read `1,234` and `1.234`, or None. Other cells may settle or forbid a reading, but never reverse one."""
    if hints.stated or not either.any():
        return hints.stated or "point"
    if not (hints.comma_locale or (hints.tab_separated and c.matches(digits, ",")[either].any())):
        return None if comma.any() else "point"
    if point.any() == comma.any():
        return None
    return "point" if point.any() else "comma"
