"""A user's own folder of tables."""

import copy
from pathlib import Path
from typing import Any

from gnn_tax.hashing import digest
from gnn_tax.sources.base import Source, file_stamps
from gnn_tax.tables.folder import find_inputs, is_simulated, list_inputs, read_tables
from gnn_tax.tables.reader import readable
from gnn_tax.tables.schema import ColumnTypes, Tables


class Folder(Source):
    """`layout` is a ready layout or a YAML file, and `settings` are the fields of `Settings`."""

    def __init__(self, path: str | Path, layout: str | Path | None = None, **settings: Any) -> None:
        self.path, self.layout, self.settings = path, layout, settings
        self._types: ColumnTypes = {}

    def load(self) -> Tables:
        return read_tables(self.path, self.layout, self._types, **self.settings)

    def typed(self, types: ColumnTypes) -> "Folder":
        other = copy.copy(self)
        other._types = {name: self._types.get(name, {}) | types.get(name, {}) for name in self._types | types}
        return other

    def fingerprint(self) -> str:
        inputs = find_inputs(self.path, self.layout, **self.settings)
        with readable(str(self.path)):
            readings = [(source.name, source.entries) for source in inputs]
            files = [source.file for source in inputs]
            return digest("tables", readings, self._types, *["simulated"] * is_simulated(self.path), files=files)

    def stamp(self) -> object:
        inputs = list_inputs(self.path, self.layout, **self.settings)
        with readable(str(self.path)):
            return inputs, file_stamps(source.file for source in inputs)
