"""Which figures a report has."""

from dataclasses import dataclass

from matplotlib.figure import Figure

from gnn_tax.console import track
from gnn_tax.output.figures import paper_style, render
from gnn_tax.report import line_figures, panel_figures
from gnn_tax.report.comparison import Comparison
from gnn_tax.report.options import Options
from gnn_tax.report.rows import ALL_SAMPLES, ComparisonGroup

BAND = "Lines are means over seeds, and bands their range."
CAPTIONS = {
    "graph_features": "What each graph feature adds to the same model without it, and what it costs. Thick lines are "
    "paired intervals; thin ones also allow for the luck of the seeds.",
    "ablation": "Bars are means over seeds, and dots single seeds. Thick lines are paired intervals; thin "
    "ones also allow for the luck of the seeds.",
    "pr": f"Precision against recall. {BAND}",
    "roc": f"ROC curves. {BAND}",
    "calibration": "Calibrated scores against outcomes, in bins that each expect equally many positives.",
    "slices": "The same comparison within each slice, each on its own scale.",
    "confusion": "Alarms where the model's own probability exceeds 0.5: counts, as means over seeds, and "
    "shares of the true class.",
    "weight_search": "The search for the class weight, for each row's first seed. The line is the first "
    "stage, dots are the later ones, and the star is the best.",
}


@dataclass(frozen=True)
class Drawing:
    """A rendered figure.

    Args:
        name: The stem of its files.
        heading: The title of its comparison group.
        caption: How to read it.
        files: Its content by format.
    """

    name: str
    heading: str
    caption: str
    files: dict[str, bytes]


def draw_figures(comparison: Comparison) -> list[Drawing]:
    """Render the figures of each group in `comparison`. Their names are numbered if there are several groups."""
    options, groups = comparison.options, comparison.groups
    if not options.figures:
        return []
    words = [group.title for group in groups] + [text for row in comparison.rows for text in (row.name, *row.warnings)]
    # The page shows the SVG.
    formats = list(dict.fromkeys(["svg", *options.figures]))
    drawings = []
    with paper_style(" ".join(words)):
        for number, group in enumerate(track(groups, "Drawing figures"), start=1):
            suffix = f"_{number}" if len(groups) > 1 else ""
            for name, figure in _plot_group(group, options).items():
                rows = "validation rows" if name == "weight_search" else f"{options.split} rows, {group.period}"
                files = render(figure, f"{group.title} · {rows}", group.footnotes.lines, formats)
                drawings.append(Drawing(name + suffix, group.title, CAPTIONS[name], files))
    return drawings


def _plot_group(group: ComparisonGroup, options: Options) -> dict[str, Figure]:
    slices = [name for name in group.slices if name != ALL_SAMPLES]
    figures = {
        "graph_features": panel_figures.plot_gains(group, options) if group.gains else None,
        "ablation": panel_figures.plot_bars(group, [ALL_SAMPLES], options),
        "pr": line_figures.plot_precision_recall(group),
        "roc": line_figures.plot_roc(group),
        "calibration": line_figures.plot_calibration(group),
        "weight_search": line_figures.plot_weight_search(group),
        "confusion": panel_figures.plot_confusion(group),
        "slices": panel_figures.plot_bars(group, slices, options) if slices else None,
    }
    return {name: figure for name, figure in figures.items() if figure is not None}
