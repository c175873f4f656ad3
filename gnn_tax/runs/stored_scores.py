"""Checking a run's data, as it is today, against the scores that the run stored."""

import numpy as np
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import UNDATED
from gnn_tax.models.fitted import Fitted
from gnn_tax.runs.folder import Run
from gnn_tax.samples.rows import Rows
from gnn_tax.tables.dates import to_days

TOLERANCE = 1e-4  # a fit on a GPU may be scored again on a CPU


def stored_score(run: Run, enterprise_id: str, day: int) -> float | None:
    """The calibrated score that a run stored for one sample, or None if it did not score that sample.

    Args:
        run: The run whose validation and test predictions are searched.
        enterprise_id: The id as the predictions spell it.
        day: The sample's day number, or `UNDATED`.
    """
    rows = run.prediction_table(["as_of", "score"], [("enterprise_id", "==", enterprise_id)])
    scores = rows["score"].to_numpy()[to_days(rows, "as_of", UNDATED) == day]
    return float(scores[0]) if len(scores) else None


def require_stored_scores(run: Run, fitted: Fitted, inputs: Inputs) -> None:
    """Refuse data that no longer gives a run's scores.

    Another fingerprint is not enough to say so: the files may only have been saved again or gained later rows, and
    the fingerprint also covers the code that reads them.

    Args:
        run: The run whose predictions are compared.
        fitted: Its model.
        inputs: Its data as it is today.
    """
    if inputs.cache is not None and inputs.cache[1] == run.record["fingerprint"]:
        return
    stored = run.prediction_table(["enterprise_id", "as_of", "score"])
    enterprise = pc.index_in(stored["enterprise_id"], inputs.timeline.ids.combine_chunks())
    if enterprise.null_count:
        change = f"{pc.filter(stored['enterprise_id'], enterprise.is_null())[0]} is gone"
    else:
        rows = Rows(enterprise.to_numpy(), to_days(stored, "as_of", UNDATED))
        now, then = fitted.calibration(fitted.raw_scores(inputs, rows)), stored["score"].to_numpy()
        worst = int(np.abs(now - then).argmax())
        if abs(now[worst] - then[worst]) <= TOLERANCE:
            return
        change = f"{stored['enterprise_id'][worst]} scored {then[worst]:.2%} and now scores {now[worst]:.2%}"
    path = run.config["data"].get("path")
    remedy = f"data.path={path}" if path else f"data={run.config['data']['name']} and its settings"
    raise UserError(
        f"The data has changed since the run in {run.path}: {change}. Restore it or train again, or explain the "
        f"model on the data as it is now with {remedy}."
    )
