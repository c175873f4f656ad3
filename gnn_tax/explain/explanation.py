"""Explaining one enterprise's score, with the methods that suit the model."""

from dataclasses import dataclass

import numpy as np

from gnn_tax.errors import UserError
from gnn_tax.explain.column_attribution import ColumnAttribution, attribute_black_box, attribute_flat
from gnn_tax.explain.graph_attribution import GraphAttribution, attribute_graph
from gnn_tax.explain.perturbation import ReceptiveField
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import DateLike
from gnn_tax.graph.lookup import find_enterprise
from gnn_tax.graph.snapshot import Snapshot
from gnn_tax.inspection.neighbourhood import EnterpriseSummary, summarise_enterprise
from gnn_tax.models.fitted import Fitted
from gnn_tax.models.flat import FlatModel
from gnn_tax.samples.rows import Rows
from gnn_tax.settings import Count, Whole, validate
from gnn_tax.tasks.task import active_enterprises


@dataclass(frozen=True)
class Explanation:
    """Why one enterprise got its score. Every effect is in log-odds, and a positive one raises the score.

    Args:
        inputs: The data that was scored.
        enterprise: The enterprise's row in the timeline.
        day: The date of the score, in days since 1970.
        log_odds: The log-odds of the calibrated score.
        columns: The effect of each column.
        causes: The effects of ties, related enterprises and events. None for a flat model, which sees them as F3.
        snapshot: The receptive field: the part of the graph that the score depends on. None for a flat model.
    """

    inputs: Inputs
    enterprise: int
    day: int
    log_odds: float
    columns: ColumnAttribution
    causes: GraphAttribution | None = None
    snapshot: Snapshot | None = None

    def summary_of(self, row: int) -> EnterpriseSummary:
        """The id and name of the enterprise in the timeline's `row`, and its events in the receptive field."""
        return summarise_enterprise(self.inputs.timeline, self.snapshot.events_and_labels if self.snapshot else {}, row)


def explain(
    fitted: Fitted,
    inputs: Inputs,
    enterprise: str,
    as_of: DateLike | None,
    candidates: int = 20,
    background: int = 32,
    seed: int = 0,
) -> Explanation:
    """Attribute one enterprise's score to its columns and, unless the model is flat, to parts of the graph.

    An effect says what the model responds to, not what causes arrears.

    Args:
        fitted: Any fitted model.
        inputs: The data to score, such as `task.inputs`.
        enterprise: An id or a name.
        as_of: The date of the score, such as `"2020-01-01"`. None suits only a model fitted on undated samples.
        candidates: The most ties to occlude, and the most related enterprises; 1 or more.
        background: The number of random enterprises on that date that the columns are compared with; 1 or more.
            More give steadier values.
        seed: Seeds the choice of the background, and the sampling of SHAP and LIME; 0 or more.
    """
    enterprise, seed = validate("enterprise", enterprise, str), validate("seed", seed, Whole)
    candidates, background = validate("candidates", candidates, Count), validate("background", background, Count)
    timeline, day = inputs.timeline, fitted.day(as_of)
    centre = find_enterprise(timeline, enterprise, day)
    others = active_enterprises(timeline, day).enterprise
    others = np.random.default_rng(seed).permutation(others[others != centre])[:background]
    if not len(others):
        raise UserError(f"No other enterprise exists on as_of={as_of}, so there is none to compare {enterprise} with.")
    rows = Rows.on(day, np.r_[centre, others].astype(np.int32))
    if isinstance(model := fitted.model, FlatModel):
        return Explanation(inputs, centre, day, *attribute_flat(fitted, model, model.frame(inputs, rows), seed))
    field = ReceptiveField(fitted, inputs, centre, day)
    columns, causes = attribute_black_box(field, rows, seed), attribute_graph(field, candidates)
    return Explanation(inputs, centre, day, field.log_odds, columns, causes, field.snapshot)
