from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch_geometric.nn import HeteroLinear

from gnn_tax.api import Context, FeatureSet, Fitted, TaskSettings, fit, prepare
from gnn_tax.baselines.gnns.graph import CSCGraph, GraphSchema
from gnn_tax.baselines.gnns.layers import HANBlockConv, _metadata, _SplitLinear
from gnn_tax.baselines.gnns.model import GAT, HAN, HGT, RGCN, Sage
from gnn_tax.baselines.gnns.network import HeteroGNN
from gnn_tax.baselines.gnns.sampling import make_block, sample_blocks, sample_neighbours, target_keys
from gnn_tax.baselines.gnns.scoring import LayerwiseInference
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.ops.tensor.decay import log_scale
from gnn_tax.tables.build import make_tables
from tests.toy import toy, with_labels

each_model = pytest.mark.parametrize("kind", [Sage, GAT, RGCN, HAN, HGT])
RELATED_ONLY = FeatureSet(own_events=False)


@pytest.fixture(scope="module")
def task():
    return prepare(make_tables(**toy(200, signal="graph")))


def graph_of(task, rows=None):
    rows = task.splits.validation if rows is None else rows
    return CSCGraph(GraphSchema.fit(task.inputs, task.splits.train), task.inputs, rows, "cpu")


def untrained(kind, schema, layers=3):
    torch.manual_seed(0)
    return HeteroGNN(schema, kind(channels=8).conv, 8, layers, 0.0).eval()


def everything(graph):
    nodes = {t: torch.arange(size) for t, size in enumerate(graph.sizes) if size}
    return make_block(graph, nodes, sample_neighbours(graph, nodes))


def test_the_graph_holds_each_dates_own_events(task):
    train = task.splits.train
    graph, expected = graph_of(task, train), task.inputs.frame(train)["f3_own_tax_arrears_total"]
    e = graph.schema.edge_types.index(("tax_arrears", "of", "enterprise"))
    assert graph.ptr[e].diff()[graph.targets].tolist() == expected.tolist()
    np.testing.assert_allclose(graph.degrees[0][graph.targets, 0], log_scale(torch.tensor(expected.values)), rtol=1e-6)


def test_the_sampler_draws_distinct_real_neighbours_with_equal_chances(task):
    graph = graph_of(task)
    e = graph.schema.edge_types.index(("enterprise", "has", "phone"))
    t, start = graph.schema.endpoints[e][1], graph.ptr[e]
    hub = int(start.diff().argmax())
    members = graph.source[e][start[hub] : start[hub + 1]]
    torch.manual_seed(0)
    drawn = sample_neighbours(graph, {t: torch.full((4000,), hub)}, fanout=3)[e][0].view(4000, 3)
    assert (drawn.sort(1).values.diff(dim=1) > 0).all()
    values, counts = drawn.unique(return_counts=True)
    assert len(members) > 3 and values.tolist() == members.tolist()
    np.testing.assert_allclose(counts / 4000, 3 / len(members), atol=0.03)


def test_the_fanout_shrinks_to_the_edge_budget(task):
    graph = graph_of(task)
    nodes = everything(graph).nodes

    def edges(*limits):
        return sum(len(source) for source, _ in sample_neighbours(graph, nodes, *limits).values())

    budget = edges(4)
    assert edges(2) < edges(64, budget) <= budget < edges(64)


@each_model
def test_chunked_scores_equal_a_pass_over_the_whole_graph(task, kind):
    graph = graph_of(task, task.splits.train[::23])
    network = untrained(kind, graph.schema)
    with torch.no_grad():
        whole = network(graph, [everything(graph)] * 3)[graph.targets]
        unbounded = network(graph, sample_blocks(graph, graph.targets, 3, 10**6, 10**9))
    assert whole.std() > 1e-3
    torch.testing.assert_close(LayerwiseInference(graph, 3, chunk=150).logits(network), whole)
    torch.testing.assert_close(unbounded, whole)


