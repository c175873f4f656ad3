"""CSV and TSV files."""

import codecs
import csv
import io
import re
from collections.abc import Collection
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.headers import DEPTH, find_header, header_key
from gnn_tax.tables.settings import Settings
from gnn_tax.tables.sheet import NOTE, TOTALS, Sheet

SEPARATORS = ",;\t|"
HEAD_BYTES = 120_000


def read_delimited(
    origin: str, data: pa.Buffer, expected: Collection[str] | None, only_expected: bool, settings: Settings
) -> Sheet:
    """Every cell as text. `expected` holds header keys; None means no header, and columns named 1, 2, …"""
    data = _as_utf8(origin, data, settings.encoding)
    head = data[:HEAD_BYTES].to_pybytes().decode(errors="ignore")
    options = {mark: _records(head, mark) for mark in settings.separator or SEPARATORS}
    scores = {mark: find_header([row for row, _ in rows], expected or ()) for mark, rows in options.items()}
    separator = max(scores, key=lambda mark: scores[mark][0])
    (_, width), at = scores[separator]
    if not width:
        raise UserError(f"{origin} is empty. Export it again, or remove it.")
    records = options[separator]
    if expected is None:
        headers, start, at = [str(n + 1) for n in range(len(records[at][0]))], 0, -1
    else:
        headers, start = _fitted(records[at][0], [row for row, _ in records[at + 1 :]]), records[at][1]
    wanted = [n for n, h in enumerate(headers) if not only_expected or expected is None or header_key(h) in expected]
    if expected is not None and not scores[separator][0][0]:
        return Sheet(origin, headers, [pa.nulls(0, pa.string())] * len(headers), range(0))
    body = data[len(head[:start].encode()) :]
    table, notes = _parse(origin, body, separator, len(headers), wanted)
    _refuse_open_quote(origin, data, table, at + 2)
    nothing = pa.nulls(table.num_rows, pa.string())
    columns = [table[str(n)] if n in wanted else nothing for n in range(len(headers))]
    return Sheet(origin, headers, columns, range(at + 2, at + 2 + table.num_rows), separator, tuple(notes))


def _as_utf8(origin: str, data: pa.Buffer, encoding: str | None) -> pa.Buffer:
    mark = data[:3].to_pybytes()
    if mark == codecs.BOM_UTF8:
        data, encoding = data[3:], "utf-8"
    elif mark.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    if not data.size or (encoding in (None, "utf-8") and _is_utf8(data)):
        return data
    encoding = (encoding or _detect(data)).lower()
    # GB18030 is GBK with the rare characters of names.
    encoding = {"gbk": "gb18030", "gb2312": "gb18030", "windows-874": "cp874"}.get(encoding, encoding)
    try:
        return pa.py_buffer(str(data, encoding).encode())
    except UnicodeDecodeError as error:
        line = data[: error.start].to_pybytes().count(b"\n") + 1
        raise UserError(f"{origin}, line {line} is not {encoding} text. Set data.encoding.") from None


def _is_utf8(data: pa.Buffer) -> bool:
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, pa.array([0, data.size]).buffers()[1], data])
    try:
        whole.cast(pa.large_string())
    except pa.ArrowInvalid:
        return False
    return True


def _detect(data: pa.Buffer) -> str:
    import chardetng_py

    # The detector is slow, so it gets whole lines from where the text stops being ASCII.
    start = max(0, next(re.finditer(rb"[\x80-\xff]", data)).start() - 20)
    sample = data[start : start + HEAD_BYTES].to_pybytes()
    whole_lines = sample.rpartition(b"\n")[0] if len(sample) == HEAD_BYTES else sample
    return chardetng_py.detect(whole_lines, allow_utf8=True)


def _records(head: str, separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the place in `head` where it ends."""
    stream = io.StringIO(head, newline="")
    rows = csv.reader(iter(stream.readline, ""), delimiter=separator, skipinitialspace=True)
    return [(row, stream.tell()) for row in islice(rows, DEPTH)]


def _fitted(headers: list[str], below: list[list[str]]) -> list[str]:
    """Allow for a separator that ends the header and not the data, or the reverse."""
    row = next((row for row in below if any(row)), headers)
    if any(headers[len(row) :]) or any(row[len(headers) :]):
        return headers
    return (headers + [""] * len(row))[: len(row)]


def _parse(origin: str, body: pa.Buffer, separator: str, width: int, wanted: list[int]) -> tuple[pa.Table, list[str]]:
    names, kept = [str(n) for n in range(width)], [str(n) for n in wanted]
    if not body.size:
        return pa.table({name: pa.nulls(0, pa.string()) for name in kept}), []
    notes: list[str] = []
    ragged = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        content = row.text.strip(c.SPACES + separator + '"\x1a')
        if re.match(NOTE, content) or content.split(separator)[0] in TOTALS:
            notes.append(content)
        elif content:
            ragged.append(row)
            return "error"
        return "skip"

    if f'{separator} "'.encode() in body[:HEAD_BYTES].to_pybytes():
        # Arrow sees a quote only straight after the separator.
        spaced = rb'("(?:[^"]|"")*")|(%s) +(?=")' % re.escape(separator.encode())
        body = pa.py_buffer(re.sub(spaced, rb"\1\2", body.to_pybytes()))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                include_columns=kept,
            ),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise UserError(f"{origin} cannot be split into rows. Look for an unclosed quote.") from None
        row = ragged[0]
        raise UserError(
            f"{origin} has a row of {row.actual_columns} cells where {width} are expected: {row.text[:80]!r}. "
            f"Look for a cut-off file, an unclosed quote, or a {separator!r} in a cell that is not quoted."
        ) from None
    return table, notes


def _refuse_open_quote(origin: str, data: pa.Buffer, table: pa.Table, first_row: int) -> None:
    """In the last column, an unclosed quote swallows the rows below it and leaves the table well formed."""
    last = table.columns[-1]
    if any(_count(chunk.buffers()[2], "\n") for chunk in last.chunks) and _count(data, '"') % 2:
        row = first_row + len(last) - 1 - int(c.matches(last, "\n")[::-1].argmax())
        raise UserError(f"{origin}, row {row} has an unclosed quote. Close or remove it.")


def _count(data: pa.Buffer | None, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data or b"", np.uint8) == ord(character)))
