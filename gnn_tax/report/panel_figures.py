"""Figures that set rows side by side: the ablation chart, the slices and the confusion matrices."""

import textwrap
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gnn_tax.evaluation.ranking import ratio
from gnn_tax.output.figures import GUIDE, line_style
from gnn_tax.report.comparison import EVERYONE, Contest, Part
from gnn_tax.report.contents import CONFUSION
from gnn_tax.report.options import Options
from gnn_tax.report.rows import Row
from gnn_tax.report.table import TITLES


class PanelFigures:
    def __init__(self, contest: Contest, options: Options, label: Callable[[Row], str]) -> None:
        self._contest = contest
        self._rows = contest.section.rows
        self._metric = options.metrics[0]
        self._interval = f"{options.confidence * 100:g}% interval"
        self._label = label

    def ablation(self) -> Figure:
        part = self._contest.parts[EVERYONE]
        figure, panels = self._strips(1, 2 if part.differences else 1, width=2.4)
        self._values(panels[0, 0], part)
        if part.differences:
            self._differences(panels[0, 1], part)
        return figure

    def slices(self) -> Figure | None:
        parts = {name: part for name, part in self._contest.parts.items() if name != EVERYONE}
        if not parts:
            return None
        paired = bool(self._contest.parts[EVERYONE].differences)
        figure, panels = self._strips(len(parts), 1 + paired, width=2.4)
        for line, (name, part) in zip(panels, parts.items(), strict=True):
            self._values(line[0], part)
            title = f"{name.capitalize()}: {part.size:,} rows, {part.positives:,} positive"
            line[0].set_title(title, loc="left", fontweight="bold")
            if paired:
                self._differences(line[1], part)
        for axes in panels[:-1].flat:
            axes.set_xlabel("")
        return figure

    def confusion(self) -> Figure:
        across = min(len(self._rows), 4)
        down = -(-len(self._rows) // across)
        figure = Figure(figsize=(1.6 * across, 1.9 * down))
        grid = figure.add_gridspec(down, across, left=0, right=1, bottom=0, top=1, wspace=0.15, hspace=0.5)
        for index, row in enumerate(self._rows):
            axes = figure.add_subplot(grid[index])
            _matrix(axes, np.mean([[one[key] for key in CONFUSION] for one in row.metrics], axis=0).reshape(2, 2))
            axes.set_title(textwrap.fill(self._label(row), 24), fontsize=7.5)
            axes.set_xticks([0.5, 1.5], ["No alarm", "Alarm"])
            axes.set_yticks([0.5, 1.5], ["Negative", "Positive"] if index % across == 0 else ["", ""])
        return figure

    def _strips(self, down: int, across: int, width: float) -> tuple[Figure, np.ndarray]:
        """Panels [down, across], each with one line per row. Sizes are in inches."""
        height, gap = 0.21 * len(self._rows) + 0.1, 0.55
        figure = Figure(figsize=(width * across, height * down + gap * (down - 1)))
        spacing = {"left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.12, "hspace": gap / height}
        panels = figure.subplots(down, across, squeeze=False, gridspec_kw=spacing)
        for axes in panels.flat:
            axes.set(ylim=(len(self._rows) - 0.4, -0.6), yticks=[])
            axes.grid(axis="x")
            axes.locator_params(axis="x", nbins=4)
            axes.tick_params(axis="y", length=0)
            axes.spines["left"].set_visible(False)
        for axes in panels[:, 0]:
            axes.set_yticks(range(len(self._rows)), [self._label(row) for row in self._rows])
        return figure, panels

    def _values(self, axes: Axes, part: Part) -> None:
        seeds = [part.values[row][self._metric] for row in self._rows]
        means = [values.mean() for values in seeds]
        colours = [line_style(index)["color"] for index in range(len(seeds))]
        axes.barh(range(len(seeds)), np.nan_to_num(means), height=0.62, color=colours, alpha=0.55)
        for place, (row, values) in enumerate(zip(self._rows, seeds, strict=True)):
            if row.distinct > 1:
                axes.plot(values, np.full(len(values), place), ".", color="0.15", markersize=2.5)
            end = values.max(), place
            axes.annotate(f"{means[place]:.3f}", end, (4, 0), textcoords="offset points", va="center", size=7)
        chance = {"pr_auc": part.positives / part.size, "roc_auc": 0.5}.get(self._metric)
        if chance is not None:
            axes.axvline(chance, **GUIDE)
        axes.set_xlim(0, 1.22 * (np.nan_to_num(np.concatenate(seeds)).max() or 1))
        axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(1, axes.get_xlim()[1])])
        axes.set_xlabel(TITLES[self._metric] + (" (dashed: chance)" if chance is not None else ""))

    def _differences(self, axes: Axes, part: Part) -> None:
        axes.axvline(0, color="0.3", linewidth=0.7)
        for place, row in enumerate(self._rows):
            if row not in part.differences:
                axes.plot(0, place, "o", color="0.3", markerfacecolor="white")
                continue
            found, colour = part.differences[row][self._metric], line_style(place)["color"]
            axes.plot([found.seeds_low, found.seeds_high], [place] * 2, color=colour, linewidth=0.6)
            axes.plot([found.low, found.high], [place] * 2, color=colour, linewidth=2, solid_capstyle="butt")
            axes.plot(found.estimate, place, "o", color=colour, markersize=4)
        axes.set_xlabel(f"Δ from reference (○), {self._interval}")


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
