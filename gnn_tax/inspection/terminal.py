"""A summary in the terminal, on standard output."""

from numbers import Integral

import pandas as pd

from gnn_tax.inspection.neighbourhood import EnterpriseSummary, Neighbourhood
from gnn_tax.inspection.summary import Summary
from gnn_tax.output.terminal import stdout_console, terminal_table

MOST_WINDOWS = 12  # rows for each split


def print_inspection(summary: Summary, top: int) -> None:
    """Print each section of `summary`, with the `top` largest cases of each finding."""
    console = stdout_console()

    def section(title: str, frame: pd.DataFrame | None, *sentences: str) -> None:
        console.print(f"\n{_cell(title)}", style="bold", soft_wrap=True)
        if frame is not None and len(frame):
            rows = [list(map(_cell, row)) for row in frame.itertuples(index=False)]
            numeric = list(map(_cell, frame.select_dtypes("number")))
            console.print(terminal_table(list(map(_cell, frame)), rows, numeric))
        elif not sentences:
            console.print("None.")
        for sentence in sentences:
            console.print(_cell(sentence), soft_wrap=True)

    section("Tables as read", summary.tables)
    section("Merged or set aside", _findings(summary.findings, top))
    section(f"Graph {summary.when}", _with_total(summary.sizes))
    if summary.derived is not None:
        derived = summary.derived.assign(total=summary.derived.sum(axis=1)).reset_index()
        section("Derived relations (ordered pairs; counted, not built)", _with_total(derived))
    section("Largest hubs", summary.hubs)
    obstacle = [f"This data cannot be trained on as it is set up. {summary.obstacle}"] if summary.obstacle else []
    section("Samples", _windows(summary.samples), *obstacle)
    unchecked = ["Without samples, no column was checked against the label."] if summary.obstacle else []
    section("What may leak", None, *summary.caveats, *unchecked)
    if neighbourhood := summary.neighbourhood:
        left_out = [f"{count:,} more ties are not shown."] if (count := neighbourhood.ties_left_out) else []
        section(f"Around {_describe(neighbourhood.centre)}, {summary.when}", _ties(neighbourhood), *left_out)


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


def _ties(neighbourhood: Neighbourhood) -> pd.DataFrame:
    rows = [(tie.kind, tie.value, tie.related, list(map(_describe, tie.shown))) for tie in neighbourhood.ties]
    return pd.DataFrame(rows, columns=["tie", "value", "related", "those with the most events"])


def _describe(enterprise: EnterpriseSummary) -> str:
    record = enterprise.record and f"({enterprise.record})"
    return " ".join(filter(None, [enterprise.enterprise_id, enterprise.name, record]))


def _with_total(frame: pd.DataFrame) -> pd.DataFrame:
    if len(frame) < 2:
        return frame
    total = dict.fromkeys(frame.columns, "") | {frame.columns[0]: "total", **frame.select_dtypes("number").sum()}
    return pd.concat([frame, pd.DataFrame([total])], ignore_index=True)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_cell, value))
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, float):
        return f"{value:.2%}"
    # A control character in a user's text could move the cursor and rewrite what was printed.
    return "".join(character if character.isprintable() else " " for character in str(value))
