import shlex
import shutil
from pathlib import Path
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from torch_geometric.datasets import HeterophilousGraphDataset

import gnn_tax
from gnn_tax.commands.main import main
from gnn_tax.errors import UserError
from gnn_tax.sources.pyg_dataset import PyGDataset
from gnn_tax.tables.folder import read_tables

RAW = "tolokers/raw/tolokers.npz"


def save(root, seed=0):
    """A small file in the published format. The first attribute gives the label."""
    random = np.random.default_rng(seed)
    x, part = random.normal(size=(200, 3)).astype(np.float32), random.integers(0, 3, (2, 200))
    masks = {f"{name}_masks": part == number for number, name in enumerate(("train", "val", "test"))}
    (root / RAW).parent.mkdir(parents=True, exist_ok=True)
    edges = np.stack([np.arange(199), np.arange(1, 200)], 1)
    np.savez(root / RAW, node_features=x, node_labels=(x[:, 0] > 0.5).astype(int), edges=edges, **masks)
    return root


def tolokers(root, **settings):
    return PyGDataset("HeterophilousGraphDataset", root, {"name": "tolokers"}, **settings)


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    def fail(dataset):
        Path(dataset.raw_paths[0]).write_text("half a file")
        raise URLError("no network")

    monkeypatch.setattr(HeterophilousGraphDataset, "download", fail)


def test_the_fingerprint_follows_content_and_settings_and_nothing_is_written(tmp_path):
    source = tolokers(save(tmp_path / "one"))
    fingerprint, tables = source.fingerprint(), source.load()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / "one" / RAW]
    copy = shutil.copytree(tmp_path / "one", tmp_path / "two", copy_function=shutil.copy)
    HeterophilousGraphDataset(str(copy), "tolokers")
    (copy / "other.csv").write_text("of another data set")
    assert tolokers(copy).fingerprint() == tolokers(copy / "tolokers").fingerprint() == fingerprint
    assert tolokers(copy / "tolokers").load() == tables
    assert tolokers(copy, split=1).fingerprint() != fingerprint
    # PyG itself would go on reading its processed file.
    assert tolokers(save(copy, seed=1)).fingerprint() != fingerprint
    assert tolokers(copy).load().enterprises != tables.enterprises


def test_a_warm_job_does_not_parse_the_data_set(tmp_path, monkeypatch):
    cold = gnn_tax.prepare(tolokers(save(tmp_path)), cache=tmp_path / "cache")
    monkeypatch.setattr(HeterophilousGraphDataset, "process", None)
    warm = gnn_tax.prepare(tolokers(tmp_path), cache=tmp_path / "cache")
    assert warm.frame().equals(cold.frame())
    assert warm.inputs.timeline.undirected == ["edge"]


def test_a_missing_file_is_fetched_or_named(tmp_path, monkeypatch):
    with pytest.raises(UserError, match=r"tolokers\.npz is missing, and fetching it failed \(.*no network"):
        tolokers(tmp_path).fingerprint()
    assert not (tmp_path / RAW).exists()
    monkeypatch.setattr(HeterophilousGraphDataset, "download", lambda dataset: save(tmp_path))
    assert len(tolokers(tmp_path).load().labels) == 200
    (tmp_path / RAW).write_text("<html>Not found</html>")
    with pytest.raises(UserError, match=r"could not be read.*damaged"):
        tolokers(tmp_path).load()


def test_a_data_set_without_files_is_known_by_its_tables():
    def fake(nodes):
        arguments = {"avg_num_nodes": nodes, "num_classes": 2, "num_channels": 2}
        return PyGDataset("torch_geometric.datasets.fake.FakeDataset", args=arguments)

    assert fake(50).fingerprint() == fake(50).fingerprint() != fake(60).fingerprint()


@pytest.mark.parametrize(
    ("dataset", "has_path", "args", "message"),
    [
        ("Tolokers", False, {}, "is not in torch_geometric.datasets"),
        ("os.getcwd", False, {}, "is not a subclass of .*Dataset"),
        ("collections.Counter", False, {}, "is not a subclass of .*Dataset"),
        ("KarateClub", False, {}, "4 classes"),
        ("KarateClub", True, {}, "takes no `root`"),
        ("FakeDataset", False, {"num_graphs": 2, "avg_num_nodes": 20}, "has 2 graphs"),
        ("FakeHeteroDataset", False, {"avg_num_nodes": 20}, "is a HeteroData"),
        ("HeterophilousGraphDataset", False, {"name": "tolokers"}, "data.path=ROOT"),
        ("HeterophilousGraphDataset", True, {}, "data.args.name is required"),
        ("HeterophilousGraphDataset", True, {"name": "tolo"}, r"data.args=\{'name': 'tolo'\} \(AssertionError\)"),
    ],
)
def test_what_is_no_such_data_set_is_refused(tmp_path, dataset, has_path, args, message):
    with pytest.raises(UserError, match=message):
        PyGDataset(dataset, tmp_path if has_path else None, args).fingerprint()


def test_every_command_works_on_such_a_run(tmp_path, monkeypatch, capfd):
    def cli(line):
        assert main(shlex.split(line)) == 0, capfd.readouterr().err
        return capfd.readouterr().out

    monkeypatch.chdir(save(tmp_path))
    data = "data=pyg data.dataset=HeterophilousGraphDataset data.path=. +data.args.name=tolokers data.split=1"
    cli(f"train {data} model=lightgbm model.trees=20 hydra.run.dir=runs/one")
    cli("predict run=runs/one out=risk.csv")
    risk, raw = pd.read_csv("risk.csv"), np.load(RAW)
    node = risk.enterprise_id.str.split("-").str[1].astype(int)
    assert sorted(node) == list(range(200))
    assert raw["node_labels"][node[:30]].mean() > 0.9
    tested = gnn_tax.open_run("runs/one").predictions().query("split == 'test'").enterprise_id
    assert sorted(int(one.split("-")[1]) for one in tested) == np.flatnonzero(raw["test_masks"][1]).tolist()
    assert f"f2_x0 = {raw['node_features'][17, 0]:.4g}" in cli("explain run=runs/one enterprise=17")
    assert "edge 199 of 199" in cli("inspect data=tolokers data.path=.")
    assert "lightgbm" in cli("report runs=runs resamples=100 figures=[]").lower()
    cli(f"export {data} what=tables format=csv out=tables")
    assert read_tables("tables") == tolokers(tmp_path, split=1).load()
    cli("predict run=runs/one data.path=tables out=again.csv")
    assert pd.read_csv("again.csv").equals(risk)


def test_the_published_tolokers(real_data):
    tables = tolokers(real_data).load()
    assert (len(tables.enterprises), len(tables.relations)) == (11_758, 519_000)
    test = tables.labels.to_pandas().query("split == 'test'")
    assert (len(test), test.label.sum()) == (2940, 642)
