"""What a data source must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from gnn_tax.errors import UserError
from gnn_tax.hashing import digest
from gnn_tax.settings import Validated
from gnn_tax.tables.schema import ColumnTypes, Tables


class Source(Validated, ABC):
    """Something that becomes `Tables`. Constructing one does no work."""

    config_group = "data"

    @abstractmethod
    def load(self) -> Tables: ...

    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the content and settings that `load` depends on, and of no path or file time."""

    def stamp(self) -> object:
        """A value that changes if the data is written to. It is compared before and after the data is read."""
        return self.fingerprint()

    def typed(self, types: ColumnTypes) -> "Source":
        """The same data with these attributes held to these types. Only a source that guesses types needs this."""
        return self


def data_fingerprint(source: Source) -> str:
    """The key under which the cache holds this source."""
    return digest(type(source).__qualname__, source.fingerprint())


def load_unchanged(source: Source, stamp: object = None) -> Tables:
    """`source.load()`, unless the data has been written to since `stamp` was taken, or else since the reading began."""
    stamp = source.stamp() if stamp is None else stamp
    tables = source.load()
    if source.stamp() != stamp:
        raise UserError("The data changed while it was being read. Repeat the command once its files are written.")
    return tables


def file_stamps(files: Iterable[Path]) -> list[tuple[int, ...]]:
    """Unlike a digest, these show that a file was rewritten with the same content, and so was short for a time."""
    return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)]
