"""Figures that set rows side by side: the ablation chart, gains, slices and the confusion matrices."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gnn_tax.evaluation.paired import Difference
from gnn_tax.ops.sparse import ratio
from gnn_tax.output.figures import GUIDE, line_style
from gnn_tax.report.baselines import by_model
from gnn_tax.report.contents import CONFUSION
from gnn_tax.report.options import Options
from gnn_tax.report.rows import ALL_SAMPLES, ComparisonGroup, FeatureGain, Row, SliceResults
from gnn_tax.report.table import TITLES


def plot_bars(group: ComparisonGroup, slices: list[str], options: Options) -> Figure:
    """Plot each row's leading metric as a bar, beside its difference from the reference.

    Args:
        group: The rows and their results.
        slices: The keys of `group.slices` that get a line of panels each.
        options: They give the metric and the level of the intervals.
    """
    paired = bool(group.slices[ALL_SAMPLES].differences)
    figure, panels = _panel_grid([group.footnotes.label(row) for row in group.rows], len(slices), 1 + paired)
    for line, name in zip(panels, slices, strict=True):
        results = group.slices[name]
        _bars(line[0], group.rows, results, options.metrics[0])
        if name != ALL_SAMPLES:
            title = f"{name.capitalize()}: {results.size:,} rows, {results.positives:,} positive"
            line[0].set_title(title, loc="left", fontweight="bold")
        if paired:
            _intervals(line[1], group.rows, results, options.metrics[0])
            line[1].set_xlabel(f"Δ from reference (○), {options.confidence * 100:g}% interval")
    for axes in panels[:-1].flat:
        axes.set_xlabel("")
    return figure


def plot_gains(group: ComparisonGroup, options: Options) -> Figure:
    """Plot what graph features add to each model of `group`, by the first metric of `options`, and their cost."""
    models, metric = by_model(group.gains), options.metrics[0]
    names = list(dict.fromkeys(_gain_name(group, gain) for gain in group.gains))
    figure, panels = _panel_grid(names, 1, len(models) + 1)
    *of_models, costs = panels[0]
    for number, (axes, (model, gains)) in enumerate(zip(of_models, models.items(), strict=True)):
        axes.axvline(0, color="0.3", linewidth=0.7)
        for gain in gains:
            _interval(axes, gain.differences[metric], names.index(_gain_name(group, gain)), line_style(number)["color"])
        axes.set_title(textwrap.fill(model, 36), loc="left", fontweight="bold")
        axes.set_xlabel(f"Δ {TITLES[metric]} over {group.gains[0].over}, {options.confidence * 100:g}%")
        if number:
            axes.sharex(of_models[0])
            axes.autoscale(axis="x")
    seconds = {_gain_name(group, gain): gain.cost("seconds") for gain in group.gains}
    bars = costs.barh(range(len(names)), np.nan_to_num([seconds[name] for name in names]), height=0.62, color="0.7")
    costs.bar_label(
        bars, ["" if np.isnan(seconds[name]) else f"{seconds[name]:,.2f}" for name in names], padding=3, size=7
    )
    costs.margins(x=0.2)
    costs.set_xlabel("Seconds to compute F4")
    return figure


def _gain_name(group: ComparisonGroup, gain: FeatureGain) -> str:
    """Its footnotes are those of any model, and its baseline is named unless that is the usual one."""
    name = gain.added if gain.over == group.gains[0].over else f"{gain.added}, over {gain.over}"
    alike = [one.row for one in group.gains if (one.added, one.over) == (gain.added, gain.over)]
    return max((group.footnotes.label(row, name) for row in alike), key=len)


def plot_confusion(group: ComparisonGroup) -> Figure:
    """Plot the confusion matrix of each row of `group`, as means over seeds."""
    across = min(len(group.rows), 4)
    down = -(-len(group.rows) // across)
    figure = Figure(figsize=(1.6 * across, 1.9 * down))
    grid = figure.add_gridspec(down, across, left=0, right=1, bottom=0, top=1, wspace=0.15, hspace=0.5)
    for index, row in enumerate(group.rows):
        axes = figure.add_subplot(grid[index])
        _matrix(axes, np.reshape([row.values(key).mean() for key in CONFUSION], (2, 2)))
        axes.set_title(textwrap.fill(group.footnotes.label(row), 24), fontsize=7.5)
        axes.set_xticks([0.5, 1.5], ["No alarm", "Alarm"])
        axes.set_yticks([0.5, 1.5], ["Negative", "Positive"] if index % across == 0 else ["", ""])
    return figure


def _panel_grid(names: list[str], down: int, across: int) -> tuple[Figure, np.ndarray]:
    """Panels `[down, across]`, each with a line for each of `names`. Sizes are in inches."""
    height, gap = 0.21 * len(names) + 0.1, 0.55
    figure = Figure(figsize=(2.4 * across, height * down + gap * (down - 1)))
    spacing = {"left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.12, "hspace": gap / height}
    panels = figure.subplots(down, across, squeeze=False, gridspec_kw=spacing)
    for axes in panels.flat:
        axes.set(ylim=(len(names) - 0.4, -0.6), yticks=[])
        axes.grid(axis="x")
        axes.locator_params(axis="x", nbins=4)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    for axes in panels[:, 0]:
        axes.set_yticks(range(len(names)), names)
    return figure, panels


def _bars(axes: Axes, rows: list[Row], results: SliceResults, metric: str) -> None:
    seeds = [results.values[row][metric] for row in rows]
    means = [values.mean() for values in seeds]
    colours = [line_style(index)["color"] for index in range(len(seeds))]
    axes.barh(range(len(seeds)), np.nan_to_num(means), height=0.62, color=colours, alpha=0.55)
    for place, (row, values) in enumerate(zip(rows, seeds, strict=True)):
        if row.distinct_models > 1:
            axes.plot(values, np.full(len(values), place), ".", color="0.15", markersize=2.5)
        end = values.max(), place
        axes.annotate(f"{means[place]:.3f}", end, (4, 0), textcoords="offset points", va="center", size=7)
    chance = {"pr_auc": results.base_rate, "roc_auc": 0.5}.get(metric)
    if chance is not None:
        axes.axvline(chance, **GUIDE)
    axes.set_xlim(0, 1.22 * (np.nan_to_num(np.concatenate(seeds)).max() or 1))
    axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(1, axes.get_xlim()[1])])
    axes.set_xlabel(TITLES[metric] + (" (dashed: chance)" if chance is not None else ""))


def _intervals(axes: Axes, rows: list[Row], results: SliceResults, metric: str) -> None:
    axes.axvline(0, color="0.3", linewidth=0.7)
    for place, row in enumerate(rows):
        if row not in results.differences:
            axes.plot(0, place, "o", color="0.3", markerfacecolor="white")
            continue
        _interval(axes, results.differences[row][metric], place, line_style(place)["color"])


def _interval(axes: Axes, found: Difference, place: int, colour: str) -> None:
    axes.plot([found.seeds_low, found.seeds_high], [place] * 2, color=colour, linewidth=0.6)
    axes.plot([found.low, found.high], [place] * 2, color=colour, linewidth=2, solid_capstyle="butt")
    axes.plot(found.estimate, place, "o", color=colour, markersize=4)


def _matrix(axes: Axes, counts: np.ndarray) -> None:
    shares = np.nan_to_num(ratio(counts, counts.sum(axis=1, keepdims=True)))
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.15, edgecolors="white", linewidth=1)
    for (truth, alarm), count in np.ndenumerate(counts):
        share = shares[truth, alarm]
        colour = "white" if share > 0.65 else "black"
        text = f"{count:,.0f}\n{share:.1%}"
        axes.text(alarm + 0.5, truth + 0.5, text, ha="center", va="center", color=colour, size=7.5)
    axes.set(aspect="equal", ylim=(2, 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
