"""Applying one entry of a layout to one sheet."""

import re
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.headers import header_key, money_unit
from gnn_tax.tables.layout import ColumnRule, LayoutEntry
from gnn_tax.tables.numbers import POWERS, TRUE_NUMBER
from gnn_tax.tables.parts import CONTACT_KINDS, NAME_OF, TablePart, missing_columns, quote_all, standard_part
from gnn_tax.tables.sheet import Sheet


def map_sheet(entry: LayoutEntry, sheet: Sheet, findings: Findings) -> TablePart:
    """Take the rows and columns of a sheet that a layout asks for, under our column names.

    Args:
        entry: The layout's source that the sheet belongs to.
        sheet: The cells as read.
        findings: Where the rows and columns that are left out are listed.
    """
    for header, values in entry.where.items():
        if not (at := _find((header,), sheet)):
            raise _no_column(sheet, "where", (header,))
        cells = c.text(sheet.columns[at[0]], None).fill_null("")
        kept = c.to_mask(pc.is_in(c.on_distinct(cells, _where_key), _where_key(pa.array(values, pa.string()))))
        findings.add(entry.table, "set aside", "not kept by `where`", cells.filter(~kept), sheet.origin)
        sheet = sheet.filter(kept)
    if entry.likely:
        _check_unread_columns(entry, sheet)
    if entry.recognise and entry.table == "enterprises":
        sheet = _named_rows(entry.columns or {}, sheet, findings)
    findings.add(entry.table, "set aside", "total or note row", list(sheet.skipped), sheet.origin)
    if entry.columns is None:
        part = standard_part(entry.table, sheet, entry.settings, findings)
    else:
        part = _map_columns(entry, entry.columns, sheet, findings)
    part.types |= dict.fromkeys(entry.categories, "text")
    for kind, rules in entry.links.items():
        found = [(rule, cells) for rule in rules if (cells := _cells(rule, sheet)) is not None]
        if not found and not entry.recognise:
            raise _no_column(sheet, kind, tuple(header for rule in rules for header in rule.headers))
        for rule, cells in found:
            part.contacts.append((kind, cells))
            if rule.join:
                rest = pc.coalesce(*(c.text(sheet.columns[n]) for n in _find(rule.join, sheet))).filter(cells.is_null())
                findings.add("links", "set aside", "a part to be joined is empty", rest.drop_null(), kind)
    return part


def _where_key(cells: pa.Array) -> pa.Array:
    """Blind to case and accents, and to the leading zeros that Excel drops."""
    return c.rewrite(c.strip_accents(pc.utf8_lower(c.half_width(cells))), (r"\s+", " "), (r"^0*(\d+)(\.0+)?$", r"\1"))


def _check_unread_columns(entry: LayoutEntry, sheet: Sheet) -> None:
    """No list of headers is complete, so a column that is not read is refused if it looks like one that matters."""
    rules = {name: (rule,) for name, rule in (entry.columns or {}).items()} | entry.links
    samples = {header: c.sample(cells).to_pylist() for header, cells in zip(sheet.headers, sheet.columns, strict=True)}
    present = {header_key(header): cells for header, cells in samples.items()}
    # Of a rule's headers only the first counts as read: 欠税金额 beside 欠税余额 may be the new debt.
    read = {
        name: [next(filter(present.get, map(header_key, rule.headers)), None) for rule in own]
        for name, own in rules.items()
    }
    unused = ["*".join(map(header_key, glob.split("*"))) for glob in entry.unused]
    for header, cells in samples.items():
        key = header_key(header)
        if any(key in keys for keys in read.values()) or any(fnmatchcase(key, glob) for glob in unused):
            continue
        if not cells and (key in entry.header_keys() or entry.table != "notices"):  # An empty new debt means none.
            continue
        for name, signs in entry.likely.items():
            own = rules.get(name, ())
            if len(own) == 1 and read[name] != [None]:  # Every column of phones counts, but only one of dates.
                continue
            matching = sum(bool(re.search(signs.cells, cell)) for cell in cells)
            if re.search(signs.header, key) or matching > len(cells) / 2:
                free = [known for rule in own for known in rule.headers if header_key(known) not in present]
                remedy = f"add `rename: {{{header!r}: {free[0]}}}`" if free else "`ignore` the file, or map it"
                raise UserError(
                    f"{sheet.origin}: the column {header!r} is not read. It may hold `{name}`, or the file may be of "
                    f"another table. `include` the layout in one of your own, and {remedy}, or `unused: [{header!r}]`."
                )


