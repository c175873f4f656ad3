"""Each row with graph features beside its baseline: the same model with the same settings, but without them."""

from collections import Counter
from collections.abc import Sequence

from gnn_tax.features.feature_set import ALL
from gnn_tax.report.naming import format_name
from gnn_tax.report.rows import FeatureGain, Row
from gnn_tax.report.runs import short_extra

_SWITCHES = {"known_labels": "known labels", "brand_links": "brand links"}
# What may differ between a row and its baseline.
_VARIED = [f"features.{key}" for key in (*_SWITCHES, "name", "extra", "f3", "f3_ties", "shuffle_links", "shuffle_seed")]
# How much of F3 a row has.
_ATTRIBUTES, _OWN_HISTORY, _F3 = "attributes", "own history", "F3"


def find_gains(rows: Sequence[Row]) -> list[FeatureGain]:
    """Pair those of `rows` that have F4, or else F3, with their baselines. If none has F4, none is paired."""
    plain = [row for row in rows if not (additions(row) or _is_shuffled(row))]
    gains = [gain for row in rows if (gain := _gain(row, plain))]
    if not any(additions(gain.row) for gain in gains):
        return []
    repeats = Counter((gain.model, gain.added, gain.over) for gain in gains)
    for gain in gains:
        if repeats[gain.model, gain.added, gain.over] > 1:  # as for two versions of one feature
            gain.added = gain.row.name
    return sorted(gains, key=lambda one: (one.over == _F3, bool(additions(one.row)), ALL in additions(one.row)))


def by_model(gains: Sequence[FeatureGain]) -> dict[str, list[FeatureGain]]:
    """The `gains` under each one's `model`."""
    return {model: [gain for gain in gains if gain.model == model] for model in sorted({one.model for one in gains})}


def additions(row: Row) -> list[str]:
    """The graph features of `row` beyond F3, in words."""
    switched = [words for key, words in _SWITCHES.items() if _setting(row, key) == "true"]
    return [*short_extra(row.runs[0].config), *switched]


def _gain(row: Row, plain: list[Row]) -> FeatureGain | None:
    level = _level(row)
    # Shuffling takes F3 away too, so a shuffled row is never held against the true F3.
    adds_f3 = level == _F3 and (_is_shuffled(row) or not additions(row))
    if not (adds_f3 or additions(row)):
        return None
    for over in (_OWN_HISTORY, _ATTRIBUTES) if adds_f3 else (level,):
        if baseline := next((one for one in plain if _level(one) == over and _is_alike(one, row)), None):
            return FeatureGain(row, baseline, _model_name(row), _added_name(row, over, adds_f3), over)
    return None


def _model_name(row: Row) -> str:
    model = format_name({key: value for key, value in row.named_by.items() if key not in _VARIED})
    return ", ".join([model, *(f"no {part.upper()}" for part in ("f1", "f2") if _setting(row, part) == "false")])


def _added_name(row: Row, over: str, adds_f3: bool) -> str:
    added = additions(row)
    words = [*[_F3] * adds_f3, *added]
    if over == _ATTRIBUTES and _setting(row, "own_events") != "false":
        if adds_f3 or {"decayed", ALL} & {*added}:
            words.append("with own events")
        elif any("." in name for name in added):
            words.append("which may read own events")
    if _is_shuffled(row):
        words.append(f"shuffled links, seed {_setting(row, 'shuffle_seed') or 0}".removesuffix(", seed 0"))
    return ", ".join(words)


def _is_shuffled(row: Row) -> bool:
    return _setting(row, "shuffle_links") == "true"


def _setting(row: Row, key: str) -> str | None:
    return row.settings.get(f"features.{key}")


def _level(row: Row) -> str:
    if _setting(row, "f3") == "false":
        return _ATTRIBUTES
    if _setting(row, "f3_ties") != "false" and _setting(row, "links") != "[]":
        return _F3
    return _ATTRIBUTES if _setting(row, "own_events") == "false" else _OWN_HISTORY


def _is_alike(baseline: Row, row: Row) -> bool:
    """In data, settings and all code but that of the features. A baseline without ties serves for any kinds of them."""
    varied = _VARIED if _level(baseline) == _F3 else [*_VARIED, "features.links"]

    def identity(one: Row) -> tuple:
        record, settings = one.runs[0].record, {key: value for key, value in one.settings.items() if key not in varied}
        return settings, record["fingerprint"], *(record["versions"].get(part) for part in ("code", "own_code"))

    return identity(baseline) == identity(row)
