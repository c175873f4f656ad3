"""Rows that say the same thing twice. No outcome depends on the order of rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.ops.ragged import run_starts
from gnn_tax.tables import cells as c
from gnn_tax.tables.findings import Findings

UNIQUE = {"macro": ("region", "year"), "history": ("enterprise_id", "date"), "labels": ("enterprise_id", "as_of")}


def group_numbers(*columns: c.Column) -> np.ndarray:
    """One int64 for each row, equal where all `columns` are."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        coded = c.one_chunk(column).dictionary_encode(null_encoding="encode")
        if numbers.max(initial=0) >= 2**31:
            numbers = np.unique(numbers, return_inverse=True)[1]
        numbers = numbers * len(coded.dictionary) + coded.indices.to_numpy()
    return numbers


def merge_groups(table: pa.Table, group: np.ndarray) -> tuple[pa.Table, list[tuple[str, np.ndarray, pa.Array]]]:
    """Merge the rows of `table` that share a number in `group`, which counts from 0 without gaps.

    Returns:
        A table whose row g has the least filled value of each column over group g. Then, for each column on which some
        groups disagree: its name, those groups, and their greatest values.
    """
    sizes = np.bincount(group)
    member = np.empty(len(sizes), np.int64)
    member[group] = np.arange(len(group))
    merged, several = table.take(member), sizes > 1
    if not several.any():
        return merged, []
    columns, conflicts = {}, []
    repeated = several[group]
    for name in table.column_names:
        cells = pa.table({"group": group[repeated], "cell": table[name].filter(repeated)})
        extremes = cells.group_by("group").aggregate([("cell", "min"), ("cell", "max")]).sort_by("group")
        low, high = c.one_chunk(extremes["cell_min"]), c.one_chunk(extremes["cell_max"])
        columns[name] = pc.replace_with_mask(c.one_chunk(merged[name]), several, low)
        if (differs := c.to_mask(pc.not_equal(low, high))).any():
            conflicts.append((name, np.flatnonzero(several)[differs], high.filter(differs)))
    return pa.table(columns), conflicts


def unique_rows(name: str, table: pa.Table, ids: pa.Array, findings: Findings) -> pa.Table:
    """Merge the rows of one key that agree, and refuse those that do not.

    Args:
        name: `macro`, `history` or `labels`.
        table: That table, with rows of the register in place of ids.
        ids: The register's ids, by which messages name enterprises.
        findings: Where merged rows are listed.
    """
    keys = [key for key in UNIQUE[name] if key in table.column_names]
    numbers = group_numbers(*(table[key] for key in keys))
    if run_starts(np.sort(numbers)).all():
        return table
    group = np.unique(numbers, return_inverse=True)[1]
    merged, conflicts = merge_groups(table, group)
    key_cells = [c.as_string(ids.take(merged[key]) if key == "enterprise_id" else merged[key]) for key in keys]
    names = pc.binary_join_element_wise(*key_cells, ", ")
    for column, groups, others in conflicts:
        values = f"{merged[column][groups[0]]} and {others[0]}"
        raise UserError(
            f"`{name}` has duplicate rows for {names[groups[0]]} ({', '.join(keys)}) that differ in "
            f"`{column}`: {values}. Keep one."
        )
    sizes = np.bincount(group)
    findings.add(name, "merged", "repeated row", names.take(np.repeat(np.arange(len(sizes)), sizes - 1)))
    return merged


def unique_events(events: pa.Table, ids: pa.Array, findings: Findings) -> pa.Table:
    """Of an enterprise's rows with one `event_id`, keep the earliest whole: later ones add nothing to it.

    Args:
        events: The table, with rows of the register in place of ids.
        ids: The register's ids, which tell apart an `event_id` that several enterprises share.
        findings: Where repeated and shared ones are listed.
    """
    if "event_id" not in events.column_names:
        return events
    named = c.to_mask(events["event_id"].is_valid())
    if run_starts(np.sort(group_numbers(events["kind"], events["event_id"])[named])).all():
        return events
    order = ["date", *(name for name in events.column_names if name != "date")]
    rows = events.filter(named).sort_by([(name, "ascending") for name in order])
    earliest = _firsts(group_numbers(rows["kind"], rows["event_id"], rows["enterprise_id"]))
    findings.add("events", "merged", "same event_id", rows["event_id"].filter(~earliest))
    rows = rows.filter(earliest)
    # One case against several enterprises is an event of each.
    shared = ~_firsts(group_numbers(rows["kind"], rows["event_id"]))
    findings.add("events", "noted", "event_id shared by several enterprises", rows["event_id"].filter(shared))
    qualified = pc.binary_join_element_wise(rows["event_id"], ids.take(rows["enterprise_id"]), "@")
    rows = c.with_column(rows, "event_id", pc.if_else(shared, qualified, rows["event_id"]))
    return pa.concat_tables([events.filter(~named), rows])


def _firsts(numbers: np.ndarray) -> np.ndarray:
    mask = np.zeros(len(numbers), bool)
    mask[np.unique(numbers, return_index=True)[1]] = True
    return mask
