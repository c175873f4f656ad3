"""Files of a public data set, pinned by their SHA-256."""

import hashlib
import http.client
import urllib.request
import uuid
from pathlib import Path

from gnn_tax.console import echo
from gnn_tax.errors import UserError


def pinned_bytes(path: Path, sha256: str, url: str) -> bytes:
    """The content of `path`, fetched from `url` first if it is not there. No other content is returned."""
    if path.is_file():
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != sha256:
            raise UserError(f"{path} is not the published file: its SHA-256 differs. Delete it to fetch it.")
        return content
    echo(f"Fetching {url}")
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            content = response.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UserError(
            f"{path} is missing, and fetching {url} failed ({error}). Put the file there, or set data.path."
        ) from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise UserError(f"{url} is not the published file: its SHA-256 differs. Nothing was saved.")
    # Jobs of a sweep may fetch side by side, and none may see half a file.
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise UserError(f"Cannot save {path} ({error.strerror}). Set data.path to another folder.") from error
    return content
