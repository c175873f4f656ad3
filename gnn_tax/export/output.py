"""An export appears whole or not at all, and replaces nothing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gnn_tax.errors import UserError


@contextmanager
def new_output(out: Path, folder: bool) -> Iterator[Path]:
    """A path to write to, which becomes `out` at the end. An empty file or folder there counts as free."""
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


def _refuse_taken(out: Path, folder: bool) -> None:
    if not out.exists():
        return
    if out.is_dir() != folder or not (out.is_dir() or out.is_file()):
        raise UserError(f"This export is a {'folder' if folder else 'file'}, and {out} is not. Choose another out=.")
    if any(out.iterdir()) if folder else out.stat().st_size:
        raise UserError(f"{out} exists and is not empty. Delete it, or choose another out=.")
