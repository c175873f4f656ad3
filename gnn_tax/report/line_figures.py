"""Figures with one line per row: ROC, precision and recall, calibration, and the weight search."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gnn_tax.output.figures import GUIDE, line_style
from gnn_tax.report.curves import FALSE_ALARM_RATES, RECALLS, calibration_curve
from gnn_tax.report.rows import ALL_SAMPLES, ComparisonGroup

WEIGHT_SEARCH = "model/weight_search.csv"
ROOT_TICKS = (0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)


def plot_roc(group: ComparisonGroup) -> Figure:
    """Plot the ROC curve of each row of `group`."""
    figure, axes = _square("False-alarm rate", "Recall")
    for index, seeds in enumerate(group.curves.values()):
        _band(axes, np.append(0, FALSE_ALARM_RATES), [np.append(0, one.recall) for one in seeds], index)
    axes.plot([0, 1], [0, 1], **GUIDE)
    _legend(axes, _names_with(group, "roc_auc"), "Chance", "ROC-AUC in brackets")
    return figure


def plot_precision_recall(group: ComparisonGroup) -> Figure:
    """Plot precision against recall for each row of `group`."""
    chance = group.slices[ALL_SAMPLES].base_rate
    figure, axes = _square("Recall", "Precision")
    for index, seeds in enumerate(group.curves.values()):
        _band(axes, RECALLS, [one.precision for one in seeds], index, step="pre")
    axes.axhline(chance, **GUIDE)
    _legend(axes, _names_with(group, "pr_auc"), f"Chance  [{chance:.3f}]", "PR-AUC in brackets")
    return figure


def plot_calibration(group: ComparisonGroup) -> Figure:
    """Plot the reliability diagram of each row of `group`."""
    figure, axes = _square("Predicted probability", "Observed share of positives")
    points = [calibration_curve(seeds) for seeds in group.curves.values()]
    for index, (predicted, observed) in enumerate(points):
        axes.plot(predicted, observed, marker="o", markersize=2.5, clip_on=False, **line_style(index))
    top = min(1, 1.1 * max(np.max(pair) for pair in points))
    if group.slices[ALL_SAMPLES].base_rate < 0.15:
        # Rare positives crowd into the corner, and a logarithm would drop a bin with none.
        for axis, set_scale in ((axes.xaxis, axes.set_xscale), (axes.yaxis, axes.set_yscale)):
            set_scale("function", functions=(lambda value: np.sqrt(np.maximum(value, 0)), np.square))
            axis.set_ticks(ROOT_TICKS, [f"{tick:g}" for tick in ROOT_TICKS])
        axes.set(xlabel="Predicted probability (square-root scale)")
    axes.set(xlim=(0, top), ylim=(0, top))
    axes.plot([0, top], [0, top], **GUIDE)
    _legend(axes, [group.footnotes.label(row) for row in group.rows], "Perfect calibration")
    return figure


def plot_weight_search(group: ComparisonGroup) -> Figure | None:
    """Plot the search for the class weight, if any row of `group` made one."""
    rows = [row for row in group.rows if (row.runs[0].path / WEIGHT_SEARCH).is_file()]
    if not rows:
        return None
    figure = Figure(figsize=(4.2, 2.8))
    axes = figure.add_subplot(xlabel="Weight of a positive (scale_pos_weight)", ylabel="Validation PR-AUC")
    axes.grid()
    for index, row in enumerate(rows):
        style = line_style(index)
        tried = pd.read_csv(row.runs[0].path / WEIGHT_SEARCH).sort_values("weight")
        first = tried["stage"] == tried["stage"].min()
        weight, score = tried.loc[tried["pr_auc"].idxmax(), ["weight", "pr_auc"]]
        axes.plot(tried["weight"][first], tried["pr_auc"][first], linewidth=0.9, **style)
        axes.plot(tried["weight"][~first], tried["pr_auc"][~first], ".", markersize=2, color=style["color"])
        axes.plot(weight, score, "*", markersize=8, color=style["color"])
        axes.annotate(f"{weight:g}", (weight, score), (6, 0), textcoords="offset points", va="center")
    _legend(axes, [group.footnotes.label(row) for row in rows])
    return figure


def _names_with(group: ComparisonGroup, metric: str) -> list[str]:
    return [f"{group.footnotes.label(row)}  [{row.values(metric).mean():.3f}]" for row in group.rows]


def _legend(axes: Axes, names: list[str], guide: str = "", title: str = "") -> None:
    handles = [Line2D([], [], **line_style(index)) for index in range(len(names))]
    if guide:
        handles, names = [*handles, Line2D([], [], **GUIDE)], [*names, guide]
    axes.legend(handles, names, title=title, alignment="left", loc="upper left", bbox_to_anchor=(1.02, 1))


def _square(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(3.4, 3.4))
    axes = figure.add_subplot(xlabel=x, ylabel=y, xlim=(-0.01, 1), ylim=(0, 1.01))
    axes.grid()
    return figure, axes


def _band(axes: Axes, x: np.ndarray, seeds: list[np.ndarray], index: int, step: Literal["pre"] | None = None) -> None:
    style = line_style(index)
    axes.plot(x, np.mean(seeds, axis=0), drawstyle=f"steps-{step}" if step else "default", **style)
    if len(seeds) > 1:
        low, high = np.min(seeds, axis=0), np.max(seeds, axis=0)
        axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0, step=step)
