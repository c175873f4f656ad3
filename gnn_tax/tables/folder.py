"""From a folder of files to `Tables`."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gnn_tax.console import track
from gnn_tax.errors import UserError
from gnn_tax.settings import validate_arguments
from gnn_tax.tables.build import assemble
from gnn_tax.tables.findings import Findings
from gnn_tax.tables.headers import header_key, rename_header
from gnn_tax.tables.layout import Layout, LayoutEntry, load_layout
from gnn_tax.tables.limits import require_memory
from gnn_tax.tables.mapping import map_sheet
from gnn_tax.tables.parts import TablePart, quote_all
from gnn_tax.tables.reader import SUFFIXES, memory_to_read, read_sheets
from gnn_tax.tables.schema import REQUIRED, ColumnTypes, Tables
from gnn_tax.tables.settings import ReaderSettings

# A file of this name marks the tables beside it as invented.
SIMULATED = "SIMULATED"
# A word, what a browser or a file manager adds to a copy, and the suffixes of a table, packed or not.
_NEARLY = re.compile(r"([a-z]+) *(?:\(\d+\)|[ -]+(?:copy|副本))?(?:\.(?:[ct]sv|txt|xls[xmb]?|ods|parquet|gz|zip))+")


@dataclass(frozen=True)
class InputFile:
    """A file to be read.

    Args:
        name: Its path within the data's folder.
        file: Its full path.
        entries: What it may be read as.
    """

    name: str
    file: Path
    entries: tuple[LayoutEntry, ...]


def read_tables(
    path: str | Path, layout: str | Path | None = None, types: ColumnTypes | None = None, **settings: Any
) -> Tables:
    """Read and validate a folder of CSV, TSV, Excel or Parquet files. They are only ever opened for reading.

    Args:
        path: The folder. Files named after our tables, such as `events.csv`, need no layout.
        layout: A ready layout (`qichacha`, `tianyancha`, `arrears_notices`) or a YAML file, which maps other files onto
            the tables. None stands for the folder's own `layout.yaml`, if it has one.
        types: By table and attribute, `number` or `text`. Such an attribute has that type, whatever its cells look
            like.
        **settings: The fields of `ReaderSettings`.
    """
    inputs = find_inputs(path, layout, **settings)
    findings = Findings()
    with ThreadPoolExecutor(2) as pool:
        read = pool.map(lambda source: _parts(source, findings), inputs)
        parts = [part for some in track(read, "Reading files", len(inputs)) for part in some]
    if not any(part.table == "enterprises" for part in parts):
        raise UserError(
            f"{path} has no `enterprises` table. Add enterprises.csv (or .tsv, .xlsx, .xls, .parquet), or "
            "name the layout of a registry export, as in data.layout=qichacha."
        )
    for part in parts:
        part.types |= (types or {}).get(part.table, {})
    return replace(assemble(parts, findings), simulated=is_simulated(path))


def is_simulated(path: str | Path) -> bool:
    """Whether the folder `path` is marked as holding invented data."""
    return (Path(str(path)).expanduser() / SIMULATED).is_file()


def holds_tables(path: str | Path) -> bool:
    """Whether the folder `path` has an `enterprises` table under that name."""
    return any(file.stem.lower() == "enterprises" for file in _table_files(Path(path)))


def find_inputs(path: str | Path, layout: str | Path | None = None, **settings: Any) -> list[InputFile]:
    """`list_inputs` for `path`, `layout` and `settings`, but files too large for the memory are refused, unread."""
    inputs = list_inputs(path, layout, **settings)
    require_memory(sum(memory_to_read(source.name, source.file) for source in inputs), f"Reading {path}")
    return inputs


def list_inputs(path: str | Path, layout: str | Path | None = None, **settings: Any) -> list[InputFile]:
    """List all that `read_tables` depends on, without opening the files.

    Args:
        path: The data's folder.
        layout: A ready layout, a YAML file, or None for the folder's own.
        **settings: The fields of `ReaderSettings`.
    """
    folder = Path(str(path)).expanduser()
    if not folder.is_dir():
        problem = "is a file; give its folder" if folder.exists() else "does not exist"
        raise UserError(f"data.path={path} {problem}.")
    defaults = ReaderSettings(**validate_arguments(ReaderSettings, settings, "data"))
    entries = _entries(folder, load_layout(layout, folder, defaults), defaults)
    return [InputFile(file.relative_to(folder).as_posix(), file, tuple(entries[file])) for file in sorted(entries)]


def _entries(folder: Path, layout: Layout, settings: ReaderSettings) -> dict[Path, list[LayoutEntry]]:
    ignored = set(_glob(folder, layout.ignore))
    entries: dict[Path, list[LayoutEntry]] = {}
    for entry in layout.sources:
        files = [file for file in _glob(folder, entry.files) if file not in ignored]
        if entry.recognise:
            files = [file for file in files if file.suffix.lower() in SUFFIXES]
        elif not files:
            raise UserError(f"No file in {folder} matches {', '.join(entry.files)}, the layout's `{entry.table}`.")
        for file in files:
            entries.setdefault(file, []).append(entry)
    named = {file for file, some in entries.items() if not all(entry.recognise for entry in some)}
    tables = _table_files(folder)
    for table in REQUIRED:
        files = [file for file in tables if file.stem.lower() == table and file not in ignored | named]
        if len(files) > 1:
            raise UserError(f"{folder} has both {files[0].name} and {files[1].name}. Keep one.")
        for file in files:
            entries.setdefault(file, []).append(LayoutEntry.model_construct(table=table, files=(), settings=settings))
    absent = set(REQUIRED) - {entry.table for some in entries.values() for entry in some}
    _refuse_misnamed([file for file in _glob(folder, ("*",)) if file not in entries and file not in ignored], absent)
    return entries


def _refuse_misnamed(unread: list[Path], absent: set[str]) -> None:
    """An optional table under a name that is nearly right would otherwise be left out without a word."""
    for file in unread:
        found = _NEARLY.fullmatch(file.name.lower())
        if found and (table := absent & {found[1], f"{found[1]}s"}):
            raise UserError(
                f"{file} would not be read. Save it as {min(table)}.csv (or .tsv, .xlsx, .xls, .parquet), or move it "
                "out of the folder."
            )


def _table_files(folder: Path) -> list[Path]:
    return [file for file in _glob(folder, ("*",)) if file.suffix.lower() in SUFFIXES]


def _glob(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    """Without hidden files, and the lock files that Excel leaves beside open workbooks."""
    found = {file for pattern in patterns for file in folder.glob(pattern) if file.is_file()}
    skipped = (".", "~$", "__MACOSX")
    return sorted(f for f in found if not any(p.startswith(skipped) for p in f.relative_to(folder).parts))


def _parts(source: InputFile, findings: Findings) -> list[TablePart]:
    """Every entry that names the file reads it. Otherwise each sheet goes to the first that recognises it."""
    named = [entry for entry in source.entries if entry.files and not entry.recognise]
    parts, rows = [], 0
    for entries in [[entry] for entry in named] or [list(source.entries)]:
        expected = set().union(*(entry.header_keys() for entry in entries)) if entries[0].header else None
        for sheet in read_sheets(source.name, source.file, expected, entries[0].settings):
            rename = {header_key(old): new for entry in entries for old, new in entry.rename.items()}
            headers = [rename_header(header, rename) for header in sheet.headers]
            sheet = replace(sheet, headers=headers, file_name=source.file.name)
            keys, rows = set(map(header_key, sheet.headers)), rows + len(sheet.rows)
            fitting = [e for e in entries if not e.recognise or keys & set(map(header_key, e.recognise))]
            if not fitting:
                raise UserError(
                    f"The layout does not recognise {sheet.origin}, which has {quote_all(sheet.headers)}. Move it "
                    "out of the folder, or map it or `ignore` it in a layout of your own."
                )
            parts.append(map_sheet(fitting[0], sheet, findings))
    if rows and any(entry.where for entry in source.entries) and not any(len(part.rows) for part in parts):
        raise UserError(
            f"The layout's `where` keeps no row of {source.name}. Check its values and the file's encoding, or list "
            "the file under `ignore`."
        )
    return parts
