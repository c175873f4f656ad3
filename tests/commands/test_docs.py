"""The examples of a page run in order, in one folder. A block marked `file=PATH` is saved there."""

import re
from pathlib import Path

import pytest

from gnn_tax.runs.folder import find_runs, open_run

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(("page", "runs"), [("commands", 2), ("sweeps", 6), ("own-model", 1), ("python", 1)])
def test_the_examples_run(cli, monkeypatch, page, runs):
    names = {}
    text = (DOCS / f"{page}.md").read_text("utf-8")
    for language, file, code in re.findall(r"```(\w+)(?: file=(\S+))?\n(.*?)```", text, re.DOTALL):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "bash":
            for line in code.splitlines():
                if line == "export PYTHONPATH=.":
                    monkeypatch.syspath_prepend(Path.cwd())
                else:
                    cli(line.removeprefix("gnn-tax "))
    assert len([open_run(folder) for folder in find_runs("runs")]) == runs
