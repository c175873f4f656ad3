"""Tables on standard output."""

from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# A pipe or a log file has no width, and whole lines serve it best.
_PIPE_WIDTH = 200


def stdout_console() -> Console:
    """A console for results, in which users' text is never markup."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not (console.is_terminal or console.is_jupyter):
        console.width = _PIPE_WIDTH
    return console


def terminal_table(headers: Sequence[str], rows: Iterable[Sequence[str | Text]], numeric: Collection[str]) -> Table:
    """A table for a console to print.

    Args:
        headers: The title of each column.
        rows: The cells of each row.
        numeric: The titles of the columns that are aligned right and never wrapped.
    """
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for header in headers:
        if header in numeric:
            # A number that has no room ends in an ellipsis, so it cannot pass for a shorter one.
            table.add_column(header, justify="right", no_wrap=True, overflow="ellipsis")
        else:
            table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table
