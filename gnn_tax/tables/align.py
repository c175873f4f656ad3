"""Which enterprise each row is about: by id, failing that by name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.dates import ANY_DATE, to_days
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.names.index import LOOSE, OTHER_CODE, REASONS, SIMILAR, UNKNOWN, equal_pairs
from gnn_tax.tables.parts import NAME_OF
from gnn_tax.tables.register import Register
from gnn_tax.tables.typed import TypedTable

DATE_OF = {"links": "valid_from", "relations": "valid_from", "labels": "as_of"}
CREDIT_CODE = r"^[1-9ANY][1-9]\d{6}[0-9A-Z]{10}$"


def align(source: TypedTable, column: str, register: Register, findings: Findings) -> pa.Array:
    """Find the enterprise of each row, by id and failing that by name.

    Args:
        source: Any table but `enterprises`.
        column: Its column of ids: `enterprise_id`, `source_id` or `target_id`.
        register: The enterprises to choose from.
        findings: Where inexact matches, near misses and unknown enterprises are listed.

    Returns:
        Rows of the register as int32, `[num_rows]`, null where the enterprise is unknown.
    """
    raw = source.column(column)
    rows, table = _look_up(raw, register.ids), "events" if source.name == "notices" else source.name
    if table == "events":
        early = c.to_mask(pc.greater(pc.take(register.founded, rows), to_days(source.table, "date", ANY_DATE)))
        if early.any():
            # The id is of an enterprise founded later, which keeps the event only if no older one fits.
            older = _search(table, source, column, np.flatnonzero(early), register, Findings())[0]
            ids, detail = raw.filter(early).filter(older.is_valid()), register.describe(older.drop_null().to_numpy())
            findings.add(table, "merged", "id now of a later enterprise", ids, detail)
            rows = pc.replace_with_mask(rows, early, pc.coalesce(older, rows.filter(early)))
    if not rows.null_count:
        return rows
    at = np.flatnonzero(missed := c.to_mask(rows.is_null()))
    found, written = _search(table, source, column, at, register, findings)
    unknown = c.to_mask(found.is_null())
    _refuse_mismatch(source, column, written.filter(unknown), at[unknown], register)
    return pc.replace_with_mask(rows, missed, found)


def _search(
    table: str, source: TypedTable, column: str, at: np.ndarray, register: Register, findings: Findings
) -> tuple[pa.Array, pa.Array]:
    """The enterprises of the rows `at`, and what those rows call them. Only they need any cleaning."""
    ids, names = c.text(source.column(column).take(at)), source.column(NAME_OF[column]).take(at)
    source.check_id_precision(column, ids, at)
    if (written := pc.coalesce(ids, names)).null_count:
        where = source.locate(int(at[c.first(written.is_null())]))
        raise UserError(f"{where}: `{column}` is empty. Fill it in, or delete the row.")
    day = to_days(source.table, DATE_OF.get(source.name, "date"), ANY_DATE)[at]
    left = c.to_mask((found := _by_id(table, ids, day, register, findings)).is_null())
    by_name = _by_name(table, ids.filter(left), names.filter(left), day[left], register, findings)
    return pc.replace_with_mask(found, left, by_name), written


def _look_up(cells: pa.Array, ids: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(cells.type):
        if len(cells) > len(ids) // 2:
            return pc.index_in(cells, ids)
        cells = cells.dictionary_encode()
    if cells.dictionary.equals(ids):
        return cells.indices.cast(pa.int32())
    # Building the hash table is the cost, so it is built on the shorter side.
    distinct = c.as_string(cells.dictionary).dictionary_encode()
    found = pc.index_in(ids, distinct.dictionary)
    rows = np.full(len(distinct.dictionary), -1, np.int32)
    rows[found.drop_null().to_numpy()] = np.flatnonzero(c.to_mask(found.is_valid()))
    return pa.array(rows, mask=rows < 0).take(distinct.indices).take(cells.indices)


def _by_id(table: str, ids: pa.Array, day: np.ndarray, register: Register, findings: Findings) -> pa.Array:
    if ids.null_count == len(ids):
        return pa.nulls(len(ids), pa.int32())
    rows = _look_up(ids, register.ids)
    exact = c.to_mask(pc.less_equal(pc.take(register.founded, rows), day))
    left = ~exact & c.to_mask(ids.is_valid())
    if not left.any():
        return rows
    other_rows, other_ids = register.aliases("other_ids", "[;；,，]")
    keys = _id_key(pa.concat_arrays([register.ids, other_ids]))
    owners = np.concatenate([np.arange(len(register.ids)), other_rows])
    wanted = c.on_distinct(ids.filter(left), _id_key)
    if c.matches(wanted, r"^\w{15}$").any():
        # The tax number of before 2015 is the middle of the credit code.
        coded = c.matches(keys, CREDIT_CODE)
        keys = pa.concat_arrays([keys, pc.utf8_slice_codeunits(keys.filter(coded), 2, 17)])
        owners = np.concatenate([owners, owners[coded]])
    coded = wanted.dictionary_encode()
    key = pc.index_in(keys, coded.dictionary)
    fits = c.to_mask(key.is_valid())
    fits[fits] = ~c.matches(keys.filter(fits), r"\*|^0+$")
    key, owners = np.unique([key.filter(fits).to_numpy(), owners[fits]], axis=1)
    query, pair = equal_pairs(coded.indices.to_numpy(), key)
    # An enterprise founded later counts only where no other fits, and never for an event.
    later = register.founded[owners[pair]] > day[left][query]
    rivals = np.bincount(query, ~later)[query]
    chosen = np.where(later, (np.bincount(query)[query] == 1) & (table != "events"), rivals == 1)
    row = np.full(len(wanted), -1, np.int32)
    row[query[chosen]] = owners[pair][chosen]
    detail = register.describe(row[row >= 0])
    findings.add(table, "merged", "same id in another form", ids.filter(left).filter(row >= 0), detail)
    return pc.replace_with_mask(rows, left, pa.array(row, mask=row < 0))


def _id_key(ids: pa.Array) -> pa.Array:
    """Case and punctuation are ignored only in long official codes: `a-1` and `A1` may be two enterprises."""
    ids = c.rewrite(c.half_width(ids), (r"^(\d+)\.0+$", r"\1"))
    bare = pc.ascii_upper(c.rewrite(ids, (r"[\s.,/-]", "")))
    return pc.if_else(c.matches(bare, r"^(\D*\d){9}"), bare, ids)


def _by_name(
    table: str, ids: pa.Array, names: pa.Array, day: np.ndarray, register: Register, findings: Findings
) -> pa.Array:
    # Some sources put the name where the id is not known.
    is_name = c.matches(ids, r"\p{Han}|\pL \pL")
    names = pc.coalesce(names, c.null_where(ids, ~is_name))
    found = register.names.match(names, day)
    # An id that the register lacks suggests an enterprise that it lacks, so the name must then be beyond doubt.
    has_id = c.to_mask(ids.is_valid()) & ~is_name & ~c.matches(ids, r"\*|^0+$")
    found.reason[found.merged & has_id & (found.reason > LOOSE)] = SIMILAR
    theirs = register.ids.take(np.maximum(found.row, 0))
    found.reason[found.merged & c.matches(ids, CREDIT_CODE) & c.matches(theirs, CREDIT_CODE)] = OTHER_CODE
    register.record(table, names, found, findings)
    unknown = found.reason == UNKNOWN
    detail = c.null_where(names, c.to_mask(ids.is_null())).filter(unknown)
    findings.add(table, "set aside", REASONS[UNKNOWN], pc.coalesce(ids, names).filter(unknown), detail)
    return pa.array(found.row, pa.int32(), mask=~found.merged)


def _refuse_mismatch(source: TypedTable, column: str, unknown: pa.Array, at: np.ndarray, register: Register) -> None:
    if not len(unknown):
        return
    limit = max(part.settings.max_unknown for part in source.parts)
    digits = c.null_where(pc.utf8_ltrim(unknown, "0"), ~c.matches(unknown, r"^\d*[1-9]\d*$"))
    if digits.null_count < len(digits):
        twin = register.ids.take(pc.index_in(digits, pc.utf8_ltrim(register.ids, "0")))
        lost = c.first(pc.not_equal(twin, unknown))
        if lost >= 0 and pc.count_distinct(twin).as_py() > 2 * (limit == 1):
            raise UserError(
                f"{source.locate(int(at[lost]))}: `{column}` is {unknown[lost]}, and `enterprises` has {twin[lost]}. "
                "One of the files has lost its leading zeros. Export it again with that column as text."
            )
    total = source.table.num_rows
    if len(unknown) > total * limit:
        raise UserError(
            f"{len(unknown):,} of {total:,} rows of `{source.name}` are about unknown enterprises, such as "
            f"{unknown[0].as_py()!r} ({source.locate(int(at[0]))}), while `enterprises` has ids such as "
            f"{register.ids[0].as_py()!r}. Check that `{column}` holds the same kind of id. If it does, "
            "set data.max_unknown=1 to set these rows aside."
        )
