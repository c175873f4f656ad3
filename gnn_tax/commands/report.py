"""Compare the runs under a folder: tables in the terminal and as CSV, Markdown and LaTeX, figures, and one HTML page.

  gnn-tax report runs=runs/study
  gnn-tax report runs=runs/study reference=lightgbm+f1_f2_f3 out=paper/results

Runs that differ only in their seed make one row. Rows are paired only if they were scored on the same samples.
"""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from gnn_tax.commands.config import compose
from gnn_tax.errors import UserError
from gnn_tax.report.options import Options, as_list
from gnn_tax.report.output import write_report
from gnn_tax.runs.folder import REPORT


def main(arguments: Sequence[str]) -> None:
    """Write the report that the command line's `arguments` ask for."""
    config = compose("report", arguments)
    roots = [root for root in as_list(config["runs"]) if root]
    if not roots:
        raise UserError("runs is empty. Give the folder of a run or a sweep, as runs=DIR.")
    options = Options(**{field.name: config[field.name] for field in fields(Options)})
    write_report(roots, str(config["out"] or Path(roots[0]) / REPORT), options)
