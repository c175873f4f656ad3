"""A user's own folder of tables."""

from pathlib import Path
from typing import Any

from gnn_tax.sources.base import Source, digest
from gnn_tax.tables.folder import find_inputs, read_tables
from gnn_tax.tables.reader import readable
from gnn_tax.tables.schema import Tables


class Folder(Source):
    """`layout` is a ready layout or a YAML file, and `settings` are the fields of `Settings`."""

    def __init__(self, path: str | Path, layout: str | Path | None = None, **settings: Any) -> None:
        self.path, self.layout, self.settings = path, layout, settings

    def load(self) -> Tables:
        return read_tables(self.path, self.layout, **self.settings)

    def fingerprint(self) -> str:
        inputs = find_inputs(self.path, self.layout, **self.settings)
        with readable(str(self.path)):
            readings = [(source.name, source.entries) for source in inputs]
            return digest("tables", readings, files=[source.file for source in inputs])
