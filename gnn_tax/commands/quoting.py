"""Users' text as Hydra must be given it.

Its grammar refuses Chinese and most punctuation, reads an id such as 1e5 as a number, and evaluates `${…}`.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from gnn_tax.errors import UserError

# The last part of each key whose value is always text, or may be a list of texts.
TEXT_KEYS = {"path", "layout", "sheet", "dir", "run", "runs", "out", "enterprise", "reference", "target"}
LIST_KEYS = {"runs", "reference", "links", "events"}
# Here `${…}` is Hydra's, as in hydra.run.dir=runs/${model.name}.
_INTERPOLATED = ("hydra.", "model.")
_QUOTED = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
_ITEM = re.compile(rf"\s*{_QUOTED}\s*(?=,|$)|(?:\\,|[^,])+")
_LIST = re.compile(rf"\[((?:{_QUOTED}|[^\[\]])*)\]")


def quote_text(override: str, sweep: bool = False) -> str:
    """`override` with quotes around its text. Where `sweep` is true, commas separate the values of a sweep."""
    key, equals, value = override.partition("=")
    name = key.lstrip("+")
    last, interpolated = name.rpartition(".")[2], name.startswith(_INTERPOLATED)
    if not equals or value == "null" or (interpolated and "${" in value):
        return override
    if last in LIST_KEYS and not interpolated and re.fullmatch(r"\[.*\]" if last in TEXT_KEYS else r".*\[.*", value):
        return f"{key}={_LIST.sub(_quote_list, value)}"
    if last in TEXT_KEYS:
        if sweep and not name.startswith("hydra.") and not _is_one_path(key, value):
            return f"{key}={_quote_items(value, quote)}"
        return f"{key}={escape_interpolation(value) if re.fullmatch(_QUOTED, value) else quote(value)}"
    if "${" in value or re.match(r"[\[{]?['\"]", value):
        return override
    return f"{key}=" + re.sub(
        r"[^\[\]{},:]+", lambda text: text[0] if text[0].isascii() else quote(text[0].strip()), value
    )


def select_overrides(overrides: list[str], *prefixes: str) -> list[str]:
    """Those of `overrides` whose key starts with one of `prefixes`, after any `+` or `~`."""
    return [override for override in overrides if override.lstrip("+~").startswith(prefixes)]


def escape_interpolation(text: str) -> str:
    """The value that OmegaConf resolves to `text`."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def quote(text: str) -> str:
    """`text` as a quoted string of Hydra's grammar, in which nothing is evaluated."""
    return QuotedString(escape_interpolation(text), Quote.single).with_quotes()


def quote_if_needed(text: str) -> str:
    """`text`, in quotes only if Hydra would misread it without, since jobs are named by their overrides."""
    bare = text.isascii() and text.isidentifier() and text.lower() not in ("true", "false", "null", "inf", "nan")
    return text if bare or not text else quote(text)


def _quote_list(match: re.Match[str]) -> str:
    return f"[{_quote_items(match[1], lambda item: quote_if_needed(item.strip()))}]"


def _quote_items(items: str, quote_item: Callable[[str], str]) -> str:
    """An item keeps a comma that is in quotes or follows a backslash."""

    def replace(match: re.Match[str]) -> str:
        quoted = re.fullmatch(_QUOTED, match[0].strip())
        return escape_interpolation(match[0]) if quoted else quote_item(match[0].replace("\\,", ","))

    return _ITEM.sub(replace, items)


def _is_one_path(key: str, value: str) -> bool:
    def exists(text: str) -> bool:
        return os.path.exists(Path(text).expanduser())  # noqa: PTH110, as Path.exists fails on too long a name

    if "," not in value or not key.endswith(("path", "layout")) or not exists(value):
        return False
    if all(map(exists, value.split(","))):
        raise UserError(f"{key}={value} names one path, and also several. Put each in quotes, as in \"{key}='a,b'\".")
    return True
