"""What a user may state where a file does not say it."""

import codecs
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from gnn_tax.settings import Validated, Whole, must_be


def _is_encoding(name: str) -> bool:
    try:
        return bool(codecs.lookup(name or "utf-8"))
    except LookupError:
        return False


Separator = Annotated[
    str,
    AfterValidator(lambda text: "\t" if text in ("tab", "\\t") else text),
    must_be("one ASCII character, or tab", lambda text: len(text.encode()) == 1),
]
DateFormat = Annotated[str, must_be("a strptime format, such as %d/%m/%y", lambda text: not text or "%" in text)]


@dataclass(frozen=True)
class ReaderSettings(Validated):
    """How to read files that are ambiguous. What is left at None is seen from the file, or the file is refused.

    Each setting is `data.NAME=…` on the command line, a keyword of `Folder` and `read_tables`, or a key of a layout
    or of one of its sources. The narrowest wins.

    Args:
        encoding: The encoding of text files. A byte-order mark overrules it, and without either it is detected.
            Set it if a short file's text comes out garbled, or if a file is refused for its encoding.
        separator: One ASCII character, or `tab`. Otherwise it is whichever of comma, semicolon, tab and `|` shows
            the header.
        sheet: The name of a workbook's sheet, or a glob of names: `'*'` reads them all. Otherwise it is the sheet
            that has the header, so set it if several have.
        decimal: The decimal mark, `point` or `comma`, for a file in which nothing shows what `1,234` or `1.234` means.
        date_order: `day_first` or `month_first`, for a column whose dates all fit both orders.
        date_format: A `strptime` format, for years of two digits and the like.
        date_system: The year, 1900 or 1904, from which bare day numbers count. An xlsx file states its own. For an
            xls or CSV file that counts from 1904, write `+data.date_system=1904`.
        country_code: The calling code of the home country, which is dropped from phones written with `+`.
        max_unknown: The largest share of a table's rows, from 0 to 1, that may be about enterprises that the data
            lacks. Those rows are set aside, and a larger share is refused as a mismatch of ids.
    """

    config_group = "data"

    encoding: Annotated[str, must_be("the name of an encoding, such as gb18030", _is_encoding)] | None = None
    separator: Separator | None = None
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    date_format: DateFormat | None = None
    date_system: Annotated[int, must_be("1900 or 1904", lambda year: year in (1900, 1904))] = 1900
    country_code: Whole = 86
    max_unknown: Annotated[float, Field(ge=0, le=1)] = 0.5
