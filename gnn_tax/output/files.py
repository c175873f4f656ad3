"""Writing files so that nobody sees half of one."""

import json
import secrets
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from gnn_tax.console import echo
from gnn_tax.errors import UserError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a hidden place to write, which is renamed to `path` once the block has ended without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(4)}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def to_plain(value: Any, other: Callable[[Any], Any] = list) -> Any:
    """`value` in JSON's types, with dates and paths as text. `other` converts an object of no kind that is known."""

    def unknown(part: Any) -> Any:
        if hasattr(part, "tolist"):
            return part.tolist()
        return dict(part) if isinstance(part, Mapping) else other(part)

    return to_jsonable_python(value, fallback=unknown)


def write_json(path: Path, content: Any) -> None:
    """Write `content` to `path` atomically, as `to_plain` converts it."""
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(to_plain(content), indent=1))


@contextmanager
def new_output(out: Path, folder: bool) -> Iterator[Path]:
    """Yield a path to write to, a `folder` or else a file, which becomes `out` at the end.

    Anything already at `out` is refused, unless it is empty.
    """
    try:
        _refuse_taken(out, folder)
        out.parent.mkdir(parents=True, exist_ok=True)
        # An empty folder may be the working directory or a mount point, so it is filled and not replaced.
        fill = folder and out.is_dir()
        with tempfile.TemporaryDirectory(prefix=".export-", dir=out if fill else out.parent) as scratch:
            partial = Path(scratch) / "partial"
            if folder:
                partial.mkdir()
            yield partial
            for path in list(partial.iterdir()) if fill else ():
                path.rename(out / path.name)
            if not fill:
                _refuse_taken(out, folder)
                partial.replace(out)
    except OSError as error:
        raise UserError(f"Cannot export to {out}: {error}") from error


def save_files(files: Mapping[str, bytes | None], out: Path, quiet: bool = False) -> None:
    """Write files to a folder, in order, over any that have their names.

    Args:
        files: The content by path within the folder. None removes an earlier file, which would pass for today's.
        out: The folder, which is made if need be.
        quiet: Whether to leave out the message about each file.
    """
    for name, content in files.items():
        path = out / name
        try:
            if content is not None:
                verb = "Replaced" if path.exists() else "Wrote"
                with atomic_write(path) as partial:
                    partial.write_bytes(content)
            elif path.exists():
                verb = "Removed the earlier"
                path.unlink()
            else:
                continue
        except OSError as error:
            raise UserError(f"Cannot write {path}: {error.strerror}. Choose another out=.") from error
        if not quiet:
            echo(f"{verb} {path}")


def _refuse_taken(out: Path, folder: bool) -> None:
    if not out.exists():
        return
    if out.is_dir() != folder or not (out.is_dir() or out.is_file()):
        raise UserError(f"This export is a {'folder' if folder else 'file'}, and {out} is not. Choose another out=.")
    if any(out.iterdir()) if folder else out.stat().st_size:
        raise UserError(f"{out} exists and is not empty. Delete it, or choose another out=.")
