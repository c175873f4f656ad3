"""What a user may state where a file does not say it."""

import codecs
from dataclasses import dataclass
from typing import Literal

from gnn_tax.errors import UserError


@dataclass(frozen=True)
class Settings:
    """None means "see it from the file, or refuse". docs/inputs.md describes each setting."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    date_format: str | None = None
    date_system: int = 1900
    country_code: int = 86
    max_unknown: float = 0.5

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        separator_fits = self.separator is None or len(str(self.separator).encode()) == 1
        rules = {
            "encoding": (_is_encoding(self.encoding), "the name of an encoding, such as gb18030"),
            "separator": (separator_fits, "one ASCII character, or tab"),
            "decimal": (self.decimal in (None, "point", "comma"), "point or comma"),
            "date_order": (self.date_order in (None, "day_first", "month_first"), "day_first or month_first"),
            "date_format": ("%" in str(self.date_format or "%"), "a strptime format, such as %d/%m/%y"),
            "date_system": (str(self.date_system) in ("1900", "1904"), "1900 or 1904"),
            "country_code": (str(self.country_code).isdecimal(), "a calling code, such as 86"),
            "max_unknown": (
                isinstance(self.max_unknown, int | float) and 0 <= self.max_unknown <= 1,
                "a share from 0 to 1",
            ),
        }
        for name, (holds, expected) in rules.items():
            if not holds:
                raise UserError(f"data.{name} is {getattr(self, name)!r}; it must be {expected}.")


def _is_encoding(name: str | None) -> bool:
    try:
        return bool(codecs.lookup(str(name or "utf-8")))
    except LookupError:
        return False
