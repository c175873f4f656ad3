"""Everything that a report states, computed from the runs' predictions."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from gnn_tax.console import track
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import evaluate
from gnn_tax.evaluation.paired import Bootstrap, Difference, difference
from gnn_tax.report.curves import Curves
from gnn_tax.report.options import Options
from gnn_tax.report.reference import choose_references
from gnn_tax.report.rows import Metrics, Row, Section, arrange
from gnn_tax.report.runs import LeftOut, Run, read_runs
from gnn_tax.report.samples import Predictions, Reader
from gnn_tax.runs.folder import find_runs

EVERYONE = "all"
T = TypeVar("T")


@dataclass
class Part:
    """All samples of a section, or a slice of them. Results are by row, then by metric."""

    size: int
    positives: int
    values: dict[Row, dict[str, np.ndarray]] = field(default_factory=dict)  # [seeds]
    differences: dict[Row, dict[str, Difference]] = field(default_factory=dict)


@dataclass(frozen=True)
class Contest:
    """The rows that were scored on the same samples. Nothing is paired across contests."""

    section: Section
    period: str
    reference: Row | None
    parts: dict[str, Part]


@dataclass(frozen=True)
class Comparison:
    options: Options
    contests: list[Contest]
    curves: dict[Run, Curves]
    left_out: list[LeftOut]
    unsaid: list[str]

    @property
    def rows(self) -> list[Row]:
        return [row for contest in self.contests for row in contest.section.rows]


def compare(roots: Sequence[Path], options: Options) -> Comparison:
    """Compare all runs under `roots`."""
    runs, left_out = read_runs(_folders(roots))
    reader = Reader(options.split)
    predictions: dict[Run, Predictions] = {}
    scored: dict[Run, tuple[Hashable, Metrics]] = {}
    curves = {}
    for run, result in _in_threads(partial(_measure, reader), runs, "Reading predictions").items():
        if isinstance(result, LeftOut):
            left_out.append(result)
        else:
            predictions[run], metrics, curves[run] = result
            scored[run] = predictions[run].samples, metrics
    if not scored:
        listed = "".join(f"\n  {one.path}: {one.reason}" for one in left_out)
        raise UserError(f"No finished run under {', '.join(map(str, roots))}. Run `gnn-tax train`.{listed}")
    sections, repeats, unsaid = arrange(scored)
    references = choose_references(sections, options.reference)
    contests = [_contest(*pair, predictions, options) for pair in zip(sections, references, strict=True)]
    return Comparison(options, contests, curves, left_out + repeats, unsaid)


def _folders(roots: Sequence[Path]) -> list[Path]:
    """Each once, however the roots overlap."""
    return list({folder.resolve(): folder for root in roots for folder in find_runs(root)}.values())


def _in_threads(work: Callable[[Run], T], runs: Sequence[Run], description: str) -> dict[Run, T]:
    """Arrow, NumPy and SciPy all release the interpreter's lock for this work."""
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        return dict(zip(runs, track(pool.map(work, runs), description, len(runs)), strict=True))


def _measure(reader: Reader, run: Run) -> tuple[Predictions, Metrics, Curves] | LeftOut:
    threshold = run.metrics.get(reader.split, {}).get("threshold", np.nan)
    try:
        predictions = reader.read(run)
        columns = predictions.samples.labels, predictions.column("raw_score"), predictions.column("score")
        return predictions, evaluate(*columns, threshold), Curves.of(*columns)
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        return LeftOut(run.path, f"no usable {reader.split} predictions: {error}")


def _contest(section: Section, reference: Row | None, predictions: dict[Run, Predictions], options: Options) -> Contest:
    # One run's slices serve every row: a pair must be cut in the same place.
    anchor = predictions[(reference or section.rows[0]).runs[0]]
    labels = anchor.samples.labels
    slices = anchor.slices()
    bootstrap = Bootstrap(anchor.samples.enterprises, options.resamples, options.seed)

    def draw(run: Run) -> np.ndarray:
        return bootstrap.draws(labels, predictions[run].column("raw_score"), options.metrics, [*slices.values()])

    drawn = _in_threads(draw, [run for row in section.rows for run in row.runs], "Resampling")
    parts = {}
    for index, (name, mask) in enumerate({EVERYONE: np.ones(len(labels), dtype=bool), **slices}.items()):
        draws = {row: np.stack([drawn[run][index] for run in row.runs], axis=1) for row in section.rows}
        parts[name] = _part(labels[mask], draws, reference, options)
    return Contest(section, anchor.samples.period, reference, parts)


def _part(labels: np.ndarray, draws: dict[Row, np.ndarray], reference: Row | None, options: Options) -> Part:
    """Each of `draws` is [metrics, seeds, 1 + resamples]."""
    part = Part(len(labels), int(labels.sum()))
    for row, ours in draws.items():
        part.values[row] = dict(zip(options.metrics, ours[..., 0], strict=True))
        if reference is not None and row is not reference:
            pairs = zip(options.metrics, ours, draws[reference], strict=True)
            part.differences[row] = {metric: difference(a, b, options.confidence) for metric, a, b in pairs}
    return part
