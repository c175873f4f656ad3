"""Show what was read, merged and set aside; the graph's size and hubs; the samples; and what may leak.

gnn-tax inspect data=tables data.path=DIR
gnn-tax inspect data=tables data.path=DIR enterprise=ID as_of=2020-01-01    also draws its neighbourhood
"""

from pathlib import Path

from gnn_tax.commands.config import compose
from gnn_tax.inspection.summary import Summary, summarise
from gnn_tax.inspection.terminal import print_inspection
from gnn_tax.output.csv import records_csv
from gnn_tax.output.files import save_files
from gnn_tax.runs.config import build_features, build_source, build_task_settings
from gnn_tax.settings import Count
from gnn_tax.sources.base import load_unchanged


def main(arguments: list[str]) -> None:
    """Run `gnn-tax inspect` with the `arguments` that follow it on the command line."""
    config = compose("inspect", arguments, {"top": Count, "out": str})
    source, features, task = build_source(config), build_features(config), build_task_settings(config)
    as_of = task.as_of if config["as_of"] is None else config["as_of"]
    tables = load_unchanged(source)
    summary = summarise(tables, features, task, config["protocol"]["name"], as_of, config["enterprise"], config["top"])
    notes = ["Simulated data."] if tables.simulated else []
    if config["protocol"]["name"] == "paper":
        notes.append("protocol=paper: an enterprise has a positive row for each event, and the split is random.")
    for note in notes:
        print(note)
    print_inspection(summary, config["top"])
    save_files(_files(summary, notes), Path(config["out"]).expanduser())


def _files(summary: Summary, notes: list[str]) -> dict[str, bytes | None]:
    findings, figure = summary.findings.to_dict("records"), {}
    if neighbourhood := summary.neighbourhood:
        from gnn_tax.inspection.drawing import draw_neighbourhood

        heading = f"Around {neighbourhood.centre.enterprise_id}, {summary.when}"
        figure = draw_neighbourhood(neighbourhood, heading, notes)
    files = {"findings.csv": records_csv(findings) if findings else None}
    return files | {f"neighbourhood.{suffix}": figure.get(suffix) for suffix in ("png", "svg")}
