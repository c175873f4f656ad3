"""From arrears notices, which repeat every unpaid debt, to events, which are the new ones."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.ops.ragged import run_starts
from gnn_tax.tables import cells as c
from gnn_tax.tables.dates import to_days
from gnn_tax.tables.duplicates import group_numbers
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.typed import TypedTable
from gnn_tax.tables.words import pattern

# Sums of cents differ in their last bits from one notice to the next.
HALF_CENT = 0.005


def notice_events(notices: TypedTable, rows: pa.Array, ids: pa.Array, findings: Findings) -> pa.Table:
    """Make one event for each enterprise, kind and date with a new debt.

    A debt is new by its `amount` where its file has that column, and otherwise by its first appearance or a rise in its
    `balance`. Only earlier notices are ever consulted.

    Args:
        notices: The rows of all the notices.
        rows: The row of the register for each, or null for an unknown enterprise.
        ids: The register's ids, by which findings name enterprises.
        findings: Where old debts and subtotals are listed.
    """
    sizes = [len(part.rows) for part in notices.parts]
    file = np.repeat(np.arange(len(sizes)), sizes)
    known = c.to_mask(rows.is_valid()) & ~_subtotals(notices, rows, file, findings)
    file = file[known]
    stated = np.array(["amount" in part.columns for part in notices.parts])[file]
    enterprise, kind, date, tax = (a.filter(known) for a in (rows, *map(notices.column, ("kind", "date", "tax"))))
    amount, balance = (
        notices.column(name).cast(pa.float64()).to_numpy(zero_copy_only=False)[known] for name in ("amount", "balance")
    )
    debt, day = group_numbers(enterprise, kind, tax), to_days(notices.table, "date", 0)[known]

    # A debt's rows add up within a file. The same notice in two files counts once.
    order = np.lexsort((balance, amount, file, day, debt))
    new_date = run_starts(debt[order]) | run_starts(day[order])
    in_file = np.flatnonzero(new_date | run_starts(file[order]))
    on_date = np.flatnonzero(new_date[in_file])
    amount, balance = (np.fmax.reduceat(_sums(x[order], in_file), on_date) for x in (amount, balance))
    stated = np.logical_or.reduceat(stated[order], np.flatnonzero(new_date))
    row = order[new_date]

    first = run_starts(debt[row])
    # An empty balance says nothing, so the last one that was given stands.
    last = np.maximum.accumulate(np.where(first | ~np.isnan(balance), np.arange(len(row)), 0))
    rise = balance - np.where(first, 0, np.roll(balance[last], 1))
    amount = np.where(stated, amount, np.round(rise, 6))
    is_new = np.where(stated, amount > 0, (amount > HALF_CENT) | (first & np.isnan(balance)))
    findings.add("events", "set aside", "notice repeats an old debt", ids.take(enterprise.take(row[~is_new])))

    row, amount = row[is_new], amount[is_new]
    event = group_numbers(enterprise, kind, date)[row]
    order = np.lexsort((amount, event))
    starts = np.flatnonzero(run_starts(event[order]))
    row = row[order[starts]]
    columns = {"enterprise_id": enterprise.take(row), "kind": kind.take(row), "date": date.take(row)}
    if {"amount", "balance"} & set(notices.table.column_names):
        columns["amount"] = pa.array(np.round(_sums(amount[order], starts), 6), from_pandas=True)
    return pa.table(columns)


def _subtotals(notices: TypedTable, rows: pa.Array, file: np.ndarray, findings: Findings) -> np.ndarray:
    """The rows that add up a taxpayer's other rows. A total with no such rows is the debt itself."""
    coded = [notices.column(name).dictionary_encode() for name in ("tax", "name")]
    total = np.any([c.to_mask(pc.take(c.matches(a.dictionary, pattern("SUBTOTAL")), a.indices)) for a in coded], 0)
    if total.any():
        group = group_numbers(rows, pa.array(file), notices.column("date"))
        total &= np.isin(group, group[~total]) & c.to_mask(rows.is_valid())
        taxpayers = pc.coalesce(notices.column("name"), notices.column("enterprise_id"))
        findings.add("events", "set aside", "total or note row", taxpayers.filter(total))
    return total


def _sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum of each run, or NaN where it has no number."""
    filled = np.logical_or.reduceat(~np.isnan(values), starts)
    return np.where(filled, np.add.reduceat(np.nan_to_num(values), starts), np.nan)
