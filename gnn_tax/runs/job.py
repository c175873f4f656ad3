"""One run to be made."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The plain, resolved content of a run's config.yaml.
Config = dict[str, Any]


@dataclass(frozen=True)
class Job:
    config: Config
    folder: Path
    name: str = ""
    # The flat keys that vary in this job's sweep. Each gets a column in TensorBoard's HParams table.
    swept: tuple[str, ...] = ()


def flat(config: Config, prefix: str = "") -> dict[str, Any]:
    """Nested keys joined by dots, as on the command line."""
    found: dict[str, Any] = {}
    for key, value in config.items():
        found |= flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return found


def slug(text: str) -> str:
    """A short part of a folder's name that needs no quoting in a shell or an override."""
    return re.sub(r"[^A-Za-z0-9_.]+", "-", text).strip("-.")[:80]
