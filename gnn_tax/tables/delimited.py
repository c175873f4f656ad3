"""CSV and TSV files."""

import codecs
import csv
import io
import re
from collections.abc import Collection
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from chardetng_py.detector import EncodingDetector

from gnn_tax.errors import UserError
from gnn_tax.tables import cells as c
from gnn_tax.tables.headers import DEPTH, find_header
from gnn_tax.tables.settings import ReaderSettings
from gnn_tax.tables.sheet import Sheet, is_total_or_note, title_of

SEPARATORS = ",;\t|"
HEAD_BYTES, SAMPLE = 120_000, 20_000
# The detector knows no byte-order marks, and so no UTF-16.
BYTE_ORDER_MARKS = {codecs.BOM_UTF8[:2]: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def read_delimited(origin: str, data: pa.Buffer, expected: Collection[str] | None, settings: ReaderSettings) -> Sheet:
    """Read a CSV or TSV file, with every cell as text.

    Args:
        origin: How messages name the file.
        data: Its bytes.
        expected: The keys of the headers to look for. None means that there is no header: the columns are then 1, 2, 3
            and so on.
        settings: Its encoding and separator, where the user states them.
    """
    encoding = BYTE_ORDER_MARKS.get(data[:2].to_pybytes()) or settings.encoding or _detect(data)
    encoding = "gb18030" if encoding.lower() in ("gbk", "gb2312") else encoding  # It adds the rare characters of names.
    try:
        data = data if encoding.lower() == "utf-8" else pa.py_buffer(str(data, encoding).encode())
    except (UnicodeError, LookupError):
        raise UserError(f"{origin} is not {encoding} text. Set data.encoding.") from None
    data = data[3:] if data[:3].to_pybytes() == codecs.BOM_UTF8 else data
    head = data[:HEAD_BYTES].to_pybytes().decode(errors="surrogateescape")
    if re.match(r"(?i)\s*<(!doctype|html|table|meta|\?xml)", head):
        raise UserError(f"{origin} is a web page or XML, not a table. Open it in Excel and save it as xlsx.")
    options = {mark: _records(head, mark) for mark in settings.separator or SEPARATORS}
    scores = {mark: find_header([row for row, _ in rows], expected or ()) for mark, rows in options.items()}
    separator = max(scores, key=lambda mark: scores[mark][0])
    ((known, width), at), records = scores[separator], options[separator]
    if not width:
        raise UserError(f"{origin} is empty. Export it again, or remove it.")
    if expected is None:
        headers, start, at = [str(n + 1) for n in range(len(records[at][0]))], 0, -1
    else:
        headers, start = _fit_headers(records[at][0], [row for row, _ in records[at + 1 :]]), records[at][1]
    if re.search("[\udc80-\udcff]", head[:start]):
        raise UserError(f"{origin} is not {encoding} text. Set data.encoding.")
    body = data[len(head[:start].encode()) :] if known or expected is None else data[:0]
    columns, notes = _parse(origin, body, separator, len(headers))
    _refuse_stray_quotes(origin, columns, separator, at + 2)
    rows, title = range(at + 2, at + 2 + len(columns[0])), title_of(row for row, _ in records[: max(at, 0)])
    return Sheet(origin, headers, columns, rows, title, tuple(notes), separator)


def _detect(data: pa.Buffer) -> str:
    """The detector is slow, so it is shown only the place where the text stops being ASCII."""
    start = next((at for at in range(0, data.size, SAMPLE) if not data[at:][:SAMPLE].to_pybytes().isascii()), 0)
    detector, rest = EncodingDetector(), data[max(0, start - 1) :]
    detector.feed(rest[: 2 * SAMPLE].to_pybytes(), last=rest.size <= 2 * SAMPLE)
    return detector.guess(tld=None, allow_utf8=True)


def _records(head: str, separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the place in `head` where it ends."""
    stream = io.StringIO(head, newline="")
    rows = csv.reader(iter(stream.readline, ""), delimiter=separator)
    return [(row, stream.tell()) for row in islice(rows, DEPTH)]


def _fit_headers(headers: list[str], below: list[list[str]]) -> list[str]:
    """Allow for a separator that ends the header and not the data, or the reverse."""
    row = next((row for row in below if any(row)), headers)
    if any(headers[len(row) :]) or any(row[len(headers) :]):
        return headers
    return (headers + [""] * len(row))[: len(row)]


def _parse(origin: str, body: pa.Buffer, separator: str, width: int) -> tuple[list[c.Column], list[str]]:
    if not body.size:
        return [pa.chunked_array([], pa.string())] * width, []
    names, notes = [str(n) for n in range(width)], []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        content = row.text.strip(c.SPACES + separator + '"\x1a')
        if content and not is_total_or_note(content, separator):
            return "error"
        notes.extend([content] * bool(content))
        return "skip"

    types = dict.fromkeys(names, pa.string())
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
        ).columns, notes
    except pa.ArrowInvalid as error:
        remedy = f"Look for a cut-off file, an unclosed quote, a space before a quote, or an unquoted {separator!r}"
        raise UserError(f"{origin}: {error}. {'Set data.encoding' if 'UTF8' in str(error) else remedy}.") from None


def _refuse_stray_quotes(origin: str, columns: list[c.Column], separator: str, first_row: int) -> None:
    """A quote that no other closes, or the wrong one, takes rows into one cell and can leave the table well formed."""
    mark = re.escape(separator)
    cell = rf"[^{mark}\r\n]*"
    for place, column in enumerate(columns):
        # Most columns have no byte as low as a quote or a line end.
        if all(np.frombuffer(chunk.buffers()[2] or b"x", np.uint8).min() > ord('"') for chunk in column.chunks):
            continue
        if (row := c.first(pc.starts_with(column, ' "'))) >= 0:
            raise UserError(f"{origin}, row {first_row + row} has a space before a quoted cell. Remove such spaces.")
        # The cell's first line ends a row, and its second is a row or leads up to this column.
        after, before = (f"{cell}(?:{mark}{cell}){{{min(n, 499)}}}" for n in (len(columns) - 1 - place, place))
        if (row := c.first(pc.match_substring_regex(column, rf"^{after}[\r\n]+{before}($|{after}[\r\n])"))) >= 0:
            raise UserError(
                f"{origin}, row {first_row + row} seems to have an unclosed quote, which takes in the rows below. "
                "Close or remove it. If the cell really has several lines, save the file as xlsx."
            )
