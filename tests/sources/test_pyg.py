import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data, HeteroData

import gnn_tax
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.graph.timeline import Timeline
from gnn_tax.sources.pyg import from_pyg

X = torch.arange(72.0).reshape(6, 12)
PART = torch.tensor([[0, 2], [0, 2], [1, 1], [1, 1], [2, 0], [2, 0]])
MASKS = {"train_mask": PART == 0, "val_mask": PART == 1, "test_mask": PART == 2}


def graph(**changes):
    edge_index = torch.tensor([[0, 1, 1, 4], [1, 0, 4, 1]])
    parts = {"x": X, "y": torch.tensor([0, 1] * 3), "edge_index": edge_index, **MASKS} | changes
    return Data(**{key: value for key, value in parts.items() if value is not None})


def nodes(ids):
    return [int(one.split("-")[1]) for one in ids.to_pylist()]


def by_node(table, column):
    return dict(zip(nodes(table["enterprise_id"]), table[column].to_pylist(), strict=True))


def edges(tables):
    timeline = Timeline.from_tables(tables)
    node, rows = nodes(timeline.ids), timeline.relations["edge"].to_pylist()
    return sorted((node[row["source"]], node[row["target"]], row["weight"]) for row in rows), timeline.undirected


def test_nodes_keep_their_attributes_labels_and_split():
    tables = from_pyg(graph(), split=1)
    assert tables.enterprises.column_names == ["enterprise_id", "name", *(f"x{n:02}" for n in range(12))]
    assert by_node(tables.enterprises, "x10") == dict(enumerate(X[:, 10].tolist()))
    assert by_node(tables.enterprises, "name") == {node: str(node) for node in range(6)}
    assert by_node(tables.labels, "label") == dict(enumerate([0, 1] * 3))
    assert by_node(tables.labels, "split") == dict(enumerate(np.repeat(["test", "validation", "train"], 2)))


@pytest.mark.filterwarnings("ignore:Sparse")
def test_every_form_of_x_gives_the_same_tables():
    expected = from_pyg(graph())
    for x in (X.to_sparse(), X.to_sparse_csr(), X.bfloat16(), X.long(), X.clone().requires_grad_(), X.numpy()):
        assert from_pyg(graph(x=x)) == expected
    assert from_pyg(graph(x=None, num_nodes=6)).enterprises.column_names == ["enterprise_id", "name"]


@pytest.mark.cuda
def test_a_graph_on_a_gpu_gives_the_same_tables():
    assert from_pyg(graph(x=X.to_sparse()).cuda()) == from_pyg(graph())


@pytest.mark.parametrize(("weights", "undirected"), [([2, 2, 3, 3], ["edge"]), ([2, 2, 3, 4], [])])
def test_edges_are_undirected_if_their_weights_are_symmetric_too(weights, undirected):
    expected = [(*ends, weight) for ends, weight in zip([(0, 1), (1, 0), (1, 4), (4, 1)], weights, strict=True)]
    assert edges(from_pyg(graph(edge_weight=torch.tensor(weights)))) == (expected, undirected)


def test_directed_edges_and_none():
    assert edges(from_pyg(graph(edge_index=torch.tensor([[0, 1, 4], [1, 0, 1]])))) == (
        [(0, 1, 1), (1, 0, 1), (4, 1, 1)],
        [],
    )
    assert len(from_pyg(graph(edge_index=torch.empty(2, 0))).relations) == 0
    assert from_pyg(graph(edge_index=None, y=None)).present().keys() == {"enterprises"}


def test_unlabelled_nodes_are_enterprises_and_no_samples():
    y, test_mask = torch.tensor([[0], [-1], [torch.nan], [1], [0], [2]]), torch.arange(6) == 4
    tables = from_pyg(graph(y=y, test_mask=test_mask))
    assert len(tables.enterprises) == 6
    assert by_node(tables.labels, "split") == {0: "train", 3: "validation", 4: "test"}


def test_without_masks_the_split_is_random_and_the_order_of_nodes_is_hidden():
    y = (torch.arange(1000) < 200).long()
    task = gnn_tax.prepare(from_pyg(Data(x=torch.ones(1000, 1), y=y)))
    assert [(size, positives) for *_, size, positives in task.splits.windows()] == [(600, 120), (200, 40), (200, 40)]
    assert roc_auc(task.splits.train.label, task.splits.train.enterprise) == pytest.approx(0.5, abs=0.07)
    assert list(task.inputs.frame(task.splits.test)) == ["f2_x0"]


def test_without_a_validation_mask_a_quarter_of_the_training_nodes_validate():
    train = torch.arange(100) < 80
    task = gnn_tax.prepare(from_pyg(Data(torch.ones(100), y=torch.arange(100) % 2, train_mask=train, test_mask=~train)))
    assert [(size, positives) for *_, size, positives in task.splits.windows()] == [(60, 30), (20, 10), (20, 10)]
    assert sorted(nodes(task.inputs.timeline.ids.take(task.splits.test.enterprise))) == list(range(80, 100))


def test_what_is_not_read_is_listed(capsys):
    tables = from_pyg(graph(edge_time=torch.arange(4), sentiment=torch.ones(6)), ignore_time=True)
    reasons = ["`edge_time` is ignored, so the future may leak", "`sentiment` is not used"]
    assert tables.findings["reason"].to_pylist() == reasons
    assert reasons[0] in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "split", "message"),
    [
        (HeteroData(), 0, "is a HeteroData"),
        ([graph()], 0, "this is a list"),
        (Batch.from_data_list([graph(), graph()]), 0, "batch of 2 graphs"),
        (graph(y=torch.arange(6) % 3), 0, r"3 classes \(0, 1, 2\)"),
        (graph(y=torch.ones(6, 2)), 0, "`y` has 2 columns"),
        (graph(y=torch.ones(1)), 0, r"`y` has the shape \[1\].* 6 nodes"),
        (graph(y=list("abcdef")), 0, "`y` must hold real numbers"),
        (graph(), 2, "split=2 is out of range: the graph has 2 splits"),
        (graph(), -1, "split=-1 must be"),
        (graph(**dict.fromkeys(MASKS)), 1, "no masks.*task.split_seed"),
        (graph(val_mask=PART >= 1), 1, "`val_mask` and `test_mask` overlap in 2 nodes of split 1, such as node 0"),
        (graph(test_mask=None), 0, "no `test_mask`"),
        (graph(test_mask=torch.arange(6)), 0, "`test_mask` must be true or false"),
        (graph(test_mask=torch.zeros(6, 3)), 0, "disagree on the number of splits"),
        (graph(edge_index=torch.tensor([[0], [6]])), 0, "names node 6"),
        (graph(edge_index=torch.zeros(3, 2).long()), 0, r"shape \[3, 2\]"),
        (graph(edge_index=None, adj_t=torch.eye(6)), 0, "edges are in `adj_t`"),
        (graph(edge_weight=torch.ones(3)), 0, "4 edges, and 3 values"),
        *((graph(**{key: torch.ones(6)}), 0, f"times in `{key}`") for key in ("time", "t", "node_year", "time_step")),
    ],
)
def test_a_graph_that_cannot_be_read_is_refused_with_the_reason(data, split, message):
    with pytest.raises(UserError, match=message):
        from_pyg(data, split)
