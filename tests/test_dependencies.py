"""What some releases of our dependencies get wrong. `make test-lowest` holds the lower bounds to these tests."""

import json
import re
import subprocess
import sys
import tomllib
from contextlib import closing
from http.client import HTTPConnection
from importlib import metadata
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from packaging.requirements import Requirement

from gnn_tax.ops.related import sum_over_relations
from gnn_tax.runs.tensorboard_logger import TensorBoardLogger
from gnn_tax.tables.cells import compose_accents, half_width
from scripts.lowest_versions import lowest_versions

DECLARED = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
ALLOWED = {requirement.name: requirement.specifier for requirement in map(Requirement, DECLARED)}
# setuptools 82 dropped pkg_resources. An older one in this environment must not hide that TensorBoard needs it.
TENSORBOARD = "import sys; sys.modules['pkg_resources'] = None; from tensorboard.main import run_main; run_main()"


@pytest.mark.parametrize(
    ("name", "release"),
    [("captum", "0.8.0"), ("pandas", "2.2.1"), ("pyarrow", "25.0.1"), ("scipy", "1.13.0"), ("tensorboard", "2.20.0")],
)
def test_the_last_faulty_release_is_below_the_bound(name, release):
    assert release not in ALLOWED[name]


def test_the_installed_dependencies_accept_one_another():
    unmet = [
        f"{name} needs {need}"
        for name in ALLOWED
        for need in map(Requirement, metadata.requires(name) or [])
        if need.name in ALLOWED and (need.marker is None or need.marker.evaluate({"extra": ""}))
        if not need.specifier.contains(metadata.version(need.name), prereleases=True)
    ]
    assert unmet == []


def test_a_relation_in_both_directions_counts_once():
    source, target = np.array([0, 1, 1]), np.array([1, 0, 2])
    assert sum_over_relations(source, target, np.array([[1, 10, 100]])).tolist() == [[10, 101, 10]]


def test_letters_and_their_marks_are_composed():
    assert compose_accents(pa.array(["Zoe\u0308", "\u1112\u1161\u11ab"])).to_pylist() == ["Zo\u00eb", "\ud55c"]
    assert half_width(pa.array(["\uff76\uff9e"])).to_pylist() == ["\u30ac"]


def test_tensorboard_starts_and_serves_a_run(tmp_path):
    with closing(TensorBoardLogger(tmp_path / "run")) as logger:
        logger.log_scalar("train/loss", 0.25, step=3)
    # The run is read before the server announces its port, so there is nothing to poll for.
    flags = ["--host=127.0.0.1", "--port=0", "--load_fast=false", "--reload_task=blocking", "--reload_interval=0"]
    command = [sys.executable, "-c", TENSORBOARD, f"--logdir={tmp_path}", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            while not (port := re.search(r"http://127\.0\.0\.1:(\d+)", said)):
                line = server.stderr.readline()
                assert line, said
                said += line
            with closing(HTTPConnection("127.0.0.1", int(port[1]), timeout=60)) as connection:
                connection.request("GET", "/data/plugin/scalars/scalars?run=run&tag=train/loss")
                points = json.load(connection.getresponse())
        finally:
            server.terminate()
    assert [(step, value) for _, step, value in points] == [(3, 0.25)]


def test_every_dependency_is_pinned_to_its_lower_bound():
    assert [pin.partition("==")[0] for pin in lowest_versions(DECLARED)] == list(ALLOWED)
    assert lowest_versions(["a-b>=1.2,<2", "torch>=2.11"], ["torch==2.13.0"]) == ["a-b==1.2", "torch==2.13.0"]
    with pytest.raises(SystemExit, match="rich has no lower bound"):
        lowest_versions(["rich"])
