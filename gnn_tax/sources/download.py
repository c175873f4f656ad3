"""Files of a public data set, pinned by their SHA-256."""

import hashlib
from pathlib import Path

from gnn_tax.console import echo
from gnn_tax.errors import UserError
from gnn_tax.output.files import atomic_write


def read_pinned(path: Path, sha256: str, url: str) -> bytes:
    """Return the content of a published file, and fetch it first if it is missing. No other content is returned.

    Args:
        path: Where the file is kept. One that is there is never overwritten.
        sha256: The digest of the published file, in hexadecimal.
        url: Where to fetch it, by HTTP or HTTPS. Only a whole and verified file is kept.
    """
    if path.is_file():
        return _verify(path.read_bytes(), sha256, path, "Delete it to fetch it")
    import pooch

    echo(f"Fetching {url}")
    try:
        # `pooch.retrieve` would leave a file that only its owner can read, in what is often a shared folder.
        with atomic_write(path) as partial:
            pooch.HTTPDownloader(timeout=30)(url, partial, None)
            return _verify(partial.read_bytes(), sha256, url, "Nothing was saved")
    except OSError as error:
        remedy = "Put the file there, or set data.path to another folder"
        raise UserError(f"{path} is missing, and fetching {url} failed ({error}). {remedy}.") from error


def _verify(content: bytes, sha256: str, origin: Path | str, remedy: str) -> bytes:
    if hashlib.sha256(content).hexdigest() != sha256:
        raise UserError(f"{origin} is not the published file: its SHA-256 differs. {remedy}.")
    return content
