"""What a report needs to know about each run folder, without reading its predictions."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from gnn_tax.errors import UserError
from gnn_tax.hashing import digest
from gnn_tax.paths import CONF
from gnn_tax.runs.folder import ERROR, METRICS, open_run
from gnn_tax.runs.job import Config, flat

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
    def defaults(self) -> dict[str, str]:
        """The packaged settings of its model and its feature set. A user's own have none."""
        return flatten({group: _packaged(group, self.settings.get(f"{group}.name")) for group in ("model", "features")})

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
        if (folder / ERROR).is_file():
            left_out.append(LeftOut(folder, f"failed: {_cause(folder / ERROR)}"))
        elif not (folder / METRICS).is_file():
            left_out.append(LeftOut(folder, "unfinished"))
        else:
            try:
                runs.append(_read(folder))
            except UserError as error:
                left_out.append(LeftOut(folder, str(error)))
            except KeyError as error:
                left_out.append(LeftOut(folder, f"its files lack {error}"))
    return runs, left_out


def _packaged(group: str, name: object) -> Config:
    """A choice's YAML file, over those of its group that it builds on."""
    path = next((path for path in (CONF / group).glob("*.yaml") if path.stem == name), None)
    own = yaml.safe_load(path.read_bytes()) if path else {}
    layers = [*(_packaged(group, parent) for parent in own.pop("defaults", [])), own]
    return {key: value for layer in layers for key, value in layer.items()}


def _cause(traceback: Path) -> str:
    """The first line of the last exception in it."""
    raised = re.findall(r"^  .*\n(\S.*)", traceback.read_text("utf-8", "replace"), re.MULTILINE)
    return raised[-1].removeprefix("gnn_tax.errors.UserError: ") if raised else f"see {traceback.name}"


def _read(folder: Path) -> Run:
    run = open_run(folder)
    record = run.record
    # A search space is for tuning, and has no effect on a run.
    settings = {key: value for key, value in flatten(run.config).items() if not key.startswith("model.search.")}
    seed = int(settings.pop("seed"))
    settings["device"] = record["device"].partition(":")[0]
    code = digest(*(record["versions"].get(part) for part in ("code", "own_code")))
    origin = {"data": record["fingerprint"], "code": code}
    return Run(folder, seed, settings, origin, record, run.metrics, (folder / METRICS).stat().st_mtime)


def flatten(config: Config) -> dict[str, str]:
    return {key: _typed(value) for key, value in flat(config).items()}


def _typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_typed, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
