"""An explanation in words and as records."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from gnn_tax.explain.candidates import Event, Related, Tie
from gnn_tax.explain.explanation import Explanation
from gnn_tax.explain.sharing import AGE
from gnn_tax.graph.days import UNDATED, to_date
from gnn_tax.graph.snapshot import LABEL_KINDS

METHODS = {"shap": "SHAP", "lime": "LIME", "occlusion": "Occlusion"}
_KINDS = dict(zip(LABEL_KINDS, ("negative label", "positive label"), strict=True))


def name_of(found: Explanation, enterprise: int) -> str | None:
    table = found.inputs.timeline.enterprises
    return table["name"][enterprise].as_py() if "name" in table.column_names else None


def title_of(found: Explanation, enterprise: int) -> str:
    identifier, name = found.inputs.timeline.ids[enterprise].as_py(), name_of(found, enterprise)
    return f"{name} ({identifier})" if name else identifier


def record_of(found: Explanation, enterprise: int) -> dict[str, int]:
    """Its numbers of events and known labels, by kind, without zeros."""
    assert found.snapshot is not None
    kinds = found.snapshot.events_and_labels.items()
    counts = {_KINDS.get(kind, kind): int((events.enterprise == enterprise).sum()) for kind, events in kinds}
    return {kind: count for kind, count in counts.items() if count}


def value_of(found: Explanation, tie: Tie) -> str:
    if tie.contact is not None:
        return found.inputs.timeline.contacts[tie.kind]["value"][tie.contact].as_py()
    return f"{'to' if tie.outgoing else 'from'} {title_of(found, tie.others[0])}"


def headline(found: Explanation) -> str:
    when = "" if found.day == UNDATED else f" on {to_date(found.day)}"
    return f"{title_of(found, found.enterprise)} scores {expit(found.log_odds):.2%}{when}"


def cause_records(found: Explanation) -> list[dict[str, object]]:
    """`type`, `enterprise_id`, `kind`, `description`, `effect` and `score_without`, for each cause."""
    assert found.causes is not None
    ids, records = found.inputs.timeline.ids, []
    for effects in (found.causes.ties, found.causes.related, found.causes.events):
        for cause, effect in effects.items():
            of, enterprise, kind, description = _described(found, cause)
            head = {"type": of, "enterprise_id": None if enterprise is None else ids[enterprise].as_py(), "kind": kind}
            without = float(expit(found.log_odds - effect))
            records.append(head | {"description": description, "effect": effect, "score_without": without})
    return records


def _described(found: Explanation, cause: Tie | Related | Event) -> tuple[str, int | None, str, str]:
    if isinstance(cause, Tie):
        text, others = f"{cause.kind} {value_of(found, cause)}", len(cause.others)
        if cause.contact is None:
            return "tie", cause.others[0], cause.kind, text
        return "tie", None, cause.kind, f"{text}, shared with {others:,} other{'s' * (others > 1)}"
    title = title_of(found, cause.enterprise)
    if isinstance(cause, Related):
        record = ", ".join(f"{count} {kind}" for kind, count in record_of(found, cause.enterprise).items())
        tie = cause.tie
        how = f"shares {tie.kind} {value_of(found, tie)}" if tie.contact is not None else f"is tied by {tie.kind}"
        how = how if cause.via is None else f"is tied to {title_of(found, cause.via)}, which {how}"
        return "enterprise", cause.enterprise, tie.kind, f"{title} has {record or 'no events'} and {how}"
    whose, kind = "itself" if cause.enterprise == found.enterprise else title, _KINDS.get(cause.kind, cause.kind)
    if cause.row is None or cause.age is None:
        return "event", cause.enterprise, cause.kind, f"{whose}: every {kind}"
    date = to_date(found.inputs.timeline.today(found.day) - cause.age)
    attributes = found.inputs.event_attributes(cause.kind, np.array([cause.row]))
    details = "".join(f", {name} {shown(c.iloc[0])}" for name, c in attributes.items() if pd.notna(c.iloc[0]))
    return "event", cause.enterprise, cause.kind, f"{whose}: {kind} on {date}{details}"


def shown(value: object) -> str:
    if pd.isna(value):
        return "empty"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e15 else f"{value:.4g}"
    return str(value)


def strongest(records: list[dict], top: int) -> list[dict]:
    """The `top` largest effects of either sign, in their given order."""
    largest = sorted(range(len(records)), key=lambda n: -abs(records[n]["effect"]))[:top]
    return [records[n] for n in sorted(largest)]


def lines(found: Explanation, top: int) -> Iterator[str]:
    yield f"{headline(found)}. Effects are in log-odds; a positive one raises the score."
    if causes := found.causes:
        if causes.reachable:
            alone = expit(found.log_odds - causes.all_ties)
            yield f"Without its shared contacts and relations it would score {alone:.2%}."
            yield f"Directly related enterprises: {causes.reachable:,}, of which {causes.tested:,} were tested."
        records = cause_records(found)
        for of, heading in {"tie": "Ties", "enterprise": "Related enterprises", "event": "Events"}.items():
            if some := strongest([record for record in records if record["type"] == of], top):
                yield f"\n{heading}: the effect, and the score without it"
                yield from (f"  {r['effect']:+7.3f} {r['score_without']:7.2%}  {r['description']}" for r in some)
    table, methods = found.columns.table, found.columns.methods
    if len(table := table[table[methods[0]] != 0].head(top)):
        if found.columns.base is None:
            yield "\nAttributes: the effect of each against a typical value"
        else:
            names = " and ".join(METHODS[method] for method in methods)
            yield f"\nColumns: {names}, from a base of {expit(found.columns.base):.2%}"
        for row in table.to_dict("records"):
            yield f"  {' '.join(f'{row[name]:+7.3f}' for name in methods)}  {row['column']} = {shown(row['value'])}"


def sharing_lines(weights: pd.DataFrame) -> Iterator[str]:
    if weights.empty:
        yield "This model may see no shared contact or no event, so contacts have no weight."
        return
    event = _KINDS.get(weights["event"][0], weights["event"][0])
    yield f"Weight of a shared contact: the rise in log-odds when one other holder had a {event} {AGE} days ago"
    table = weights.pivot(index="holders", columns="kind", values="one").reset_index()
    yield table.to_string(index=False, float_format="{:+.3f}".format, na_rep="")
