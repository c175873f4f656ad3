"""Applying one entry of a layout to one sheet."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.headers import header_key, money_unit
from gnn_tax.tables.layout import Entry, Rule
from gnn_tax.tables.numbers import POWERS, TRUE_NUMBER
from gnn_tax.tables.parts import CONTACT_KINDS, NAME_OF, Part, shown, standard_part
from gnn_tax.tables.sheet import Sheet
from gnn_tax.tables.unread import refuse_likely


def map_sheet(entry: Entry, sheet: Sheet, file_name: str, findings: Findings) -> Part:
    for header, values in entry.where.items():
        cells = _cells(Rule(column=(header,)), sheet, file_name)
        if cells is None:
            raise _no_column(sheet, "where", (header,))
        cells = c.text(cells, None).fill_null("")
        kept = c.flags(pc.is_in(c.on_distinct(cells, _where_key), _where_key(pa.array(values, pa.string()))))
        findings.add(entry.table, "set aside", "not kept by `where`", cells.filter(~kept), sheet.origin)
        sheet = sheet.filter(kept)
    if entry.likely:
        refuse_likely(entry, sheet)
    if entry.recognise and entry.table == "enterprises":
        sheet = _named_rows(entry.columns or {}, sheet, file_name, findings)
    findings.add(entry.table, "set aside", "total or note row", list(sheet.skipped), sheet.origin)
    if entry.columns is None:
        part = standard_part(entry.table, sheet, entry.settings, findings)
    else:
        part = _mapped(entry, entry.columns, sheet, file_name, findings)
    part.types |= dict.fromkeys(entry.categories, "text")
    for kind, rules in entry.links.items():
        found = [(rule, cells) for rule in rules if (cells := _cells(rule, sheet, file_name)) is not None]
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
    return c.rewrite(c.unaccented(pc.utf8_lower(c.half_width(cells))), (r"\s+", " "), (r"^0*(\d+)(\.0+)?$", r"\1"))


def _named_rows(rules: dict[str, Rule], sheet: Sheet, file_name: str, findings: Findings) -> Sheet:
    """A reseller answers a query for a firm that it cannot find with a row that names none."""
    rest = sheet
    for rule in filter(None, map(rules.get, ("enterprise_id", "name"))):
        if (cells := _cells(rule, rest, file_name)) is not None:
            rest = rest.filter(c.flags(c.text(cells).is_null()))
    if len(rest.rows) in (0, len(sheet.rows)):
        return sheet
    findings.add("enterprises", "set aside", "no id and no name", [f"row {n}" for n in rest.rows], sheet.origin)
    return sheet.filter(~np.isin(sheet.rows, rest.rows))


def _mapped(entry: Entry, rules: dict[str, Rule], sheet: Sheet, file_name: str, findings: Findings) -> Part:
    part = Part.of(entry.table, sheet, entry.settings)
    for name, rule in rules.items():
        if (cells := _cells(rule, sheet, file_name)) is None:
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
    for name in part.missing():
        sought = [rules[key].headers for key in (name, NAME_OF.get(name)) if key in rules]
        raise _no_column(sheet, name, sum(sought, ()))
    expected = entry.expected()
    unused = [header for header in sheet.headers if header and header_key(header) not in expected]
    findings.add(entry.table, "noted", "column not used", unused if entry.header else [], sheet.origin)
    return part


def _find(headers: tuple[str, ...], sheet: Sheet) -> list[int]:
    keys = [header_key(header) for header in sheet.headers]
    for header in headers:
        if keys.count(header_key(header)) > 1:
            raise UserError(f"{sheet.origin} has two columns named {header!r}. Rename or remove one.")
    return [keys.index(key) for key in map(header_key, headers) if key in keys]


def _cells(rule: Rule, sheet: Sheet, file_name: str) -> c.Column | None:
    """None if the sheet lacks the rule's columns."""
    columns = [sheet.columns[index] for index in _find(rule.headers, sheet)]
    if "separator" not in sheet.settings and (len(columns) > 1 or rule.remove):
        # Trimming would take the mark off a workbook's true number, so a fourth decimal takes its place.
        columns = [
            pc.replace_substring_regex(c.as_string(cells), rf"(\.\d{{3}}){TRUE_NUMBER}$", r"\10") for cells in columns
        ]
    if rule.file_name is not None:
        if not (found := re.search(rule.file_name, file_name)):
            raise UserError(f"The name of {sheet.origin} does not match the layout's `{rule.file_name}`.")
        cells = pa.repeat(found[found.lastindex or 0], len(sheet.rows))
    elif rule.value is not None:
        cells = pa.repeat(rule.value, len(sheet.rows))
    elif not columns and rule.title and (values := {m[m.lastindex or 0] for m in re.finditer(rule.title, sheet.title)}):
        if len(values) > 1:
            raise UserError(f"The title of {sheet.origin} has {shown(sorted(values))}. Leave one, or add the column.")
        cells = pa.repeat(values.pop(), len(sheet.rows))
    elif not columns or len(columns) < len(rule.join):
        return None
    elif rule.join:
        parts = [c.text(column) for column in columns]
        cells = pc.binary_join_element_wise(*parts, "", null_handling="replace")
        # An address may lack a later line. The rest of a phone or an id, or a town alone, would tie strangers together.
        usable = c.flags(parts[0].is_valid()) & c.matches(cells, r"\pL{2}.*\d|\d.*\pL{2}")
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
        if np.any(empty := c.flags(cells.is_null())):
            cells = pc.replace_with_mask(cells, empty, c.text(column.filter(empty)))
    return cells


def _no_column(sheet: Sheet, name: str, headers: tuple[str, ...]) -> UserError:
    return UserError(
        f"{sheet.origin} has no column for `{name}`: the layout looks for {shown(list(headers))}, and the "
        f"file has {shown(sheet.headers)}. Rename the column, or change the layout."
    )
