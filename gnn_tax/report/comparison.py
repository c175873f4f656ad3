"""Everything that a report states, computed from the runs' predictions."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from gnn_tax.console import track
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import evaluate
from gnn_tax.evaluation.paired import Bootstrap, Difference, difference
from gnn_tax.report.baselines import find_gains
from gnn_tax.report.curves import Curves
from gnn_tax.report.options import Options
from gnn_tax.report.reference import set_references
from gnn_tax.report.rows import ALL_SAMPLES, ComparisonGroup, Metrics, Row, SliceResults, group_runs
from gnn_tax.report.runs import ExcludedRun, ReportedRun, read_runs
from gnn_tax.report.samples import PredictionReader, RunPredictions
from gnn_tax.runs.folder import find_runs

T = TypeVar("T")


@dataclass(frozen=True)
class Comparison:
    """The results behind a report.

    Args:
        options: The settings that they were computed with.
        groups: One for each set of samples that runs were scored on.
        excluded: The runs that failed, did not finish, are damaged or repeat another.
        shared_settings: Each `key=value` that holds unless a row's name says otherwise.
    """

    options: Options
    groups: list[ComparisonGroup]
    excluded: list[ExcludedRun]
    shared_settings: list[str]

    @property
    def rows(self) -> list[Row]:
        """The rows of all groups."""
        return [row for group in self.groups for row in group.rows]


def compare(roots: Sequence[Path | str], options: Options) -> Comparison:
    """Compare all runs under `roots`, each once however the roots overlap, as `options` asks."""
    runs, excluded = read_runs({folder.resolve(): folder for root in roots for folder in find_runs(root)}.values())
    reader = PredictionReader(options.split)
    predictions, scored, curves = {}, {}, {}
    for run, result in _in_threads(partial(_evaluate_run, reader), runs, "Reading predictions").items():
        if isinstance(result, ExcludedRun):
            excluded.append(result)
        else:
            predictions[run], metrics, curves[run] = result
            # Runs that were scored on the same samples share one table of them.
            scored[run] = id(predictions[run].samples), metrics
    if not scored:
        listed = "".join(f"\n  {one.path}: {one.reason}" for one in excluded)
        raise UserError(f"No finished run under {', '.join(map(str, roots))}. Run `gnn-tax train`.{listed}")
    groups, repeats, shared_settings = group_runs(scored)
    set_references(groups, options.reference)
    for group in groups:
        group.curves = {row: [curves[run] for run in row.runs] for row in group.rows}
        group.gains = find_gains(group.rows)
        _bootstrap_group(group, predictions, options)
    return Comparison(options, groups, excluded + repeats, shared_settings)


def _in_threads(work: Callable[[ReportedRun], T], runs: list[ReportedRun], description: str) -> dict[ReportedRun, T]:
    """Arrow, NumPy and SciPy all release the interpreter's lock for this work."""
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        return dict(zip(runs, track(pool.map(work, runs), description, len(runs)), strict=True))


def _evaluate_run(reader: PredictionReader, run: ReportedRun) -> tuple[RunPredictions, Metrics, Curves] | ExcludedRun:
    threshold = run.metrics.get(reader.split, {}).get("threshold", np.nan)
    try:
        predictions = reader.read(run.path)
        columns = predictions.samples["label"].to_numpy(), predictions.column("raw_score"), predictions.column("score")
        return predictions, evaluate(*columns, threshold), Curves.of(*columns)
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        return ExcludedRun(run.path, f"no usable {reader.split} predictions: {error}")


def _bootstrap_group(group: ComparisonGroup, predictions: dict[ReportedRun, RunPredictions], options: Options) -> None:
    """Fill in the group's period and the results on each of its slices."""
    # One run's slices serve every row: a pair must be cut in the same place.
    anchor = predictions[(group.reference or group.rows[0]).runs[0]]
    group.period, labels, slices = anchor.period, anchor.samples["label"].to_numpy(), anchor.slices()
    enterprises = anchor.samples["enterprise_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    bootstrap = Bootstrap(enterprises, options.resamples, options.seed)

    def draw(run: ReportedRun) -> np.ndarray:
        return bootstrap.draws(labels, predictions[run].column("raw_score"), options.metrics, [*slices.values()])

    drawn = _in_threads(draw, [run for row in group.rows for run in row.runs], "Resampling")
    for index, (name, mask) in enumerate({ALL_SAMPLES: np.ones(len(labels), dtype=bool), **slices}.items()):
        results = group.slices[name] = SliceResults(int(mask.sum()), int(labels[mask].sum()))
        # Each is [num_metrics, num_seeds, 1 + resamples].
        draws = {row: np.stack([drawn[run][index] for run in row.runs], axis=1) for row in group.rows}
        for row, ours in draws.items():
            results.values[row] = dict(zip(options.metrics, ours[..., 0], strict=True))
            if group.reference and row is not group.reference:
                results.differences[row] = _differences(ours, draws[group.reference], options)
        if name == ALL_SAMPLES:
            for gain in group.gains:
                gain.differences = _differences(draws[gain.row], draws[gain.baseline], options)


def _differences(ours: np.ndarray, theirs: np.ndarray, options: Options) -> dict[str, Difference]:
    pairs = zip(options.metrics, ours, theirs, strict=True)
    return {metric: difference(a, b, options.confidence) for metric, a, b in pairs}
