import numpy as np
import pandas as pd
import pytest
import torch

import gnn_tax
from gnn_tax.baselines.mlp import MLP
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.days import to_day
from gnn_tax.models.contagion import Contagion, surroundings
from gnn_tax.models.contagion import model as contagion_model
from gnn_tax.models.contagion.precompute import SampleFeatures
from gnn_tax.nn import TieConv
from gnn_tax.ops.tensor.ragged import Ragged
from gnn_tax.samples.rows import Rows
from gnn_tax.tables.build import make_tables
from scripts import shapes
from tests.loader.cases import prepare, tangled

SIZE = 900


def chains(cause):
    """Triples a - b - c. The label of `a` is decided by a neighbour, and nothing about `a` itself tells of it."""
    random = np.random.default_rng(0)
    a, b, c = ([f"{letter}{number}" for number in range(SIZE)] for letter in "abc")
    label = random.random(SIZE) < 0.3
    debt = random.normal(size=(3, SIZE))
    links = pd.DataFrame({"enterprise_id": a + b + b + c, "kind": "desk", "value": a + a + c + c})
    flipped = label if cause == "direction" else random.random(SIZE) < 0.5
    relations = pd.DataFrame(
        {"source_id": np.where(flipped, a, b), "target_id": np.where(flipped, b, a), "kind": "owns"}
    )
    guilty = np.array(b if cause == "event" else c)[label if "event" in cause else random.random(SIZE) < 0.3]
    if cause == "attribute":
        debt[1] += 4 * label
    return make_tables(
        enterprises=pd.DataFrame({"enterprise_id": a + b + c, "debt": debt.ravel()}),
        links=links,
        relations=relations,
        events=pd.DataFrame({"enterprise_id": guilty, "kind": "tax_arrears", "date": pd.Timestamp("2019-06-01")}),
        labels=pd.DataFrame({"enterprise_id": a, "label": label.astype(int)}),
    )


def auc_on(cause, model):
    task = gnn_tax.prepare(chains(cause), task=gnn_tax.TaskSettings(as_of="2020-01-01"))
    return roc_auc(task.splits.test.label, gnn_tax.fit(model, task).raw_scores(task.inputs, task.splits.test))


@pytest.mark.parametrize("cause", ["event", "attribute", "direction", "event two hops away"])
def test_it_learns_from_neighbours_what_the_mlp_cannot(cause):
    assert auc_on(cause, Contagion(steps=80, members=2)) > 0.95
    assert auc_on(cause, MLP(steps=80, members=2)) < 0.65


def test_contacts_too_large_to_list_still_carry_events():
    task_without_relations = gnn_tax.FeatureSet(links=["desk"])
    task = gnn_tax.prepare(chains("event"), task_without_relations, gnn_tax.TaskSettings(as_of="2020-01-01"))
    fitted = gnn_tax.fit(Contagion(steps=80, members=2, close_size=1, reach=1), task)
    assert roc_auc(task.splits.test.label, fitted.raw_scores(task.inputs, task.splits.test)) > 0.95


def test_subsampling_and_oversampling_keep_the_base_rate():
    task = gnn_tax.prepare(chains("event"), "f1_f2", gnn_tax.TaskSettings(as_of="2020-01-01"))
    context = gnn_tax.Context()
    fitted = gnn_tax.fit(Contagion(steps=60, max_negatives=200, positive_share=0.8), task, context)
    assert context.facts["negatives_cap"] == 200
    assert fitted.validation_scores.mean() == pytest.approx(task.splits.train.label.mean(), abs=0.05)


@pytest.mark.parametrize("capacity", [5, 6, 40])
def test_padding_goes_to_the_last_list_alone(capacity):
    ragged = Ragged(torch.arange(9)[:, None], torch.tensor([0, 3, 3, 5, 9]))
    values, owner, _ = ragged.select(torch.tensor([2, 1, 0, 3]), capacity)
    assert values[:5, 0].tolist() == [3, 4, 0, 1, 2]
    assert owner.tolist() == [0, 0, 2, 2, 2] + [3] * (capacity - 5)


@pytest.mark.parametrize(("name", "value"), [("prior", -1), ("steps", 0), ("dropout", 1.0), ("reach", 2.5)])
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(UserError, match=f"model.{name}={value}"):
        Contagion(**{name: value})


