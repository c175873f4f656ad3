"""The entries of words.yaml."""

from pathlib import Path

import yaml

_TABLE = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.BaseLoader)


def words(*keys: str) -> list[str]:
    """The words of the lists `keys`, in which ␣ stands for a space."""
    return [word.replace("␣", " ") for key in keys for word in _TABLE[key].split()]


def pattern(*keys: str) -> str:
    """A regular expression that matches any entry of the lists `keys`."""
    return f"(?:{'|'.join(words(*keys))})"
