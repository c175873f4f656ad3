"""A report's settings; conf/report.yaml says what each means."""

from collections.abc import Sequence
from dataclasses import dataclass

from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import RANKING_METRICS

FIGURE_FORMATS = ("pdf", "svg", "png")


@dataclass(frozen=True)
class Options:
    reference: str | None = None
    split: str = "test"
    metrics: Sequence[str] = ("pr_auc", "roc_auc")
    resamples: int = 1000
    confidence: float = 0.95
    seed: int = 0
    digits: int = 4
    figures: Sequence[str] = ("pdf", "svg")

    def __post_init__(self) -> None:
        rules = {
            "split": (self.split in ("test", "validation"), "test or validation"),
            "metrics": (
                self.metrics and all(metric in RANKING_METRICS for metric in self.metrics),
                f"a list of some of {', '.join(RANKING_METRICS)}",
            ),
            "resamples": (_whole(self.resamples, 100, 20_000), "a whole number from 100 to 20000"),
            "confidence": (isinstance(self.confidence, float) and 0 < self.confidence < 1, "between 0 and 1"),
            "seed": (_whole(self.seed, 0, 2**63), "a whole number, not negative"),
            "digits": (_whole(self.digits, 1, 10), "a whole number from 1 to 10"),
            "figures": (
                all(name in FIGURE_FORMATS for name in self.figures),
                f"a list of some of {', '.join(FIGURE_FORMATS)}",
            ),
        }
        for name, (holds, expected) in rules.items():
            if not holds:
                raise UserError(f"{name}={getattr(self, name)} is not allowed: it must be {expected}.")


def _whole(value: object, low: int, high: int) -> bool:
    return isinstance(value, int) and low <= value <= high
