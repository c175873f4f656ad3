"""Runs that differ only in their seed make a row; rows scored on the same samples make a comparison group."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, product
from string import ascii_lowercase

import numpy as np

from gnn_tax.evaluation.paired import Difference
from gnn_tax.report.curves import Curves
from gnn_tax.report.naming import format_name, name_configs, natural_sort_key
from gnn_tax.report.recorded import align_recorded
from gnn_tax.report.runs import ExcludedRun, FlatConfig, ReportedRun
from gnn_tax.runs.folder import METRICS

ALL_SAMPLES = "all"
SAME_MODEL = "Seeds gave identical predictions, which is no evidence of stability."
MEANINGS = {
    "SIMULATED": "SIMULATED: these figures come from a simulator, not from real taxpayers.",
    "protocol=paper": "protocol=paper: a positive counts once per event and the split is random, so scores run high.",
}

Metrics = Mapping[str, float]


@dataclass(eq=False)
class Row:
    """The runs of one config on the same data and code.

    Args:
        runs: One for each seed, in their order.
        metrics: What `evaluate` gives for each run.
        name: How tables and figures show the row.
        named_by: The settings in that name.
    """

    runs: list[ReportedRun]
    metrics: list[Metrics]
    name: str = ""
    named_by: FlatConfig = field(default_factory=dict)

    @property
    def settings(self) -> FlatConfig:
        """The config that its runs share."""
        return self.runs[0].settings

    @property
    def distinct_models(self) -> int:
        """How many different models the seeds gave. Rounding ignores the noise of threaded sums."""
        return len({tuple(f"{one[key]:.10f}" for key in ("pr_auc", "roc_auc", "brier")) for one in self.metrics})

    @property
    def tags(self) -> list[str]:
        """The marks that every heading above the row must carry."""
        record = self.runs[0].record
        return ["SIMULATED"] * record["simulated"] + ["protocol=paper"] * (record["protocol"] == "paper")

    @property
    def warnings(self) -> list[str]:
        """Those of its runs, each once, and one if seeds gave the same model."""
        found = [warning for run in self.runs for warning in run.warnings]
        return list(dict.fromkeys(found + [SAME_MODEL] * (self.distinct_models < len(self.runs))))

    def values(self, metric: str) -> np.ndarray:
        """The `metric` of each run, `[num_seeds]`."""
        return np.array([one[metric] for one in self.metrics], dtype=float)


@dataclass
class FeatureGain:
    """What some graph features add to one model.

    Args:
        row: The row that has them.
        baseline: The row that lacks them.
        model: What the two have in common, in words.
        added: The features, in words.
        over: What the baseline knows, in words.
        differences: The row less the baseline, by metric, once they have been resampled.
    """

    row: Row
    baseline: Row
    model: str
    added: str
    over: str
    differences: dict[str, Difference] = field(default_factory=dict)

    def cost(self, what: str) -> float:
        """The row's F4 `columns` or `seconds`, as `what` says, summed over its features, or NaN if it has none."""
        costs = [run.record["f4"].values() for run in self.row.runs if "f4" in run.record]
        return float(np.mean([sum(one[what] for one in cost) for cost in costs])) if costs else np.nan


@dataclass
class SliceResults:
    """The results on all samples of a group, or on a slice of them.

    Args:
        size: The number of samples.
        positives: How many of them are positive.
        values: By row and then by metric, `[num_seeds]`.
        differences: From the reference, by row and then by metric. The reference itself has none.
    """

    size: int
    positives: int
    values: dict[Row, dict[str, np.ndarray]] = field(default_factory=dict)
    differences: dict[Row, dict[str, Difference]] = field(default_factory=dict)

    @property
    def base_rate(self) -> float:
        """The share of positives, which is the PR-AUC of a random ranking."""
        return self.positives / self.size


@dataclass(eq=False)
class ComparisonGroup:
    """The rows that were scored on the same samples. Nothing is paired across groups.

    `group_runs` gives the first two fields, and `compare` fills in those that need predictions.

    Args:
        rows: Ordered by name, never by score.
        name: The settings that set these samples apart.
        period: The samples' dates.
        reference: The row that the others are measured against, if any matches.
        slices: The results by slice, led by `ALL_SAMPLES`.
        curves: Each row's, one for each seed.
        gains: The rows with graph features, each beside the same model without them.
    """

    rows: list[Row]
    name: str = ""
    period: str = ""
    reference: Row | None = None
    slices: dict[str, SliceResults] = field(default_factory=dict)
    curves: dict[Row, list[Curves]] = field(default_factory=dict)
    gains: list[FeatureGain] = field(default_factory=list)

    @property
    def title(self) -> str:
        """Its name, after the tags of its rows."""
        tags = dict.fromkeys(tag for row in self.rows for tag in row.tags)
        return " · ".join([*tags, self.name])

    @cached_property
    def footnotes(self) -> "Footnotes":
        """Those of its own rows, for a figure that shows no others."""
        return Footnotes(self.rows)


