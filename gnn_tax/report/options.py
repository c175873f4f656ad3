"""A report's settings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from gnn_tax.evaluation.metrics import RankingMetric
from gnn_tax.evaluation.paired import Confidence, Resamples
from gnn_tax.settings import Count, Validated, Whole


def as_list(value: Any) -> list[str]:
    """The texts in `value`. A single one stands for a list of one, and None for an empty list."""
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [str(item) for item in items if item is not None]


@dataclass(frozen=True)
class Options(Validated):
    """What a report compares, and how it shows the results.

    Args:
        reference: The row that the others are measured against: a value in its name such as `lightgbm`, several
            joined by `+` as in `lightgbm+f1_f2` or `contagion+channels:32`, or the folder of one of its runs. If a
            row and its ablations all match, the plain row is taken. None takes the best row on validation PR-AUC.
        split: `test`, or `validation` to compare designs without showing a test score.
        metrics: Those that get intervals, out of `pr_auc`, `roc_auc`, `precision_top_1`, `recall_top_1`,
            `precision_top_5` and `recall_top_5`. The first leads the slices and the charts.
        resamples: How many times the bootstrap draws the enterprises, from 100 to 20,000.
        confidence: The level of the intervals, between 0 and 1.
        seed: Fixes the resamples. It is not negative.
        digits: Decimals in text, from 1 to 10. CSV is never rounded.
        figures: Their formats, out of `pdf`, `svg` and `png`, which has 300 dpi. An empty list draws none.
    """

    reference: Annotated[str | None, BeforeValidator(lambda value: "+".join(as_list(value)) or None)] = None
    split: Literal["test", "validation"] = "test"
    metrics: Annotated[Sequence[RankingMetric], Field(min_length=1), BeforeValidator(as_list)] = ("pr_auc", "roc_auc")
    resamples: Annotated[Resamples, Field(le=20_000)] = 1000
    confidence: Confidence = 0.95
    seed: Whole = 0
    digits: Annotated[Count, Field(le=10)] = 4
    figures: Annotated[Sequence[Literal["pdf", "svg", "png"]], BeforeValidator(as_list)] = ("pdf", "svg")
