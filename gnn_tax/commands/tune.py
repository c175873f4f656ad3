"""Search a model's settings with Optuna for the best validation PR-AUC. Test rows are never scored.

  gnn-tax tune model=lightgbm
  gnn-tax tune model=contagion data=tables data.path=DIR trials=100 out=runs/search
  gnn-tax tune model=lightgbm model.trees=200          a setting that you give is not searched

The space is the `search` section of the model's config: gnn-tax tune model=NAME --cfg job
Repeat the command to resume. It ends by printing the train command for the best settings.
"""

import shlex
from pathlib import Path

from gnn_tax.commands.config import CommandLine, resolve_config
from gnn_tax.console import echo
from gnn_tax.runs.config import validate_config
from gnn_tax.runs.search_space import read_space
from gnn_tax.runs.tuning import tune
from gnn_tax.settings import Count, validate


def main(arguments: list[str]) -> None:
    """Run `gnn-tax tune` with the `arguments` that follow its name."""
    line = CommandLine("tune", arguments)
    composed = line.compose(line.overrides)
    line.show_if_asked(composed)
    config = resolve_config(composed)
    trials = validate("trials", config.pop("trials"), Count)
    out = validate("out", config.pop("out"), str | None)
    typed = {override.partition("=")[0].lstrip("+~"): override for override in line.flags.overrides}
    if out is None and "hydra.run.dir" in typed:
        out = composed.hydra.run.dir
    space = read_space(config["model"], fixed={key.removeprefix("model.") for key in typed if key.startswith("model.")})
    best = tune(validate_config(config), space, trials, Path(out).expanduser() if out else None)
    folders = [word for folder in (*line.flags.config_dir, best.parents[1]) for word in ("-cd", str(folder))]
    kept = [item for key, item in typed.items() if key.partition(".")[0] not in ("model", "trials", "out", "hydra")]
    echo("To train with the best settings, and score the test rows:")
    print(shlex.join(["gnn-tax", "train", *folders, f"model={best.stem}", *kept]))
