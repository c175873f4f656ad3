"""Links, from the `links` table and from the contact columns of `enterprises`."""

from concurrent.futures import Executor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables import cells as c
from gnn_tax.tables.contacts import clean_values
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.parts import Part
from gnn_tax.tables.typed import Stack

NO_CONTACT = "placeholder or masked value"


def clean_links(links: Stack, country_code: int, findings: Findings) -> tuple[np.ndarray, pa.Array] | None:
    """The rows that hold a link, in order and once for each, with its value; None if all stay as they are."""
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
    if not rows:
        return None
    index = np.concatenate([np.flatnonzero(~changed), *rows])
    order = np.argsort(index, kind="stable")
    return index[order], pa.concat_arrays([values.filter(~changed), *cleaned]).take(order)


def column_links(enterprises: Stack, position: np.ndarray, findings: Findings, pool: Executor) -> list[pa.Table]:
    """`position` is the final row of each row of `enterprises`."""

    def links(part: Part, start: int, kind: str, cells: c.Column) -> pa.Table:
        with part.reading(kind, cells):
            raw, at = c.as_string(cells), np.arange(start, start + len(part.rows))
        index, values = _values(enterprises, kind, raw, at, part.settings.country_code, True, findings)
        rows = pa.array(position[index], pa.int32())
        return pa.table({"enterprise_id": rows, "kind": pa.repeat(kind, len(rows)), "value": values})

    parts = zip(enterprises.parts, np.cumsum([0, *(len(part.rows) for part in enterprises.parts)]), strict=False)
    pending = [pool.submit(links, part, start, *column) for part, start in parts for column in part.contacts]
    return [table.result() for table in pending]


def _values(
    source: Stack, kind: str, raw: pa.Array, at: np.ndarray, country_code: int, typed: bool, findings: Findings
) -> tuple[np.ndarray, pa.Array]:
    cleaned = clean_values(kind, raw, country_code, typed)
    rows = at[cleaned.index]
    if kind not in ("phone", "email", "address"):
        source.refuse_ruined(kind, cleaned.values, rows)
    rounded = pc.match_substring_regex(cleaned.rejected, c.RUINED)
    findings.add("links", "set aside", "number rounded by Excel", cleaned.rejected.filter(rounded), kind)
    findings.add("links", "set aside", NO_CONTACT, cleaned.rejected.filter(pc.invert(rounded)), kind)
    return rows, cleaned.values
