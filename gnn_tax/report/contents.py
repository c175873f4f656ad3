"""Which tables a report has, and what stands in them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from gnn_tax.evaluation.metrics import RANKING_METRICS, auc_grade
from gnn_tax.report.baselines import by_model
from gnn_tax.report.comparison import Comparison
from gnn_tax.report.options import Options
from gnn_tax.report.rows import ALL_SAMPLES, ComparisonGroup, FeatureGain, Footnotes, Row
from gnn_tax.report.runs import format_config
from gnn_tax.report.table import (
    MISSING,
    TITLES,
    Cell,
    Cells,
    ReportTable,
    Subtable,
    difference_cells,
    format_counts,
    mean_cell,
    result_cells,
)

HEADLINE = ("pr_auc", "chance", *list(RANKING_METRICS)[1:], "brier")
ACCURACIES = ("accuracy", "accuracy_majority", "accuracy_positive", "accuracy_negative")
DECISIONS = (*ACCURACIES, "recall_at_threshold", "false_alarm_rate")
CONFUSION = ("true_negatives", "false_positives", "false_negatives", "true_positives")


def main_tables(comparison: Comparison) -> list[ReportTable]:
    """The tables of `comparison` that are fit for a paper, less any that would be empty."""
    tables = [make(comparison) for make in (_graph_features, _results, _differences, _slices, _decisions)]
    return [table for table in tables if table.subtables]


def appendix_tables(comparison: Comparison) -> list[ReportTable]:
    """The settings that differ within `comparison`, if any do, and its single runs."""
    return [table for table in (_settings(comparison), _runs(comparison)) if table.columns]


def _graph_features(comparison: Comparison) -> ReportTable:
    options, subtables = comparison.options, []
    for group in comparison.groups:
        for model, gains in by_model(group.gains).items():
            baselines = {gain.baseline: gain.over for gain in gains if gain.baseline not in [one.row for one in gains]}
            lines = [(row, _gain_cells(group, row, None, options)) for row in baselines]
            lines += [(gain.row, _gain_cells(group, gain.row, gain, options)) for gain in gains]
            table = _subtable(group, ALL_SAMPLES, options.split, lines)
            names = baselines | {gain.row: gain.added for gain in gains}
            subtables.append(replace(table, detail=f"{model} · {table.detail}", names=names))
    caption = (
        f"What each graph feature adds to the same model without it, with a {options.confidence * 100:g}% paired "
        "bootstrap interval; bold where it excludes zero. Nothing allows for multiple comparisons. F4 (s) is computing "
        "the features for all dates, once for all runs. Time is fitting and scoring, and includes F3."
    )
    return ReportTable("graph_features", "Graph features", caption, subtables, Footnotes(comparison.rows))


def _gain_cells(group: ComparisonGroup, row: Row, gain: FeatureGain | None, options: Options) -> Cells:
    """Without a `gain`, the row is a baseline."""
    metric, digits = options.metrics[0], options.digits
    over = Cell(gain.over, {"added": gain.added, "baseline": gain.baseline.name}) if gain else Cell(MISSING)
    columns, seconds = (gain.cost(what) if gain else np.nan for what in ("columns", "seconds"))
    return {
        TITLES[metric]: mean_cell(row, metric, group.slices[ALL_SAMPLES].values[row][metric], digits),
        "Over": over,
        **difference_cells(metric, gain.differences[metric] if gain else None, digits),
        "Columns": Cell(MISSING if np.isnan(columns) else f"{columns:,.0f}", {"f4_columns": columns}),
        "F4 (s)": Cell(MISSING if np.isnan(seconds) else f"{seconds:,.2f}", {"seconds_f4": seconds}),
        "Time (s)": result_cells(row, (), digits)["Time (s)"],
    }


def _results(comparison: Comparison) -> ReportTable:
    caption = (
        "Mean ± standard deviation over seeds. PR-AUC is average precision, and chance is that of a random ranking. "
        "P@ and R@ are precision and recall among the highest scores. Time is fitting and scoring."
    )
    digits = comparison.options.digits
    return _by_row(comparison, "results", "Results", caption, lambda row: [result_cells(row, HEADLINE, digits)])


def _differences(comparison: Comparison) -> ReportTable:
    options = comparison.options
    subtables = [_paired(one, ALL_SAMPLES, options) for one in comparison.groups if one.slices[ALL_SAMPLES].differences]
    caption = (
        f"Each row's mean over seeds minus the reference's, with a {options.confidence * 100:g}% paired bootstrap "
        f"interval from {options.resamples:,} resamples of enterprises; bold where it excludes zero. The interval with "
        "seeds also allows for their luck. Neither allows for dependence within hubs or for multiple comparisons."
    )
    if options.reference is None:
        caption += " The reference is the row with the best validation PR-AUC."
    return ReportTable("differences", "Paired differences", caption, subtables, Footnotes(comparison.rows))


def _slices(comparison: Comparison) -> ReportTable:
    groups, options = comparison.groups, comparison.options
    subtables = [_paired(group, name, options) for group in groups for name in group.slices if name != ALL_SAMPLES]
    caption = (
        "Each slice is ranked on its own, so read a figure against that slice's chance level. Repeat "
        "offenders had a target event before the sample's date; linked enterprises were tied to "
        "another by then. Intervals are paired bootstrap intervals, bold where they exclude zero."
    )
    return ReportTable("slices", "Slices", caption, subtables, Footnotes(comparison.rows))


def _decisions(comparison: Comparison) -> ReportTable:
    def lines(row: Row) -> Iterator[Cells]:
        means = {key: float(row.values(key).mean()) for key in (*CONFUSION, "roc_auc")}
        grade = auc_grade(means["roc_auc"])
        metrics = {TITLES[key]: mean_cell(row, key, row.values(key), comparison.options.digits) for key in DECISIONS}
        yield {**metrics, "AUC grade": Cell(grade, {**means, "auc_grade": grade})}

    rates = sorted({row.settings.get("false_alarm_rate", "(unrecorded)") for row in comparison.rows})
    caption = (
        "Lee and Kim's accuracies, with an alarm where the model's own probability exceeds 0.5; always "
        "naming the larger class scores Majority. The threshold was set on validation rows for a "
        f"false-alarm rate of {' or '.join(rates)}. The grade is Zheng and Li's word for the ROC-AUC."
    )
    return _by_row(comparison, "decisions", "The papers' measures", caption, lines)


def _settings(comparison: Comparison) -> ReportTable:
    configs = [row.settings for row in comparison.rows]
    keys = sorted({key for config in configs for key in config})
    varied = [key for key in keys if len({config[key] for config in configs if key in config}) > 1]

    def lines(row: Row) -> Iterator[Cells]:
        yield {key: Cell(row.settings[key], {key: row.settings[key]}) for key in varied if key in row.settings}

    return _by_row(comparison, "settings", "Settings", "Every setting whose value differs between rows.", lines)


def _runs(comparison: Comparison) -> ReportTable:
    def lines(row: Row) -> Iterator[Cells]:
        for run, metrics in zip(row.runs, row.metrics, strict=True):
            facts = ", ".join(f"{key}={value}" for key, value in format_config(run.record["facts"]).items())
            digests = {f"{part}_digest": digest for part, digest in run.origin.items()}
            yield {
                "Seed": Cell(str(run.seed), {"seed": run.seed, **metrics}),
                **{TITLES[key]: Cell(f"{metrics[key]:.{comparison.options.digits}f}") for key in ("pr_auc", "roc_auc")},
                "Folder": Cell(str(run.path), {"folder": str(run.path), **digests}),
                "Facts": Cell(facts, {"facts": facts}),
            }

    return _by_row(comparison, "runs", "Runs", "Every run that is counted.", lines)


def _by_row(
    comparison: Comparison, name: str, title: str, caption: str, lines_of: Callable[[Row], Iterable[Cells]]
) -> ReportTable:
    """A table on all samples, with a heading for each group and the lines that `lines_of` gives for each row."""
    subtables = []
    for group in comparison.groups:
        lines = [(row, cells) for row in group.rows for cells in lines_of(row)]
        subtables.append(_subtable(group, ALL_SAMPLES, comparison.options.split, lines))
    return ReportTable(name, title, caption, subtables, Footnotes(comparison.rows))


def _paired(group: ComparisonGroup, name: str, options: Options) -> Subtable:
    """Each row's metrics on the slice `name`, beside their differences. A true slice shows only the first metric."""
    results, lines = group.slices[name], []
    for row in group.rows:
        cells: Cells = {}
        for metric in options.metrics if name == ALL_SAMPLES else options.metrics[:1]:
            cells[TITLES[metric]] = mean_cell(row, metric, results.values[row][metric], options.digits)
            if name != ALL_SAMPLES:
                cells["Chance"] = mean_cell(row, "chance", np.array([results.base_rate]), options.digits)
            if results.differences:
                cells |= difference_cells(metric, results.differences.get(row, {}).get(metric), options.digits)
        lines.append((row, cells))
    return _subtable(group, name, options.split, lines, reference=group.reference.name if group.reference else "")


def _subtable(group: ComparisonGroup, name: str, split: str, lines: list[tuple[Row, Cells]], **more: str) -> Subtable:
    size, positives = group.slices[name].size, group.slices[name].positives
    lead = f"{group.period} ·" if name == ALL_SAMPLES else f"{name.capitalize()}:"
    data = {"as_of": group.period, "split": split, "slice": name, "rows": size, "positives": positives, **more}
    return Subtable(group, f"{lead} {format_counts(size, positives, split)}", lines, data)
