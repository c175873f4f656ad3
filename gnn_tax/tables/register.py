"""The list of enterprises, each once, with every id and name by which it is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.dates import ALWAYS, ANY_DATE, NEVER, to_days
from gnn_tax.tables.duplicates import group_numbers, merge_groups
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.names.index import REASONS, SIMILAR, NameIndex, NameMatches
from gnn_tax.tables.names.keys import name_key
from gnn_tax.tables.typed import TypedTable

ALIASES = ("former_names", "other_ids")


@dataclass
class Register:
    """The enterprises that the rows of other tables are matched to.

    Args:
        table: What becomes `Tables.enterprises`.
        source: The rows as read, with their former names and other ids.
        position: The row of `table` for each row of `source`.
    """

    table: pa.Table
    source: pa.Table
    position: np.ndarray

    @cached_property
    def ids(self) -> pa.Array:
        """The id of each enterprise, sorted."""
        return c.one_chunk(self.table["enterprise_id"])

    @cached_property
    def founded(self) -> np.ndarray:
        """The day since 1970 on which each enterprise was founded, or `ALWAYS`."""
        return to_days(self.table, "founded", ALWAYS)

    def aliases(self, column: str, separators: str) -> tuple[np.ndarray, pa.Array]:
        """Rows of the register, and what `column` calls them, split at the pattern `separators`."""
        if column not in self.source.column_names:
            return np.empty(0, np.int64), pa.nulls(0, pa.string())
        index, values = c.split(c.one_chunk(self.source[column]), separators)
        return self.position[index], values

    @cached_property
    def names(self) -> NameIndex:
        """The index of present and former names, built once a row has to be matched by name."""
        rows, names = self.aliases("name", "\x1f")
        # A comma parts Chinese names, but is within `Acme, Inc.`.
        former_rows, former = self.aliases("former_names", r"[;；，、|\n]")
        index, former = c.split(c.rewrite(former, (r"(\p{Han}),", r"\1;")), ";")
        is_former = np.arange(len(names) + len(former)) >= len(names)
        all_rows = np.concatenate([rows, former_rows[index]])
        closed = to_days(self.table, "closed", NEVER)
        return NameIndex(pa.concat_arrays([names, former]), all_rows, is_former, self.founded, closed)

    def describe(self, rows: np.ndarray) -> pa.Array:
        """The id and the name of each of `rows`, for a finding."""
        columns = [self.table[key].take(rows) for key in ("enterprise_id", "name") if key in self.table.column_names]
        return pc.binary_join_element_wise(*columns, " ", null_handling="skip")

    def record(self, table: str, values: pa.Array, found: NameMatches, findings: Findings) -> None:
        """List every match by name, and every near miss.

        Args:
            table: The table whose rows were matched.
            values: The names as those rows have them.
            found: What each was matched to.
            findings: Where they are listed.
        """
        for reason in np.unique(found.reason[found.row >= 0]):
            mask = found.reason == reason
            detail = self.describe(found.row[mask])
            merged = found.merged[mask].any()
            findings.add(table, "merged" if merged else "doubtful", REASONS[reason], values.filter(mask), detail)


def make_register(enterprises: TypedTable, findings: Findings) -> Register:
    """Give each row of `enterprises` an id, merge the rows of one id, and list that in `findings`."""
    if not enterprises.table.num_rows:
        raise UserError(f"{enterprises.parts[0].origin} has no rows; `enterprises` must not be empty.")
    ids, names = c.text(enterprises.column("enterprise_id")), enterprises.column("name")
    enterprises.check_id_precision("enterprise_id", ids)
    if names.null_count < len(names):
        ids = c.null_where(ids, c.matches(ids, r"\*\*") & c.to_mask(names.is_valid()))
    if ids.null_count:
        if (index := c.first(pc.and_(ids.is_null(), names.is_null()))) >= 0:
            raise UserError(f"{enterprises.locate(index)}: `enterprise_id` is empty. Fill it in, or delete the row.")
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


def _ids_from_names(enterprises: TypedTable, ids: pa.Array, findings: Findings) -> pa.Array:
    """A row without an id joins the enterprise of its name, or else becomes one with its name for an id."""
    bare = c.to_mask(ids.is_null())
    names, founded = enterprises.column("name").filter(bare), enterprises.column("founded").filter(bare)
    day = to_days(enterprises.table, "founded", ANY_DATE)[bare]
    given = pa.nulls(len(names), pa.string())
    if not bare.all():
        others = _merge_by_id(enterprises.table.set_column(0, "enterprise_id", ids).filter(~bare), Findings())
        found = others.names.match(names, day)
        theirs = others.founded[found.row]
        found.reason[found.merged & (day != ANY_DATE) & (theirs != ALWAYS) & (theirs != day)] = SIMILAR
        others.record("enterprises", names, found, findings)
        given = others.ids.take(pa.array(found.row, mask=~found.merged))

    # Namesakes founded on different days are different enterprises; the later ones have the day in their id.
    key = group_numbers(pc.coalesce(name_key(names), names))
    earliest = np.full(key.max() + 1, ANY_DATE)
    np.minimum.at(earliest, key, day)
    later = (day != ANY_DATE) & (day > earliest[key])
    enterprise = np.unique(group_numbers(pa.array(key), c.null_where(founded, ~later)), return_inverse=True)[1]
    spelling = c.one_chunk(merge_groups(pa.table({"name": names}), enterprise)[0]["name"]).take(enterprise)
    own = pc.if_else(later, pc.binary_join_element_wise(spelling, c.as_string(founded), " "), spelling)
    respelt = c.to_mask(given.is_null()) & c.to_mask(pc.not_equal(names, spelling))
    findings.add("enterprises", "merged", "same name", names.filter(respelt), own.filter(respelt))
    return pc.replace_with_mask(ids, bare, pc.coalesce(given, own))
