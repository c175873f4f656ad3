"""A user's own folder of tables."""

from dataclasses import dataclass
from pathlib import Path

from gnn_tax.sources.base import Source, digest
from gnn_tax.tables.folder import input_files, read_tables
from gnn_tax.tables.schema import Tables


@dataclass
class Folder(Source):
    path: str | Path
    layout: str | None = None

    def load(self) -> Tables:
        return read_tables(self.path, self.layout)

    def fingerprint(self) -> str:
        return digest("tables", self.layout, files=input_files(self.path, self.layout))
