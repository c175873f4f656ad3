"""Runs that differ only in their seed make a row; rows scored on the same samples make a section."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, product
from string import ascii_lowercase

import numpy as np

from gnn_tax.report.naming import Settings, distinguishing, natural_order, spell
from gnn_tax.report.runs import LeftOut, Run

SAME_MODEL = "Seeds gave identical predictions, which is no evidence of stability."
MEANINGS = {
    "SIMULATED": "SIMULATED: these figures come from a simulator, not from real taxpayers.",
    "protocol=paper": "protocol=paper: a positive counts once per event and the split is random, so scores run high.",
}

Metrics = Mapping[str, float]


@dataclass(eq=False)
class Row:
    runs: list[Run]
    metrics: list[Metrics]  # one per run
    name: str = ""
    named_by: Settings = field(default_factory=dict)

    @property
    def settings(self) -> Settings:
        return self.runs[0].settings

    @property
    def distinct(self) -> int:
        """How many different models the seeds gave. Rounding ignores the noise of threaded sums."""
        return len({tuple(f"{one[key]:.10f}" for key in ("pr_auc", "roc_auc", "brier")) for one in self.metrics})

    @property
    def tags(self) -> list[str]:
        record = self.runs[0].record
        return ["SIMULATED"] * record["simulated"] + ["protocol=paper"] * (record["protocol"] == "paper")

    @property
    def warnings(self) -> list[str]:
        found = [warning for run in self.runs for warning in run.warnings]
        return list(dict.fromkeys(found + [SAME_MODEL] * (self.distinct < len(self.runs))))

    def spread(self, values: np.ndarray) -> float:
        """The standard deviation over seeds, or NaN where they show nothing."""
        return float(np.std(values, ddof=1)) if self.distinct > 1 else np.nan


@dataclass(eq=False)
class Section:
    rows: list[Row]
    name: str = ""

    @property
    def title(self) -> str:
        tags = dict.fromkeys(tag for row in self.rows for tag in row.tags)
        return " · ".join([*tags, self.name])


def arrange(
    scored: Mapping[Run, tuple[Hashable, Metrics]],
) -> tuple[list[Section], list[LeftOut], list[str]]:
    """Named sections, the runs that repeat another, and the settings that the names leave unsaid.

    Each run comes with a key for its samples and with its metrics. Rows are ordered by name, never by score.
    """
    groups: dict[Hashable, dict[Hashable, dict[int, Run]]] = {}
    repeats = []
    for run in sorted(scored, key=lambda run: -run.finished_at):
        config = frozenset(run.settings.items()), frozenset(run.origin.items())
        kept = groups.setdefault(scored[run][0], {}).setdefault(config, {}).setdefault(run.seed, run)
        if kept is not run:
            repeats.append(LeftOut(run.path, f"same config and seed as the newer {kept.path}"))
    sections = []
    for configs in groups.values():
        by_seed = ([seeds[seed] for seed in sorted(seeds)] for seeds in configs.values())
        sections.append(Section([Row(runs, [scored[run][1] for run in runs]) for runs in by_seed]))
    unsaid = _name(sections)
    return sorted(sections, key=lambda section: natural_order(section.name)), repeats, unsaid


def _name(sections: list[Section]) -> list[str]:
    rows = [row for section in sections for row in section.rows]
    names, unsaid = distinguishing([row.settings for row in rows], [row.runs[0].defaults for row in rows])
    name_of = dict(zip(rows, names, strict=True))
    for section in sections:
        first = section.rows[0]
        shared = {
            key: value
            for key, value in ({"data.name": first.settings["data.name"]} | name_of[first]).items()
            if not key.startswith(("model.", "features."))
            and all(row.settings.get(key) == value for row in section.rows)
        }
        # What a tag says need not be said again.
        section.name = spell({key: value for key, value in shared.items() if spell({key: value}) not in first.tags})
        for row in section.rows:
            row.named_by = {key: value for key, value in name_of[row].items() if key not in shared}
        _tell_apart(section.rows)
        section.rows.sort(key=lambda row: natural_order(row.name))
    titles = Counter(section.title for section in sections)
    for number, section in enumerate([one for one in sections if titles[one.title] > 1], start=1):
        section.name += f", sample set {number}"
    return unsaid


def _tell_apart(rows: list[Row]) -> None:
    """One config makes several rows if the data or the code changed between its runs."""
    keys = {key for row in rows for key in row.named_by}
    for row in rows:
        twins = [other.runs[0].origin for other in rows if other.named_by == row.named_by]
        origin = row.runs[0].origin.items()
        changed = [f"{key} {digest[:6]}" for key, digest in origin if any(t[key] != digest for t in twins)]
        row.name = ", ".join([spell(row.named_by, keys), *changed])


class Footnotes:
    """The tags and warnings of some rows. A warning that holds for only some of them gets a letter."""

    def __init__(self, rows: Sequence[Row]) -> None:
        counts = Counter(warning for row in rows for warning in row.warnings)
        letters = ("".join(word) for size in count(1) for word in product(ascii_lowercase, repeat=size))
        self._letters = {warning: next(letters) for warning, seen in counts.items() if seen < len(rows)}
        self.lines = [
            *(meaning for tag, meaning in MEANINGS.items() if any(tag in row.tags for row in rows)),
            *(warning for warning in counts if warning not in self._letters),
            *(f"({letter}) {warning}" for warning, letter in self._letters.items()),
        ]

    def label(self, row: Row) -> str:
        marks = sorted(self._letters[warning] for warning in row.warnings if warning in self._letters)
        return f"{row.name} ({','.join(marks)})" if marks else row.name
