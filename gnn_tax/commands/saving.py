"""The figures and tables that `inspect` and `explain` leave in a folder."""

from pathlib import Path

from gnn_tax.console import say
from gnn_tax.errors import UserError


def save_files(files: dict[str, bytes], out: Path) -> None:
    for name, content in files.items():
        verb = "Replaced" if (out / name).exists() else "Wrote"
        try:
            out.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(content)
        except OSError as error:
            raise UserError(f"Cannot write {out / name}: {error.strerror}. Choose another out=.") from error
        say(f"{verb} {out / name}")