def group_runs(
    scored: Mapping[ReportedRun, tuple[Hashable, Metrics]],
) -> tuple[list[ComparisonGroup], list[ExcludedRun], list[str]]:
    """Sort runs into named groups and rows. `scored` gives each run a key for its samples, and its metrics.

    Returns:
        The groups, the runs that repeat a newer one, and the shared settings that the names omit.
    """
    by_samples: dict[Hashable, dict[Hashable, dict[int, ReportedRun]]] = {}
    repeats = []
    runs = align_recorded({run: samples for run, (samples, _) in scored.items()})
    for run in sorted(runs, key=lambda run: -(run.path / METRICS).stat().st_mtime):
        config = frozenset(run.settings.items()), frozenset(run.origin.items())
        kept = by_samples.setdefault(scored[run][0], {}).setdefault(config, {}).setdefault(run.seed, run)
        if kept is not run:
            repeats.append(ExcludedRun(run.path, f"same config and seed as the newer {kept.path}"))
    groups = []
    for configs in by_samples.values():
        by_seed = ([seeds[seed] for seed in sorted(seeds)] for seeds in configs.values())
        groups.append(ComparisonGroup([Row(runs, [scored[run][1] for run in runs]) for runs in by_seed]))
    shared_settings = _name_groups(groups)
    return sorted(groups, key=lambda group: natural_sort_key(group.name)), repeats, shared_settings


def _name_groups(groups: list[ComparisonGroup]) -> list[str]:
    rows = [row for group in groups for row in group.rows]
    names, shared_settings = name_configs([row.settings for row in rows], [row.runs[0].defaults for row in rows])
    name_of = dict(zip(rows, names, strict=True))
    for group in groups:
        first = group.rows[0]
        common = {
            key: value
            for key, value in ({"data.name": first.settings["data.name"]} | name_of[first]).items()
            if not key.startswith(("model.", "features.")) and all(row.settings.get(key) == value for row in group.rows)
        }
        # The title already has the tags.
        untagged = {key: value for key, value in common.items() if format_name({key: value}) not in first.tags}
        group.name = format_name(untagged)
        for row in group.rows:
            row.named_by = {key: value for key, value in name_of[row].items() if key not in common}
        _name_rows(group.rows)
        group.rows.sort(key=lambda row: natural_sort_key(row.name))
    titles = Counter(group.title for group in groups)
    for number, group in enumerate([one for one in groups if titles[one.title] > 1], start=1):
        group.name += f", sample set {number}"
    return shared_settings


def _name_rows(rows: list[Row]) -> None:
    """One config makes several rows if the data or the code changed between its runs."""
    keys = {key for row in rows for key in row.named_by}
    for row in rows:
        twins = [other.runs[0].origin for other in rows if other.named_by == row.named_by]
        origin = row.runs[0].origin.items()
        changed = [f"{key} {digest[:6]}" for key, digest in origin if any(t[key] != digest for t in twins)]
        row.name = ", ".join([format_name(row.named_by, keys), *changed])


class Footnotes:
    """The tags and warnings of `rows`, as `lines`. A warning that holds for only some of them gets a letter."""

    def __init__(self, rows: Sequence[Row]) -> None:
        counts = Counter(warning for row in rows for warning in row.warnings)
        letters = ("".join(word) for size in count(1) for word in product(ascii_lowercase, repeat=size))
        self._letters = {warning: next(letters) for warning, seen in counts.items() if seen < len(rows)}
        self.lines = [
            *(meaning for tag, meaning in MEANINGS.items() if any(tag in row.tags for row in rows)),
            *(warning for warning in counts if warning not in self._letters),
            *(f"({letter}) {warning}" for warning, letter in self._letters.items()),
        ]

    def label(self, row: Row, name: str | None = None) -> str:
        """The name of `row`, or another `name` for it, with the letters of its warnings."""
        name, marks = name or row.name, sorted(self._letters[text] for text in row.warnings if text in self._letters)
        return f"{name} ({','.join(marks)})" if marks else name
