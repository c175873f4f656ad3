"""One reader for every kind of file. It only ever opens them for reading."""

import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from gnn_tax.errors import UserError
from gnn_tax.tables.delimited import read_delimited
from gnn_tax.tables.limits import check_rows
from gnn_tax.tables.settings import ReaderSettings
from gnn_tax.tables.sheet import Sheet, data_rows, frame_sheet
from gnn_tax.tables.workbook import read_workbook

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet")
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Peak memory for each byte of text, and for each cell of a Parquet file.
BYTES_PER_BYTE, BYTES_PER_CELL = 4, 30


def read_sheets(origin: str, file: Path, expected: Collection[str] | None, settings: ReaderSettings) -> list[Sheet]:
    """Read a file of any kind, without its blank rows, totals and notes. Only a workbook gives several sheets.

    Args:
        origin: How messages name the file.
        file: A CSV, TSV, Excel or Parquet file.
        expected: The keys of the headers to look for, or None if the file has no header.
        settings: Its encoding, separator and sheets, where the user states them.
    """
    with report_unreadable(origin):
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


def memory_to_read(origin: str, file: Path) -> int:
    """Estimate the peak bytes from the size or the index of `file`, without reading it. Messages call it `origin`."""
    with report_unreadable(origin):
        if file.suffix.lower() == ".parquet":
            import pyarrow.parquet

            index = pyarrow.parquet.read_metadata(file)
            check_rows(file.stem, index.num_rows)
            return index.num_rows * index.num_columns * BYTES_PER_CELL
        if file.suffix.lower() == ".xlsx" and zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                return sum(member.file_size for member in archive.infolist()) * BYTES_PER_BYTE
        return file.stat().st_size * BYTES_PER_BYTE


@contextmanager
def report_unreadable(origin: str) -> Iterator[None]:
    """Turn a failure to read a file into a message that calls it `origin`."""
    try:
        yield
    except (OSError, pa.ArrowInvalid, zipfile.BadZipFile) as error:
        raise UserError(f"{origin} cannot be read: {error}") from None
