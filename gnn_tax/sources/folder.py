"""A user's own folder of tables."""

import copy
from pathlib import Path
from typing import Any

from gnn_tax.hashing import digest
from gnn_tax.settings import validate, validate_arguments
from gnn_tax.sources.base import Source, file_stamps
from gnn_tax.tables.folder import find_inputs, is_simulated, list_inputs, read_tables
from gnn_tax.tables.reader import report_unreadable
from gnn_tax.tables.schema import ColumnTypes, Tables
from gnn_tax.tables.settings import ReaderSettings


class Folder(Source):
    """A folder of your own CSV, TSV, Excel or Parquet files, as `data=tables` reads it.

    Args:
        path: The folder. Files named after our tables, such as `events.csv`, need no layout.
        layout: A ready layout (`qichacha`, `tianyancha`, `arrears_notices`) or a YAML file, which maps other files onto
            the tables. None stands for the folder's own `layout.yaml`, if it has one.
        **settings: The fields of `ReaderSettings`, needed only where a file is ambiguous.
    """

    def __init__(self, path: str | Path, layout: str | Path | None = None, **settings: Any) -> None:
        self.path = validate("data.path", path, str | Path)
        self.layout = validate("data.layout", layout, str | Path | None)
        self.settings = validate_arguments(ReaderSettings, settings, "data")
        self._types: ColumnTypes = {}

    def load(self) -> Tables:
        return read_tables(self.path, self.layout, self._types, **self.settings)

    def with_types(self, types: ColumnTypes) -> "Folder":
        other = copy.copy(self)
        other._types = {name: self._types.get(name, {}) | types.get(name, {}) for name in self._types | types}
        return other

    def fingerprint(self) -> str:
        inputs = find_inputs(self.path, self.layout, **self.settings)
        with report_unreadable(str(self.path)):
            readings = [(source.name, source.entries) for source in inputs]
            files = [source.file for source in inputs]
            return digest("tables", readings, self._types, *["simulated"] * is_simulated(self.path), files=files)

    def stamp(self) -> object:
        inputs = list_inputs(self.path, self.layout, **self.settings)
        with report_unreadable(str(self.path)):
            return inputs, file_stamps(source.file for source in inputs)
