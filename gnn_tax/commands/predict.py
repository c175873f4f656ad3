"""Rank every enterprise that exists on a date by its calibrated probability of arrears. No labels are needed.

  gnn-tax predict run=runs/mine as_of=2021-07-01 out=risk.xlsx top=1000
  gnn-tax predict run=runs/mine data.path=NEW_DIR as_of=2022-01-01 out=risk.csv

The columns are enterprise_id, as_of and score, riskiest first.
"""

from pathlib import Path

from gnn_tax.commands.config import compose
from gnn_tax.console import echo
from gnn_tax.graph.days import to_day
from gnn_tax.runs.folder import open_run
from gnn_tax.runs.risk_list import check_destination, write_risk_list
from gnn_tax.settings import Count

_SETTINGS = {"run": str, "out": str, "top": Count | None, "overwrite": bool, "in_sample": bool, "device": str}


def main(arguments: list[str]) -> None:
    """Run `gnn-tax predict` with the `arguments` that follow its name."""
    config = compose("predict", arguments, _SETTINGS)
    if config["as_of"] is not None:
        to_day(config["as_of"])  # a mistake here is better found before the model is loaded
    out = Path(config["out"]).expanduser()
    check_destination(out, config["overwrite"])
    run = open_run(config["run"])
    allowed = {"observed_until": config["task"]["observed_until"], "in_sample": config["in_sample"]}
    ranked = run.predict(config["as_of"], run.source(config["data"]), config["device"], **allowed)
    kept = ranked.iloc[: config["top"]]
    write_risk_list(kept, out)
    echo(f"Wrote {len(kept):,} of {len(ranked):,} enterprises to {out}, riskiest first.")
    if run.record["simulated"]:
        echo("The model was fitted on simulated data. Its scores say nothing about real taxpayers.")
    if run.record["protocol"] == "paper":
        echo("The model was calibrated under protocol=paper, which repeats positives, so its scores run high.")