def _named_rows(rules: dict[str, ColumnRule], sheet: Sheet, findings: Findings) -> Sheet:
    """A reseller answers a query for an enterprise that it cannot find with a row that names none."""
    rest = sheet
    for rule in filter(None, map(rules.get, ("enterprise_id", "name"))):
        if (cells := _cells(rule, rest)) is not None:
            rest = rest.filter(c.to_mask(c.text(cells).is_null()))
    if len(rest.rows) in (0, len(sheet.rows)):
        return sheet
    findings.add("enterprises", "set aside", "no id and no name", [f"row {n}" for n in rest.rows], sheet.origin)
    return sheet.filter(~np.isin(sheet.rows, rest.rows))


def _map_columns(entry: LayoutEntry, rules: dict[str, ColumnRule], sheet: Sheet, findings: Findings) -> TablePart:
    part = TablePart.from_sheet(entry.table, sheet, entry.settings)
    for name, rule in rules.items():
        if (cells := _cells(rule, sheet)) is None:
            # A layout for files that it recognises lists what they may have. Any other says what they do have.
            if not entry.recognise:
                raise _no_column(sheet, name, rule.headers)
        elif entry.table == "enterprises" and name in CONTACT_KINDS:
            part.contacts.append((name, cells))
        else:
            part.columns[name] = cells
            if rule.type:
                part.types[name] = rule.type
            if found := _find(rule.column, sheet):
                part.powers[name] = POWERS[money_unit(sheet.headers[found[0]], " ".join([sheet.title, *sheet.skipped]))]
    for name in missing_columns(entry.table, part.columns):
        sought = [rules[key].headers for key in (name, NAME_OF.get(name)) if key in rules]
        raise _no_column(sheet, name, sum(sought, ()))
    expected = entry.header_keys()
    unused = [header for header in sheet.headers if header and header_key(header) not in expected]
    findings.add(entry.table, "noted", "column not used", unused if entry.header else [], sheet.origin)
    return part


def _find(headers: tuple[str, ...], sheet: Sheet) -> list[int]:
    keys = [header_key(header) for header in sheet.headers]
    for header in headers:
        if keys.count(header_key(header)) > 1:
            raise UserError(f"{sheet.origin} has two columns named {header!r}. Rename or remove one.")
    return [keys.index(key) for key in map(header_key, headers) if key in keys]


def _cells(rule: ColumnRule, sheet: Sheet) -> c.Column | None:
    """None if the sheet lacks the rule's columns."""
    columns = [sheet.columns[index] for index in _find(rule.headers, sheet)]
    if sheet.separator is None and (len(columns) > 1 or rule.remove):
        # Trimming would take the mark off a workbook's true number, so a fourth decimal takes its place.
        columns = [
            pc.replace_substring_regex(c.as_string(cells), rf"(\.\d{{3}}){TRUE_NUMBER}$", r"\10") for cells in columns
        ]
    if rule.file_name is not None:
        if not (found := re.search(rule.file_name, sheet.file_name)):
            raise UserError(f"The name of {sheet.origin} does not match the layout's `{rule.file_name}`.")
        cells = pa.repeat(found[found.lastindex or 0], len(sheet.rows))
    elif rule.value is not None:
        cells = pa.repeat(rule.value, len(sheet.rows))
    elif not columns and rule.title and (in_title := list(re.finditer(rule.title, sheet.title))):
        values = sorted({match[match.lastindex or 0] for match in in_title})
        if len(values) > 1:
            raise UserError(f"The title of {sheet.origin} has {quote_all(values)}. Leave one, or add the column.")
        cells = pa.repeat(values[0], len(sheet.rows))
    elif not columns or len(columns) < len(rule.join):
        return None
    elif rule.join:
        parts = [c.text(column) for column in columns]
        cells = pc.binary_join_element_wise(*parts, "", null_handling="replace")
        # An address may lack a later line. The rest of a phone or an id, or a town alone, would tie strangers together.
        usable = c.to_mask(parts[0].is_valid()) & c.matches(cells, r"\pL{2}.*\d|\d.*\pL{2}")
        cells = pc.if_else(usable, cells, pc.binary_join_element_wise(*parts, ""))
    else:
        cells = columns[0] if len(columns) == 1 else _first_filled(columns)
    if not rule.remove:
        return cells
    try:
        return c.rewrite(cells if len(columns) > 1 else c.text(cells), (rule.remove, ""))
    except pa.ArrowInvalid as error:
        raise UserError(f"The layout's `remove: {rule.remove}` is not an RE2 pattern: {error}") from None


def _first_filled(columns: list[c.Column]) -> pa.Array:
    cells = c.text(columns[0])
    for column in columns[1:]:
        if np.any(empty := c.to_mask(cells.is_null())):
            cells = pc.replace_with_mask(cells, empty, c.text(column.filter(empty)))
    return cells


def _no_column(sheet: Sheet, name: str, headers: tuple[str, ...]) -> UserError:
    return UserError(
        f"{sheet.origin} has no column for `{name}`: the layout looks for {quote_all(headers)}, and the "
        f"file has {quote_all(sheet.headers)}. Rename the column, or change the layout."
    )
