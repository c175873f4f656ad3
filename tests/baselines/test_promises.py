"""What every model in conf/model promises. A new YAML file joins this suite by being there."""

import functools
import json
import zipfile
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hydra.utils import get_class

from gnn_tax.api import Context, FeatureSet, Fitted, TaskSettings, fit, prepare
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.graph.days import to_day
from gnn_tax.tables.build import make_tables
from gnn_tax.tasks.task import active_enterprises
from tests.baselines.catalogue import NAMES, NETWORKS, build, config
from tests.toy import TEST_DATE, toy, with_labels, with_other_future

every_model = pytest.mark.parametrize("name", NAMES)
EXACT = {"rtol": 0, "atol": 1e-5}
# Data, features, and whether a few steps are enough.
CASES = {
    "attribute": (toy(600), FeatureSet(), False),
    "graph": (toy(600, signal="graph"), FeatureSet(f2=False, own_events=False), False),
    "noise": (toy(1200, signal="none"), FeatureSet(), False),
    "labels": (with_labels(toy(300)), FeatureSet(), True),
    "related_labels": (with_labels(toy(300, signal="graph")), FeatureSet(own_events=False), True),
}


@functools.cache
def task_of(case, features=None):
    frames, own, _ = CASES[case]
    return prepare(make_tables(**frames), features or own, TaskSettings(horizon="1y"))


@functools.cache
def fitted(name, case):
    """The fitted model and the tags that it logged."""
    tags = set()
    context = Context(log=lambda tag, value, step: tags.add(tag) if np.isfinite(value) else None)
    return fit(build(name, brief=CASES[case][2]), task_of(case), context), tags


def scores(model, task):
    return model.raw_scores(task.inputs, task.splits.test)


def scores_by_id(model, frames):
    """Raw scores, since a calibration may be almost flat after a brief fit."""
    inputs = model.inputs(make_tables(**frames))
    rows = active_enterprises(inputs.timeline, to_day(TEST_DATE.date()))
    return pd.Series(model.raw_scores(inputs, rows), inputs.timeline.ids.take(rows.enterprise).to_pylist())


@every_model
def test_the_yaml_holds_the_defaults_of_the_class(name):
    settings, search = config(name)
    kind = get_class(settings.pop("_target_"))
    assert asdict(kind()) == settings
    assert {parameter.split(".")[0] for parameter in search} <= set(settings)


@every_model
def test_every_setting_refuses_nonsense_at_once_by_name(name):
    kind = get_class(config(name)[0]["_target_"])
    for key, default in asdict(kind()).items():
        for value in ["nonsense", -1, np.nan, *([2.5, True] if type(default) is int else [])]:
            with pytest.raises(UserError, match=f"model.{key}"):
                kind(**{key: value})


@every_model
def test_numpys_scalars_become_pythons(name):
    kind = get_class(config(name)[0]["_target_"])
    defaults = asdict(kind())
    scalars = {key: np.array(value)[()] for key, value in defaults.items() if isinstance(value, int | float)}
    assert json.dumps(asdict(kind(**scalars))) == json.dumps(defaults)


@every_model
def test_an_unfitted_model_says_so(name, tmp_path):
    task = task_of("attribute")
    with pytest.raises(UserError, match="not fitted"):
        build(name).score(task.inputs, task.splits.test.rows)
    with pytest.raises(UserError, match="not fitted"):
        build(name).save(tmp_path)
    assert not list(tmp_path.iterdir())


@every_model
def test_it_learns_a_planted_attribute_and_logs_its_training(name):
    (model, tags), task = fitted(name, "attribute"), task_of("attribute")
    assert roc_auc(task.splits.test.label, scores(model, task)) > 0.75
    assert {"train/loss", "validation/pr_auc"} <= tags


@pytest.mark.parametrize("name", [name for name in NAMES if name != "mlp"])
def test_it_learns_from_related_enterprises_alone(name):
    task = task_of("graph")
    assert roc_auc(task.splits.test.label, scores(fitted(name, "graph")[0], task)) > 0.7


@every_model
def test_it_does_not_beat_chance_on_noise(name):
    task = task_of("noise")
    label = task.splits.test.label
    standard_error = np.sqrt((1 / label.sum() + 1 / (1 - label).sum()) / 12)
    assert roc_auc(label, scores(fitted(name, "noise")[0], task)) < 0.5 + 3 * standard_error


@every_model
@pytest.mark.parametrize("case", ["attribute", "related_labels"])
def test_scores_survive_saving_without_a_pickle(name, case, tmp_path):
    model, task = fitted(name, case)[0], task_of(case)
    model.save(tmp_path)
    np.testing.assert_allclose(scores(Fitted.load(tmp_path), task), scores(model, task), rtol=0, atol=1e-9)
    for path in tmp_path.iterdir():
        if path.suffix == ".pt":
            assert pytest.importorskip("torch").load(path, weights_only=True)
        elif zipfile.is_zipfile(path):
            assert all(entry.endswith((".json", ".npy", ".npz")) for entry in zipfile.ZipFile(path).namelist())
        else:
            assert not path.read_bytes().startswith(b"\x80")  # the first byte of a pickle


@every_model
@pytest.mark.parametrize("case", ["attribute", "graph", "labels"])
def test_the_future_changes_no_score(name, case):
    model, frames = fitted(name, case)[0], CASES[case][0]
    before = scores_by_id(model, frames)
    assert before.nunique() > 1
    pd.testing.assert_series_equal(scores_by_id(model, with_other_future(frames, TEST_DATE)), before, **EXACT)


