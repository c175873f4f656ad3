import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch
from torch_geometric.data import HeteroData

from gnn_tax.api import hetero_data, prepare
from gnn_tax.commands.main import main
from gnn_tax.output.files import new_output
from gnn_tax.sources.simulator import Simulated

SMALL = "data.enterprises=2000"


def test_features_are_the_frame_that_models_see(tmp_path):
    assert main(["export", "what=features", f"out={tmp_path}/特征/f.parquet", SMALL, "features=f1_f3"]) == 0
    written, expected = pd.read_parquet(tmp_path / "特征/f.parquet"), prepare(Simulated(2000), "f1_f3").frame()
    pd.testing.assert_frame_equal(written, expected)
    assert list(written)[:4] == ["enterprise_id", "as_of", "split", "label"]
    assert {name[:3] for name in list(written)[4:]} == {"f1_", "f3_"}


def test_undated_features_keep_a_date_column(tmp_path):
    firms = pd.DataFrame({"enterprise_id": [f"e{n}" for n in range(40)], "size": range(40)})
    firms.to_csv(tmp_path / "enterprises.csv", index=False)
    firms[["enterprise_id"]].assign(label=[0, 1] * 20).to_csv(tmp_path / "labels.csv", index=False)
    assert main(["export", "what=features", f"out={tmp_path}/f", "data=tables", f"data.path={tmp_path}"]) == 0
    as_of = pq.read_table(tmp_path / "f")["as_of"]
    assert (as_of.type, as_of.null_count) == ("date32[day]", 40)


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_exported_tables_give_the_same_features(tmp_path, file_format):
    assert main(["export", "what=tables", f"out={tmp_path}", f"format={file_format}", SMALL]) == 0
    names = {"enterprises", "links", "relations", "events", "macro"}
    assert {path.name for path in tmp_path.iterdir()} == {"SIMULATED", *(f"{name}.{file_format}" for name in names)}
    out = tmp_path / "features" / "f.parquet"
    assert main(["export", "what=features", f"out={out}", "data=tables", f"data.path={tmp_path}"]) == 0
    pd.testing.assert_frame_equal(pd.read_parquet(out), prepare(Simulated(2000)).frame())


def test_the_graph_loads_without_unpickling_objects(tmp_path):
    assert main(["export", "what=graph", f"out={tmp_path}/g.pt", "as_of=2018-01-01", SMALL]) == 0
    graph = HeteroData.from_dict(torch.load(tmp_path / "g.pt", weights_only=True))
    expected = hetero_data(Simulated(2000), "2018-01-01")
    assert graph.validate()
    assert set(graph.node_types) == {"enterprise", "phone", "email", "legal_person", "tax_arrears", "trust_breaking"}
    assert graph["enterprise"].enterprise_id == expected["enterprise"].enterprise_id
    assert graph["enterprise"].num_nodes < 2000
    torch.testing.assert_close(graph.edge_index_dict, expected.edge_index_dict)
    torch.testing.assert_close(graph.x_dict, expected.x_dict, equal_nan=True)


def test_neo4j_obeys_the_feature_switches(tmp_path):
    assert main(["export", "what=neo4j", f"out={tmp_path}/db", "features.links=[phone]", SMALL]) == 0
    nodes = {path.stem for path in (tmp_path / "db").glob("nodes_*")}
    assert nodes == {"nodes_Enterprise", "nodes_Phone", "nodes_TaxArrears", "nodes_TrustBreaking"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["what=pictures", "out=new"], "what=pictures must be 'features', 'tables', 'graph' or 'neo4j'"),
        (["what=tables", "out=new", "format=xls"], "format=xls must be 'parquet' or 'csv'"),
        (["out=new"], "what is required"),
        (["what=graph"], "out is required"),
        (["what=graph", "out=null"], "out is required"),
        (["what=graph", "out=new", "as_of=soon"], "not a date"),
        (["what=features", "out=new", "as_of=2020-01-01"], "as_of is for"),
        (["what=features", "out=new.csv"], "out=new.parquet"),
        (["what=features", "out=mine/events.parquet"], "not empty"),
        (["what=features", "out=mine"], "is a file"),
        (["what=tables", "out=mine"], "not empty"),
        (["what=neo4j", "out=mine/events.parquet/db"], "Cannot export"),
        (["what=features", "out=new", "task.target=fines"], "fines"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/events.parquet").write_text("mine")
    assert main(["export", SMALL, *arguments]) == 1
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["events.parquet", "mine"]
    assert (tmp_path / "mine/events.parquet").read_text() == "mine"


def test_an_interrupted_export_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_output(tmp_path / "out", folder=True) as partial:
        (partial / "half.csv").write_text("a,b")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
