"""Which figures a report has."""

from dataclasses import dataclass

from gnn_tax.console import track
from gnn_tax.output.figures import paper_style, render
from gnn_tax.report.comparison import Comparison, Contest
from gnn_tax.report.line_figures import LineFigures
from gnn_tax.report.panel_figures import PanelFigures
from gnn_tax.report.rows import Footnotes

BAND = "Lines are means over seeds, and bands their range."
CAPTIONS = {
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
    name: str
    section: str
    caption: str
    files: dict[str, bytes]  # by format


def draw_figures(comparison: Comparison) -> list[Drawing]:
    if not comparison.options.figures:
        return []
    words = [contest.section.title for contest in comparison.contests]
    words += [text for row in comparison.rows for text in (row.name, *row.warnings)]
    numbered = list(enumerate(comparison.contests, start=1))
    with paper_style(" ".join(words)):
        return [
            drawing
            for number, contest in track(numbered, "Drawing figures")
            for drawing in _draw(comparison, contest, f"_{number}" if len(numbered) > 1 else "")
        ]


def _draw(comparison: Comparison, contest: Contest, suffix: str) -> list[Drawing]:
    options, footnotes = comparison.options, Footnotes(contest.section.rows)
    lines = LineFigures(contest, comparison.curves, footnotes.label)
    panels = PanelFigures(contest, options, footnotes.label)
    figures = {
        "ablation": panels.ablation(),
        "pr": lines.precision_recall(),
        "roc": lines.roc(),
        "calibration": lines.calibration(),
        "weight_search": lines.weight_search(),
        "confusion": panels.confusion(),
        "slices": panels.slices(),
    }
    # The page shows the SVG.
    formats = list(dict.fromkeys(["svg", *options.figures]))
    drawings = []
    for name, figure in figures.items():
        if figure is not None:
            rows = "validation rows" if name == "weight_search" else f"{options.split} rows, {contest.period}"
            files = render(figure, f"{contest.section.title} · {rows}", footnotes.lines, formats)
            drawings.append(Drawing(name + suffix, contest.section.title, CAPTIONS[name], files))
    return drawings
