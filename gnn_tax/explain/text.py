"""An explanation as lines of text and as records."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from gnn_tax.explain.contact_weight import EVENT_AGE
from gnn_tax.explain.explanation import Explanation
from gnn_tax.explain.graph_attribution import EnterpriseEvent, RelatedEnterprise, strongest
from gnn_tax.graph.days import UNDATED, to_date
from gnn_tax.graph.ties import Tie
from gnn_tax.inspection.neighbourhood import LABEL_NAMES

METHODS = {"shap": "SHAP", "lime": "LIME", "occlusion": "Occlusion"}


def headline(explanation: Explanation) -> str:
    """The enterprise, score and date of an `explanation`, in one line."""
    when = "" if explanation.day == UNDATED else f" on {to_date(explanation.day)}"
    return f"{explanation.summary_of(explanation.enterprise).title} scores {expit(explanation.log_odds):.2%}{when}"


def explanation_lines(explanation: Explanation, top: int) -> Iterator[str]:
    """The `explanation` as it is printed, with the `top` largest effects in each list."""
    yield f"{headline(explanation)}. Effects are in log-odds; a positive one raises the score."
    if causes := explanation.causes:
        if causes.reachable:
            isolated = expit(explanation.log_odds - causes.all_ties)
            yield f"Without its shared contacts and relations it would score {isolated:.2%}."
            yield f"Directly related enterprises: {causes.reachable:,}, of which {causes.tested:,} were tested."
        lists: dict[str, dict] = {"Ties": causes.ties, "Related enterprises": causes.related, "Events": causes.events}
        for heading, effects in lists.items():
            if effects:
                yield f"\n{heading}: the effect, and the score without it"
            for cause in sorted(strongest(effects, top), key=lambda cause: -effects[cause]):
                record = _record(explanation, cause, effects[cause])
                yield "  {effect:+7.3f} {score_without:7.2%}  {description}".format_map(record)
    table, methods, base = explanation.columns.table, explanation.columns.methods, explanation.columns.base
    if len(table := table[table[methods[0]] != 0].head(top)):
        if base is None:
            yield "\nAttributes: the effect of each against a typical value"
        else:
            yield f"\nColumns: {' and '.join(METHODS[method] for method in methods)}, from a base of {expit(base):.2%}"
        for row in table.to_dict("records"):
            numbers = " ".join(f"{row[method]:+7.3f}" for method in methods)
            yield f"  {numbers}  {row['column']} = {format_cell(row['value'])}"


def contact_weight_text(weights: pd.DataFrame) -> str:
    """The `weights` that `contact_weights` measured, as a table with a column for each kind of contact."""
    if weights.empty:
        return "This model may see no shared contact or no event, so contacts have no weight."
    event = LABEL_NAMES.get(weights["event"][0], weights["event"][0])
    title = f"Weight of a shared contact: the rise in log-odds when one other holder had a {event} {EVENT_AGE} days ago"
    table = weights.pivot(index="holders", columns="kind", values="one").reset_index()
    return f"{title}\n" + table.to_string(index=False, float_format="{:+.3f}".format, na_rep="")


def cause_records(explanation: Explanation) -> list[dict[str, object]]:
    """For each tie, related enterprise and event in `explanation`, a row of the file `causes.csv`."""
    causes = explanation.causes
    lists = (causes.ties, causes.related, causes.events) if causes else ()
    return [_record(explanation, cause, effect) for effects in lists for cause, effect in effects.items()]


def format_cell(value: object) -> str:
    """A cell's `value` for a reader, with no more digits than are useful."""
    if pd.isna(value):
        return "empty"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e15 else f"{value:.4g}"
    return str(value)


def _record(explanation: Explanation, cause: Tie | RelatedEnterprise | EnterpriseEvent, effect: float) -> dict:
    if isinstance(cause, Tie):
        enterprise = cause.others[0] if cause.contact is None else None
        category, kind, description = "tie", cause.kind, _describe_tie(explanation, cause)
    elif isinstance(cause, RelatedEnterprise):
        enterprise = cause.enterprise
        category, kind, description = "enterprise", cause.tie.kind, _describe_related(explanation, cause)
    else:
        enterprise = cause.enterprise
        category, kind, description = "event", cause.kind, _describe_event(explanation, cause)
    identifier = None if enterprise is None else explanation.inputs.timeline.ids[enterprise].as_py()
    record = {"type": category, "enterprise_id": identifier, "kind": kind, "description": description}
    return record | {"effect": effect, "score_without": float(expit(explanation.log_odds - effect))}


def _describe_tie(explanation: Explanation, tie: Tie) -> str:
    if tie.contact is None:
        way = "with" if tie.undirected else "to" if tie.outgoing else "from"
        return f"{tie.kind} {way} {explanation.summary_of(tie.others[0]).title}"
    others = len(tie.others)
    return f"{tie.kind} {tie.value(explanation.inputs.timeline)}, shared with {others:,} other{'s' * (others > 1)}"


def _describe_related(explanation: Explanation, related: RelatedEnterprise) -> str:
    other, tie, timeline = explanation.summary_of(related.enterprise), related.tie, explanation.inputs.timeline
    how = f"is tied by {tie.kind}" if tie.contact is None else f"shares {tie.kind} {tie.value(timeline)}"
    if related.via is not None:
        how = f"is tied to {explanation.summary_of(related.via).title}, which {how}"
    return f"{other.title} has {other.record or 'no events'} and {how}"


def _describe_event(explanation: Explanation, event: EnterpriseEvent) -> str:
    whose = "itself" if event.enterprise == explanation.enterprise else explanation.summary_of(event.enterprise).title
    kind = LABEL_NAMES.get(event.kind, event.kind)
    if event.row is None or event.age is None:
        return f"{whose}: every {kind}"
    date = to_date(explanation.inputs.timeline.today(explanation.day) - event.age)
    attributes = explanation.inputs.event_attributes(event.kind, np.array([event.row])).dropna(axis=1)
    details = "".join(f", {name} {format_cell(column.iloc[0])}" for name, column in attributes.items())
    return f"{whose}: {kind} on {date}{details}"
