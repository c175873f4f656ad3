"""Figures with one line per row: ROC, precision and recall, calibration, and the weight search."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gnn_tax.output.figures import GUIDE, line_style
from gnn_tax.report.comparison import EVERYONE, Contest
from gnn_tax.report.curves import FALSE_ALARM_RATES, RECALLS, Curves, calibration
from gnn_tax.report.rows import Row
from gnn_tax.report.runs import Run

WEIGHT_SEARCH = "model/weight_search.csv"
ROOT_TICKS = (0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)


class LineFigures:
    def __init__(self, contest: Contest, curves: Mapping[Run, Curves], label: Callable[[Row], str]) -> None:
        self._rows = contest.section.rows
        self._curves = {row: [curves[run] for run in row.runs] for row in self._rows}
        self._chance = contest.parts[EVERYONE].positives / contest.parts[EVERYONE].size
        self._label = label

    def roc(self) -> Figure:
        figure, axes = _square("False-alarm rate", "Recall")
        for index, row in enumerate(self._rows):
            _band(axes, np.append(0, FALSE_ALARM_RATES), [np.append(0, c.recall) for c in self._curves[row]], index)
        axes.plot([0, 1], [0, 1], **GUIDE)
        self._legend(axes, self._rows, "Chance", "roc_auc", "ROC-AUC in brackets")
        return figure

    def precision_recall(self) -> Figure:
        figure, axes = _square("Recall", "Precision")
        for index, row in enumerate(self._rows):
            _band(axes, RECALLS, [one.precision for one in self._curves[row]], index, step="pre")
        axes.axhline(self._chance, **GUIDE)
        self._legend(axes, self._rows, f"Chance  [{self._chance:.3f}]", "pr_auc", "PR-AUC in brackets")
        return figure

    def calibration(self) -> Figure:
        figure, axes = _square("Predicted probability", "Observed share of positives")
        points = [calibration(self._curves[row]) for row in self._rows]
        for index, (predicted, observed) in enumerate(points):
            axes.plot(predicted, observed, marker="o", markersize=2.5, clip_on=False, **line_style(index))
        top = min(1, 1.1 * max(np.max(pair) for pair in points))
        if self._chance < 0.15:
            # Rare positives crowd into the corner, and a logarithm would drop a bin with none.
            for axis, set_scale in ((axes.xaxis, axes.set_xscale), (axes.yaxis, axes.set_yscale)):
                set_scale("function", functions=(lambda value: np.sqrt(np.maximum(value, 0)), np.square))
                axis.set_ticks(ROOT_TICKS, [f"{tick:g}" for tick in ROOT_TICKS])
            axes.set(xlabel="Predicted probability (square-root scale)")
        axes.set(xlim=(0, top), ylim=(0, top))
        axes.plot([0, top], [0, top], **GUIDE)
        self._legend(axes, self._rows, "Perfect calibration")
        return figure

    def weight_search(self) -> Figure | None:
        rows = [row for row in self._rows if (row.runs[0].path / WEIGHT_SEARCH).is_file()]
        if not rows:
            return None
        figure = Figure(figsize=(4.2, 2.8))
        axes = figure.add_subplot(xlabel="Weight of a positive (scale_pos_weight)", ylabel="Validation PR-AUC")
        axes.grid()
        for index, row in enumerate(rows):
            style = line_style(index)
            tried = pd.read_csv(row.runs[0].path / WEIGHT_SEARCH).sort_values("weight")
            first = tried["stage"] == tried["stage"].min()
            best = tried.loc[tried["pr_auc"].idxmax()]
            axes.plot(tried["weight"][first], tried["pr_auc"][first], linewidth=0.9, **style)
            axes.plot(tried["weight"][~first], tried["pr_auc"][~first], ".", markersize=2, color=style["color"])
            axes.plot(best["weight"], best["pr_auc"], "*", markersize=8, color=style["color"])
            place = best["weight"], best["pr_auc"]
            axes.annotate(f"{best['weight']:g}", place, (6, 0), textcoords="offset points", va="center")
        self._legend(axes, rows)
        return figure

    def _legend(self, axes: Axes, rows: Sequence[Row], guide: str = "", metric: str = "", title: str = "") -> None:
        handles = [Line2D([], [], **line_style(index)) for index in range(len(rows))]
        labels = [
            self._label(row) + (f"  [{np.mean([one[metric] for one in row.metrics]):.3f}]" if metric else "")
            for row in rows
        ]
        if guide:
            handles.append(Line2D([], [], **GUIDE))
            labels.append(guide)
        axes.legend(handles, labels, title=title, alignment="left", loc="upper left", bbox_to_anchor=(1.02, 1))


def _square(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(3.4, 3.4))
    axes = figure.add_subplot(xlabel=x, ylabel=y, xlim=(-0.01, 1), ylim=(0, 1.01))
    axes.grid()
    return figure, axes


def _band(
    axes: Axes, grid: np.ndarray, seeds: list[np.ndarray], index: int, step: Literal["pre"] | None = None
) -> None:
    style = line_style(index)
    axes.plot(grid, np.mean(seeds, axis=0), drawstyle=f"steps-{step}" if step else "default", **style)
    if len(seeds) > 1:
        low, high = np.min(seeds, axis=0), np.max(seeds, axis=0)
        axes.fill_between(grid, low, high, color=style["color"], alpha=0.15, linewidth=0, step=step)
