"""Tables in the terminal. They go to standard output; a table too wide for it is split, never cut."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.text import Text

from gnn_tax.output.terminal import stdout_console, terminal_table
from gnn_tax.report.rows import Footnotes, group_runs
from gnn_tax.report.runs import ExcludedRun, read_runs
from gnn_tax.report.table import ReportTable, Subtable, format_counts, result_cells

SUMMARY = ("pr_auc", "chance", "roc_auc")


def print_summary(run_dirs: Iterable[Path | str]) -> None:
    """Print the test scores of the runs in `run_dirs`, from their metrics files. Nothing is resampled or paired."""
    runs, excluded = read_runs(map(Path, run_dirs))
    scored = {}
    for run in runs:
        test = run.metrics["test"]
        samples = (run.settings["data.name"], run.record["protocol"], test["rows"], test["positives"])
        scored[run] = samples, test
    groups, repeats, shared_settings = group_runs(scored)
    subtables = []
    for group in groups:
        first = group.rows[0].metrics[0]
        lines = [(row, result_cells(row, SUMMARY, 3)) for row in group.rows]
        subtables.append(Subtable(group, format_counts(first["rows"], first["positives"], "test"), lines))
    footnotes = Footnotes([row for group in groups for row in group.rows])
    table = ReportTable("summary", "", "", subtables, footnotes)
    print_tables([table], table_notes(table, shared_settings), excluded + repeats)


def table_notes(table: ReportTable, shared_settings: Sequence[str]) -> list[str]:
    """The footnotes of `table`, and a line that states the `shared_settings`."""
    shared = [f"Unless a name says otherwise: {', '.join(shared_settings)}."] if shared_settings else []
    return [*table.footnotes.lines, *shared]


def print_tables(tables: Sequence[ReportTable], notes: Sequence[str], excluded: Sequence[ExcludedRun]) -> None:
    """Print results to standard output.

    Args:
        tables: Each is split into panels that fit the terminal.
        notes: Lines to follow the last table.
        excluded: The runs to list as not counted.
    """
    console = stdout_console()
    for table in tables:
        if table.title:
            console.print(f"\n{table.title}", style="bold underline")
            console.print(table.caption, style="dim", soft_wrap=True)
        for subtable in table.subtables:
            console.print(f"\n{subtable.heading}", style="bold", soft_wrap=True)
            for columns in table.panels(console.width):
                grid = table.grid(subtable, columns)
                lines = [[Text(cell.text, style="bold" if cell.strong else "") for cell in cells] for cells in grid]
                console.print(terminal_table(["", *columns], lines, numeric=columns))
    console.print()
    for note in notes:
        console.print(note, soft_wrap=True)
    for run in excluded:
        console.print(f"Not counted: {run.path} ({run.reason})", style="yellow", soft_wrap=True)
