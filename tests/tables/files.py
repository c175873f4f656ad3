"""Writing small input files, and reading results back as plain lists."""

import csv
import io

import openpyxl
import pandas as pd

from gnn_tax.tables.build import make_tables


def save(path, rows, encoding="utf-8", separator=",", newline="\n"):
    """`rows` includes the header. The suffix chooses a workbook or text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator=newline).writerows(rows)
        path.write_bytes(text.getvalue().encode(encoding))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def build(settings=None, **columns):
    """Each table as a mapping of columns, where one value stands for a whole column."""
    columns.setdefault("enterprises", {"enterprise_id": ["a", "b", "c"]})
    return make_tables(settings=settings, **{name: pd.DataFrame(table) for name, table in columns.items()})


def rows(table, *columns):
    """Sorted tuples, with dates as ISO text."""
    cells = [table[name].to_pylist() for name in columns or table.column_names]
    plain = [[cell.isoformat() if hasattr(cell, "isoformat") else cell for cell in column] for column in cells]
    return sorted(zip(*plain, strict=True), key=repr)


def content(tables):
    return {name: (table.schema, rows(table)) for name, table in tables.present().items()}


def found(tables, action):
    return [row[1:] for row in rows(tables.findings, "action", "reason", "value") if row[0] == action]
