"""One run to be made."""

import json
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


def flatten_config(config: Config, prefix: str = "") -> dict[str, Any]:
    """The values of `config` under dotted keys, as on the command line. Each key starts with `prefix`."""
    found: dict[str, Any] = {}
    for key, value in config.items():
        found |= flatten_config(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return found


flat = flatten_config


def format_value(value: Any) -> str:
    """A setting's `value` as one would type it in an override."""
    if isinstance(value, list):
        return f"[{','.join(map(format_value, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def slug(text: str) -> str:
    """A short part of a folder's name that needs no quoting in a shell or an override."""
    return re.sub(r"[^A-Za-z0-9_.]+", "-", text).strip("-.")[:80]
