"""The figures and tables that `inspect` and `explain` leave in a folder."""

from collections.abc import Mapping
from pathlib import Path

from gnn_tax.console import say
from gnn_tax.errors import UserError


def save_files(files: Mapping[str, bytes | None], out: Path) -> None:
    """None stands for a file that has no content this time. An earlier one would pass for today's, so it goes."""
    for name, content in files.items():
        path = out / name
        try:
            if content is not None:
                verb = "Replaced" if path.exists() else "Wrote"
                out.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                say(f"{verb} {path}")
            elif path.exists():
                path.unlink()
                say(f"Removed the earlier {path}")
        except OSError as error:
            raise UserError(f"Cannot write {path}: {error.strerror}. Choose another out=.") from error
