"""Prepared data on disk, shared by the jobs of a sweep. Nothing fitted is kept here."""

import functools
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock

from gnn_tax.errors import UserError
from gnn_tax.paths import source_files
from gnn_tax.sources.base import digest

_PREPARING = ("tables", "sources", "graph", "samples", "features", "conf/layout")


def default_cache() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("GNN_TAX_CACHE") or home / "gnn_tax")


@functools.cache
def _code_digest() -> str:
    return digest(files=source_files(_PREPARING))


def cached_folder(root: Path, key: str, fill: Callable[[Path], None]) -> Path:
    """The folder for `key` and today's preparing code. One job fills it while the others wait."""
    folder = root / digest(key, _code_digest())[:32]
    if folder.exists():
        return folder
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_suffix(".lock")).acquire()
    except OSError as error:
        raise UserError(
            f"Cannot write the cache in {root} ({error.strerror}). Set GNN_TAX_CACHE to another folder."
        ) from None
    with lock:
        if not folder.exists():
            # The folder gets its name only when whole, so a killed job leaves nothing that passes for it.
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def cached_array(root: Path, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    folder = cached_folder(root, key, lambda partial: np.save(partial / "array.npy", compute()))
    return np.asarray(np.load(folder / "array.npy", mmap_mode="c"))
