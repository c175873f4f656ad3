import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

from gnn_tax.commands.main import main
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.write import write_tables
from tests.toy import toy

RULE = """
name: rule
_target_: tests.runs.models.Rule
noise: 0.5
trouble: none
shape: {widths: [1]}
search:
  noise: {low: 0.01, high: 2.0, log: true}
  shape.widths: {choices: [[1], [2, 3]]}
"""


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_tables(make_tables(**toy()), folder)
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command line in an empty working directory, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HYDRA_FULL_ERROR", raising=False)

    def run(line, status=0):
        found = main(shlex.split(line))
        out, err = capfd.readouterr()
        assert found == status, err
        assert "Traceback" not in err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def rule(tmp_path, toy_folder, monkeypatch):
    """The arguments that choose a model from outside the package, and the toy data."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    (tmp_path / "own/model").mkdir(parents=True)
    (tmp_path / "own/model/rule.yaml").write_text(RULE)
    return f"-cd own model=rule data=tables data.path={toy_folder}"
