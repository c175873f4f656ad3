"""What a report needs to know about each run folder, without reading its predictions."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

CAP_WORDS = {"cap", "capped", "approximation"}


@dataclass(frozen=True, eq=False)
class Run:
    path: Path
    seed: int
    settings: dict[str, str]  # flat, as one would type them, without the seed
    origin: dict[str, str]  # digests of the data and the code
    record: dict[str, Any]  # run.json
    metrics: dict[str, Any]  # metrics.json
    finished_at: float

    @property
    def caps(self) -> dict[str, str]:
        facts = flatten(self.record["facts"])
        named = {key: value for key, value in facts.items() if CAP_WORDS & set(re.split(r"[._]", key))}
        return {key: value for key, value in named.items() if value not in ("null", "false", "0", "")}

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before quoting this run's figures."""
        caps = ", ".join(f"{key}={value}" for key, value in self.caps.items())
        return [*([f"Capped or approximate training: {caps}."] if caps else []), *self.record["caveats"]]


@dataclass(frozen=True)
class LeftOut:
    """A run that is listed and never counted."""

    path: Path
    reason: str


def read_runs(folders: Iterable[Path]) -> tuple[list[Run], list[LeftOut]]:
    runs, left_out = [], []
    for folder in folders:
        if not (folder / "metrics.json").is_file():
            left_out.append(LeftOut(folder, "unfinished"))
            continue
        try:
            runs.append(_read(folder))
        except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
            left_out.append(LeftOut(folder, f"unreadable: {type(error).__name__}: {error}"))
    return runs, left_out


def find_folders(root: Path) -> list[Path]:
    return sorted({path.parent for path in root.rglob("config.yaml") if path.parent.name != ".hydra"})


def _read(folder: Path) -> Run:
    config = yaml.safe_load((folder / "config.yaml").read_bytes())
    record, metrics = (json.loads((folder / name).read_bytes()) for name in ("run.json", "metrics.json"))
    settings = flatten({**config, "device": record["device"]})
    seed = int(settings.pop("seed"))
    origin = {"data": record["fingerprint"], "code": record["versions"].get("code", "")}
    return Run(folder, seed, settings, origin, record, metrics, (folder / "metrics.json").stat().st_mtime)


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = _typed(value)
    return flat


def _typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_typed, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
