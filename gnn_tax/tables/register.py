"""The list of enterprises, each once, with every id and name by which it is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.dates import days
from gnn_tax.tables.duplicates import group_numbers, merge_groups
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.names.index import ALWAYS, NEVER, REASONS, SIMILAR, UNDATED, Matches, NameIndex
from gnn_tax.tables.names.keys import name_key
from gnn_tax.tables.typed import Stack

ALIASES = ("former_names", "other_ids")


@dataclass
class Register:
    table: pa.Table  # `Tables.enterprises`.
    source: pa.Table  # The rows as read, with their aliases.
    position: np.ndarray  # The row of `table` for each row of `source`.

    @cached_property
    def ids(self) -> pa.Array:
        return c.one_chunk(self.table["enterprise_id"])

    def days(self, column: str) -> np.ndarray:
        missing = ALWAYS if column == "founded" else NEVER
        return (
            days(self.table[column], missing) if column in self.table.column_names else np.full(len(self.ids), missing)
        )

    def aliases(self, column: str, separators: str) -> tuple[np.ndarray, pa.Array]:
        """Rows of `table`, and what `column` calls them."""
        if column not in self.source.column_names:
            return np.empty(0, np.int64), pa.nulls(0, pa.string())
        index, values = c.split(c.one_chunk(self.source[column]), separators)
        return self.position[index], values

    @cached_property
    def names(self) -> NameIndex:
        rows, names = self.aliases("name", "\x1f")
        # A comma parts Chinese names, but is within `Acme, Inc.`.
        former_rows, former = self.aliases("former_names", r"[;；，、|\n]")
        index, former = c.split(c.rewrite(former, (r"(\p{Han}),", r"\1;")), ";")
        is_former = np.arange(len(names) + len(former)) >= len(names)
        all_rows = np.concatenate([rows, former_rows[index]])
        return NameIndex(
            pa.concat_arrays([names, former]), all_rows, is_former, self.days("founded"), self.days("closed")
        )

    def describe(self, rows: np.ndarray) -> pa.Array:
        columns = [self.table[key].take(rows) for key in ("enterprise_id", "name") if key in self.table.column_names]
        return pc.binary_join_element_wise(*columns, " ", null_handling="skip")

    def record(self, table: str, values: pa.Array, found: Matches, findings: Findings) -> None:
        """List every match by name, and every near miss."""
        for reason in np.unique(found.reason[found.row >= 0]):
            mask = found.reason == reason
            detail = self.describe(found.row[mask])
            merged = found.merged[mask].any()
            findings.add(table, "merged" if merged else "doubtful", REASONS[reason], values.filter(mask), detail)


def make_register(enterprises: Stack, findings: Findings) -> Register:
    if not enterprises.table.num_rows:
        raise UserError(f"{enterprises.parts[0].origin} has no rows; `enterprises` must not be empty.")
    ids, names = c.text(enterprises.column("enterprise_id")), enterprises.column("name")
    enterprises.refuse_ruined("enterprise_id", ids)
    if names.null_count < len(names):
        ids = c.without(ids, c.matches(ids, r"\*\*") & c.flags(names.is_valid()))
    if ids.null_count:
        if (index := c.first(pc.and_(ids.is_null(), names.is_null()))) >= 0:
            raise UserError(f"{enterprises.where(index)}: `enterprise_id` is empty. Fill it in, or delete the row.")
        ids = _ids_from_names(enterprises, ids, findings)
    return _merge_by_id(enterprises.table.set_column(0, "enterprise_id", ids), findings)


def _merge_by_id(source: pa.Table, findings: Findings) -> Register:
    ids = c.one_chunk(source["enterprise_id"])
    table = source.drop_columns([name for name in ALIASES if name in source.column_names])
    if pc.all(pc.less(ids[:-1], ids[1:]), min_count=0).as_py():
        return Register(table, source, np.arange(len(ids)))
    position = pc.rank(ids, tiebreaker="dense").to_numpy().astype(np.int64) - 1
    merged, conflicts = merge_groups(table, position)
    extra = np.repeat(np.arange(merged.num_rows), np.bincount(position) - 1)
    findings.add("enterprises", "merged", "same id", merged["enterprise_id"].take(extra))
    for column, rows, others in conflicts:
        kept = c.as_string(merged[column].take(rows))
        detail = pc.binary_join_element_wise(f"{column}: kept", kept, "over", c.as_string(others), " ")
        findings.add("enterprises", "doubtful", "rows of one id disagree", merged["enterprise_id"].take(rows), detail)
    return Register(merged, source, position)


def _ids_from_names(enterprises: Stack, ids: pa.Array, findings: Findings) -> pa.Array:
    """A row without an id joins the enterprise of its name, or else becomes one with its name for an id."""
    bare = c.flags(ids.is_null())
    names, founded = enterprises.column("name").filter(bare), enterprises.column("founded").filter(bare)
    day = days(founded, UNDATED)
    given = pa.nulls(len(names), pa.string())
    if not bare.all():
        others = _merge_by_id(enterprises.table.set_column(0, "enterprise_id", ids).filter(~bare), Findings())
        found = others.names.match(names, day)
        theirs = others.names.founded[found.row]
        found.reason[found.merged & (day != UNDATED) & (theirs != ALWAYS) & (theirs != day)] = SIMILAR
        others.record("enterprises", names, found, findings)
        given = others.ids.take(pa.array(found.row, mask=~found.merged))

    # Namesakes founded on different days are different firms; the later ones have the day in their id.
    key = group_numbers(pc.coalesce(name_key(names), names))
    earliest = np.full(key.max() + 1, UNDATED)
    np.minimum.at(earliest, key, day)
    later = (day != UNDATED) & (day > earliest[key])
    firm = np.unique(group_numbers(pa.array(key), c.without(founded, ~later)), return_inverse=True)[1]
    spelling = c.one_chunk(merge_groups(pa.table({"name": names}), firm)[0]["name"]).take(firm)
    own = pc.if_else(later, pc.binary_join_element_wise(spelling, c.as_string(founded), " "), spelling)
    respelt = c.flags(given.is_null()) & c.flags(pc.not_equal(names, spelling))
    findings.add("enterprises", "merged", "same name", names.filter(respelt), own.filter(respelt))
    return pc.replace_with_mask(ids, bare, pc.coalesce(given, own))
