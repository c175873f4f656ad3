"""Hydra's override grammar refuses Chinese and most punctuation, and reads an id such as 1e5 as a number."""

import re

from hydra.core.override_parser.types import Quote, QuotedString

# The last part of each key whose value is always text.
TEXT_KEYS = {"path", "layout", "dir", "run", "runs", "out", "enterprise", "reference", "target"}


def quote_text(override: str, sweep: bool = False) -> str:
    """The override with quotes around its text. A value that has quotes or interpolation is left as typed."""
    key, equals, value = override.partition("=")
    if not equals or value == "null" or "${" in value or re.match(r"[\[{]?['\"]", value):
        return override
    if key.lstrip("+").rpartition(".")[2] in TEXT_KEYS and not re.fullmatch(r"\[.*\]", value):
        return f"{key}={','.join(map(quoted, value.split(',') if sweep and 'hydra.' not in key else [value]))}"
    return f"{key}=" + re.sub(
        r"[^\[\]{},:]+", lambda word: word[0] if word[0].isascii() else quoted(word[0].strip()), value
    )


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
