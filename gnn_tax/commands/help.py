"""Help, read from the commands' source and config files so that it answers at once and cannot go stale."""

import ast
import re
import textwrap
from pathlib import Path

from gnn_tax.paths import CONF

COMMANDS = {
    "train": "Fit and score one model, or a sweep of them",
    "report": "Compare runs: tables, figures and paired intervals",
    "tune": "Search a model's settings on validation rows",
    "predict": "Rank every enterprise by its risk on a date",
    "explain": "Say why an enterprise got its score",
    "inspect": "Show what was read, merged and set aside, and what may leak",
    "export": "Write the features, tables or graph for other tools",
}

_FLAGS = """Flags:
  -cd, --config-dir DIR   also look for configs in DIR, such as DIR/model/mine.yaml
  -c, --cfg job           print the composed config and stop"""


def overview() -> str:
    """What `gnn-tax --help` prints."""
    commands = "\n".join(f"  {name:<9}{summary}" for name, summary in COMMANDS.items())
    return (
        "Predict which enterprises fall into tax arrears.\n\n"
        f"Usage: gnn-tax COMMAND [KEY=VALUE ...]\n\n{commands}\n\n"
        "Start with: gnn-tax train +experiment=demo\nEach command has its own --help."
    )


def command_help(name: str) -> str:
    """The help of the command `name`: its module's docstring, then the groups and settings in its config."""
    description = ast.get_docstring(ast.parse(Path(__file__).with_name(f"{name}.py").read_bytes()))
    config = (CONF / f"{name}.yaml").read_text("utf-8")
    defaults = dict(re.findall(r"^  - (\w+): (\w+)", config, re.MULTILINE))
    settings = re.sub(r"^defaults:.*\n(  .*\n)*", "", config, flags=re.MULTILINE).strip()
    if defaults.pop("task", None):
        settings += "\n\ntask:\n" + textwrap.indent((CONF / "task/default.yaml").read_text("utf-8").strip(), "  ")
    groups = [_choices(f"{group}={default}", group) for group, default in defaults.items()]
    if name == "train":
        groups.append(_choices("+experiment=", "experiment"))
    parts = [
        f"Usage: gnn-tax {name} [KEY=VALUE ...]",
        description,
        groups and "Groups, with their defaults and choices:\n" + "\n".join(groups),
        settings and "Settings, with their defaults:\n" + textwrap.indent(settings, "  "),
        _FLAGS,
    ]
    return "\n\n".join(part for part in parts if part)


def _choices(label: str, group: str) -> str:
    names = ", ".join(sorted(path.stem for path in (CONF / group).glob("*.yaml")))
    return textwrap.fill(names, 100, initial_indent=f"  {label:<21} ", subsequent_indent=" " * 24)
