"""A sample's subgraph depends on nothing that it may not see, even where neighbours are drawn."""

import numpy as np
import pandas as pd
import pytest
import torch

from gnn_tax.graph.days import to_day
from gnn_tax.loader.batches import TemporalLoader
from gnn_tax.loader.graph import TemporalGraph
from gnn_tax.samples.rows import Rows
from tests.loader.cases import assert_same_batches, assert_same_contents, prepare, subgraph_of, tangled, with_payments
from tests.toy import TEST_DATE, with_other_future

FEW = [2, 2, 2, 2]


@pytest.mark.parametrize("features", [{}, {"own_events": False, "window": "2y"}, {"shuffle_links": True}])
def test_the_future_changes_no_batch(features):
    frames = tangled()
    task, other = prepare(frames, **features), prepare(with_other_future(frames, TEST_DATE), **features)
    assert other.inputs.timeline.size > task.inputs.timeline.size
    assert task.splits.test.day.max() == to_day(TEST_DATE)
    for split in ("train", "test"):
        assert_same_batches(task.loader(split, FEW), other.loader(split, FEW), ignore=["n_id", "y"])
    assert_same_batches([task.hetero_data(TEST_DATE)], [other.hetero_data(TEST_DATE)], ignore=["n_id", "y"])


def test_a_hidden_attribute_does_not_decide_which_event_is_drawn():
    task, other = (prepare(with_payments(tangled(), seed)) for seed in (0, 1))
    assert_same_batches(task.loader("test", [1, 1]), other.loader("test", [1, 1]), ignore=["n_id"])


@pytest.mark.parametrize("own_events", [False, True])
def test_own_events_and_labels_reach_a_sample_only_if_allowed(own_events):
    frames = tangled()
    task = prepare(frames, own_events=own_events)
    holders = frames["links"].query("kind == 'phone' and valid_from.isna() and valid_to.isna()")["enterprise_id"]
    name = min(set(holders) & set(frames["enterprises"].query("founded < '2010-01-01'")["enterprise_id"]))
    events, labels = frames["events"], frames["labels"]
    added = events[:9].assign(enterprise_id=name, date=pd.Timestamp("2019-12-01"))
    changed = {
        "events": pd.concat([events[events["enterprise_id"] != name], added]),
        "labels": labels.assign(label=labels["label"] ^ (labels["enterprise_id"] == name)),
    }
    inputs = task.inputs, prepare(frames | changed, own_events=own_events).inputs
    everyone = Rows.on(TEST_DATE, np.arange(task.inputs.timeline.size))
    own = np.array(task.inputs.timeline.ids.to_pylist()) == name
    graphs = [TemporalGraph(one, task.graph_encoder, everyone.day) for one in inputs]

    def compare(rows):
        assert_same_batches(*(TemporalLoader(graph, rows, [4] * 5) for graph in graphs), ignore=["n_id"])

    with pytest.raises(AssertionError):
        compare(everyone if own_events else everyone[~own])
    if own_events:
        with pytest.raises(AssertionError):
            compare(everyone[own])
    else:
        compare(everyone[own])


@pytest.mark.parametrize("features", [{"own_events": False}, {"shuffle_links": True, "window": "2y"}])
def test_a_subgraph_is_the_same_in_any_batch_and_beside_any_dates(features):
    task = prepare(tangled(), **features)
    loader, train = task.loader("train", FEW), task.splits.train
    (whole,) = loader
    assert_same_batches([whole], loader)
    for first, batch in zip(range(0, len(train), 100), task.loader("train", FEW, batch_size=100), strict=True):
        assert batch["enterprise"].input_id.tolist() == list(range(len(train)))[first : first + 100]
        for sample in range(3):
            assert_same_contents(subgraph_of(batch, sample), subgraph_of(whole, first + sample))
    last = train[-4:]
    (alone,) = TemporalLoader(TemporalGraph(task.inputs, task.graph_encoder, last.day), last, FEW)
    for sample in range(4):
        assert_same_contents(subgraph_of(alone, sample), subgraph_of(whole, len(train) - 4 + sample))


@pytest.mark.cuda
@pytest.mark.parametrize("features", [{}, {"own_events": False, "window": "2y", "shuffle_links": True}])
def test_a_gpu_gives_the_same_batches(features):
    task = prepare(tangled(), **features)
    batches = list(task.loader("train", FEW, 100, device="cuda"))
    assert all(batch.is_cuda for batch in batches)
    assert_same_batches(task.loader("train", FEW, 100), batches)


@pytest.mark.parametrize("shuffle", [False, True])
def test_the_future_changes_no_batch_that_our_models_draw(shuffle):
    batches = []
    for task in (prepare(tangled()), prepare(with_other_future(tangled(), TEST_DATE))):
        rows = task.splits.train
        graph = TemporalGraph(task.inputs, task.graph_encoder, rows.day, shared_only=True)
        torch.manual_seed(0)
        batches.append(list(TemporalLoader(graph, rows, FEW, 100, shuffle, disjoint=False)))
    assert_same_batches(*batches, ignore=["n_id"])
