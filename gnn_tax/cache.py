"""Prepared data on disk, shared by the jobs of a sweep. No model, and nothing that one has fitted, is kept here."""

import functools
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
from filelock import FileLock
from pydantic import Field

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.hashing import checksums, digest, find_damaged
from gnn_tax.paths import DATA_PACKAGES, source_files
from gnn_tax.settings import validate

T = TypeVar("T")

_DEFAULT_GB = 10
# An entry is complete once it has this file, whose time says when the entry was last used.
_MANIFEST = "checksums.json"


def default_cache() -> Path:
    """The cache's folder: `GNN_TAX_CACHE`, or else `gnn_tax` in the user's cache directory."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("GNN_TAX_CACHE") or home / "gnn_tax")


@functools.cache
def _code_digest() -> str:
    return digest(files=source_files([*DATA_PACKAGES, "conf/layout"]))


def cached(root: Path, key: str, write: Callable[[Path], None], read: Callable[[Path], T]) -> T:
    """Read an entry, after writing it if it is missing or damaged. One job writes while the others wait.

    Args:
        root: The cache's folder.
        key: What identifies the content. A digest of the code that prepares data is added to it.
        write: Fills the empty folder that it is given.
        read: Reads that folder. The entry may be evicted at any time afterwards, so it must open all that it needs.

    Returns:
        The result of `read`.
    """
    folder, limit = root / digest(key, _code_digest())[:32], _limit_bytes()
    with suppress(OSError):  # it is being evicted
        if _is_intact(folder):
            return _read_entry(folder, read)
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock = _lock(folder).acquire()
    except OSError as error:
        raise UserError(
            f"Cannot write the cache in {root} ({error.strerror}). Set GNN_TAX_CACHE to another folder."
        ) from None
    with lock:
        if not _is_intact(folder):
            _write_entry(folder, write)
        content = _read_entry(folder, read)
    _evict(root, limit)
    return content


def cached_array(root: Path, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """An array from the cache, memory-mapped and copied on write.

    Args:
        root: The cache's folder.
        key: What identifies the array.
        compute: Makes the array if the cache does not have it.
    """
    return cached(
        root,
        key,
        lambda folder: np.save(folder / "array.npy", compute()),
        lambda folder: np.asarray(np.load(folder / "array.npy", mmap_mode="c")),
    )


def _limit_bytes() -> float:
    gigabytes = os.environ.get("GNN_TAX_CACHE_GB") or _DEFAULT_GB
    return validate("GNN_TAX_CACHE_GB", gigabytes, Annotated[float, Field(ge=0)]) * 1e9


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))


def _is_intact(folder: Path) -> bool:
    try:
        return not find_damaged(folder, json.loads((folder / _MANIFEST).read_bytes()))
    except (OSError, ValueError):
        return False


def _read_entry(folder: Path, read: Callable[[Path], T]) -> T:
    with suppress(OSError):  # the cache may be somebody else's
        os.utime(folder / _MANIFEST)
    return read(folder)


def _write_entry(folder: Path, write: Callable[[Path], None]) -> None:
    if (folder / _MANIFEST).exists():
        echo(f"The cache's {folder} is damaged, and is being made again.")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        write(folder)
        (folder / _MANIFEST).write_text(json.dumps(checksums(folder, folder.iterdir())))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _evict(root: Path, limit: float) -> None:
    """Delete the entries used longest ago. A job that has one open keeps reading it."""
    entries = []
    for folder in root.glob("[0-9a-f]" * 32):
        if not (folder.with_suffix(".lock").exists() or (folder / _MANIFEST).exists()):
            continue  # the cache may be in a folder that holds other things
        with suppress(OSError):  # another job is evicting too
            files = [path.stat() for path in folder.iterdir()]
            entries.append((max((f.st_mtime_ns for f in files), default=0), sum(f.st_size for f in files), folder))
    total = sum(size for _, size, _ in entries)
    for _, size, folder in sorted(entries):
        if total <= limit:
            break
        with suppress(OSError), _lock(folder).acquire(blocking=False):  # not one that is being written
            (folder / _MANIFEST).unlink(missing_ok=True)
            shutil.rmtree(folder)
            total -= size
