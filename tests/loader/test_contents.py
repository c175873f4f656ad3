"""With no limit on neighbours, the loader shows exactly what the date's snapshot shows."""

import numpy as np
import pytest
import torch

from gnn_tax.errors import UserError
from gnn_tax.graph.days import UNDATED, to_day
from gnn_tax.loader.batches import TemporalLoader, whole_graph
from gnn_tax.loader.graph import TemporalGraph
from gnn_tax.ops.intervals import disjoint_intervals
from tests.loader.cases import (
    assert_same_batches,
    assert_same_contents,
    contents,
    prepare,
    reference_graph,
    subgraph_of,
    tangled,
    undated,
    with_payments,
)
from tests.toy import toy

CASES = {
    "all": lambda: prepare(tangled()),
    "no own events": lambda: prepare(tangled(seed=1), own_events=False),
    "window": lambda: prepare(tangled(seed=2), window="18m", links=["email", "owns"], f1=False, steps=2),
    "shuffled": lambda: prepare(tangled(), shuffle_links=True, shuffle_seed=3, f2=False, events=["trust_breaking"]),
    "no edges": lambda: prepare(tangled(), f3=False),
    "no attributes": lambda: prepare(tangled(), f1=False, f2=False, links=["phone"], events=[]),
    "paper": lambda: prepare(toy(120), "paper", links=["phone"]),
    "undated": lambda: prepare(undated(tangled())),
}


@pytest.fixture(scope="module", params=CASES)
def task(request):
    return CASES[request.param]()


def compared_columns(task):
    """The tables' rows do not tell the age of a shuffled tie."""
    return slice(-1, None) if task.inputs.features.shuffle_links else slice(None)


def within(graph, enterprise, hops, own_events):
    nodes = {name: torch.zeros(store.num_nodes, dtype=torch.bool) for name, store in graph.node_items()}
    nodes["enterprise"][enterprise], edges = True, {}
    for _ in range(hops):
        edges = {name: nodes[name[2]][store.edge_index[1]] for name, store in graph.edge_items()}
        for name, keep in edges.items():
            if name[0] in graph.event_kinds and not own_events:
                keep &= graph[name].edge_index[1] != enterprise
        for name, keep in edges.items():
            nodes[name[0]][graph[name].edge_index[0, keep]] = True
    found = contents(graph, nodes, edges)
    if not own_events:
        x = found["enterprise", enterprise]
        x[graph.event_columns] = [0] * len(x[graph.event_columns])
    return found


@pytest.mark.parametrize("num_neighbors", [[-1, -1, -1, -1], [999, 999]])
def test_a_subgraph_is_the_snapshot_within_so_many_hops(task, num_neighbors):
    torch.manual_seed(0)
    samples, graphs = task.splits.train, {}
    batch = next(iter(task.loader("train", num_neighbors, batch_size=16, shuffle=True)))
    rows = samples[batch["enterprise"].input_id.numpy()]
    assert batch["enterprise"].n_id[:16].tolist() == rows.enterprise.tolist()
    assert batch["enterprise"].y.tolist() == rows.label.tolist()
    assert batch["enterprise"].seed_time.tolist() == rows.day.tolist()
    for day, positions in rows.by_day():
        graphs[day] = graph = reference_graph(task, day)
        assert set(batch.edge_types) == set(graph.edge_types) and batch.node_types == graph.node_types
        for sample in positions:
            expected = within(graph, int(rows.enterprise[sample]), len(num_neighbors), task.inputs.features.own_events)
            assert_same_contents(subgraph_of(batch, sample), expected, compared_columns(task))
    assert len(graphs) > 1 or UNDATED in graphs


