"""One reader for every kind of file. It only ever opens them for reading."""

import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from gnn_tax.errors import UserError
from gnn_tax.tables.delimited import read_delimited
from gnn_tax.tables.settings import Settings
from gnn_tax.tables.sheet import Sheet, data_rows, frame_sheet
from gnn_tax.tables.workbook import read_workbook

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet")
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_sheets(origin: str, file: Path, expected: Collection[str] | None, settings: Settings) -> list[Sheet]:
    """`expected` holds the keys of the headers to look for, or is None if the file has no header."""
    with readable(origin):
        if file.suffix.lower() == ".parquet":
            import pyarrow.parquet

            return [frame_sheet(origin, pyarrow.parquet.ParquetFile(file).read())]
        with file.open("rb") as stream:
            # Many systems export text under the name .xls, so the content decides.
            is_workbook = stream.read(4) in WORKBOOK_SIGNATURES
        if is_workbook:
            sheets = read_workbook(origin, file, expected, settings.sheet)
        else:
            with pa.memory_map(str(file)) as mapped:
                sheets = [read_delimited(origin, mapped.read_buffer(), expected, settings)]
    return [data_rows(sheet) for sheet in sheets]


@contextmanager
def readable(origin: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid, zipfile.BadZipFile) as error:
        raise UserError(f"{origin} cannot be read: {error}") from None
