"""A summary in the terminal, on standard output."""

from numbers import Integral

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from gnn_tax.inspection.neighbourhood import Firm, Neighbourhood
from gnn_tax.inspection.summary import Summary

MOST_WINDOWS = 12  # rows for each split


def print_summary(summary: Summary, top: int) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not (console.is_terminal or console.is_jupyter):
        console.width = 200

    def section(title: str, frame: pd.DataFrame | None, *sentences: str) -> None:
        console.print(f"\n{_cell(title)}", style="bold", soft_wrap=True)
        if frame is not None and len(frame):
            console.print(_table(frame))
        elif not sentences:
            console.print("None.")
        for sentence in sentences:
            console.print(_cell(sentence), soft_wrap=True)

    section("Tables as read", summary.tables)
    section("Merged or set aside", _findings(summary.findings, top))
    section(f"Graph {summary.when}", _with_total(summary.sizes))
    derived = summary.derived.assign(total=summary.derived.sum(axis=1)).reset_index()
    section("Derived relations (ordered pairs; counted, not built)", _with_total(derived))
    section("Largest hubs", summary.hubs)
    obstacle = [f"This data cannot be trained on as it is set up. {summary.obstacle}"] if summary.obstacle else []
    section("Samples", _windows(summary.samples), *obstacle)
    unchecked = ["Without samples, no column was checked against the label."] if summary.obstacle else []
    section("What may leak", None, *summary.caveats, *unchecked)
    if around := summary.neighbourhood:
        left_out = [f"{around.ties_left_out:,} more ties are not shown."] if around.ties_left_out else []
        section(f"Around {_described(around.centre)}, {summary.when}", _ties(around), *left_out)


def _findings(findings: pd.DataFrame, top: int) -> pd.DataFrame:
    """Each reason with its total and its largest cases."""
    rows = []
    for keys, group in findings.groupby(["table", "action", "reason"], dropna=False):
        largest = group.nlargest(top, "rows")[["value", "detail"]].fillna("")
        cases = [": ".join(filter(None, case)) for case in largest.itertuples(index=False)]
        cases += [f"and {len(group) - top:,} more"] if len(group) > top else []
        rows.append((*keys, int(group["rows"].sum()), cases))
    return pd.DataFrame(rows, columns=["table", "action", "reason", "rows", "cases"])


def _windows(samples: pd.DataFrame) -> pd.DataFrame:
    """A split with many dates is shown in runs of consecutive dates."""
    rows = []
    for split, windows in samples.groupby("split", sort=False):
        step = -(-len(windows) // MOST_WINDOWS)
        for start in range(0, len(windows), step):
            run = windows.iloc[start : start + step]
            dates = run["as_of"].tolist()
            when = dates[0] if len(dates) == 1 else f"{len(dates)} dates, {dates[0]} to {dates[-1]}"
            rows.append((split, when, run["samples"].sum(), run["positives"].sum()))
    frame = _with_total(pd.DataFrame(rows, columns=samples.columns))
    return frame.assign(rate=frame["positives"] / frame["samples"])


def _ties(around: Neighbourhood) -> pd.DataFrame:
    rows = [(tie.kind, tie.value, tie.related, [_described(firm) for firm in tie.shown]) for tie in around.ties]
    return pd.DataFrame(rows, columns=["tie", "value", "related", "those with the most events"])


def _described(firm: Firm) -> str:
    return " ".join(filter(None, [firm.enterprise_id, firm.name, firm.record and f"({firm.record})"]))


def _with_total(frame: pd.DataFrame) -> pd.DataFrame:
    if len(frame) < 2:
        return frame
    total = dict.fromkeys(frame.columns, "") | {frame.columns[0]: "total", **frame.select_dtypes("number").sum()}
    return pd.concat([frame, pd.DataFrame([total])], ignore_index=True)


def _table(frame: pd.DataFrame) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, column in frame.items():
        number = pd.api.types.is_numeric_dtype(column)
        table.add_column(_cell(name), justify="right" if number else "left", no_wrap=number, overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*map(_cell, row))
    return table


def _cell(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_cell, value))
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, float):
        return f"{value:.2%}"
    # A control character in a user's text could move the cursor and rewrite what was printed.
    return "".join(character if character.isprintable() else " " for character in str(value))