@pytest.mark.parametrize(("kind", "layers"), [(Sage, 2), (Sage, 3), (Sage, 4), (GAT, 3), (RGCN, 3), (HAN, 3), (HGT, 3)])
def test_without_own_events_a_firm_is_scored_on_the_graph_without_them(kind, layers):
    frames = with_labels(toy(120, signal="graph"))
    task = prepare(make_tables(**frames), RELATED_ONLY, TaskSettings(horizon="1y"))
    rows, graph = task.splits.validation, graph_of(task)
    network = untrained(kind, graph.schema, layers)
    hidden = LayerwiseInference(graph, layers, chunk=2000).logits(network)
    with torch.no_grad():
        torch.testing.assert_close(network(graph, sample_blocks(graph, target_keys(graph), layers, 999, 10**9)), hidden)
    for row in np.argsort(-task.inputs.frame(rows)["f3_owns_related"].to_numpy())[:2]:
        firm = task.inputs.timeline.ids[rows.enterprise[row]].as_py()
        others = {name: frames[name][frames[name]["enterprise_id"] != firm] for name in ("events", "labels")}
        timeline = prepare(make_tables(**frames | others), task=task.inputs.task).inputs.timeline
        inputs = replace(task.inputs, timeline=timeline, features=FeatureSet())
        alone = CSCGraph(graph.schema, inputs, rows[row : row + 1], "cpu")
        torch.testing.assert_close(LayerwiseInference(alone, layers).logits(network)[0], hidden[row])


@each_model
def test_learns_a_signal_that_only_related_enterprises_carry(kind):
    task = prepare(make_tables(**toy(800, signal="graph")), replace(RELATED_ONLY, f1=False, f2=False, links=["phone"]))
    fitted = fit(kind(channels=16, batch_size=64, max_steps=50, learning_rate=0.01), task)
    assert roc_auc(task.splits.test.label, fitted.raw_scores(task.inputs, task.splits.test)) > 0.8


@each_model
def test_works_with_no_edges(kind):
    task = prepare(make_tables(**toy(400)), "f1_f2")
    fitted = fit(kind(channels=16, max_steps=40, learning_rate=0.01), task)
    assert roc_auc(task.splits.validation.label, fitted.validation_scores) > 0.75


def test_hans_training_pass_is_pygs(task):
    graph = graph_of(task)
    block, layer = everything(graph), HANBlockConv(graph.schema, 8, 2)
    x, names = {t: torch.randn(len(keys), 8) for t, keys in block.nodes.items()}, _metadata(graph.schema)[1]
    expected = layer.conv({f"n{t}": some for t, some in x.items()}, {names[e]: i for e, i in block.edges.items()})
    types = Counter(target for _, target in graph.schema.endpoints)
    torch.testing.assert_close({f"n{t}": out / types[t] for t, out in layer(x, x, block).items()}, expected)


def test_hgts_split_products_are_pygs():
    ours, theirs = (kind(4, 4, 5, True, bias=False) for kind in (_SplitLinear, HeteroLinear))
    ours.load_state_dict(theirs.state_dict())
    x, types = torch.randn(6, 4), torch.tensor([0, 0, 2, 3, 3, 3])
    torch.testing.assert_close(ours(x, types), theirs(x, types))


@pytest.mark.parametrize(
    "setting", [{"heads": 3}, {"layers": 0}, {"dropout": 1.5}, {"fanout": "all"}, {"max_steps": 2.5}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(UserError, match=f"model.{next(iter(setting))}="):
        GAT(**setting)


@pytest.mark.cuda
@each_model
@pytest.mark.parametrize("features", [FeatureSet(), RELATED_ONLY])
def test_cuda_scores_equal_the_cpus(kind, features, tmp_path):
    task = prepare(make_tables(**toy(200, signal="graph")), features)
    fitted = fit(kind(channels=16, max_steps=10), task, Context(device="cuda"))
    fitted.save(tmp_path)
    on_cpu = Fitted.load(tmp_path).raw_scores(task.inputs, task.splits.validation)
    np.testing.assert_allclose(on_cpu, fitted.validation_scores, atol=1e-4)
