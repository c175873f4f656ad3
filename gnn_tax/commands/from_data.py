"""Values of a sweep that only the data can name, so that one study suits any data set."""

import functools
from collections.abc import Callable

from gnn_tax.cache import default_cache
from gnn_tax.commands.config import CommandLine, resolve_config
from gnn_tax.commands.quoting import quote_if_needed, select_overrides
from gnn_tax.errors import UserError
from gnn_tax.graph.brands import BRAND
from gnn_tax.graph.days import to_date
from gnn_tax.graph.timeline import Timeline
from gnn_tax.runs.config import build_source, build_task_settings
from gnn_tax.runs.job import Config
from gnn_tax.samples.splits import make_splits
from gnn_tax.tasks.task import load_timeline


def expand_placeholders(line: CommandLine, overrides: list[str]) -> list[list[str]]:
    """The jobs that one job's `overrides` stand for, given the data that `line` names. Most stand for one job."""
    placeholders = [override for override in overrides if override in _PLACEHOLDERS]
    if not placeholders:
        return [overrides]
    # A mistake in any other setting is that job's alone.
    about_data = select_overrides(overrides, "data", "task", "experiment")
    about_data += select_overrides(overrides, "features.brand_links")
    timeline, config = _read(line, tuple(item for item in about_data if item not in placeholders))
    jobs = [overrides]
    for override in placeholders:
        key, values = override.partition("=")[0], _PLACEHOLDERS[override](timeline, config)
        jobs = [[f"{key}={value}" if item == override else item for item in job] for job in jobs for value in values]
    return jobs


@functools.lru_cache(maxsize=1)
def _read(line: CommandLine, overrides: tuple[str, ...]) -> tuple[Timeline, Config]:
    config = resolve_config(line.compose(overrides))
    return load_timeline(build_source(config), default_cache())[0], config


def _all_but_one(timeline: Timeline, config: Config) -> list[str]:
    derived = [BRAND] if config["features"].get("brand_links") else []
    kinds = [quote_if_needed(kind) for kind in sorted({*timeline.links, *timeline.relations, *derived})]
    return [f"[{','.join(kind for kind in kinds if kind != left_out)}]" for left_out in kinds]


def _last_three(timeline: Timeline, config: Config) -> list[str]:
    if timeline.labels is not None:
        raise UserError("A backtest moves task.test_date, which is for labels derived from events, not from a table.")
    windows = make_splits(timeline, build_task_settings(config), both_classes=False).windows()
    # The first two windows can only train and validate.
    return [str(to_date(day)) for _, day, _, _ in windows[2:][-3:]]


_PLACEHOLDERS: dict[str, Callable[[Timeline, Config], list[str]]] = {
    "features.links=all_but_one": _all_but_one,
    "task.test_date=last_three": _last_three,
}