@pytest.mark.parametrize("as_of", ["2017-01-01", "2020-01-01", "2018-07-01", None])
def test_the_whole_graph_is_the_snapshot_with_that_dates_labels(task, as_of):
    day = UNDATED if as_of is None else to_day(as_of)
    expected = reference_graph(task, day)
    if as_of is None and task.inputs.schema.dated:
        with pytest.raises(UserError, match="would show the future"):
            task.hetero_data(None)
        graph = whole_graph(TemporalGraph(task.inputs, task.graph_encoder, np.array([day])), day, task.splits)
    else:
        graph = task.hetero_data(as_of)
    enterprises, present = graph["enterprise"], task.inputs.timeline.founded < day
    labels = np.full(len(present), -1)
    for (_, samples), mask in zip(task.splits.items(), ("train_mask", "val_mask", "test_mask"), strict=True):
        samples = samples[samples.day == day]
        present[samples.enterprise], labels[samples.enterprise] = True, samples.label
        assert enterprises.n_id[enterprises[mask]].tolist() == np.unique(samples.enterprise).tolist()
    assert enterprises.y.tolist() == labels[present].tolist()
    hidden = [] if task.inputs.features.own_events else expected.event_kinds
    if hidden:
        expected["enterprise"].x[:, expected.event_columns] = 0
    nodes = {name: slice(0 if name in hidden else None) for name in expected.node_types}
    edges = {name: slice(0 if {name[0], name[2]} & {*hidden} else None) for name in expected.edge_types}
    expected = contents(expected, nodes | {"enterprise": torch.from_numpy(present)}, edges)
    assert_same_contents(contents(graph), expected, compared_columns(task))


def test_events_of_one_day_keep_their_attributes():
    task = prepare(with_payments(tangled(), seed=0))
    expected = reference_graph(task, to_day("2020-01-01"))
    assert_same_contents(contents(task.hetero_data("2020-01-01")), contents(expected))


def test_shuffled_ties_keep_their_ages():
    plain, shuffled = (prepare(tangled(), shuffle_links=on).hetero_data("2019-01-01") for on in (False, True))
    for name in (("enterprise", "has", "email"), ("enterprise", "owns", "enterprise")):
        assert not torch.equal(plain[name].edge_index, shuffled[name].edge_index)
        torch.testing.assert_close(plain[name].edge_attr.sort(0).values, shuffled[name].edge_attr.sort(0).values)


def test_overlapping_intervals_become_disjoint_with_the_largest_values():
    random = np.random.default_rng(0)
    group, start = np.sort(random.integers(0, 5, 90)), random.integers(-60, 60, 90)
    given = group, start, start + random.integers(1, 40, 90), random.integers(0, 9, (2, 90)).astype(float)
    cut = disjoint_intervals(*given)
    for number in range(5):
        for day in range(-61, 101):
            old, new = (values[:, (of == number) & (a < day) & (day <= b)] for of, a, b, values in (given, cut))
            assert new.T.tolist() == ([old.max(1).tolist()] if old.size else [])


def test_with_shared_contacts_only_a_subgraph_lacks_the_others_and_keeps_its_degrees(task):
    rows, dropped = task.splits.train[::29], 0
    graph = TemporalGraph(task.inputs, task.graph_encoder, rows.day, shared_only=True)
    (batch,) = TemporalLoader(graph, rows, [-1] * 3)
    for day, positions in rows.by_day():
        snapshot = reference_graph(task, day)
        for kind in snapshot.link_kinds:
            shared = snapshot[kind].x[snapshot["enterprise", "has", kind].edge_index[1], 0] > 0
            dropped += (~shared).sum()
            for store in (snapshot["enterprise", "has", kind], snapshot[kind, "of", "enterprise"]):
                store.edge_index, store.edge_attr = store.edge_index[:, shared], store.edge_attr[shared]
        for sample in positions:
            expected = within(snapshot, int(rows.enterprise[sample]), 3, task.inputs.features.own_events)
            assert_same_contents(subgraph_of(batch, sample), expected, compared_columns(task))
    assert dropped or task.protocol == "paper" or not graph.link_kinds


def test_shared_subgraphs_hold_the_union_of_the_disjoint_ones(task):
    train = task.splits.train
    input_id = torch.from_numpy(np.flatnonzero(train.day == train.day[-1])[:40:4])
    input_id = input_id[np.unique(train.enterprise[input_id], return_index=True)[1]]
    shared, disjoint = (task.loader("train", [-1, -1], disjoint=flag).batch(input_id) for flag in (False, True))
    if not task.inputs.features.own_events:
        assert_same_batches([shared], [disjoint])
        return
    union = {key: x for sample in range(len(input_id)) for key, x in subgraph_of(disjoint, sample).items()}
    assert_same_contents(contents(shared), union)
