"""Each row with graph features beside its baseline: the same model with the same settings, but without them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gnn_tax.evaluation.paired import Difference
from gnn_tax.report.naming import format_name
from gnn_tax.report.rows import Row

_SWITCHES = {"features.known_labels": "known labels", "features.brand_links": "brand links"}
# What may differ between a row and its baseline.
_VARIED = (*_SWITCHES, *(f"features.{key}" for key in ("name", "extra", "f3_ties", "shuffle_links", "shuffle_seed")))


@dataclass
class FeatureGain:
    """What some graph features add to one model.

    Args:
        row: The row that has them.
        baseline: The row that lacks them.
        differences: The first less the second, by metric, once they have been resampled.
    """

    row: Row
    baseline: Row
    differences: dict[str, Difference] = field(default_factory=dict)

    @property
    def model(self) -> str:
        """The row's name, less what tells it from its baseline."""
        name = {key: value for key, value in self.row.named_by.items() if key not in _VARIED}
        return format_name(name)

    @property
    def added(self) -> str:
        """The features, in words."""
        settings = self.row.settings
        shuffled = f"shuffled links, seed {settings.get('features.shuffle_seed', 0)}".removesuffix(", seed 0")
        return ", ".join([*(_additions(self.row) or ["F3"]), *[shuffled] * _is_shuffled(self.row)])

    @property
    def over(self) -> str:
        """What the baseline knows, in words."""
        if self.baseline.settings.get("features.f3") == "false":
            return "attributes"
        return "F3" if _has_ties(self.baseline) else "own history"

    def cost(self, what: str) -> float:
        """The row's F4 `columns` or `seconds`, as `what` says, summed over its features, or NaN if it has none."""
        costs = [run.record["f4"].values() for run in self.row.runs if "f4" in run.record]
        return float(np.mean([sum(one[what] for one in cost) for cost in costs])) if costs else np.nan


def find_gains(rows: Sequence[Row]) -> list[FeatureGain]:
    """Pair those of `rows` that have F4, or else F3, with their baselines. If none has F4, none is paired."""
    gains, plain = [], [row for row in rows if not (_additions(row) or _is_shuffled(row))]
    for row in (row for row in rows if _additions(row) or _has_ties(row)):
        over_f3 = _has_ties(row) and bool(_additions(row))
        found = [one for one in plain if _has_ties(one) == over_f3 and _is_alike(one, row)]
        if same_code := [one for one in found if one.runs[0].origin == row.runs[0].origin] or found:
            gains.append(FeatureGain(row, same_code[0]))
    if not any(_additions(gain.row) for gain in gains):
        return []
    return sorted(gains, key=lambda gain: (gain.over == "F3", bool(_additions(gain.row)), gain.added.startswith("all")))


def by_model(gains: Sequence[FeatureGain]) -> dict[str, list[FeatureGain]]:
    """The `gains` under each one's `model`."""
    return {model: [gain for gain in gains if gain.model == model] for model in sorted({one.model for one in gains})}


def _additions(row: Row) -> list[str]:
    extra = [name for name in row.settings["features.extra"].strip("[]").split(",") if name]
    return [*extra, *(words for key, words in _SWITCHES.items() if row.settings[key] == "true")]


def _is_shuffled(row: Row) -> bool:
    return row.settings.get("features.shuffle_links") == "true"


def _has_ties(row: Row) -> bool:
    f3, f3_ties, links = (row.settings.get(f"features.{key}") for key in ("f3", "f3_ties", "links"))
    return "false" not in (f3, f3_ties) and links != "[]"


def _other_settings(row: Row) -> dict[str, str]:
    """A baseline that reads no tie serves for any kinds of them."""
    varied = _VARIED if _has_ties(row) else (*_VARIED, "features.links")
    return {key: value for key, value in row.settings.items() if key not in varied}


def _is_alike(baseline: Row, row: Row) -> bool:
    """A feature of the user's own changes the digest of their code, so only the package's is compared."""
    one, other = (each.runs[0].record for each in (baseline, row))
    if (one["fingerprint"], one["versions"].get("code")) != (other["fingerprint"], other["versions"].get("code")):
        return False
    return baseline.settings.keys() == row.settings.keys() and _other_settings(baseline).items() <= row.settings.items()
