"""The record of what was merged, set aside or doubted."""

from typing import Literal

import pyarrow as pa

from gnn_tax.console import echo
from gnn_tax.tables.cells import Column, as_string

Action = Literal["merged", "set aside", "doubtful", "noted"]
KEYS = ["table", "action", "reason", "value", "detail"]
SCHEMA = pa.schema([*((key, pa.string()) for key in KEYS), ("rows", pa.int64())])


class Findings:
    """Collects what becomes `Tables.findings`. Several threads may add to it."""

    def __init__(self) -> None:
        self._pieces = [SCHEMA.empty_table()]

    def add(
        self, table: str, action: Action, reason: str, values: Column | list[str], detail: Column | str = ""
    ) -> None:
        """Record one finding for each of some input rows.

        Args:
            table: The table that they belong to.
            action: What was done with them.
            reason: Why, in words that are shown to the user.
            values: The cell at issue in each row. There may be none.
            detail: More on each value, or one text for all.
        """
        if count := len(values):
            values = pa.array(values, pa.string()) if isinstance(values, list) else values
            columns = [
                pa.repeat(cells, count) if isinstance(cells, str) else as_string(cells).fill_null("")
                for cells in (table, action, reason, values, detail)
            ]
            self._pieces.append(_sum_rows(pa.table([*columns, pa.repeat(1, count)], schema=SCHEMA), KEYS))

    def table(self) -> pa.Table:
        """Each distinct finding, sorted, with the number of `rows` that it stands for."""
        return _sum_rows(pa.concat_tables(self._pieces), KEYS).combine_chunks()

    def announce(self) -> None:
        """Print how many rows each table has for each reason."""
        for line in summary_lines(self.table()):
            echo(line)


def summary_lines(findings: pa.Table | None) -> list[str]:
    """A line for each table and reason in `findings`, with its number of rows."""
    totals = [] if findings is None else _sum_rows(findings, KEYS[:3]).to_pylist()
    return [f"{line['table']}: {line['rows']:,} {line['action']} ({line['reason']})" for line in totals]


def _sum_rows(findings: pa.Table, keys: list[str]) -> pa.Table:
    totals = findings.group_by(keys).aggregate([("rows", "sum")]).select([*keys, "rows_sum"])
    return totals.rename_columns([*keys, "rows"]).sort_by([(key, "ascending") for key in keys])
