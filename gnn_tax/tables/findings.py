"""The record of what was merged, set aside or doubted."""

from typing import Literal

import pyarrow as pa

from gnn_tax.console import echo
from gnn_tax.tables.cells import Column, as_string

Action = Literal["merged", "set aside", "doubtful", "noted"]
KEYS = ["table", "action", "reason", "value", "detail"]
SCHEMA = pa.schema([*((key, pa.string()) for key in KEYS), ("rows", pa.int64())])


class Findings:
    def __init__(self) -> None:
        self._pieces = [SCHEMA.empty_table()]

    def add(
        self, table: str, action: Action, reason: str, values: Column | list[str], detail: Column | str = ""
    ) -> None:
        """One finding for each of `values`, each standing for one input row."""
        if count := len(values):
            values = pa.array(values, pa.string()) if isinstance(values, list) else values
            columns = [
                pa.repeat(cells, count) if isinstance(cells, str) else as_string(cells).fill_null("")
                for cells in (table, action, reason, values, detail)
            ]
            self._pieces.append(_summed(pa.table([*columns, pa.repeat(1, count)], schema=SCHEMA), KEYS))

    def table(self) -> pa.Table:
        return _summed(pa.concat_tables(self._pieces), KEYS).combine_chunks()

    def announce(self) -> None:
        for line in counted(self.table()):
            echo(line)


def counted(findings: pa.Table | None) -> list[str]:
    """A line for each table and reason."""
    totals = [] if findings is None else _summed(findings, KEYS[:3]).to_pylist()
    return [f"{line['table']}: {line['rows']:,} {line['action']} ({line['reason']})" for line in totals]


def _summed(findings: pa.Table, keys: list[str]) -> pa.Table:
    totals = findings.group_by(keys).aggregate([("rows", "sum")]).select([*keys, "rows_sum"])
    return totals.rename_columns([*keys, "rows"]).sort_by([(key, "ascending") for key in keys])
