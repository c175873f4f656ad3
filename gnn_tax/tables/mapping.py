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
from gnn_tax.tables.numbers import POWERS
from gnn_tax.tables.parts import CONTACT_KINDS, NAME_OF, Part, shown, standard_part
from gnn_tax.tables.sheet import Sheet


def map_sheet(entry: Entry, sheet: Sheet, file_name: str, findings: Findings) -> Part:
    for header, values in entry.where.items():
        cells = _cells(Rule(column=(header,)), sheet, file_name)
        if cells is None:
            raise _no_column(sheet, "where", (header,))
        sheet = sheet.filter(c.flags(pc.is_in(c.text(cells, None).fill_null(""), pa.array(values, pa.string()))))
    findings.add(entry.table, "set aside", "total or note row", list(sheet.skipped), sheet.origin)
    if entry.columns is None:
        part = standard_part(entry.table, sheet, entry.settings, findings)
    else:
        part = _mapped(entry, entry.columns, sheet, file_name, findings)
    part.types |= dict.fromkeys(entry.categories, "text")
    for kind, rules in entry.links.items():
        found = [cells for rule in rules if (cells := _cells(rule, sheet, file_name)) is not None]
        if not found and not entry.recognise:
            raise _no_column(sheet, kind, tuple(header for rule in rules for header in rule.headers))
        part.contacts += [(kind, cells) for cells in found]
    return part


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
                part.powers[name] = POWERS[money_unit(sheet.headers[found[0]])]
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
    if rule.file_name is not None:
        if not (found := re.search(rule.file_name, file_name)):
            raise UserError(f"The name of {sheet.origin} does not match the layout's `{rule.file_name}`.")
        cells = pa.repeat(found[found.lastindex or 0], len(sheet.rows))
    elif rule.value is not None:
        cells = pa.repeat(rule.value, len(sheet.rows))
    elif not columns or len(columns) < len(rule.join):
        return None
    elif rule.join:
        cells = pc.binary_join_element_wise(*map(c.text, columns), "")
    else:
        cells = columns[0] if len(columns) == 1 else _first_filled(columns)
    if not rule.remove:
        return cells
    try:
        return c.rewrite(c.text(cells), (rule.remove, ""))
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
