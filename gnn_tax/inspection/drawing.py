"""A neighbourhood as a figure: the enterprise, its ties and the related enterprises, from left to right."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from rich.cells import cell_len, set_cell_size

from gnn_tax.inspection.neighbourhood import EnterpriseSummary, Neighbourhood
from gnn_tax.output.figures import COLOURS, paper_style, render

FORMATS = ("png", "svg")
# In inches, which are also the axes' units.
WIDTH, ROW, HALF_BOX = 8.6, 0.36, 0.9
CENTRE_X, TIE_X, OTHER_X = 1.1, 3.7, 6.1
ALARM = COLOURS[1]
TIE_COLOURS = [colour for colour in COLOURS if colour != ALARM]


def draw_neighbourhood(neighbourhood: Neighbourhood, heading: str, notes: Sequence[str]) -> dict[str, bytes]:
    """Draw a neighbourhood, and return the figure's files by format.

    Args:
        neighbourhood: What to draw. An enterprise that several ties show is drawn once.
        heading: The line above the figure.
        notes: Sentences to print under it.
    """
    other_y, tie_y, rows = _layout(neighbourhood)
    kinds = list(dict.fromkeys(tie.kind for tie in neighbourhood.ties))
    with paper_style(repr(neighbourhood)):
        figure = Figure(figsize=(WIDTH, ROW * rows))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(rows - 0.5, -0.5))
        axes.set_axis_off()
        middle = float(np.mean(tie_y)) if tie_y else 0.5
        for tie, y in zip(neighbourhood.ties, tie_y, strict=True):
            colour = TIE_COLOURS[kinds.index(tie.kind) % len(TIE_COLOURS)]
            # Curves bend only between the columns, or one would seem to end in a box that it passes behind.
            left, right = TIE_X - HALF_BOX, TIE_X + HALF_BOX
            axes.plot([left, right if tie.shown else TIE_X], [y, y], color=colour, linewidth=0.8, zorder=1)
            _curve(axes, (CENTRE_X + HALF_BOX, middle), (left, y), colour)
            for other in tie.shown:
                _curve(axes, (right, y), (OTHER_X, other_y[other.enterprise_id]), colour)
            part = f", {len(tie.shown)} shown" if len(tie.shown) < tie.related else ""
            _box(axes, TIE_X, y, [tie.kind, tie.value, f"{tie.related:,} related{part}"], colour)
        for key, other in {other.enterprise_id: other for tie in neighbourhood.ties for other in tie.shown}.items():
            y = other_y[key]
            axes.plot(OTHER_X, y, "o", markersize=6, color=_colour(other))
            axes.text(OTHER_X + 0.1, y, _text(_lines(other)), va="center", fontsize=7, color=_colour(other))
        if neighbourhood.ties:
            axes.plot([CENTRE_X, CENTRE_X + HALF_BOX], [middle, middle], color="0.25", linewidth=0.8, zorder=1)
        _box(axes, CENTRE_X, middle, _lines(neighbourhood.centre), _colour(neighbourhood.centre))
        left_out = [f"{count:,} more ties are not drawn."] if (count := neighbourhood.ties_left_out) else []
        legend = "Enterprises with events are orange, and those with the most are shown first."
        return render(figure, heading, [legend, *left_out, *notes], FORMATS)


def _layout(neighbourhood: Neighbourhood) -> tuple[dict[str, float], list[float], float]:
    """Each tie gets a band of rows for the enterprises that no earlier tie has placed."""
    other_y: dict[str, float] = {}
    tie_y, top = [], 0.0
    for tie in neighbourhood.ties:
        new = [other.enterprise_id for other in tie.shown if other.enterprise_id not in other_y]
        height = max(len(new), 1.7)
        tie_y.append(top + (height - 1) / 2)
        other_y |= {key: tie_y[-1] + n - (len(new) - 1) / 2 for n, key in enumerate(new)}
        top += height
    return other_y, tie_y, max(top, 2)


def _curve(axes: Axes, start: tuple[float, float], end: tuple[float, float], colour: str) -> None:
    bend = (start[0] + end[0]) / 2
    path = Path([start, (bend, start[1]), (bend, end[1]), end], [Path.MOVETO, *[Path.CURVE4] * 3])
    axes.add_patch(PathPatch(path, fill=False, edgecolor=colour, linewidth=0.8))


def _box(axes: Axes, x: float, y: float, lines: list[str], colour: str) -> None:
    frame = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": colour}
    axes.text(x, y, _text(lines), ha="center", va="center", fontsize=7, bbox=frame)


def _lines(enterprise: EnterpriseSummary) -> list[str]:
    return [enterprise.name or enterprise.enterprise_id, f"{enterprise.note} {enterprise.record}".strip()]


def _colour(enterprise: EnterpriseSummary) -> str:
    return ALARM if enterprise.events else "0.25"


def _text(lines: list[str]) -> str:
    flat = [" ".join(line.split()) for line in lines if line]
    return "\n".join(line if cell_len(line) <= 40 else set_cell_size(line, 39) + "…" for line in flat)
