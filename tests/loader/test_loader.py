"""The draws, and the loader as a researcher uses it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.nn import GATv2Conv, HeteroConv, SAGEConv
from torch_geometric.utils import trim_to_layer

import gnn_tax
from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.errors import UserError
from gnn_tax.loader import draws
from gnn_tax.loader.batches import TemporalLoader
from gnn_tax.loader.encoding import GraphEncoder
from gnn_tax.loader.graph import TemporalGraph
from gnn_tax.models.storage import read_state
from gnn_tax.ops.tensor.ragged import expand_ranges
from gnn_tax.output.files import write_json
from gnn_tax.samples.rows import Rows
from gnn_tax.tables.build import make_tables
from tests.loader.cases import assert_same_batches, prepare, tangled


@pytest.fixture(scope="module")
def task():
    return prepare(tangled())


def hub(size, valid):
    """Everybody supplies enterprise 0, but only where `valid` is that still so in 2020."""
    random, ids = np.random.default_rng(0), [f"e{number:05d}" for number in range(size + 1)]
    start = pd.Timestamp("2010-01-01") + pd.to_timedelta(np.arange(size) // 2, unit="D")
    relations = pd.DataFrame({"source_id": ids[1:], "target_id": ids[0], "kind": "supplies", "valid_from": start})
    labels = pd.MultiIndex.from_product([ids[:60], pd.to_datetime(["2018", "2019", "2020"])])
    labels = labels.to_frame(index=False, name=["enterprise_id", "as_of"]).assign(label=random.integers(0, 2, 180))
    relations["valid_to"] = pd.Series(pd.Timestamp("2019-06-01"), range(size)).where(~valid)
    return prepare({"enterprises": pd.DataFrame({"enterprise_id": ids}), "relations": relations, "labels": labels})


@pytest.mark.parametrize(
    "valid",
    [np.ones(60, bool), np.random.default_rng(0).random(300) < 0.2, np.arange(300) >= 270, np.arange(320) % 10 == 0],
    ids=["all", "scattered", "latest", "periodic"],
)
def test_draws_are_distinct_real_and_about_uniform(valid):
    torch.manual_seed(0)
    repeats = 3000
    batch = hub(len(valid), valid).loader("test", [4], shuffle=True).batch(torch.zeros(repeats, dtype=torch.long))
    source, target = batch["enterprise", "supplies", "enterprise"].edge_index
    assert target.bincount().tolist() == [4] * repeats and len(source.unique()) == len(source)
    counts = batch["enterprise"].n_id[source].bincount(minlength=len(valid) + 1)[1:].numpy()
    assert not counts[~valid].any()
    np.testing.assert_allclose(counts[valid], 4 * repeats / valid.sum(), rtol=0.25)


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_hub_costs_its_fan_out(monkeypatch, shuffle):
    loader, listed = hub(4000, np.arange(4000) % 3 > 0).loader("test", [4], shuffle=shuffle), []
    monkeypatch.setattr(draws, "expand_ranges", lambda *given: listed.append(given[1].sum()) or expand_ranges(*given))
    assert loader.batch(torch.tensor([0]))["enterprise"].num_sampled_nodes == [1, 4]
    assert 4 < sum(listed) < 100


def test_an_unshuffled_draw_changes_only_by_the_edge_that_is_taken_away():
    def drawn(valid):
        return set(hub(300, valid).loader("test", [8]).batch(torch.tensor([0]))["enterprise"].n_id[1:].tolist())

    numbers = np.arange(1, 301)
    first = drawn(numbers > 0)
    assert len(first) == 8 and min(first) < 100 and max(first) > 200
    assert drawn(np.isin(numbers, [*first, 1, 2, 3])) == first
    after = drawn(numbers != min(first))
    assert len(after) == 8 and first - after == {min(first)}


def test_an_unshuffled_draw_of_events_favours_no_day_and_no_amount():
    ids, random = [f"e{number:03d}" for number in range(100)], np.random.default_rng(0)
    events = pd.MultiIndex.from_product([ids, pd.to_datetime(["2018-12-31", "2019-12-31"]), np.arange(40.0)])
    frames = {
        "enterprises": pd.DataFrame({"enterprise_id": ids}),
        "events": events.to_frame(index=False, name=["enterprise_id", "date", "amount"]).assign(kind="invoice"),
        "labels": pd.DataFrame({"enterprise_id": ids, "label": random.integers(0, 2, 100)}),
    }
    task = gnn_tax.prepare(make_tables(**frames), task=gnn_tax.TaskSettings(as_of="2020-01-01"))
    (batch,) = task.loader("train", [16])
    drawn = task.inputs.timeline.events["invoice"].to_pandas().iloc[batch["invoice"].n_id.numpy()]
    assert (drawn.groupby("enterprise_id")["date"].nunique() == 2).all()
    assert drawn["amount"].mean() == pytest.approx(19.5, abs=1)


def test_each_edge_type_may_have_its_own_fan_outs(task):
    types, wanted = task.graph_encoder.edge_types, ("phone", "of", "enterprise")
    (batch,) = task.loader("test", {name: [int(name == wanted), 0] for name in types})
    assert [name for name in types if batch[name].num_edges] == [wanted]
    assert batch[wanted].edge_index[1].bincount().max() == 1
    with pytest.raises(UserError, match="a list for each edge type"):
        task.loader("test", {wanted: [1]})
    with pytest.raises(UserError, match="same number of hops"):
        task.loader("test", {name: [1] * (1 + (name == wanted)) for name in types})


def test_shuffled_passes_differ_and_follow_the_seed(task):
    loader = task.loader("train", [1, 1], batch_size=200, shuffle=True)
    torch.manual_seed(0)
    first, second = list(loader), list(loader)
    torch.manual_seed(0)
    assert_same_batches(first, loader)
    orders = [torch.cat([batch["enterprise"].input_id for batch in batches]).tolist() for batches in (first, second)]
    assert len(loader) == len(first) == 3 and orders[0] != orders[1]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(len(task.splits.train)))
    one, other = (loader.batch(torch.arange(200))["enterprise"].n_id.tolist() for _ in range(2))
    assert one != other


def test_a_batch_is_what_pyg_expects(task):
    for batch in (task.loader("test", [3, 3]).batch(torch.arange(size)) for size in (1, 50)):
        assert batch.validate() and batch.metadata() == (task.graph_encoder.node_types, task.graph_encoder.edge_types)
        for values in [*batch.x_dict.values(), *batch.edge_attr_dict.values()]:
            assert values.dtype == torch.float32 and values.isfinite().all()
        for name, store in batch.edge_items():
            assert store.edge_index[1].bincount(minlength=1).max() <= 3
            reached = np.cumsum([0, *batch[name[2]].num_sampled_nodes])
            for hop, target in enumerate(store.edge_index[1].split(store.num_sampled_edges)):
                assert ((reached[hop] <= target) & (target < reached[hop + 1])).all()
    layer = HeteroConv({name: GATv2Conv((-1, -1), 4, edge_dim=6, add_self_loops=False) for name in batch.edge_types})
    x = layer(batch.x_dict, batch.edge_index_dict, batch.edge_attr_dict)
    counts = batch.num_sampled_nodes_dict, batch.num_sampled_edges_dict
    trimmed = trim_to_layer(1, *counts, x, batch.edge_index_dict)[0]
    assert trimmed["enterprise"].shape == (sum(batch["enterprise"].num_sampled_nodes[:2]), 4)
    enterprises = batch["enterprise"]
    hot = task.graph_encoder.attributes.one_hot(enterprises.category)
    assert torch.equal(enterprises.x, torch.cat([enterprises.numbers, hot, enterprises.degrees], 1))


def test_a_graph_without_edges_is_read_like_any_other():
    task = prepare(tangled(), f3=False)
    for graph in (next(iter(task.loader("test"))).to("cpu"), task.hetero_data("2020-01-01")):
        assert graph.validate() and graph.metadata() == (["enterprise"], [])
        assert graph.edge_index_dict == graph.edge_attr_dict == {}


def test_one_hot_keeps_the_commonest_categories():
    encoder = FrameEncoder({}, [], {"a": ["x", "y", "z"], "b": [], "c": ["u"]})
    codes = torch.tensor([[1, 0, 0], [2, 0, 1], [3, 0, 1], [0, 0, 0]], dtype=torch.int32)
    assert encoder.one_hot(codes, 2).tolist() == [[1, 0, 0], [0, 1, 1], [0, 0, 1], [0, 0, 0]]


def test_a_saved_encoder_gives_the_same_batches_of_unlabelled_rows(task, tmp_path):
    write_json(tmp_path / "encoder.json", task.graph_encoder)
    rows = task.splits.test.rows
    graph = TemporalGraph(task.inputs, read_state(tmp_path / "encoder.json", GraphEncoder), rows.day)
    (batch,) = TemporalLoader(graph, rows)
    assert "y" not in batch["enterprise"]
    assert_same_batches([batch], task.loader("test"))
    assert list(TemporalLoader(graph, rows[:0])) == []
    with pytest.raises(UserError, match="not built for 2021-03-01"):
        TemporalLoader(graph, Rows.on("2021-03-01", rows.enterprise))


def test_a_plain_network_learns_what_only_a_neighbour_shows():
    random, ids = np.random.default_rng(0), np.array([f"e{number:04d}" for number in range(600)])
    debt = random.normal(size=600)
    frames = {
        "enterprises": pd.DataFrame({"enterprise_id": ids, "debt": debt}),
        "links": pd.DataFrame({"enterprise_id": ids, "kind": "agent", "value": [f"a{n // 2}" for n in range(600)]}),
        "labels": pd.DataFrame({"enterprise_id": ids, "label": (debt[np.arange(600) ^ 1] > 0.3).astype(int)}),
    }
    task = prepare(frames)
    torch.manual_seed(0)
    types = task.graph_encoder.edge_types
    layers = torch.nn.ModuleList(HeteroConv({name: SAGEConv(-1, width) for name in types}) for width in (16, 1))

    def logits(batch):
        x = {name: x.relu() for name, x in layers[0](batch.x_dict, batch.edge_index_dict).items()}
        return layers[1](x, batch.edge_index_dict)["enterprise"][: batch["enterprise"].batch_size, 0]

    (test,), train = task.loader("test", [4, 4]), task.loader("train", [4, 4], batch_size=128, shuffle=True)
    logits(test)
    optimizer = torch.optim.Adam(layers.parameters(), lr=0.05)
    for batch in (batch for _ in range(15) for batch in train):
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(logits(batch), batch["enterprise"].y).backward()
        optimizer.step()
    assert ((logits(test) > 0) == test["enterprise"].y).float().mean() > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"split": "val"}, "split=val must be 'train', 'validation' or 'test'"),
        ({"num_neighbors": 16}, "num_neighbors=16 must be a list"),
        ({"num_neighbors": [4, -2]}, r"num_neighbors\[1\]=-2 must be greater than or equal to -1"),
        ({"batch_size": 0}, "batch_size=0 must be greater"),
        ({"device": "gpu"}, "device=gpu is not available"),
        ({"device": "cuda:99"}, "device=cuda:99 is not available"),
        ({"device": "meta"}, "device=meta cannot hold the graph"),
    ],
)
def test_bad_arguments_are_named(task, arguments, message):
    with pytest.raises(UserError, match=message):
        task.loader(**{"split": "train"} | arguments)


def test_a_task_imports_no_torch_until_it_is_asked_for_a_graph():
    code = "import sys, gnn_tax.tasks.task; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
