"""A researcher's layer or network as a model."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import torch_geometric.nn.conv as pyg
from torch_geometric.nn.conv.utils import supports_bipartite_graphs

import gnn_tax
from gnn_tax import Context, FeatureSet, Fitted, UserError
from gnn_tax.explain.explanation import explain
from gnn_tax.explain.perturbation import to_log_odds
from gnn_tax.graph.days import to_day
from gnn_tax.loader.batches import TemporalLoader
from gnn_tax.loader.graph import TemporalGraph
from gnn_tax.models.gnn import GNN, inference, sampled
from gnn_tax.models.gnn.layers import NamedLayer
from gnn_tax.samples.rows import Rows
from gnn_tax.tables.build import make_tables
from gnn_tax.testing import check_model
from gnn_tax.training.loop import probabilities
from tests.loader.cases import prepare, tangled
from tests.models import networks
from tests.toy import toy

BIPARTITE = [name for name in pyg.classes if name != "MessagePassing" and supports_bipartite_graphs(name)]
REFUSED = {
    **dict.fromkeys(["PointNetConv", "PPFConv", "PointTransformerConv"], r"its forward takes \(x, pos,"),
    **dict.fromkeys(["GravNetConv", "DynamicEdgeConv"], r"its forward takes \(x, batch\)"),
    "SignedConv": "neg_edge_index",
    "FAConv": "x_0",
    "SplineConv": "requires 'pyg-lib|torch-spline-conv",
}
USABLE = [name for name in BIPARTITE if name not in REFUSED]
SMALL = {"channels": 16, "batch_size": 128, "learning_rate": 0.02}
BRIEF = {"channels": 8, "max_steps": 3}


@pytest.fixture(scope="module")
def task():
    return prepare(tangled())


def untrained(task, **settings):
    """A model that is fitted for one step, and then given weights under which every input matters."""
    model = GNN(**{"channels": 8, "max_steps": 1} | settings)
    model.fit(task.inputs, task.splits.train, task.splits.validation, Context())
    torch.manual_seed(0)
    for parameter in model.module.parameters():
        parameter.add_(torch.randn_like(parameter) * 0.1)
    return model


def batch_scores(model, inputs, rows):
    graph = TemporalGraph(inputs, model.state.encoder, rows.day, shared_only=True)
    loader = TemporalLoader(graph, rows, model.state.num_neighbors(model.layers), batch_size=64)
    with torch.no_grad():
        return probabilities(torch.cat([model.module(batch) for batch in loader]))


@pytest.mark.parametrize("name", USABLE)
def test_every_bipartite_layer_trains_and_scores_alike_alone_and_in_batches(task, name):
    model, rows = untrained(task, layer=name), task.splits.train[::7]
    scores = model.score(task.inputs, rows)
    assert scores.std() > 1e-3
    np.testing.assert_allclose(scores, batch_scores(model, task.inputs, rows), atol=1e-5)
    np.testing.assert_allclose(scores[-1:], model.score(task.inputs, rows[-1:]), atol=1e-5)


@pytest.mark.layers
@pytest.mark.parametrize("name", USABLE)
def test_every_bipartite_layer_keeps_every_promise(name):
    check_model(GNN(layer=name, max_steps=80, **SMALL), brief=GNN(layer=name, **BRIEF))


@pytest.mark.parametrize(
    ("layer", "arguments", "reason"),
    [
        *((name, {}, reason) for name, reason in REFUSED.items()),
        ("GCNConv", {}, "fails on bipartite input"),
        ("GATv2Conv", {"add_self_loops": True}, "depends on the other nodes of the batch.*self-loops"),
        (networks.BySourceDegree, {}, "depends on the other nodes"),
        ("SAGEConv", {"aggr": "lstm"}, "depends on the other nodes"),
        (networks.IgnoresEdges, {}, "takes edge_attr and ignores it"),
        (networks.AlwaysDrops, {}, "random.* in eval mode"),
        (networks.Centred, {}, "depends on the other nodes"),
        ("SAGEConv", {"aggr": "average"}, "cannot be constructed with model.layer_args=.*average"),
        ("HGTConv", {"heads": 5}, "must be divisible"),
        ("gatv2conv", {}, "Did you mean GATv2Conv"),
        ("nowhere.Conv", {}, "was not found.*PYTHONPATH"),
        ("os.getcwd", {}, "must be a subclass of torch.nn.Module"),
    ],
)
def test_an_unfit_layer_is_refused_at_once_with_the_reason(layer, arguments, reason):
    with pytest.raises(UserError, match=f"model.layer=.*({reason})"):
        GNN(layer=layer, layer_args=arguments)


@pytest.mark.parametrize(
    ("name", "arguments", "reads_edge_attr", "is_normalised"),
    [
        ("SAGEConv", {}, False, True),
        ("SAGEConv", {"aggr": "sum"}, False, False),
        ("GATv2Conv", {"heads": 3}, True, True),
        ("GATv2Conv", {"edge_dim": None}, False, True),
        ("GINEConv", {}, True, False),
        ("GeneralConv", {"edge_dim": None}, False, False),
        ("tests.models.networks.IgnoresEdges", {"edge_dim": None}, False, True),
        ("RGCNConv", {"aggr": "sum"}, False, False),
        ("tests.models.networks.OtherNames", {}, True, True),
        ("tests.models.networks.WantsNoEdges", {}, False, True),
        ("tests.models.networks.GatedConv", {}, True, False),
        ("tests.models.networks.PassesOn", {"heads": 2}, True, True),
    ],
)
def test_what_a_layer_reads_and_how_it_aggregates_is_found_out(name, arguments, reads_edge_attr, is_normalised):
    state = torch.get_rng_state()
    layer = NamedLayer(name, arguments, 16)
    assert (layer.reads_edge_attr, layer.is_normalised) == (reads_edge_attr, is_normalised)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    "settings",
    [
        {"layer": "GINEConv"},
        {"layer": "TransformerConv"},
        *(
            {"network": kind, "network_args": {"depth": 1}}
            for kind in (networks.EdgeNet, networks.KeywordNet, networks.AnyKeywordNet, networks.ShortNamesNet)
        ),
    ],
)
def test_it_learns_what_only_an_edges_age_tells(settings):
    """Everybody has one supplier, and it is the recent ones that matter."""
    random, ids = np.random.default_rng(0), np.array([f"e{number:04d}" for number in range(600)])
    recent = random.random(600) < 0.4
    relations = {"source_id": np.roll(ids, 1), "target_id": ids, "kind": "supplies"}
    tables = make_tables(
        enterprises=pd.DataFrame({"enterprise_id": ids}),
        relations=pd.DataFrame(relations | {"valid_from": np.where(recent, "2019-11-01", "2012-01-01")}),
        labels=pd.DataFrame({"enterprise_id": ids, "label": recent.astype(int)}),
    )
    task = gnn_tax.prepare(tables, task=gnn_tax.TaskSettings(as_of="2020-01-01"))
    fitted = gnn_tax.fit(GNN(**settings, **SMALL, max_steps=60), task)
    scores, label = fitted.raw_scores(task.inputs, task.splits.test), task.splits.test.label
    assert scores[label == 1].min() > scores[label == 0].max()


@pytest.mark.parametrize("own_events", [True, False])
@pytest.mark.parametrize(
    "settings",
    [
        *({"layers": layers, "fanout": 2} for layers in (1, 2, 3, 4, 5)),
        *({"layer": name} for name in ("RGCNConv", "HANConv", "HGTConv", "TransformerConv")),
        {"layer": "GINEConv", "fanout": 2},
    ],
    ids=str,
)
def test_scores_over_shared_nodes_equal_those_of_disjoint_subgraphs(monkeypatch, own_events, settings):
    task = prepare(tangled(), own_events=own_events)
    model, rows = untrained(task, **settings), task.splits.train[::3]
    monkeypatch.setattr(inference, "_CHUNK", 900)
    monkeypatch.setattr(inference, "_EDGES_TOGETHER", 0)
    expected = batch_scores(model, task.inputs, rows)
    assert expected.std() > 1e-3
    np.testing.assert_allclose(model.score(task.inputs, rows), expected, atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"layer": "GINEConv", "fanout": 2}, {"network": networks.EdgeNet}], ids=str)
def test_without_own_events_a_firm_is_scored_on_the_graph_without_them(settings):
    frames = tangled()
    task = prepare(frames, own_events=False)
    model, rows = untrained(task, **settings), task.splits.test
    hidden = model.score(task.inputs, rows)
    for row in np.argsort(-task.inputs.frame(rows)["f3_owns_related"].to_numpy())[:3]:
        firm = task.inputs.timeline.ids[rows.enterprise[row]].as_py()
        others = {name: frames[name][frames[name]["enterprise_id"] != firm] for name in ("events", "labels")}
        inputs = replace(task.inputs, timeline=prepare(frames | others).inputs.timeline, features=FeatureSet())
        assert model.score(inputs, rows[row : row + 1])[0] == pytest.approx(hidden[row], abs=1e-6)
        assert abs(model.score(replace(task.inputs, features=FeatureSet()), rows[[row]])[0] - hidden[row]) > 1e-5


def test_a_mean_is_scored_on_every_tie_and_event_and_on_few_labels(task):
    fanouts = untrained(task, fanout=2).state.num_neighbors(3)
    cut = {name[0] for name, hops in fanouts.items() if name[2] == "enterprise" and hops != [-1] * 3}
    assert cut == {"past_label_0", "past_label_1"} and fanouts["past_label_0", "of", "enterprise"] == [2] * 3


def dense_task():
    """Each enterprise has 20 edges of each of two types."""
    ids = np.array([f"e{number:03d}" for number in range(200)])
    targets = np.concatenate([np.roll(ids, shift) for shift in range(1, 21)])
    frames = {
        "enterprises": pd.DataFrame({"enterprise_id": ids}),
        "relations": pd.DataFrame({"source_id": np.tile(ids, 20), "target_id": targets, "kind": "supplies"}),
        "labels": pd.DataFrame({"enterprise_id": ids, "label": np.arange(200) % 2}),
    }
    return prepare(frames)


@pytest.mark.parametrize(("budget", "fanout"), [(1, 2), (10, 5), (11, 5), (12, 6), (99, 16)])
def test_the_fan_out_shrinks_to_the_edge_budget(budget, fanout):
    model = untrained(dense_task(), layer="GINEConv", layers=1, batch_size=16, edges_per_row=budget)
    assert model.state.fanouts == [fanout]


def test_a_small_dense_graph_does_not_pass_for_cheap_where_scoring_is_disjoint():
    assert untrained(dense_task(), network=networks.EdgeNet, batch_size=128).state.fanouts == [16, 2, 2]


@pytest.mark.parametrize(("edges_together", "kept"), [(10**9, True), (0, False)])
def test_validation_keeps_its_receptive_fields_only_if_they_are_few(monkeypatch, edges_together, kept):
    task = prepare(tangled(), own_events=False)
    model, rows = (
        untrained(task),
        Rows(np.tile(np.arange(120), 12), np.repeat(to_day("2019-01-01") + np.arange(12), 120)),
    )
    monkeypatch.setattr(inference, "_EDGES_TOGETHER", edges_together)
    graph = TemporalGraph(task.inputs, model.state.encoder, rows.day, shared_only=True)
    score = inference.Inference(graph, rows, model.state.num_neighbors(3), 64, keep=True)
    assert score(model.module).tolist() == score(model.module).tolist() and bool(score._kept) == kept


@pytest.mark.parametrize("network", [networks.EdgeNet, networks.LazyNet])
def test_a_network_keeps_every_promise(network):
    check_model(GNN(network=network, max_steps=40, **SMALL), brief=GNN(network=network, **BRIEF))


@pytest.mark.parametrize(
    ("layer", "arguments"), [("SAGEConv", {"in_channels": -1}), ("CGConv", {"batch_norm": True})], ids=str
)
def test_lazy_sizes_and_batch_normalisation_train_and_are_saved(task, tmp_path, layer, arguments):
    fitted = gnn_tax.fit(GNN(layer=layer, layer_args=arguments, channels=8, batch_size=2, max_steps=10), task)
    fitted.save(tmp_path)
    loaded = Fitted.load(tmp_path).raw_scores(task.inputs, task.splits.validation)
    assert loaded.std() > 0 and loaded.tolist() == fitted.validation_scores.tolist()


def test_to_hetero_takes_kinds_of_any_name():
    frames = toy(120)
    names = {"phone": "type", "email": "e-mail address", "trust_breaking": "行政处罚", "owns": "持股"}
    renamed = {name: frames[name].replace({"kind": names}) for name in ("links", "events", "relations")}
    task = gnn_tax.prepare(make_tables(**frames | renamed))
    assert {"type", "行政处罚"} <= set(task.graph_encoder.node_types) and task.graph_encoder.relations == ["持股"]
    assert gnn_tax.fit(GNN(network=networks.LazyNet, **BRIEF), task).validation_scores.std() > 0


@pytest.mark.parametrize(
    ("settings", "kind"),
    [({"network": networks.EdgeNet}, networks.EdgeNet), ({"layer": "GINEConv"}, pyg.GINEConv)],
)
def test_a_stored_model_is_refused_once_its_code_computes_something_else(task, tmp_path, monkeypatch, settings, kind):
    gnn_tax.fit(GNN(**settings, **BRIEF), task).save(tmp_path)
    original = kind.forward

    def edited(self, x, edge_index, edge_attr):
        out = original(self, x, edge_index, edge_attr)
        return {name: -some for name, some in out.items()} if isinstance(out, dict) else -out

    Fitted.load(tmp_path)
    monkeypatch.setattr(kind, "forward", edited)
    with pytest.raises(UserError, match="has changed since the model"):
        Fitted.load(tmp_path)


@pytest.mark.parametrize(("layer", "fanouts"), [("SAGEConv", "[16, 4, 4]"), ("GINEConv", "[16, 16, 16]")])
def test_with_plenty_of_positives_a_mean_draws_fewer_far_neighbours(task, monkeypatch, layer, fanouts):
    monkeypatch.setattr(sampled, "_PLENTY", 10)
    gnn_tax.fit(GNN(layer=layer, **BRIEF), task, context := Context())
    assert context.facts["num_neighbors"] == fanouts
    assert context.facts["edge_attr"] == ("given" if layer == "GINEConv" else "not given")


def test_prefetching_changes_no_score_and_gives_the_threads_back(task, monkeypatch):
    monkeypatch.setattr(sampled, "_PLENTY", 10)
    threads, batch, workers, scores = torch.get_num_threads(), TemporalLoader.batch, set(), []
    monkeypatch.setattr(TemporalLoader, "batch", lambda *given: workers.add(threading.get_ident()) or batch(*given))
    try:
        for count in (1, 2):
            torch.set_num_threads(count)
            scores.append(gnn_tax.fit(GNN(channels=8, max_steps=25), task).validation_scores)
            assert len(workers) == torch.get_num_threads() == count
        with pytest.raises(ZeroDivisionError):
            gnn_tax.fit(GNN(**BRIEF), task, Context(log=lambda *_: 1 / 0))
        assert torch.get_num_threads() == 2
        workers.clear()
        gnn_tax.fit(GNN(layer=networks.PassesOn, **BRIEF), task)
        assert workers == {threading.get_ident()}
    finally:
        torch.set_num_threads(threads)
    np.testing.assert_allclose(*scores, atol=1e-6)


def test_a_network_with_self_loops_between_types_fails_its_run():
    with pytest.raises(UserError, match="depend on the other rows"):
        gnn_tax.fit(GNN(network=networks.SelfLoopNet, max_steps=20, **SMALL), gnn_tax.prepare(make_tables(**toy())))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": networks.Returns}, "missing a required argument: 'what'"),
        ({"network": networks.EdgeNet, "network_args": {"dept": 1}}, "unexpected keyword argument 'dept'"),
        ({"network": networks.EdgeNet, "layer": "SAGEConv"}, "one or the other"),
        (
            {"network": networks.Returns, "network_args": {"what": "?"}},
            r"KeyError at line \d+ of tests.models.networks",
        ),
        ({"network_args": {"depth": 1}}, "needs a model.network"),
        ({"network": networks.Returns, "network_args": {"what": "tensor"}}, "must return x_dict.* not in its Tensor"),
        ({"network": networks.Returns, "network_args": {"what": "logits"}}, r"channels=64 .* of shape \[7, 1\]"),
    ],
)
def test_a_mistake_with_a_network_is_named(task, settings, message):
    with pytest.raises(UserError, match=message):
        gnn_tax.fit(GNN(**settings), task)


@pytest.mark.parametrize("settings", [{"layer": "GATv2Conv"}, {"layer": "GINEConv"}, {"network": networks.EdgeNet}])
def test_explain_starts_from_the_runs_own_score_and_finds_ties(task, settings):
    model = untrained(task, fanout=3, **settings)
    fitted = replace(gnn_tax.fit(GNN(**BRIEF), task), model=model)
    fitted.calibration = replace(fitted.calibration, slope=1.0)
    rows = task.splits.test
    busiest = rows.enterprise[task.inputs.frame(rows)["f3_phone_related"].argmax()]
    found = explain(fitted, task.inputs, task.inputs.timeline.ids[busiest].as_py(), "2020-01-01", 3, 2)
    two_dates = Rows(np.array([busiest] * 2), np.array([to_day("2020-01-01"), to_day("2019-01-01")]))
    assert found.log_odds == pytest.approx(to_log_odds(fitted, model.score(task.inputs, two_dates))[0], abs=1e-5)
    assert found.causes.ties and found.columns.table["occlusion"].abs().max() > 1e-4


@pytest.mark.cuda
@pytest.mark.parametrize("own_events", [True, False])
@pytest.mark.parametrize(
    "settings",
    [
        *({"layer": name} for name in ("SAGEConv", "GATv2Conv", "GINEConv", "RGCNConv", "HANConv", "HGTConv")),
        {"network": networks.EdgeNet},
        {"network": networks.LazyNet},
    ],
    ids=str,
)
def test_cuda_scores_equal_the_cpus(settings, own_events, tmp_path):
    task = prepare(tangled(), own_events=own_events)
    fitted = gnn_tax.fit(GNN(**settings, channels=16, fanout=3, max_steps=10), task, Context(device="cuda"))
    fitted.save(tmp_path)
    on_cpu = Fitted.load(tmp_path).raw_scores(task.inputs, task.splits.validation)
    np.testing.assert_allclose(on_cpu, fitted.validation_scores, atol=1e-4)
