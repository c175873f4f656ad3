"""Messages and progress bars. They go to standard error, so that results can be piped."""

from collections.abc import Iterable
from typing import TypeVar

import rich.progress
from rich.console import Console

T = TypeVar("T")

# Markup is off because messages quote users' text.
console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def echo(message: str) -> None:
    """Print `message` to standard error, without breaking its lines."""
    console.print(message, soft_wrap=True)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Iterate under a progress bar, which shows only in a terminal or a notebook.

    Args:
        items: What to iterate over.
        description: The text before the bar.
        total: How many items there are, if they have no length.
    """
    if not (console.is_terminal or console.is_jupyter):
        return items
    return rich.progress.track(items, description, total, console=console, transient=True)
