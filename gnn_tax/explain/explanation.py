"""Explaining one enterprise's score, with the methods that suit the model."""

from dataclasses import dataclass

import numpy as np

from gnn_tax.errors import UserError
from gnn_tax.explain.causes import Causes, find_causes
from gnn_tax.explain.columns import Columns, flat_columns, is_flat, other_columns
from gnn_tax.explain.surroundings import Surroundings
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import DateLike
from gnn_tax.graph.lookup import find_enterprise
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.models.fitted import Fitted
from gnn_tax.samples.rows import Rows
from gnn_tax.settings import Count, Whole, validate
from gnn_tax.tasks.task import active_enterprises


@dataclass(frozen=True)
class Explanation:
    inputs: Inputs
    enterprise: int  # its row in the timeline
    day: int
    log_odds: float  # of the calibrated score
    columns: Columns
    # Only for a model that is not flat. `snapshot` is the part of the graph that its score depends on.
    causes: Causes | None = None
    snapshot: Snapshot | None = None


def explain(
    fitted: Fitted,
    inputs: Inputs,
    enterprise: str,
    as_of: DateLike | None,
    candidates: int = 20,
    background: int = 32,
    seed: int = 0,
) -> Explanation:
    """`enterprise` is an id or a name. Its columns are compared with those of `background` others on that date."""
    enterprise, seed = validate("enterprise", enterprise, str), validate("seed", seed, Whole)
    candidates, background = validate("candidates", candidates, Count), validate("background", background, Count)
    timeline, day = inputs.timeline, fitted.day(as_of)
    centre = find_enterprise(timeline, enterprise, day)
    others = active_enterprises(timeline, day).enterprise
    others = np.random.default_rng(seed).permutation(others[others != centre])[:background]
    if not len(others):
        raise UserError(f"No other enterprise exists on as_of={as_of}, so there is none to compare {enterprise} with.")
    rows = Rows.on(day, np.r_[centre, others].astype(np.int32))
    if is_flat(fitted.model):
        return Explanation(inputs, centre, day, *flat_columns(fitted, inputs, rows, seed))
    around = Surroundings.of(fitted, inputs, centre, inputs.snapshot(day))
    columns, causes = other_columns(around, rows, seed), find_causes(around, candidates)
    return Explanation(inputs, centre, day, around.log_odds, columns, causes, around.snapshot)
