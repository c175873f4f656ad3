"""A table before it has a format: text for readers, and the exact numbers behind it for CSV."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rich.cells import cell_len

from gnn_tax.evaluation.paired import Difference
from gnn_tax.report.rows import ComparisonGroup, Footnotes, Row

MISSING = "–"
TITLES = {
    "pr_auc": "PR-AUC",
    "chance": "Chance",
    "roc_auc": "ROC-AUC",
    "precision_top_1": "P@1%",
    "recall_top_1": "R@1%",
    "precision_top_5": "P@5%",
    "recall_top_5": "R@5%",
    "brier": "Brier",
    "accuracy": "Accuracy",
    "accuracy_majority": "Majority",
    "accuracy_positive": "Of positives",
    "accuracy_negative": "Of negatives",
    "recall_at_threshold": "Recall at threshold",
    "false_alarm_rate": "False alarms",
}


@dataclass(frozen=True)
class Cell:
    """One entry of a table.

    Args:
        text: What a reader sees.
        data: The exact values behind it, by CSV column.
        strong: Whether it is set in bold.
    """

    text: str
    data: dict[str, Any] = field(default_factory=dict)
    strong: bool = False


# By column title.
Cells = dict[str, Cell]


@dataclass(frozen=True)
class Subtable:
    """The lines of a table that stand under one heading.

    Args:
        group: The comparison group that their rows belong to.
        detail: The heading's words after the group's title.
        lines: The row and the cells of each.
        data: Values that CSV repeats on every line.
        names: What some rows are called here, instead of their own names.
    """

    group: ComparisonGroup
    detail: str
    lines: list[tuple[Row, Cells]]
    data: dict[str, Any] = field(default_factory=dict)
    names: dict[Row, str] = field(default_factory=dict)

    @property
    def heading(self) -> str:
        """The text above its lines."""
        return f"{self.group.title} · {self.detail}"


@dataclass(frozen=True)
class ReportTable:
    """A table that can be printed, or written as HTML, CSV, Markdown or LaTeX.

    Args:
        name: The stem of its files.
        title: Its name for readers.
        caption: How to read it.
        subtables: Its lines, by heading.
        footnotes: They add letters to the rows' names.
    """

    name: str
    title: str
    caption: str
    subtables: list[Subtable]
    footnotes: Footnotes

    @property
    def columns(self) -> dict[str, int]:
        """The width of each column with something to show: one seed gives no interval with seeds, for instance."""
        texts: dict[str, set[str]] = {}
        for subtable in self.subtables:
            for _, cells in subtable.lines:
                for title, cell in cells.items():
                    texts.setdefault(title, set()).add(cell.text)
        return {title: max(map(cell_len, [title, *found])) for title, found in texts.items() if found != {MISSING}}

    def grid(self, subtable: Subtable, columns: Collection[str]) -> list[list[Cell]]:
        """The cells of `subtable` in `columns`, each line led by its row's name."""
        return [
            [
                Cell(self.footnotes.label(row, subtable.names.get(row))),
                *(cells.get(title, Cell(MISSING)) for title in columns),
            ]
            for row, cells in subtable.lines
        ]

    def panels(self, width: int) -> list[list[str]]:
        """The columns, in groups that each fit beside the names in `width` characters."""
        names = [line[0].text for subtable in self.subtables for line in self.grid(subtable, ())]
        room = width - min(max(map(cell_len, names)), width // 2)
        needed = {title: 2 + size for title, size in self.columns.items()}
        # Groups of equal length keep a metric beside its differences.
        for count in range(1, len(needed) + 1):
            panels = [group.tolist() for group in np.array_split(np.array(list(needed)), count)]
            if all(sum(needed[title] for title in panel) <= room for panel in panels):
                return panels
        return [[title] for title in needed]


def mean_cell(row: Row, key: str, values: np.ndarray, digits: int) -> Cell:
    """Show a metric's mean over seeds, and its standard deviation if they gave different models.

    Args:
        row: The row that was measured.
        key: The metric's name in CSV.
        values: The metric, `[num_seeds]`.
        digits: Decimals in the text.
    """
    mean = float(values.mean())
    text = MISSING if np.isnan(mean) else f"{mean:.{digits}f}"
    if key in ("chance", "accuracy_majority"):  # facts of the samples, not of a model
        return Cell(text, {key: mean})
    spread = float(values.std(ddof=1)) if row.distinct_models > 1 else np.nan
    return Cell(text if np.isnan(spread) else f"{text} ± {spread:.{digits}f}", {key: mean, f"{key}_sd": spread})


def result_cells(row: Row, keys: Sequence[str], digits: int) -> Cells:
    """Show a row's number of seeds, its metrics and its time.

    Args:
        row: The row that was measured.
        keys: The metrics.
        digits: Decimals in their text.
    """
    seeds, distinct = len(row.runs), row.distinct_models
    shown = str(seeds) if distinct == seeds else f"{distinct} of {seeds}"
    seconds = {
        f"seconds_{stage}": float(np.array([run.metrics["seconds"][stage] for run in row.runs], float).mean())
        for stage in ("prepare", "fit", "score", "total")
    }
    # Preparing is left out because whichever run comes first pays it for all. A recorded run has no times.
    spent = seconds["seconds_fit"] + seconds["seconds_score"]
    return {
        "Seeds": Cell(shown, {"seeds": seeds, "distinct_models": distinct}),
        **{TITLES[key]: mean_cell(row, key, row.values(key), digits) for key in keys},
        "Time (s)": Cell(MISSING if np.isnan(spent) else f"{spent:,.1f}", seconds),
    }


def difference_cells(metric: str, found: Difference | None, digits: int) -> Cells:
    """Show a difference with its interval, and the interval with seeds beside it.

    Args:
        metric: The metric that differs.
        found: The difference, or None for the reference itself.
        digits: Decimals in the text.
    """
    key, title = f"{metric}_difference", f"Δ {TITLES[metric]}"
    if found is None:
        return {title: Cell("reference"), f"{title} with seeds": Cell(MISSING)}
    estimate = _format_signed(found.estimate, digits)
    interval = _interval_cell(key, found.low, found.high, digits)
    text = estimate if interval.text == MISSING else f"{estimate} {interval.text}"
    return {
        title: Cell(text, {key: found.estimate, **interval.data}, interval.strong),
        f"{title} with seeds": _interval_cell(f"{key}_seeds", found.seeds_low, found.seeds_high, digits),
    }


def _interval_cell(key: str, low: float, high: float, digits: int) -> Cell:
    text = MISSING if np.isnan(low) else f"[{_format_signed(low, digits)}, {_format_signed(high, digits)}]"
    return Cell(text, {f"{key}_low": low, f"{key}_high": high}, strong=low > 0 or high < 0)


def _format_signed(value: float, digits: int) -> str:
    return MISSING if np.isnan(value) else f"{value:+.{digits}f}".replace("-", "−")


def format_counts(rows: float, positives: float, split: str) -> str:
    """Say how many `rows` and `positives` a `split` has, for a heading."""
    return f"{rows:,.0f} {split} rows, {positives:,.0f} positive"
