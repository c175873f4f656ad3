"""The effect of each column: SHAP and LIME, or occlusion where a model's score needs the graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gnn_tax.explain.perturbation import TOLERANCE, PerturbedInputs, ReceptiveField, replace_events, to_log_odds
from gnn_tax.graph.subgraph import subgraph
from gnn_tax.models.fitted import Fitted
from gnn_tax.models.flat import FlatModel
from gnn_tax.samples.rows import Rows

_PERMUTATIONS = 8
_LIME_SAMPLES = 2000


@dataclass(frozen=True)
class ColumnAttribution:
    r"""The effect of each column :math:`j` on an enterprise's log-odds :math:`f(x)`.

    SHAP values :math:`\phi_j` add to the base :math:`\phi_0` to give the log-odds. They are exact for LightGBM, and
    else sampled over 8 orders of the columns, with the background's mean log-odds as the base.

    .. math:: f(x) = \phi_0 + \sum_j \phi_j

    LIME gives the coefficients of a weighted ridge regression on 2,000 rows that mix the enterprise's values with the
    background's. Occlusion replaces one value by :math:`m_j`, the background's median or commonest category.

    .. math:: \Delta_j = f(x) - f(x_1, \ldots, m_j, \ldots, x_n)

    Args:
        table: `column` and `value`, then either `shap` and perhaps `lime`, or `occlusion`. The largest effect is first.
        base: The base :math:`\phi_0` in log-odds, or None for occlusion.
    """

    table: pd.DataFrame
    base: float | None = None

    @property
    def methods(self) -> list[str]:
        """The names of the table's columns of effects."""
        return list(self.table.columns[2:])


def attribute_flat(fitted: Fitted, model: FlatModel, frame: pd.DataFrame, seed: int) -> tuple[float, ColumnAttribution]:
    """Attribute a flat model's score to its columns, by TreeSHAP if it offers `contributions`.

    Args:
        fitted: Gives the calibration.
        model: The model of `fitted`.
        frame: The model's columns. The first row is explained, and the others are the background.
        seed: Seeds the sampling of SHAP and LIME.

    Returns:
        The first row's log-odds, and their attribution.
    """

    def score(rows: pd.DataFrame) -> np.ndarray:
        return to_log_odds(fitted, model.score_frame(rows))

    log_odds = float(score(frame.iloc[:1])[0])
    if (exact := model.contributions(frame.iloc[:1])) is None:
        return log_odds, _shap_and_lime(score, frame, seed)
    (shap, base), platt = exact, fitted.calibration
    table = _table(frame[shap.columns], shap=platt.slope * shap.to_numpy()[0])
    return log_odds, ColumnAttribution(table, platt.slope * base[0] + platt.intercept)


def attribute_black_box(field: ReceptiveField, rows: Rows, seed: int) -> ColumnAttribution:
    """Attribute any model's score to columns: by SHAP and LIME if the score needs no tie, and else by occlusion.

    Args:
        field: The receptive field of the enterprise that is explained.
        rows: That enterprise, and then the background.
        seed: Seeds the sampling of SHAP and LIME.
    """
    # The model may read F3 columns, the graph, or neither. Only if it needs no ties can many rows be tried at once.
    with_f3 = PerturbedInputs.of(field.inputs, field.snapshot).frame(rows[:1])
    if with_f3.shape[1] and abs(_score_isolated(field, with_f3)[0] - field.log_odds) < TOLERANCE:
        return _shap_and_lime(lambda mixed: _score_isolated(field, mixed), field.inputs.frame(rows), seed)
    frame, effects = field.inputs.attributes(rows, private=True), []
    for name, column in frame.items():
        background = column.iloc[1:].sort_values()
        if isinstance(column.dtype, pd.CategoricalDtype):
            background = background.mode(dropna=False)
        typical = pd.DataFrame({name: background.array[[background.count() // 2]]}, index=[field.centre])
        effects.append(field.effect(field.snapshot, typical))
    return ColumnAttribution(_table(frame, occlusion=np.array(effects)))


def _score_isolated(field: ReceptiveField, frame: pd.DataFrame) -> np.ndarray:
    """Score each row of `frame` as an isolated node that has the events of the enterprise explained."""
    size, scores = len(field.snapshot.exists), []
    empty = subgraph(field.snapshot, np.zeros(size, bool))
    for first in range(0, len(frame), size):
        columns = frame.iloc[first : first + size].reset_index(drop=True)
        nodes = np.arange(len(columns), dtype=np.int32)
        graph = replace(empty, exists=np.arange(size) < len(nodes))
        for kind, events in field.snapshot.events_and_labels.items():
            own = np.flatnonzero(events.enterprise == field.centre)
            copies = events[own.repeat(len(nodes))]
            graph = replace_events(graph, kind, replace(copies, enterprise=np.tile(nodes, len(own))))
        scores.append(PerturbedInputs.of(field.inputs, graph, columns).log_odds(field.fitted, nodes))
    return np.concatenate(scores)


def _shap_and_lime(score: Callable[[pd.DataFrame], np.ndarray], frame: pd.DataFrame, seed: int) -> ColumnAttribution:
    """Captum sees a row as a mask over the columns: 1 for the enterprise's own value, and 0 for the background's."""
    import torch
    from captum._utils.models.linear_model import SkLearnRidge
    from captum.attr import Lime, ShapleyValueSampling

    def forward(mask: torch.Tensor, background: torch.Tensor | None = None) -> torch.Tensor:
        background = torch.randint(1, len(frame), (len(mask),)) if background is None else background
        source = torch.where(mask > 0.5, 0, background[:, None]).numpy()
        mixed = {name: frame[name].array[source[:, number]] for number, name in enumerate(frame)}
        return torch.from_numpy(score(pd.DataFrame(mixed))).float()

    ones, background = torch.ones(len(frame) - 1, frame.shape[1]), torch.arange(1, len(frame))
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        shap = ShapleyValueSampling(forward).attribute(
            ones, additional_forward_args=background, n_samples=_PERMUTATIONS, perturbations_per_eval=frame.shape[1]
        )
        lime = Lime(forward, SkLearnRidge()).attribute(ones[:1], n_samples=_LIME_SAMPLES, perturbations_per_eval=1000)
    table = _table(frame, shap=shap.double().mean(0).numpy(), lime=lime[0].double().numpy())
    return ColumnAttribution(table, float(score(frame.iloc[1:]).mean()))


def _table(frame: pd.DataFrame, **effects: np.ndarray) -> pd.DataFrame:
    values = [frame[name].iloc[0] for name in frame]
    table = pd.DataFrame({"column": frame.columns, "value": pd.Series(values, dtype=object), **effects})
    return table.sort_values(next(iter(effects)), key=lambda effect: -effect.abs(), kind="stable", ignore_index=True)
