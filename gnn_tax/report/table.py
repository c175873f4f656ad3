"""A table before it has a format: text for readers, and the exact numbers behind it for CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rich.cells import cell_len

from gnn_tax.evaluation.paired import Difference
from gnn_tax.report.rows import Footnotes, Row, Section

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
    text: str
    data: dict[str, Any] = field(default_factory=dict)
    strong: bool = False


@dataclass(frozen=True)
class Block:
    """Lines under one heading, each with its cells by column title."""

    section: Section
    detail: str
    lines: list[tuple[Row, dict[str, Cell]]]
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def heading(self) -> str:
        return f"{self.section.title} · {self.detail}"


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    caption: str
    blocks: list[Block]
    footnotes: Footnotes

    @property
    def columns(self) -> list[str]:
        """Those with something to show: one seed gives no interval with seeds, for instance."""
        titles = dict.fromkeys(title for _, cells in self._lines() for title in cells)
        filled = {title for _, cells in self._lines() for title, cell in cells.items() if cell.text != MISSING}
        return [title for title in titles if title in filled]

    def grid(self, block: Block, columns: Sequence[str]) -> list[list[Cell]]:
        """The block's lines, each led by its row's name."""
        return [
            [Cell(self.footnotes.label(row)), *(cells.get(title, Cell(MISSING)) for title in columns)]
            for row, cells in block.lines
        ]

    def panels(self, width: int) -> list[list[str]]:
        """The columns, in groups that each fit beside the names in `width` characters."""
        room = width - min(max(cell_len(self.footnotes.label(row)) for row, _ in self._lines()), width // 2)
        needed = {
            title: 2 + max(len(title), *(cell_len(cells[title].text) for _, cells in self._lines() if title in cells))
            for title in self.columns
        }
        # Groups of equal length keep a metric beside its differences.
        for count in range(1, len(needed) + 1):
            panels = [group.tolist() for group in np.array_split(np.array(list(needed)), count)]
            if all(sum(needed[title] for title in panel) <= room for panel in panels):
                return panels
        return [[title] for title in needed]

    def _lines(self) -> Iterator[tuple[Row, dict[str, Cell]]]:
        return (line for block in self.blocks for line in block.lines)


def mean_cell(row: Row, key: str, values: Sequence[float] | np.ndarray, digits: int) -> Cell:
    values = np.asarray(values, dtype=float)
    mean, spread = float(values.mean()), row.spread(values)
    text = MISSING if np.isnan(mean) else f"{mean:.{digits}f}"
    if key in ("chance", "accuracy_majority"):  # facts of the samples, not of a model
        return Cell(text, {key: mean})
    return Cell(text if np.isnan(spread) else f"{text} ± {spread:.{digits}f}", {key: mean, f"{key}_sd": spread})


def metric_cells(row: Row, keys: Sequence[str], digits: int) -> dict[str, Cell]:
    return {TITLES[key]: mean_cell(row, key, [one[key] for one in row.metrics], digits) for key in keys}


def seeds_cell(row: Row) -> Cell:
    seeds, distinct = len(row.runs), row.distinct
    text = str(seeds) if distinct == seeds else f"{distinct} of {seeds}"
    return Cell(text, {"seeds": seeds, "distinct_models": distinct})


def time_cell(row: Row) -> Cell:
    """Fitting and scoring. Preparing is left out because whichever run comes first pays it for all."""
    means = {
        f"seconds_{stage}": float(np.mean([run.metrics["seconds"][stage] for run in row.runs]))
        for stage in ("prepare", "fit", "score", "total")
    }
    return Cell(f"{means['seconds_fit'] + means['seconds_score']:,.1f}", means)


def difference_cells(metric: str, found: Difference | None, digits: int) -> dict[str, Cell]:
    """`found` is None for the reference itself."""
    key, title = f"{metric}_difference", f"Δ {TITLES[metric]}"
    if found is None:
        return {title: Cell("reference"), f"{title} with seeds": Cell(MISSING)}
    estimate = _signed(found.estimate, digits)
    interval = _interval_cell(key, found.low, found.high, digits)
    text = estimate if interval.text == MISSING else f"{estimate} {interval.text}"
    return {
        title: Cell(text, {key: found.estimate, **interval.data}, interval.strong),
        f"{title} with seeds": _interval_cell(f"{key}_seeds", found.seeds_low, found.seeds_high, digits),
    }


def _interval_cell(key: str, low: float, high: float, digits: int) -> Cell:
    text = MISSING if np.isnan(low) else f"[{_signed(low, digits)}, {_signed(high, digits)}]"
    return Cell(text, {f"{key}_low": low, f"{key}_high": high}, strong=low > 0 or high < 0)


def _signed(value: float, digits: int) -> str:
    return MISSING if np.isnan(value) else f"{value:+.{digits}f}".replace("-", "−")


def counted(rows: float, positives: float, split: str) -> str:
    return f"{rows:,.0f} {split} rows, {positives:,.0f} positive"
