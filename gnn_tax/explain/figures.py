"""The subgraph, the columns' effects and the weight of a contact, each as files by format."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gnn_tax.explain.explanation import Explanation
from gnn_tax.explain.sharing import AGE
from gnn_tax.explain.words import METHODS, headline, name_of, record_of, shown, value_of
from gnn_tax.inspection.drawing import draw
from gnn_tax.inspection.neighbourhood import Firm, Neighbourhood, Tie
from gnn_tax.output.figures import COLOURS, GUIDE, line_style, paper_style, render

FORMATS = ("png", "svg")


@dataclass(frozen=True)
class _WeighedFirm(Firm):
    note: str

    @property
    def record(self) -> str:
        return " ".join(filter(None, [self.note, super().record]))


def subgraph(found: Explanation, top: int, notes: Sequence[str]) -> dict[str, bytes]:
    """The `top` ties and `top` related enterprises with the largest effects."""
    causes = found.causes
    assert causes is not None

    def firm(row: int, note: str = "") -> Firm:
        return _WeighedFirm(found.inputs.timeline.ids[row].as_py(), name_of(found, row), record_of(found, row), note)

    related = sorted(causes.related, key=lambda other: -abs(causes.related[other]))[:top]
    chosen = sorted(causes.ties, key=lambda tie: -abs(causes.ties[tie]))[:top]
    ties = []
    for tie in dict.fromkeys([*chosen, *(other.tie for other in related)]):
        firms = [
            firm(other.enterprise, f"[{causes.related[other]:+.2f}{'' if other.via is None else ', 2 hops'}]")
            for other in related
            if other.tie is tie or other.enterprise in tie.others
        ]
        firms.sort(key=lambda some: -sum(some.events.values()))
        value = value_of(found, tie) if tie.contact is not None else "outgoing" if tie.outgoing else "incoming"
        ties.append(Tie(tie.kind, f"[{causes.ties.get(tie, 0):+.2f}] {value}", len(tie.others), firms))
    legend = "Only what moved the score most is drawn. In brackets: how far the log-odds fall without it."
    return draw(Neighbourhood(firm(found.enterprise), ties, 0), headline(found), [legend, *notes], FORMATS)


def column_bars(found: Explanation, top: int, notes: Sequence[str]) -> dict[str, bytes]:
    table, methods = found.columns.table.head(top), found.columns.methods
    labels = [f"{name} = {shown(value)[:30]}" for name, value in zip(table["column"], table["value"], strict=True)]
    with paper_style("".join([headline(found), *labels])):
        figure = Figure(figsize=(4, 0.6 + 0.25 * len(table)))
        axes, height = figure.subplots(), 0.8 / len(methods)
        for number, method in enumerate(methods):
            y = np.arange(len(table)) - 0.4 + (number + 0.5) * height
            axes.barh(y, table[method], height, color=COLOURS[number], label=METHODS[method])
        axes.axvline(0, **GUIDE)
        axes.set(yticks=range(len(table)), yticklabels=labels, xlabel="Effect on the log-odds")
        axes.invert_yaxis()
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return render(figure, headline(found), notes, FORMATS)


def weight_curves(weights: pd.DataFrame, notes: Sequence[str]) -> dict[str, bytes]:
    heading = f"The weight of a shared contact, after {weights['event'][0]} {AGE} days ago"
    with paper_style("".join([heading, *weights["kind"]])):
        figure = Figure(figsize=(6.4, 2.3))
        panels = figure.subplots(1, 2, sharey=True)
        titles = {"one": "At one other holder", "tenth": "At a tenth of the holders, at least one"}
        for axes, (column, title) in zip(panels, titles.items(), strict=True):
            for number, (kind, some) in enumerate(weights.groupby("kind")):
                axes.plot(some["holders"], some[column], marker="o", label=kind, **line_style(number))
            axes.axhline(0, **GUIDE)
            axes.set(title=title, xlabel="Enterprises that share the contact")
            axes.set_xscale("log", base=4)
            axes.xaxis.set_major_formatter("{x:,.0f}")
        panels[0].set_ylabel("Rise in a holder's log-odds")
        panels[0].legend()
        return render(figure, heading, notes, FORMATS)
