"""What a data source must do."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from gnn_tax.tables.schema import ColumnTypes, Tables


class Source(ABC):
    """Something that becomes `Tables`. Constructing one does no work."""

    @abstractmethod
    def load(self) -> Tables: ...

    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the content and settings that `load` depends on, and of no path or file time."""

    def typed(self, types: ColumnTypes) -> "Source":
        """The same data with these attributes held to these types. Only a source that guesses types needs this."""
        return self


def digest(*parts: object, files: Iterable[Path] = ()) -> str:
    """SHA-256 of the `repr` of `parts`, and of the names and bytes of `files`."""
    total = hashlib.sha256(repr(parts).encode())
    for path in files:
        with path.open("rb") as stream:
            total.update(path.name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()
