"""Numbers, however they are spelt."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables import cells as c
from gnn_tax.tables.settings import Settings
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


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers, before anyone has decided that it is one."""

    values: pa.Array
    odd: pa.Array | None = None  # The filled cells that are no number, and null elsewhere.
    doubt: c.BadCell | None = None  # Why `values` cannot be trusted, should the column be numeric.
    foreign: pa.Array | None = None  # The cells in a foreign currency, and null elsewhere.


def read_numbers(column: c.Column, settings: Settings, power: int = 0, percent_unit: bool = False) -> Numbers:
    """`power` is that of a unit in the header, such as 4 for 万元; it holds where a cell has none."""
    kind = column.type
    typed = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    if typed and not power:
        return Numbers(_finite(c.one_chunk(column).cast(pa.float64(), safe=False)))
    cells = c.as_string(column)
    if typed:
        settings = Settings(decimal="point")
    if not power and (values := c.try_cast(cells, pa.float64())) is not None:
        may_group = settings.decimal == "comma" or (settings.separator == ";" and not settings.decimal)
        if not may_group or not c.matches(cells, EITHER).any():
            return Numbers(_finite(values))
    coded = cells.dictionary_encode()
    read = _read_distinct(coded.dictionary, settings, power, {**POWERS, "%": 0} if percent_unit else POWERS)
    doubt = read.doubt and c.BadCell(c.first(pc.equal(coded.indices, read.doubt.index)), str(read.doubt))
    odd, foreign = (
        None if some is None or some.null_count == len(some) else some.take(coded.indices)
        for some in (read.odd, read.foreign)
    )
    return Numbers(read.values.take(coded.indices), odd, doubt, foreign)


def is_numeric(pieces: list[Numbers]) -> bool:
    """Whether a column is numbers with some odd cells, as against categories of which some are digits."""
    odd = sum(pc.count(piece.odd).as_py() for piece in pieces if piece.odd is not None)
    if not odd:
        return True
    values = pa.chunked_array([piece.values for piece in pieces])
    numbers, distinct = pc.count(values).as_py(), pc.count_distinct(values).as_py()
    if numbers > odd and (odd <= 3 or odd <= numbers / 10):
        return True
    words = pc.count_distinct(pa.chunked_array([p.odd for p in pieces if p.odd is not None])).as_py()
    return distinct >= max(20, 2 * words)


def _finite(values: pa.Array) -> pa.Array:
    return c.without(values, c.flags(pc.invert(pc.less(pc.abs(values), LARGEST))))


def _read_distinct(distinct: pa.Array, settings: Settings, power: int, powers: dict[str, int]) -> Numbers:
    cells = c.text(distinct, c.BLANK_WORDS)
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
    either = c.matches(part["digits"], EITHER) & ~c.flags(pc.ends_with(distinct, TRUE_NUMBER))
    decimal, doubt = _decimal_mark(part["digits"], point & ~comma, comma & ~point, either, settings)
    by_comma = (comma & ~point) | (either & (decimal == "comma"))
    digits = pc.if_else(
        by_comma, c.rewrite(part["digits"], ("[. ']", ""), (",", ".")), c.rewrite(part["digits"], ("[, ']", ""))
    )
    shift = pa.array([value if key else power for key, value in powers.items()]).take(
        pc.index_in(part["power"], pa.array(list(powers)))
    )
    exponent = pc.add(c.rewrite(part["exponent"], (r"^\+", ""), ("^$", "0")).cast(pa.int64()), shift)
    # Scaling in the text keeps 1.1万 exactly equal to 11000.
    spelt = pc.binary_join_element_wise(digits, exponent.cast(pa.string()), "e")
    values = c.without(spelt, ~(point | comma)).cast(pa.float64())
    marks = pc.binary_join_element_wise(part["before"], part["sign"], part["after"], "")
    values = pc.if_else(c.matches(marks, r"-|\(\)"), pc.negate(values), values)
    is_number = c.flags(values.is_valid())
    odd = c.without(cells, is_number | c.matches(plain, "^[-+]?inf(inity)?$"))
    return Numbers(_finite(values), odd, doubt, c.without(cells, ~(is_number & c.matches(cells, FOREIGN))))


def _decimal_mark(
    digits: pa.Array, point: np.ndarray, comma: np.ndarray, either: np.ndarray, settings: Settings
) -> tuple[str, c.BadCell | None]:
    """How to read `1,234` and `1.234`. Other cells may settle or forbid a reading, but never reverse one."""
    if settings.decimal or not either.any():
        return settings.decimal or "point", None
    local = settings.separator == ";" or (settings.separator == "\t" and c.matches(digits, ",")[either].any())
    if local and point.any() != comma.any():
        return "point" if point.any() else "comma", None
    if not local and not comma.any():
        return "point", None
    why = "may have a decimal mark or a thousands mark. Set data.decimal=point or data.decimal=comma"
    return "point", c.BadCell(int(either.argmax()), why)
