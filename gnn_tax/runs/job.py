"""One run to be made, and its config as text."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The plain, resolved content of a run's config.yaml.
Config = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """One run to be made.

    Args:
        config: Its validated config.
        folder: The run folder that it fills.
        name: What a sweep calls it, which is the overrides that set it apart.
        swept: The dotted keys that vary in its sweep. Each gets a column in TensorBoard's HParams table.
        number: Its place in the whole sweep, finished jobs included.
        overrides: Those that compose its config, kept only if `hydra.job.env_set` must be resolved against it.
    """

    config: Config
    folder: Path
    name: str = ""
    swept: tuple[str, ...] = ()
    number: int = 0
    overrides: list[str] | None = None


def flatten_config(config: Config, prefix: str = "") -> dict[str, Any]:
    """The values of `config` under dotted keys, as on the command line. Each key starts with `prefix`."""
    found: dict[str, Any] = {}
    for key, value in config.items():
        found |= flatten_config(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return found


def format_value(value: Any) -> str:
    """A setting's `value` as one would type it in an override."""
    if isinstance(value, list):
        return f"[{','.join(map(format_value, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def slug(text: str) -> str:
    """`text` as a short part of a folder's name that needs no quoting in a shell or an override."""
    return re.sub(r"[^A-Za-z0-9_.]+", "-", text).strip("-.")[:80]


def with_f4_switches(features: Config) -> Config:
    """The section `features`, with F4 and its switches off unless it names them. Those of format 1 do not."""
    off = {"extra": [], "f3_ties": True, "known_labels": False, "brand_links": False}
    return features | {key: value for key, value in off.items() if key not in features}
