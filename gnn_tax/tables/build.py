"""From frames or parts of files to validated `Tables`."""

from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.align import align
from gnn_tax.tables.duplicates import UNIQUE, unique_events, unique_rows
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.kinds import check_kinds
from gnn_tax.tables.links import clean_links, column_links
from gnn_tax.tables.notices import notice_events
from gnn_tax.tables.parts import FIXED, NAME_OF, NEEDED, TablePart, standard_part
from gnn_tax.tables.register import Register, make_register
from gnn_tax.tables.schema import OPTIONAL, REQUIRED, Tables, attribute_columns
from gnn_tax.tables.settings import ReaderSettings
from gnn_tax.tables.sheet import frame_sheet
from gnn_tax.tables.typed import TypedTable, stack_parts


def make_tables(*, settings: ReaderSettings | None = None, **frames: Any) -> Tables:
    """Validate and clean tables that are in memory.

    Training needs `events` or `labels`, and says so. Data that is only scored may have neither.

    Args:
        settings: How to read cells that are ambiguous, such as `01/02/2020`.
        **frames: Arrow tables or pandas frames, named as the fields of `Tables`. Columns may be typed or all text. A
            categorical attribute stays text even if it looks like numbers.
    """
    if unknown := sorted(set(frames) - set(REQUIRED)):
        raise UserError(f"There is no table `{unknown[0]}`; the tables are {', '.join(REQUIRED)}.")
    findings = Findings()
    parts = [
        standard_part(name, frame_sheet(f"Table `{name}`", frame), settings or ReaderSettings(), findings)
        for name, frame in frames.items()
        if frame is not None
    ]
    return assemble(parts, findings)


def assemble(parts: Iterable[TablePart], findings: Findings) -> Tables:
    """Build `Tables` from `parts`, and add to `findings`. The parts are emptied, so that raw text is freed early."""
    grouped: dict[str, list[TablePart]] = {}
    for part in parts:
        grouped.setdefault(part.table, []).append(part)
    if "enterprises" not in grouped:
        raise UserError("The data has no `enterprises` table.")
    # Arrow's kernels release the GIL, so independent columns are worked on side by side.
    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        pending = {name: pool.submit(stack_parts, name, grouped[name], findings) for name in NEEDED if name in grouped}
        enterprises = pending.pop("enterprises").result()
        register = make_register(enterprises, findings)
        pieces = {"links": column_links(enterprises, register.position, findings, pool)}
        for name in list(pending):
            table = _align_table(pending.pop(name).result(), register, findings, pool)
            pieces.setdefault("events" if name == "notices" else name, []).append(table)
    tables = {name: _finish_table(name, some, register, findings) for name, some in pieces.items() if some}
    check_kinds(tables)
    findings.announce()
    return Tables(enterprises=register.table.combine_chunks(), findings=findings.table(), **tables)


def _align_table(source: TypedTable, register: Register, findings: Findings, pool: Executor) -> pa.Table:
    """The usable rows, with rows of the register in place of ids and names."""
    keys = [key for key in NEEDED[source.name] if key in NAME_OF]
    pending = {key: pool.submit(align, source, key, register, findings) for key in keys}
    if source.name == "notices":
        return notice_events(source, pending["enterprise_id"].result(), register.ids, findings)
    if source.name == "labels":
        source = _whole_labels(source)
    if source.name == "relations" and "undirected" in source.table.column_names:
        _check_directions(source)
    if source.name == "macro" and pa.types.is_date((published := source.column("published")).type):
        row = c.first(pc.less(pc.year(published), source.column("year")))
        if row >= 0:
            raise UserError(f"{source.locate(row)}: `published` is {published[row]}, before its `year`. Correct it.")
    cleaned = clean_links(source, source.parts[0].settings.country_code, findings) if source.name == "links" else None
    table = source.table.drop_columns([NAME_OF[key] for key in keys if NAME_OF[key] in source.table.column_names])
    for key in keys:
        table = c.with_column(table, key, pending[key].result())
    if cleaned:
        at = table.column_names.index("value")
        table = table.remove_column(at).take(cleaned[0]).add_column(at, "value", cleaned[1])
    for key in keys:
        if table[key].null_count:
            table = table.filter(table[key].is_valid())
    if {"valid_from", "valid_to"} <= set(table.column_names) and source.name in ("links", "relations"):
        backwards = c.to_mask(pc.less(table["valid_to"], table["valid_from"]))
        if backwards.any():
            owners = register.ids.take(table[keys[0]].filter(backwards))
            findings.add(source.name, "set aside", "valid_to is before valid_from", owners)
            table = table.filter(~backwards)
    return table


def _whole_labels(labels: TypedTable) -> TypedTable:
    """`as_of` and `split` are each given for every label or for none."""
    table = labels.table
    for name in ("as_of", "split"):
        if name in table.column_names and table[name].null_count:
            if table[name].null_count < table.num_rows:
                where = labels.locate(c.first(table[name].is_null()))
                raise UserError(f"{where}: `{name}` is empty. Give it for every label or for none.")
            table = table.drop_columns(name)
    return TypedTable(labels.name, table, labels.parts)


def _check_directions(relations: TypedTable) -> None:
    """A kind is undirected in all its rows or in none."""
    kind, undirected = relations.column("kind"), relations.column("undirected")
    row = c.first(pc.and_not(pc.is_in(kind, pc.unique(kind.filter(undirected))), undirected))
    if row >= 0:
        other = c.first(pc.and_(pc.equal(kind, kind[row]), undirected))
        raise UserError(
            f"{relations.locate(row)}: the kind `{kind[row]}` is not marked `undirected`, as it is in "
            f"{relations.locate(other)}. Mark all rows of a kind, or none."
        )


def _finish_table(name: str, pieces: list[pa.Table], register: Register, findings: Findings) -> pa.Table:
    try:
        table = pa.concat_tables(pieces, promote_options="default")
    except pa.ArrowTypeError:
        raise UserError("`amount` is text in `events` but a number in the notices. Rename one.") from None
    if name in UNIQUE:
        table = unique_rows(name, table, register.ids, findings)
    if name == "events":
        table = unique_events(table, register.ids, findings)
    if name == "macro" and "region" in register.table.column_names:
        regions = register.table["region"].drop_null()
        lacking = regions.filter(pc.invert(pc.is_in(regions, c.one_chunk(table["region"]))))
        findings.add("enterprises", "noted", "region is not in macro", lacking)
    columns = {}
    for key in [*REQUIRED[name], *OPTIONAL[name], *attribute_columns(name, table)]:
        if key in table.column_names:
            cells = c.one_chunk(table[key])
            is_id = key in NAME_OF and key in FIXED[name]
            columns[key] = pa.DictionaryArray.from_arrays(cells, register.ids) if is_id else cells
    return pa.table(columns)
