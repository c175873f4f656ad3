"""What a data source must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from gnn_tax.errors import UserError
from gnn_tax.hashing import digest
from gnn_tax.settings import Validated
from gnn_tax.tables.schema import ColumnTypes, Tables


class Source(Validated, ABC):
    """Base of a data source: something that becomes `Tables`. Constructing one does no work.

    A subclass defines `load` and `fingerprint`. Its annotations are checked against a run's config.
    """

    config_group = "data"

    @abstractmethod
    def load(self) -> Tables:
        """Read or make the tables, usually through `make_tables`."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the content and settings that `load` depends on, and of no path or file time.

        Prepared data is cached under it, so it must change whenever the tables would.
        """

    def stamp(self) -> object:
        """A value that changes if the data is written to. It is compared before and after the data is read.

        By default it is the fingerprint. Override it where something cheaper will do.
        """
        return self.fingerprint()

    def with_types(self, types: ColumnTypes) -> "Source":
        """The same data with some attributes held to given types. Only a source that guesses types needs this.

        Args:
            types: By table and attribute, `number` or `text`, as a model saw them when it was fitted.
        """
        return self


def data_fingerprint(source: Source) -> str:
    """The key under which the cache holds `source`."""
    return digest(type(source).__qualname__, source.fingerprint())


def load_unchanged(source: Source, stamp: object = None) -> Tables:
    """Load `source`, and refuse data written to since `stamp` was taken, or else since the reading began."""
    stamp = source.stamp() if stamp is None else stamp
    tables = source.load()
    if source.stamp() != stamp:
        raise UserError("The data changed while it was being read. Repeat the command once its files are written.")
    return tables


def file_stamps(files: Iterable[Path]) -> list[tuple[int, ...]]:
    """The inode, size and times of `files`. Unlike a digest, they show a file that was rewritten unchanged.

    Such a file was short for a time, and may have been read then.
    """
    return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)]
