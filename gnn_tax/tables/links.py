"""Links, from the `links` table and from the contact columns of `enterprises`."""

from concurrent.futures import Executor

import numpy as np
import pyarrow as pa

from gnn_tax.tables import cells as c
from gnn_tax.tables.contacts import clean_values
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.parts import TablePart
from gnn_tax.tables.typed import TypedTable


def clean_links(links: TypedTable, country_code: int, findings: Findings) -> tuple[np.ndarray, pa.Array] | None:
    """Clean the values of the `links` table.

    Args:
        links: The table as read.
        country_code: The calling code that is dropped from phones.
        findings: Where empty and rejected values are listed.

    Returns:
        The row that each link came from, in order, and its value. None if all stay as they are.
    """
    kinds, values = links.column("kind").dictionary_encode(), links.column("value")
    codes = kinds.indices.to_numpy()
    changed = np.zeros(len(values), bool)
    rows, cleaned = [], []
    for code, kind in enumerate(kinds.dictionary.to_pylist()):
        at = np.flatnonzero(codes == code)
        raw = values.take(at)
        index, some = _values(links, kind, raw, at, country_code, False, findings)
        if len(index) != len(at) or not some.equals(raw):
            findings.add("links", "set aside", "empty value", raw.filter(raw.is_null()), kind)
            changed[at] = True
            rows.append(index)
            cleaned.append(some)
    return c.splice(values, changed, np.concatenate(rows), pa.concat_arrays(cleaned)) if rows else None


def column_links(enterprises: TypedTable, position: np.ndarray, findings: Findings, pool: Executor) -> list[pa.Table]:
    """Make a table of links from each contact column of `enterprises`.

    Args:
        enterprises: The table as read, whose parts hold the contact columns.
        position: The row of the register for each of its rows.
        findings: Where rejected values are listed.
        pool: Cleans the columns side by side.
    """

    def links(part: TablePart, start: int, kind: str, cells: c.Column) -> pa.Table:
        with part.report_cells(kind, cells):
            raw, at = c.as_string(cells), np.arange(start, start + len(part.rows))
        index, values = _values(enterprises, kind, raw, at, part.settings.country_code, True, findings)
        rows = pa.array(position[index], pa.int32())
        return pa.table({"enterprise_id": rows, "kind": pa.repeat(kind, len(rows)), "value": values})

    parts = zip(enterprises.parts, np.cumsum([0, *(len(part.rows) for part in enterprises.parts)]), strict=False)
    pending = [pool.submit(links, part, start, *column) for part, start in parts for column in part.contacts]
    return [table.result() for table in pending]


def _values(
    source: TypedTable, kind: str, raw: pa.Array, at: np.ndarray, country_code: int, typed: bool, findings: Findings
) -> tuple[np.ndarray, pa.Array]:
    index, values, rejected = clean_values(kind, raw, country_code, typed)
    rows = at[index]
    if kind not in ("phone", "email", "address"):
        source.check_id_precision(kind, values, rows)
    rounded = c.matches(rejected, c.ROUNDED)
    findings.add("links", "set aside", "number rounded by Excel", rejected.filter(rounded), kind)
    findings.add("links", "set aside", "placeholder or masked value", rejected.filter(~rounded), kind)
    return rows, values
