"""Which enterprise each row is about: by id, failing that by name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.dates import days
from gnn_tax.tables.duplicates import group_numbers
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.names.index import LOOSE, OTHER_CODE, REASONS, SIMILAR, UNDATED, UNKNOWN
from gnn_tax.tables.parts import NAME_OF
from gnn_tax.tables.register import Register
from gnn_tax.tables.typed import Stack

DATE_OF = {"links": "valid_from", "relations": "valid_from", "labels": "as_of"}
CREDIT_CODE = r"^[1-9ANY][1-9]\d{6}[0-9A-Z]{10}$"


def align(source: Stack, column: str, register: Register, findings: Findings) -> pa.Array:
    """Rows of the register as int32, null where the enterprise is unknown."""
    raw = source.column(column)
    rows = _look_up(raw, register.ids)
    if not rows.null_count:
        return rows
    # The register's ids are clean, so only the cells that missed need any cleaning.
    missed = c.flags(rows.is_null())
    at = np.flatnonzero(missed)
    ids, names = c.text(raw.take(at)), source.column(NAME_OF[column]).take(at)
    source.refuse_ruined(column, ids, at)
    written = pc.coalesce(ids, names)
    if written.null_count:
        where = source.where(int(at[c.first(written.is_null())]))
        raise UserError(f"{where}: `{column}` is empty. Fill it in, or delete the row.")
    table = "events" if source.name == "notices" else source.name
    found = _by_id(table, ids, register, findings)
    left = c.flags(found.is_null())
    day = days(source.column(DATE_OF.get(source.name, "date")).take(at[left]), UNDATED)
    by_name = _by_name(table, ids.filter(left), names.filter(left), day, register, findings)
    found = pc.replace_with_mask(found, left, by_name)
    unknown = c.flags(found.is_null())
    _refuse_mismatch(source, column, written.filter(unknown), at[unknown], register)
    return pc.replace_with_mask(rows, missed, found)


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
    rows[found.drop_null().to_numpy()] = np.flatnonzero(c.flags(found.is_valid()))
    return pa.array(rows, mask=rows < 0).take(distinct.indices).take(cells.indices)


def _by_id(table: str, ids: pa.Array, register: Register, findings: Findings) -> pa.Array:
    if ids.null_count == len(ids):
        return pa.nulls(len(ids), pa.int32())
    rows = _look_up(ids, register.ids)
    left = c.flags(rows.is_null()) & c.flags(ids.is_valid())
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
    fits = c.flags(pc.is_in(keys, wanted)) & ~c.matches(keys, r"\*|^0+$")
    keys, owners = keys.filter(fits), owners[fits]
    key = group_numbers(keys)
    shared = np.isin(key, key[owners != owners[np.unique(key, return_index=True)[1]][key]])
    found = pa.array(owners[~shared], pa.int32()).take(pc.index_in(wanted, keys.filter(~shared)))
    detail = register.describe(found.drop_null().to_numpy())
    findings.add(table, "merged", "same id in another form", ids.filter(left).filter(found.is_valid()), detail)
    return pc.replace_with_mask(rows, left, found)


def _id_key(ids: pa.Array) -> pa.Array:
    """Case and punctuation are ignored only in long official codes: `a-1` and `A1` may be two firms."""
    ids = c.rewrite(c.half_width(ids), (r"^(\d+)\.0+$", r"\1"))
    bare = pc.ascii_upper(c.rewrite(ids, (r"[\s.,/-]", "")))
    return pc.if_else(c.matches(bare, r"^(\D*\d){9}"), bare, ids)


def _by_name(
    table: str, ids: pa.Array, names: pa.Array, day: np.ndarray, register: Register, findings: Findings
) -> pa.Array:
    # Some sources put the name where the id is not known.
    is_name = c.matches(ids, r"\p{Han}|\pL \pL")
    names = pc.coalesce(names, c.without(ids, ~is_name))
    found = register.names.match(names, day)
    # An id that the register lacks suggests a firm that it lacks, so the name must then be beyond doubt.
    has_id = c.flags(ids.is_valid()) & ~is_name & ~c.matches(ids, r"\*|^0+$")
    found.reason[found.merged & has_id & (found.reason > LOOSE)] = SIMILAR
    theirs = register.ids.take(np.maximum(found.row, 0))
    found.reason[found.merged & c.matches(ids, CREDIT_CODE) & c.matches(theirs, CREDIT_CODE)] = OTHER_CODE
    register.record(table, names, found, findings)
    unknown = found.reason == UNKNOWN
    detail = c.without(names, c.flags(ids.is_null())).filter(unknown)
    findings.add(table, "set aside", REASONS[UNKNOWN], pc.coalesce(ids, names).filter(unknown), detail)
    return pa.array(found.row, pa.int32(), mask=~found.merged)


def _refuse_mismatch(source: Stack, column: str, unknown: pa.Array, at: np.ndarray, register: Register) -> None:
    if not len(unknown):
        return
    padded = register.ids.filter(pc.starts_with(register.ids, "0"))
    stripped = pc.is_in(unknown, pc.utf8_ltrim(padded, "0"))
    if pc.count_distinct(unknown.filter(stripped)).as_py() > 2:
        index = c.first(stripped)
        raise UserError(
            f"{source.where(int(at[index]))}: `{column}` is {unknown[index]}, one of several ids that have lost "
            "their leading zeros. Export the file again with that column as text."
        )
    total = source.table.num_rows
    if len(unknown) > total * max(part.settings.max_unknown for part in source.parts):
        raise UserError(
            f"{len(unknown):,} of {total:,} rows of `{source.name}` are about unknown enterprises, such as "
            f"{unknown[0].as_py()!r} ({source.where(int(at[0]))}), while `enterprises` has ids such as "
            f"{register.ids[0].as_py()!r}. Check that `{column}` holds the same kind of id. If it does, "
            "set data.max_unknown=1 to set these rows aside."
        )
