"""The effect of each column: SHAP and LIME, or occlusion where a model's score needs the graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gnn_tax.explain.altered import Altered, kept, log_odds, only
from gnn_tax.explain.surroundings import TOLERANCE, Surroundings
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.snapshot import Events
from gnn_tax.models.fitted import Fitted
from gnn_tax.samples.rows import Rows

if TYPE_CHECKING:
    from torch import Tensor

ScoreFrame = Callable[[pd.DataFrame], np.ndarray]  # to log-odds
_PERMUTATIONS = 8
_LIME_SAMPLES = 2000


@dataclass(frozen=True)
class Columns:
    table: pd.DataFrame  # `column`, `value`, then `shap` and perhaps `lime`, or `occlusion`; the largest first
    base: float | None = None  # the log-odds that the SHAP values add to

    @property
    def methods(self) -> list[str]:
        return list(self.table.columns[2:])


def is_flat(model: object) -> bool:
    return hasattr(model, "frame") and hasattr(model, "score_frame")


def flat_columns(fitted: Fitted, inputs: Inputs, rows: Rows, seed: int) -> tuple[float, Columns]:
    """The log-odds of the first of `rows`, and their explanation. The other rows are the background."""
    model: Any = fitted.model
    frame = model.frame(inputs, rows)

    def score(some: pd.DataFrame) -> np.ndarray:
        return log_odds(fitted, model.score_frame(some))

    own = float(score(frame.iloc[:1])[0])
    if not hasattr(model, "contributions"):
        return own, _sampled(score, frame, seed)
    (shap, base), platt = model.contributions(frame.iloc[:1]), fitted.calibration
    table = _table(frame[shap.columns], shap=platt.slope * shap.to_numpy()[0])
    return own, Columns(table, platt.slope * base[0] + platt.intercept)


def other_columns(around: Surroundings, rows: Rows, seed: int) -> Columns:
    """For a model that offers only `score`. The first of `rows` is explained, and the others are the background."""
    frame = around.inputs.attributes(rows)
    # The model may read F3 columns, the graph, or neither. Only if it needs no ties can many rows be tried at once.
    with_f3 = Altered.of(around.inputs, around.snapshot).frame(rows[:1])
    if with_f3.shape[1] and abs(_on_stand_ins(around, with_f3)[0] - around.log_odds) < TOLERANCE:
        return _sampled(lambda some: _on_stand_ins(around, some), around.inputs.frame(rows), seed)
    effects = []
    for name, column in frame.items():
        typical = column.iloc[1:].sort_values()
        if isinstance(column.dtype, pd.CategoricalDtype):
            typical = typical.mode(dropna=False)
        swap = pd.DataFrame({name: typical.array[[typical.count() // 2]]}, index=[around.centre])
        effects.append(around.effect(around.snapshot, swap))
    return Columns(_table(frame, occlusion=np.array(effects)))


def _on_stand_ins(around: Surroundings, frame: pd.DataFrame) -> np.ndarray:
    """Each row of `frame` is scored as an enterprise with no ties, and the events of the one explained."""
    size, scores = len(around.snapshot.exists), []
    alone = only(around.snapshot, np.arange(size) == around.centre)
    alone = replace(alone, links={kind: kept(some, some.contact < 0) for kind, some in alone.links.items()})
    for first in range(0, len(frame), size):
        part = frame.iloc[first : first + size].reset_index(drop=True)
        rows = Rows.on(alone.day, np.arange(len(part), dtype=np.int32))
        events, labels = (_copied(some, rows.enterprise) for some in (alone.events, alone.labels))
        shown = replace(alone, exists=np.arange(size) < len(part), events=events, labels=labels)
        scores.append(around.fitted.raw_scores(Altered.of(around.inputs, shown, part), rows))
    return log_odds(around.fitted, np.concatenate(scores))


def _copied(events: dict[str, Events], to: np.ndarray) -> dict[str, Events]:
    return {
        kind: Events(np.tile(to, len(some.row)), some.age.repeat(len(to)), some.row.repeat(len(to)))
        for kind, some in events.items()
    }


def _sampled(score: ScoreFrame, frame: pd.DataFrame, seed: int) -> Columns:
    """Captum sees a row as switches, one for each column: on for the enterprise's own value, off for another's."""
    import torch
    from captum._utils.models.linear_model import SkLearnRidge
    from captum.attr import Lime, ShapleyValueSampling

    def forward(switches: "Tensor", background: "Tensor | None" = None) -> "Tensor":
        background = torch.randint(1, len(frame), (len(switches),)) if background is None else background
        source = torch.where(switches > 0.5, 0, background[:, None]).numpy()
        mixed = {name: frame[name].array[source[:, number]] for number, name in enumerate(frame)}
        return torch.from_numpy(score(pd.DataFrame(mixed))).float()

    on, background = torch.ones(len(frame) - 1, frame.shape[1]), torch.arange(1, len(frame))
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        shap = ShapleyValueSampling(forward).attribute(
            on, additional_forward_args=background, n_samples=_PERMUTATIONS, perturbations_per_eval=frame.shape[1]
        )
        lime = Lime(forward, SkLearnRidge()).attribute(on[:1], n_samples=_LIME_SAMPLES, perturbations_per_eval=1000)
    table = _table(frame, shap=shap.double().mean(0).numpy(), lime=lime[0].double().numpy())
    return Columns(table, float(score(frame.iloc[1:]).mean()))


def _table(frame: pd.DataFrame, **effects: np.ndarray) -> pd.DataFrame:
    values = [frame[name].iloc[0] for name in frame]
    table = pd.DataFrame({"column": frame.columns, "value": pd.Series(values, dtype=object), **effects})
    return table.sort_values(next(iter(effects)), key=lambda effect: -effect.abs(), kind="stable", ignore_index=True)
