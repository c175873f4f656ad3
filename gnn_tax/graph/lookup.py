"""The enterprise that a user has named."""

import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.graph.days import to_date
from gnn_tax.graph.timeline import Timeline


def find_enterprise(timeline: Timeline, enterprise: str, day: int) -> int:
    """Find the row number of the enterprise that a user has named.

    Args:
        timeline: The data to look in.
        enterprise: An id, or else a name that only one enterprise has.
        day: The day number before which it must have been founded.
    """
    row = _row(timeline, enterprise)
    if timeline.founded[row] >= day:
        founded = to_date(timeline.founded[row])
        raise UserError(f"Enterprise {enterprise} was founded on {founded}. Choose a later as_of.")
    return row


def _row(timeline: Timeline, enterprise: str) -> int:
    for column in ("enterprise_id", "name"):
        if column in timeline.enterprises.column_names:
            rows = pc.indices_nonzero(pc.equal(timeline.enterprises[column], enterprise))
            if len(rows) > 1:
                ids = ", ".join(timeline.ids.take(rows[:3]).to_pylist())
                raise UserError(f"{len(rows)} enterprises are named {enterprise}. Give an id, such as one of {ids}.")
            if len(rows):
                return rows[0].as_py()
    raise UserError(f"No enterprise has the id or name {enterprise}. Ids here look like {timeline.ids[0]}.")
