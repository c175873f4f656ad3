"""The subgraph, the columns' effects and the weight of a contact, each as files by format."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gnn_tax.explain.contact_weight import EVENT_AGE
from gnn_tax.explain.explanation import Explanation
from gnn_tax.explain.graph_attribution import strongest
from gnn_tax.explain.text import METHODS, format_cell, headline
from gnn_tax.inspection.drawing import FORMATS, draw_neighbourhood
from gnn_tax.inspection.neighbourhood import Neighbourhood, TieSummary
from gnn_tax.output.figures import COLOURS, GUIDE, line_style, paper_style, render


def draw_subgraph(explanation: Explanation, top: int, notes: Sequence[str]) -> dict[str, bytes]:
    """Draw the ties and related enterprises that have the largest effects.

    Args:
        explanation: It must have `causes`.
        top: The most ties to choose, and the most related enterprises. The ties that lead to those are added.
        notes: Sentences to print under the figure.
    """
    causes, timeline = explanation.causes, explanation.inputs.timeline
    assert causes is not None
    related, ties = {}, []
    for other in strongest(causes.related, top):
        note = f"[{causes.related[other]:+.2f}{'' if other.via is None else ', 2 hops'}]"
        related[other] = replace(explanation.summary_of(other.enterprise), note=note)
    for tie in dict.fromkeys([*strongest(causes.ties, top), *(other.tie for other in related)]):
        shown = [related[other] for other in related if other.tie is tie or other.enterprise in tie.others]
        shown.sort(key=lambda enterprise: -sum(enterprise.events.values()))
        value = f"[{causes.ties.get(tie, 0):+.2f}] {tie.value(timeline)}"
        ties.append(TieSummary(tie.kind, value, len(tie.others), shown))
    neighbourhood = Neighbourhood(explanation.summary_of(explanation.enterprise), ties)
    legend = "Only what moved the score most is drawn. In brackets: how far the log-odds fall without it."
    return draw_neighbourhood(neighbourhood, headline(explanation), [legend, *notes])


def draw_columns(explanation: Explanation, top: int, notes: Sequence[str]) -> dict[str, bytes]:
    """Draw the columns' effects as bars, with a colour for each method.

    Args:
        explanation: It must have at least one column.
        top: The number of columns to draw.
        notes: Sentences to print under the figure.
    """
    table, methods = explanation.columns.table.head(top), explanation.columns.methods
    labels = [f"{row.column} = {format_cell(row.value)[:30]}" for row in table.itertuples()]
    with paper_style("".join([headline(explanation), *labels])):
        figure = Figure(figsize=(4, 0.6 + 0.25 * len(table)))
        axes, height = figure.subplots(), 0.8 / len(methods)
        for number, method in enumerate(methods):
            y = np.arange(len(table)) - 0.4 + (number + 0.5) * height
            axes.barh(y, table[method], height, color=COLOURS[number], label=METHODS[method])
        axes.axvline(0, **GUIDE)
        axes.set(yticks=range(len(table)), yticklabels=labels, xlabel="Effect on the log-odds")
        axes.invert_yaxis()
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return render(figure, headline(explanation), notes, FORMATS)


def draw_contact_weights(weights: pd.DataFrame, notes: Sequence[str]) -> dict[str, bytes]:
    """Draw the `weights` that `contact_weights` measured against the number of holders, with `notes` underneath."""
    heading = f"The weight of a shared contact, after {weights['event'][0]} {EVENT_AGE} days ago"
    with paper_style("".join([heading, *weights["kind"]])):
        figure = Figure(figsize=(6.4, 2.3))
        panels = figure.subplots(1, 2, sharey=True)
        titles = {"one": "At one other holder", "tenth": "At a tenth of the holders, at least one"}
        for axes, (column, title) in zip(panels, titles.items(), strict=True):
            for number, (kind, curve) in enumerate(weights.groupby("kind")):
                axes.plot(curve["holders"], curve[column], marker="o", label=kind, **line_style(number))
            axes.axhline(0, **GUIDE)
            axes.set(title=title, xlabel="Enterprises that share the contact")
            axes.set_xscale("log", base=4)
            axes.xaxis.set_major_formatter("{x:,.0f}")
        panels[0].set_ylabel("Rise in a holder's log-odds")
        panels[0].legend()
        return render(figure, heading, notes, FORMATS)
