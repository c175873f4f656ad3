"""Which tables a report has, and what stands in them."""

from collections.abc import Callable

import numpy as np

from gnn_tax.evaluation.metrics import RANKING_METRICS, auc_grade
from gnn_tax.report.comparison import EVERYONE, Comparison, Contest
from gnn_tax.report.rows import Footnotes, Row
from gnn_tax.report.runs import Run, flatten
from gnn_tax.report.table import (
    TITLES,
    Block,
    Cell,
    Table,
    counted,
    difference_cells,
    mean_cell,
    metric_cells,
    seeds_cell,
    time_cell,
)

Cells = dict[str, Cell]

HEADLINE = ("pr_auc", "chance", *list(RANKING_METRICS)[1:], "brier")
DECISIONS = (
    "accuracy",
    "accuracy_majority",
    "accuracy_positive",
    "accuracy_negative",
    "recall_at_threshold",
    "false_alarm_rate",
)
CONFUSION = ("true_negatives", "false_positives", "false_negatives", "true_positives")


class Contents:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._options = comparison.options
        self._footnotes = Footnotes(comparison.rows)

    def tables(self) -> list[Table]:
        """Those fit for a paper."""
        tables = [self._results(), self._differences(), self._slices(), self._decisions()]
        return [table for table in tables if table.blocks]

    def appendix(self) -> list[Table]:
        return [table for table in (self._settings(), self._runs()) if table.columns]

    def _results(self) -> Table:
        def cells(row: Row) -> Cells:
            metrics = metric_cells(row, HEADLINE, self._options.digits)
            return {"Seeds": seeds_cell(row), **metrics, "Time (s)": time_cell(row)}

        caption = (
            "Mean ± standard deviation over seeds. PR-AUC is average precision, and chance is that of a "
            "random ranking. P@ and R@ are precision and recall among the highest scores. Time is fitting "
            "and scoring."
        )
        return self._by_row("results", "Results", caption, cells)

    def _differences(self) -> Table:
        blocks = [
            self._part_block(contest, EVERYONE, len(self._options.metrics))
            for contest in self._comparison.contests
            if contest.parts[EVERYONE].differences
        ]
        caption = (
            f"Each row's mean over seeds minus the reference's, with a {self._options.confidence * 100:g}% "
            f"paired bootstrap interval from {self._options.resamples:,} resamples of enterprises; bold "
            "where it excludes zero. The interval with seeds also allows for their luck. Neither allows "
            "for dependence within hubs or for multiple comparisons."
        )
        if self._options.reference is None:
            caption += " The reference is the row with the best validation PR-AUC."
        return Table("differences", "Paired differences", caption, blocks, self._footnotes)

    def _slices(self) -> Table:
        contests = self._comparison.contests
        blocks = [self._part_block(one, name, 1) for one in contests for name in one.parts if name != EVERYONE]
        caption = (
            "Each slice is ranked on its own, so read a figure against that slice's chance level. Repeat "
            "offenders had a target event before the sample's date; linked enterprises were tied to "
            "another by then. Intervals are paired bootstrap intervals, bold where they exclude zero."
        )
        return Table("slices", "Slices", caption, blocks, self._footnotes)

    def _decisions(self) -> Table:
        def cells(row: Row) -> Cells:
            means = {key: float(np.mean([one[key] for one in row.metrics])) for key in (*CONFUSION, "roc_auc")}
            grade = auc_grade(means["roc_auc"])
            metrics = metric_cells(row, DECISIONS, self._options.digits)
            return {**metrics, "AUC grade": Cell(grade, {**means, "auc_grade": grade})}

        rates = sorted({row.settings.get("false_alarm_rate", "(unrecorded)") for row in self._comparison.rows})
        caption = (
            "Lee and Kim's accuracies, with an alarm where the model's own probability exceeds 0.5; always "
            "naming the larger class scores Majority. The threshold was set on validation rows for a "
            f"false-alarm rate of {' or '.join(rates)}. The grade is Zheng and Li's word for the ROC-AUC."
        )
        return self._by_row("decisions", "The papers' measures", caption, cells)

    def _settings(self) -> Table:
        rows = self._comparison.rows
        keys = sorted({key for row in rows for key in row.settings})
        varied = [key for key in keys if len({row.settings[key] for row in rows if key in row.settings}) > 1]

        def cells(row: Row) -> Cells:
            return {key: Cell(row.settings[key], {key: row.settings[key]}) for key in varied if key in row.settings}

        return self._by_row("settings", "Settings", "Every setting whose value differs between rows.", cells)

    def _runs(self) -> Table:
        def cells(run: Run, metrics: dict[str, float]) -> Cells:
            facts = ", ".join(f"{key}={value}" for key, value in flatten(run.record["facts"]).items())
            digests = {f"{part}_digest": digest for part, digest in run.origin.items()}
            return {
                "Seed": Cell(str(run.seed), {"seed": run.seed, **metrics}),
                **{TITLES[key]: Cell(f"{metrics[key]:.{self._options.digits}f}") for key in ("pr_auc", "roc_auc")},
                "Folder": Cell(str(run.path), {"folder": str(run.path), **digests}),
                "Facts": Cell(facts, {"facts": facts}),
            }

        blocks = [
            self._block(
                contest,
                EVERYONE,
                [
                    (row, cells(run, dict(metrics)))
                    for row in contest.section.rows
                    for run, metrics in zip(row.runs, row.metrics, strict=True)
                ],
            )
            for contest in self._comparison.contests
        ]
        return Table("runs", "Runs", "Every run that is counted.", blocks, self._footnotes)

    def _by_row(self, name: str, title: str, caption: str, cells: Callable[[Row], Cells]) -> Table:
        blocks = [
            self._block(contest, EVERYONE, [(row, cells(row)) for row in contest.section.rows])
            for contest in self._comparison.contests
        ]
        return Table(name, title, caption, blocks, self._footnotes)

    def _part_block(self, contest: Contest, name: str, shown: int) -> Block:
        """The first `shown` metrics of each row on one part of the samples, beside their differences."""
        part, digits = contest.parts[name], self._options.digits
        lines = []
        for row in contest.section.rows:
            cells: Cells = {}
            for metric in self._options.metrics[:shown]:
                cells[TITLES[metric]] = mean_cell(row, metric, part.values[row][metric], digits)
                if name != EVERYONE:
                    cells["Chance"] = mean_cell(row, "chance", [part.positives / part.size] * 2, digits)
                if row in part.differences:
                    cells |= difference_cells(metric, part.differences[row][metric], digits)
                elif part.differences:
                    cells |= difference_cells(metric, None, digits)
            lines.append((row, cells))
        block = self._block(contest, name, lines)
        block.data["reference"] = contest.reference.name if contest.reference else ""
        return block

    def _block(self, contest: Contest, name: str, lines: list[tuple[Row, Cells]]) -> Block:
        part, split = contest.parts[name], self._options.split
        size = counted(part.size, part.positives, split)
        data = {"as_of": contest.period, "split": split, "slice": name, "rows": part.size, "positives": part.positives}
        detail = f"{contest.period} · {size}" if name == EVERYONE else f"{name.capitalize()}: {size}"
        return Block(contest.section, detail, lines, data)