@every_model
@pytest.mark.parametrize("case", ["attribute", "graph"])
def test_the_other_rows_change_no_score(name, case):
    model, task = fitted(name, case)[0], task_of(case)
    rows = task.splits.train
    together = model.raw_scores(task.inputs, rows)
    order = np.random.default_rng(0).permutation(len(rows))
    for some in (order[:1], order[:40]):
        np.testing.assert_allclose(model.raw_scores(task.inputs, rows[some]), together[some], **EXACT)


@every_model
def test_the_same_seed_gives_the_same_scores(name):
    task = task_of("labels")
    np.testing.assert_array_equal(
        scores(fit(build(name, brief=True), task), task), scores(fitted(name, "labels")[0], task)
    )


@every_model
def test_test_labels_do_not_reach_the_fit(name):
    task = task_of("labels")
    frames = CASES["labels"][0]
    labels = frames["labels"]
    flipped = labels.assign(label=labels["label"] ^ (labels["as_of"] == TEST_DATE))
    other = prepare(make_tables(**frames | {"labels": flipped}), task=task.inputs.task)
    assert (other.splits.test.label != task.splits.test.label).all()
    np.testing.assert_allclose(
        scores(fit(build(name, brief=True), other), other), scores(fitted(name, "labels")[0], task), **EXACT
    )


FEATURE_SETS = {name: FeatureSet.named(name) for name in ("f1_f2", "f3", "f1_f3", "f2_f3", "f1_f2_own")} | {
    "switches": FeatureSet(links=["phone"], events=["trust_breaking"], shuffle_links=True, window="2y", steps=1)
}


@every_model
@pytest.mark.parametrize("features", FEATURE_SETS)
def test_every_feature_set_runs_and_hides_what_it_leaves_out(name, features):
    allowed, frames = FEATURE_SETS[features], CASES["labels"][0]
    model = fit(build(name, brief=True), task_of("labels", allowed))
    before = scores_by_id(model, frames)
    assert before.nunique() > 1
    pd.testing.assert_series_equal(scores_by_id(model, with_hidden_parts_changed(frames, allowed)), before, **EXACT)


def with_hidden_parts_changed(frames, allowed):
    out = dict(frames)
    if not allowed.f1:
        out["macro"] = frames["macro"].assign(growth=-frames["macro"]["growth"])
    if not allowed.f2:
        out["enterprises"] = frames["enterprises"].assign(debt=-frames["enterprises"]["debt"], industry="farm")
        out["history"] = frames["history"].assign(sales=0.5)
    if not allowed.f3 or allowed.links is not None:
        kept = frames["links"]["kind"].isin(allowed.links or ())
        out["links"] = frames["links"][kept | (np.arange(len(kept)) % 2 == 0)]
        out["relations"] = frames["relations"].iloc[::2]
    if not allowed.f3 or allowed.events is not None:
        out["labels"] = frames["labels"].assign(label=1 - frames["labels"]["label"])
    if not allowed.f3:
        out["events"] = frames["events"].iloc[::2]
    if allowed.window:
        out["events"] = out["events"][out["events"]["date"] >= TEST_DATE - pd.DateOffset(years=2)]
    return out


@every_model
@pytest.mark.parametrize("case", ["graph", "related_labels"])
def test_own_events_stay_out_when_switched_off(name, case):
    model, frames = fitted(name, case)[0], CASES[case][0]
    before = scores_by_id(model, frames)
    # The firms with the most ties have the most paths by which their own events could come back.
    ends = [frames["links"]["enterprise_id"], frames["relations"]["source_id"], frames["relations"]["target_id"]]
    ties = pd.concat([ends[0], *ends[1:] * 3]).value_counts()
    moved = False
    for firm in ties.index[ties.index.isin(before.index)][:3]:
        after = scores_by_id(model, with_a_bad_past(frames, firm))
        assert after[firm] == pytest.approx(before[firm], abs=1e-5)
        moved |= bool((after != before).any())
    if case == "graph" and name != "mlp":
        assert moved, "the events reached nobody, so this test proved nothing"


def with_a_bad_past(frames, firm):
    events = frames["events"]
    added = events.groupby("kind").head(6).assign(enterprise_id=firm, date=TEST_DATE - pd.Timedelta(days=1))
    out = frames | {"events": pd.concat([events[events["enterprise_id"] != firm], added], ignore_index=True)}
    if "labels" in frames:
        labels = frames["labels"]
        out["labels"] = labels.assign(label=labels["label"] ^ (labels["enterprise_id"] == firm))
    return out


@pytest.mark.cuda
@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("case", ["attribute", "graph"])
def test_a_network_trains_on_the_gpu_and_scores_alike_on_the_cpu(name, case, tmp_path):
    import torch

    task = task_of(case)
    allocations = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    model = fit(build(name), task, Context(device="cuda"))
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > allocations + 100
    on_gpu = scores(model, task)
    if (name, case) != ("mlp", "graph"):
        assert roc_auc(task.splits.test.label, on_gpu) > 0.7
    model.save(tmp_path)
    for device in ("cpu", "cuda"):
        np.testing.assert_allclose(scores(Fitted.load(tmp_path, device), task), on_gpu, **EXACT)
