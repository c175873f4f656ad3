import pytest

from gnn_tax.runs.identity import versions_of


def config(target):
    return {"model": {"_target_": target}, "data": {"_target_": "gnn_tax.sources.folder.Folder"}}


def test_own_code_covers_the_model_and_what_it_imports_and_nothing_else(tmp_path, monkeypatch):
    files = {
        "my_models/__init__.py": "",
        "my_models/net.py": "import numpy\nfrom . import layers\ndef fit():\n    from my_losses import loss",
        "my_models/layers.py": "",
        "my_losses.py": "raise RuntimeError('never run')",
        "my_notes.py": "",
    }
    (tmp_path / "my_models").mkdir()
    for name, code in files.items():
        (tmp_path / name).write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    for name, code in files.items():
        before = versions_of(config("my_models.net.Net"))
        (tmp_path / name).write_text(f"{code}\nedited = True")
        assert (versions_of(config("my_models.net.Net")) == before) == (name == "my_notes.py")
    assert "own_code" not in versions_of(config("gnn_tax.baselines.zheng_li.LightGBM"))


@pytest.mark.parametrize("key", ["layer", "network"])
def test_own_code_covers_a_gnns_layer_or_network(tmp_path, monkeypatch, key):
    def versions(name):
        return versions_of(config("") | {"model": {"_target_": "gnn_tax.models.gnn.GNN", key: name}})

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / f"my_{key}.py").write_text("")
    before = versions(f"my_{key}.Mine")
    (tmp_path / f"my_{key}.py").write_text("edited = True")
    assert versions(f"my_{key}.Mine") != before
    assert "own_code" not in versions("SAGEConv") | versions("torch_geometric.nn.SAGEConv") | versions(None)


def test_a_class_from_a_notebook_never_passes_for_unchanged(monkeypatch):
    monkeypatch.delattr("__main__.__file__", raising=False)
    assert versions_of(config("__main__.Net")) != versions_of(config("__main__.Net"))


def test_a_folder_that_is_on_the_path_twice_is_the_same_code(tmp_path, monkeypatch):
    (tmp_path / "my_space").mkdir()
    (tmp_path / "my_space/net.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    once = versions_of(config("my_space.net.Net"))
    monkeypatch.syspath_prepend(tmp_path)
    assert "own_code" in once and versions_of(config("my_space.net.Net")) == once
