"""Compare the runs under a folder: tables in the terminal and as CSV, Markdown and LaTeX, figures, and one HTML page.

  gnn-tax report runs=runs/study
  gnn-tax report runs=runs/study reference=lightgbm+f1_f2_f3 out=paper/results

Runs that differ only in their seed make one row. Rows are paired only if they were scored on the same samples.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gnn_tax.commands.config import compose
from gnn_tax.errors import UserError
from gnn_tax.report.options import Options
from gnn_tax.runs.folder import REPORT


def main(arguments: Sequence[str]) -> None:
    config = compose("report", arguments)
    roots = [Path(root).expanduser() for root in _texts(config["runs"]) if root]
    if not roots:
        raise UserError("runs is empty. Give the folder of a run or a sweep, as runs=DIR.")
    options = Options(
        reference="+".join(_texts(config["reference"])) or None,
        metrics=_texts(config["metrics"]),
        figures=_texts(config["figures"]),
        **{key: config[key] for key in ("split", "resamples", "confidence", "seed", "digits")},
    )
    from gnn_tax.report.output import write_report

    write_report(roots, Path(str(config["out"])).expanduser() if config["out"] else roots[0] / REPORT, options)


def _texts(value: Any) -> list[str]:
    """One value stands for a list of one."""
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item is not None]
