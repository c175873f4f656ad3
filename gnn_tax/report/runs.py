"""What a report needs to know about each run folder, without reading its predictions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml

from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import ALL, BUILT_IN
from gnn_tax.hashing import digest
from gnn_tax.paths import CONF
from gnn_tax.runs.folder import ERROR, METRICS, Run, open_run
from gnn_tax.runs.job import Config, flatten_config, format_value

# Settings under dotted keys, with their values as one would type them.
FlatConfig = dict[str, str]

CAP_WORDS = {"cap", "capped", "approximation"}


@dataclass(frozen=True, eq=False)
class ReportedRun(Run):
    """A finished run, with what a report groups and names it by.

    Args:
        seed: The run's seed.
        settings: Its other settings.
        origin: The digests of its `data` and its `code`.
    """

    seed: int
    settings: FlatConfig
    origin: dict[str, str]

    def __hash__(self) -> int:
        return hash(self.path)

    @property
    def defaults(self) -> FlatConfig:
        """The packaged settings of its model and its feature set. A user's own have none."""
        groups = ["features"] if self.is_recorded else ["model", "features"]
        return format_config({group: _packaged(group, self.settings.get(f"{group}.name")) for group in groups})

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before quoting this run's figures."""
        facts = format_config(self.record["facts"])
        keys = [key for key in facts if CAP_WORDS & set(re.split(r"[._]", key))]
        caps = ", ".join(f"{key}={facts[key]}" for key in keys if facts[key] not in ("null", "false", "0", ""))
        return [*([f"Capped or approximate training: {caps}."] if caps else []), *self.record["caveats"]]


@dataclass(frozen=True)
class ExcludedRun:
    """The run at `path`, which is listed with a `reason` and never counted."""

    path: Path
    reason: str


def read_runs(folders: Iterable[Path]) -> tuple[list[ReportedRun], list[ExcludedRun]]:
    """Open the runs in `folders`, and list apart those that failed, did not finish or cannot be read."""
    runs, excluded = [], []
    for folder in folders:
        try:
            runs.append(_read_run(folder))
        except UserError as error:
            excluded.append(ExcludedRun(folder, str(error)))
        except KeyError as error:
            excluded.append(ExcludedRun(folder, f"its files lack {error}"))
    return runs, excluded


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


def _read_run(folder: Path) -> ReportedRun:
    if (folder / ERROR).is_file():
        raise UserError(f"failed: {_cause(folder / ERROR)}")
    if not (folder / METRICS).is_file():
        raise UserError("unfinished")
    run = open_run(folder)
    # A search space is for tuning, and has no effect on a run.
    settings = {key: value for key, value in format_config(run.config).items() if not key.startswith("model.search.")}
    settings["features.extra"] = format_value(short_extra(run.config))
    seed = int(settings.pop("seed"))
    if not run.is_recorded:
        settings["device"] = run.record["device"].partition(":")[0]
    code = digest(*(run.record["versions"].get(part) for part in ("code", "own_code", "feature_code")))
    origin = {"data": run.record["fingerprint"], "code": code}
    return ReportedRun(**vars(run), seed=seed, settings=settings, origin=origin)


def short_extra(config: Config) -> list[str]:
    """The `features.extra` of `config`, with `all` for the nine built-in features together."""
    extra = config["features"]["extra"]
    return [ALL, *(name for name in extra if name not in BUILT_IN)] if set(BUILT_IN) <= set(extra) else extra


def format_config(config: Config) -> FlatConfig:
    """Flatten `config`, and format each value as on the command line."""
    return {key: format_value(value) for key, value in flatten_config(config).items()}
