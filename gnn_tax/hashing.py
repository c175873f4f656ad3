"""Digests that identify data and code, and checksums that find damaged files."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import xxhash


def digest(*parts: object, files: Iterable[Path] = ()) -> str:
    """SHA-256 of the `repr` of `parts`, and of the names and bytes of `files`."""
    total = hashlib.sha256(repr(parts).encode())
    for path in files:
        with path.open("rb") as stream:
            total.update(path.name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()


def checksums(folder: Path, files: Iterable[Path]) -> dict[str, str]:
    """The checksum of each of `files` that exists, by its path within `folder`."""
    return {path.relative_to(folder).as_posix(): _checksum(path) for path in sorted(files) if path.is_file()}


def find_damaged(folder: Path, expected: Mapping[str, str]) -> list[str]:
    """The names of the files in `folder` that are missing, or differ from their `expected` checksums."""
    found = checksums(folder, (folder / name for name in expected))
    return [name for name, checksum in expected.items() if found.get(name) != checksum]


def _checksum(path: Path) -> str:
    # Every job of a sweep checks the whole cache entry, and SHA-256 would take longer than the rest of its start.
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]
