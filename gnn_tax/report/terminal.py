"""Tables in the terminal. They go to standard output; a table too wide for it is split, never cut."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from gnn_tax.report.rows import Footnotes, arrange
from gnn_tax.report.runs import LeftOut, read_runs
from gnn_tax.report.table import Block, Table, counted, metric_cells, seeds_cell, time_cell

SUMMARY = ("pr_auc", "chance", "roc_auc")
# A pipe or a log file has no width, and whole lines serve it best.
UNBOUNDED = 200


def print_summary(run_dirs: Iterable[Path | str]) -> None:
    """The test scores of these runs, from their metrics files alone. Nothing is resampled or paired."""
    runs, left_out = read_runs(map(Path, run_dirs))
    scored = {}
    for run in runs:
        test = run.metrics["test"]
        samples = (run.settings["data.name"], run.record["protocol"], test["rows"], test["positives"])
        scored[run] = samples, test
    sections, repeats, unsaid = arrange(scored)
    blocks = []
    for section in sections:
        first = section.rows[0].metrics[0]
        lines = [
            (row, {"Seeds": seeds_cell(row), **metric_cells(row, SUMMARY, 3), "Time (s)": time_cell(row)})
            for row in section.rows
        ]
        blocks.append(Block(section, counted(first["rows"], first["positives"], "test"), lines))
    footnotes = Footnotes([row for section in sections for row in section.rows])
    tables = [Table("summary", "", "", blocks, footnotes)] if blocks else []
    print_tables(tables, [*footnotes.lines, *unsaid_note(unsaid)], left_out + repeats)


def unsaid_note(unsaid: Sequence[str]) -> list[str]:
    return [f"Unless a name says otherwise: {', '.join(unsaid)}."] if unsaid else []


def print_tables(tables: Sequence[Table], notes: Sequence[str], left_out: Sequence[LeftOut]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not (console.is_terminal or console.is_jupyter):
        console.width = UNBOUNDED
    for table in tables:
        if table.title:
            console.print(f"\n{table.title}", style="bold underline")
            console.print(table.caption, style="dim", soft_wrap=True)
        for block in table.blocks:
            console.print(f"\n{block.heading}", style="bold", soft_wrap=True)
            for columns in table.panels(console.width):
                console.print(_panel(table, block, columns))
    console.print()
    for note in notes:
        console.print(note, soft_wrap=True)
    for run in left_out:
        console.print(f"Not counted: {run.path} ({run.reason})", style="yellow", soft_wrap=True)


def _panel(table: Table, block: Block, columns: Sequence[str]) -> RichTable:
    panel = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    panel.add_column(overflow="fold")
    for title in columns:
        panel.add_column(title, justify="right", no_wrap=True)
    for cells in table.grid(block, columns):
        panel.add_row(*(Text(cell.text, style="bold" if cell.strong else "") for cell in cells))
    return panel
