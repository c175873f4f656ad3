"""Column names, and the search for the row that holds them."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from gnn_tax.output.csv import FORMULA_START
from gnn_tax.tables.words import pattern

# How far down a file the header may be.
DEPTH = 50
_POWER = "(万亿|百万|千万|万|亿|千)"
UNIT = re.compile(
    rf"(?:[(\[【/](?:单位:?)?|(?<![十百千万])(?=[万亿]元))(?:人民币)?(?:{_POWER}元?|元)(?:人民币)?[)\]】]?$"
)
STATED_UNIT = re.compile(rf"单位[:为是_(]*(?:人民币_?)?(?:{_POWER}(?:元|人民币|\b|_)|元)")
# Not after a figure, as in 欠税200万元以上.
LOOSE_UNIT = re.compile(rf"(?<![\d一二两三四五六七八九十百千万余多几数])(?<!\d_){_POWER}元")
UNNAMED = re.compile(r"(unnamed:_\d+|__index_level_\d+__)?")


def column_name(header: object) -> str:
    """The name under which the column with this `header` is kept: `Registered Capital` is `registered_capital`."""
    words = unicodedata.normalize("NFKC", str(header)).replace("\ufeff", "").lower().split()
    # An apostrophe in front keeps a spreadsheet from running a header as a formula.
    return re.sub(f"^'(?={FORMULA_START})", "", "_".join(words))


def header_key(header: object) -> str:
    """What two spellings of one `header` share: no case, spaces, punctuation or unit of money."""
    return re.sub(r"[\W_]", "", UNIT.sub("", column_name(header).replace("_", "")))


def _unit(header: str) -> re.Match[str] | None:
    return UNIT.search(column_name(header).replace("_", ""))


def rename_header(header: str, names: Mapping[str, str]) -> str:
    """The name that `names` has for the key of `header`, with the header's own unit. Any other header stays."""
    name, unit = names.get(header_key(header)), _unit(header)
    return header if name is None else name + (unit[0] if unit and not _unit(name) else "")


def money_unit(header: str, title: str) -> str:
    """The unit in `header`, or else in the `title` above it: 万 for `欠税余额（万元）` or under `单位：万元`."""
    found = _unit(header)
    if not found and re.search(pattern("MONEY"), header):
        found = STATED_UNIT.search(column_name(title)) or LOOSE_UNIT.search(column_name(title))
    return (found and found[1]) or ""


def find_header(rows: Sequence[Sequence[str | None]], expected: Collection[str]) -> tuple[tuple[int, int], int]:
    """Find which of `rows` has the most `expected` keys, and then filled cells. The earliest of equals wins.

    Returns:
        Those two counts, and the number of the row.
    """
    scores = [(len({header_key(cell) for cell in row if cell} & set(expected)), sum(map(bool, row))) for row in rows]
    best = max(scores, default=(0, 0))
    return best, scores.index(best) if scores else 0
