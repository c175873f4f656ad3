"""No list of headers is complete, so a column that is not read is refused if it looks like one that matters."""

import re
from fnmatch import fnmatchcase

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.headers import header_key
from gnn_tax.tables.layout import Entry
from gnn_tax.tables.sheet import Sheet


def refuse_likely(entry: Entry, sheet: Sheet) -> None:
    rules = {name: [rule] for name, rule in (entry.columns or {}).items()} | entry.links
    samples = {header: c.sample(cells).to_pylist() for header, cells in zip(sheet.headers, sheet.columns, strict=True)}
    present = {header_key(header): cells for header, cells in samples.items()}
    # Of a rule's headers only the first counts as read: 欠税金额 beside 欠税余额 may be the new debt.
    first = {rule: [*filter(present.get, map(header_key, rule.headers))][:1] for r in rules.values() for rule in r}
    unused = ["*".join(map(header_key, glob.split("*"))) for glob in entry.unused]
    for header, cells in samples.items():
        if [key := header_key(header)] in first.values() or any(fnmatchcase(key, glob) for glob in unused):
            continue
        if not cells and (key in entry.expected() or entry.table != "notices"):  # An empty new debt says there is none.
            continue
        for name, signs in entry.likely.items():
            own = rules.get(name, [])
            if len(own) == 1 and first[own[0]]:  # Every column of phones counts, but only one of dates.
                continue
            matching = sum(bool(re.search(signs.get("cells", "(?!)"), cell)) for cell in cells)
            if re.search(signs.get("header", "(?!)"), key) or matching > len(cells) / 2:
                free = [known for rule in own for known in rule.headers if header_key(known) not in present]
                remedy = f"add `rename: {{{header!r}: {free[0]}}}`" if free else "`ignore` the file, or map it"
                raise UserError(
                    f"{sheet.origin}: the column {header!r} is not read. It may hold `{name}`, or the file may be of "
                    f"another table. `include` the layout in one of your own, and {remedy}, or `unused: [{header!r}]`."
                )