@pytest.mark.cuda
def test_a_replayed_step_learns_what_a_plain_one_does(monkeypatch):
    from gnn_tax.training import step

    task = gnn_tax.prepare(chains("event"), task=gnn_tax.TaskSettings(as_of="2020-01-01"))

    def losses():
        logged = []
        context = gnn_tax.Context(device="cuda", log=lambda tag, value, _: logged.append((tag, value)))
        gnn_tax.fit(Contagion(steps=24, dropout=0.0), task, context)
        return [value for tag, value in logged if tag == "train/loss"]

    replayed = losses()
    monkeypatch.setattr(step, "_WARM_UP", 1000)
    assert replayed == pytest.approx(losses(), rel=0.01)
    assert replayed[-1] < replayed[0] - 0.2  # the loss includes the prior, which stays


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("features", [{}, {"own_events": False, "window": "2y"}, {"f3": False}])
@pytest.mark.parametrize("edges_together", [10**9, 500])
def test_many_small_dates_give_the_features_of_their_snapshots(monkeypatch, features, edges_together, device):
    task, random = prepare(tangled(), **features), np.random.default_rng(0)
    model = gnn_tax.fit(
        Contagion(steps=1, members=1, close_size=3, reach=8), task, gnn_tax.Context(device=device)
    ).model
    days = np.r_[np.unique(task.splits.train.day), to_day("2014-03-01") + 97 * np.arange(20)]
    rows = Rows(random.integers(0, 120, 90), np.sort(random.choice(days, 90)))
    monkeypatch.setattr(surroundings, "_EDGES_TOGETHER", edges_together)
    expected = [part for _, some in rows.by_day() for _, part in model.precompute.chunks(task.inputs, rows[some])]
    monkeypatch.setattr(Inputs, "snapshot", lambda *_: pytest.fail("a snapshot costs the whole graph"))
    positions, found = zip(*model.precompute.chunks(task.inputs, rows), strict=True)
    assert np.concatenate(positions).tolist() == list(range(90))
    assert (len(found) > 1) == (edges_together == 500 and features.get("f3", True))
    found, expected = SampleFeatures.cat(list(found)), SampleFeatures.cat(expected)
    torch.testing.assert_close(found[:4], expected[:4])
    torch.testing.assert_close([vars(ties) for ties in found.ties], [vars(ties) for ties in expected.ties])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_training_holds_a_weighted_sample_of_many_neighbours_and_scoring_reads_them_all(monkeypatch, device):
    monkeypatch.setattr(contagion_model, "_NEIGHBOURS_HELD", 0)
    monkeypatch.setattr(contagion_model, "_NEIGHBOURS_PER_SAMPLE", 16)
    task, context = gnn_tax.prepare(make_tables(**shapes.make("relations", 40, 900))), gnn_tax.Context(device=device)
    fitted, rows = gnn_tax.fit(Contagion(steps=40, members=2, batch_size=64), task, context), task.splits.validation
    assert context.facts["neighbours_cap"] == 16
    whole, drawn = (
        SampleFeatures.cat([part for _, part in fitted.model.precompute.chunks(task.inputs, rows, most)])
        for most in (np.inf, 16)
    )
    assert whole.ties[1].weight is None and len(drawn.ties[1].values) < 17 * len(rows) < len(whole.ties[1].values) / 4
    values, owner, weight = drawn.ties[1].select(torch.arange(len(rows), device=device))
    stood_for = torch.bincount(owner, weight)
    assert torch.isclose(stood_for, whole.ties[1].ptr.diff().float()).float().mean() > 0.98
    torch.testing.assert_close(weight @ values / weight.sum(), whole.ties[1].values.mean(0), atol=0.05, rtol=0)
    with torch.no_grad():
        np.testing.assert_allclose(fitted.model._score(whole), fitted.validation_scores, atol=1e-6)


def test_a_weighted_tie_counts_as_so_many_copies():
    conv, x, ties = TieConv(4, 3, 5, k=2), torch.randn(2, 2, 4), torch.randn(3, 5)
    index, copies = torch.tensor([0, 0, 1]), torch.tensor([3, 1, 2])
    repeated = conv(x, ties.repeat_interleave(copies, 0), index.repeat_interleave(copies))
    torch.testing.assert_close(conv(x, ties, index, copies.float()), repeated)
