"""`features.extra` with a researcher's function, `known_labels` and `brand_links`, from the data to every model."""

import importlib
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from torch_geometric import seed_everything

import gnn_tax
from gnn_tax.api import FeatureSet, Fitted, TaskSettings, UserError, fit, prepare
from gnn_tax.baselines.zheng_li import LightGBM
from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.explain.explanation import explain
from gnn_tax.features import operations
from gnn_tax.features.f4 import store
from gnn_tax.inspection.leaks import caveats
from gnn_tax.own_code import loaded_code_digest
from gnn_tax.sources.simulator import Simulated
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.names.brands import brands
from gnn_tax.tasks.task import active_enterprises
from tests.baselines.catalogue import build
from tests.features import own_features
from tests.toy import TEST_DATE, toy, with_bad_past

OWN = own_features.__name__
MODELS = ["lightgbm", "lightgbm_strong", "logistic", "cnn", "mlp", "contagion", "sage", "gine"]


@pytest.fixture(scope="module")
def tables():
    return make_tables(**toy(300))


def test_a_function_is_called_once_per_date_with_that_date_s_graph_whatever_the_model(tables):
    own_features.GRAPHS.clear()
    task = prepare(tables, FeatureSet(f3=False, extra=own_features.position))
    for model in ("lightgbm", "contagion", "sage", "cnn"):
        fit(build(model), task).raw_scores(task.inputs, task.splits.test)
    assert len(own_features.GRAPHS) == len(task.splits.windows())
    expected, last = gnn_tax.hetero_data(tables, TEST_DATE.date()), own_features.GRAPHS[-1]
    assert last.edge_types == expected.edge_types and last["enterprise"].x_names == expected["enterprise"].x_names
    assert all(torch.equal(last[name].edge_index, expected[name].edge_index) for name in expected.edge_types)
    frame = task.inputs.frame(task.splits.train)
    assert list(frame.filter(regex="^f[34]_")) == ["f4_row", "f4_wide_1", "f4_wide_2"]
    np.testing.assert_array_equal(frame["f4_row"], task.splits.train.enterprise)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_reads_a_feature_and_gives_its_scores_again_once_loaded(model, tmp_path):
    frames = toy(600)
    own_features.DEBT.update(zip(frames["enterprises"]["enterprise_id"], frames["enterprises"]["debt"], strict=True))
    tables = make_tables(**frames)
    task = prepare(tables, FeatureSet(f2=False, f3=False, extra=[own_features.planted, "spectral"]))
    fitted, test = fit(build(model), task), task.splits.test
    scores = fitted.raw_scores(task.inputs, test)
    assert roc_auc(test.label, scores) > 0.75
    fitted.save(tmp_path)
    loaded = Fitted.load(tmp_path)
    np.testing.assert_allclose(loaded.raw_scores(loaded.inputs(tables), test), scores, atol=1e-6)
    found = explain(
        loaded,
        loaded.inputs(tables),
        task.inputs.timeline.ids[int(test.enterprise[scores.argmax()])].as_py(),
        "2020-01-01",
        background=4,
    )
    assert found.columns.table["column"][0] == "f4_debt"


def test_a_stored_model_keeps_its_basis_when_the_first_date_s_graph_is_gone(tables, tmp_path):
    task = prepare(tables, FeatureSet(extra="spectral"))
    fit(build("lightgbm"), task).save(tmp_path)
    frames = toy(300)
    for name in ("links", "relations"):
        frames[name]["valid_from"] = frames[name]["valid_from"].fillna(pd.Timestamp("2000-01-01")).clip("2019-06-01")
    frames["links"] = frames["links"][~(frames["links"]["valid_to"] < TEST_DATE)]
    found, expected = (
        one.frame(task.splits.test) for one in (Fitted.load(tmp_path).inputs(make_tables(**frames)), task.inputs)
    )
    assert expected["f4_spectral_1"].std() > 0
    pd.testing.assert_frame_equal(found.filter(like="f4_"), expected.filter(like="f4_"))


def test_a_gnn_gives_the_same_scores_by_one_date_or_many_when_only_samples_are_kept(tables, monkeypatch):
    monkeypatch.setattr(store, "_ROWS_KEPT", 0)
    monkeypatch.setattr(store, "_ROWS_PER_SAMPLE", 0)
    task = prepare(tables, FeatureSet(extra=["pagerank", "decayed"]))
    fitted, rows = fit(build("sage"), task), task.splits.train
    by_date = np.concatenate([fitted.raw_scores(task.inputs, rows[some]) for _, some in rows.by_day()])
    np.testing.assert_allclose(fitted.raw_scores(task.inputs, rows), by_date, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("too_short", r"too_short returned x with the shape \[\d+\] on 2015-01-01"),
        ("failing", r"failing failed on 2015-01-01, in line \d+ of own_features.py: KeyError: 'missing'"),
        ("bare", "bare returned a ndarray. It must return a dictionary"),
        ("text", "text returned a list for x that is not an array of real numbers"),
        ("infinite", "infinite returned an infinite value in x"),
        ("changing", "changing has other columns than it had before 2016-01-01"),
        ("clashing", "pagerank and .*clashing would be called f4_pagerank"),
        ("absent", "absent is no function that can be imported"),
    ],
)
def test_a_faulty_feature_is_named(tables, name, message):
    with pytest.raises(UserError, match=message):
        prepare(tables, FeatureSet(extra=["pagerank", f"{OWN}.{name}"]))


def test_a_name_is_checked_at_once_and_equal_choices_are_equal():
    with pytest.raises(UserError, match=r"holds page_rank, .* one of degrees, "):
        FeatureSet(extra=["page_rank"])
    with pytest.raises(UserError, match="top level of a module"):
        FeatureSet(extra=[lambda graph: {}])
    assert FeatureSet(extra=[own_features.bare, "core", "core"]) == FeatureSet(extra=("core", f"{OWN}.bare"))


def test_results_are_cached_until_the_code_or_what_it_is_shown_changes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "cached_helper.py").write_text("VALUE = 1\n")
    (tmp_path / "cached_feature.py").write_text(
        "import cached_helper\nCALLS = []\n"
        "def feature(graph):\n    CALLS.append(1)\n"
        "    return {'x': [cached_helper.VALUE] * graph['enterprise'].num_nodes}\n"
    )

    def run(**features):
        module = importlib.import_module("cached_feature")
        module.CALLS.clear()
        task = prepare(Simulated(1500), FeatureSet(extra=module.feature, **features), cache=tmp_path / "cache")
        return len(module.CALLS), task.inputs.frame(task.splits.test)["f4_x"][0]

    assert [run(), run(), run(f3=False), run(links=["phone"])] == [(6, 1), (0, 1), (0, 1), (6, 1)]
    (tmp_path / "cached_helper.py").write_text("VALUE = 2\n")
    assert run() == (6, 1)  # the old code, whose results must not pass for the new one's
    del sys.modules["cached_feature"], sys.modules["cached_helper"]
    assert run() == (6, 2)
    monkeypatch.setattr(sys.modules["cached_helper"], "VALUE", 3)
    assert run() == (6, 3)
    (tmp_path / "cached_helper.py").write_text("VALUE = [4]\n")
    importlib.reload(sys.modules["cached_helper"])
    assert run() == (6, 4)
    (tmp_path / "cached_helper.py").write_text("VALUE = [5]\n")
    assert run() == (6, 4)
    importlib.reload(sys.modules["cached_helper"])
    assert run() == (6, 5)


def test_the_digest_of_loaded_code_covers_closures_partials_and_class_attributes(monkeypatch):
    def digest_with(value):
        monkeypatch.setattr(own_features, "SETTING", value, raising=False)
        return loaded_code_digest(f"{OWN}.bare", own_features.bare)

    for make in (lambda k: lambda: k, lambda k: partial(max, k), lambda k: type("Settings", (), {"k": k})):
        assert digest_with(make((1, 2))) == digest_with(make((1, 2))) != digest_with(make((1, 3)))


def test_another_process_shares_the_results_unless_they_came_of_code_older_than_its_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "K = [1]\ndef feature(graph):\n    print('computed')\n    return {'x': K * graph['enterprise'].num_nodes}\n"
    )
    script = (
        "import sys, pathlib, mine, gnn_tax; from gnn_tax.sources.simulator import Simulated\n"
        "if sys.argv[1:]: file = pathlib.Path('mine.py'); file.write_text(file.read_text().replace('[1]', '[22]'))\n"
        "task = gnn_tax.prepare(Simulated(1500), gnn_tax.FeatureSet(extra=mine.feature), cache='cache')\n"
        "print(task.frame()['f4_x'][0])"
    )

    def run(*edit):
        os.utime(tmp_path / "mine.py", (0, 0))
        done = subprocess.run([sys.executable, "-B", "-c", script, *edit], cwd=tmp_path, capture_output=True, text=True)
        return "computed" in done.stdout, done.stdout.split()[-1]

    assert [run("edit"), run(), run()] == [(True, "1.0"), (True, "22.0"), (False, "22.0")]


def test_a_feature_that_draws_from_a_global_generator_draws_the_same_each_time(tables):
    def noise(seed):
        seed_everything(seed)
        expected = own_features.draw(1)
        seed_everything(seed)
        column = prepare(tables, FeatureSet(extra=own_features.noisy)).frame()["f4_noise"]
        assert own_features.draw(1) == expected  # the caller's generators are left as they were
        return column

    assert (column := noise(1)).equals(noise(2)) and column.std() > 0


def test_spectral_waits_for_the_first_tie_and_says_when_it_knows_nobody(capsys):
    frames, features = toy(300), FeatureSet(extra="spectral")
    for name in ("links", "relations"):
        frames[name] = frames[name].assign(valid_from="2015-06-01", valid_to=None)
    task = prepare(tables := make_tables(**frames), features)
    assert task.inputs.frame(task.splits.test)["f4_spectral_1"].std() > 0 and "spectral" not in str(caveats(task))
    with pytest.raises(UserError, match="fitted on the graph of 2016-01-01"):
        gnn_tax.hetero_data(tables, "2015-12-31", features)
    with pytest.raises(UserError, match="fitted on the graph of 2016-01-01"):
        task.hetero_data("2015-12-31")
    assert task.hetero_data("2015-01-01")["enterprise"].train_mask.any()  # which has no tie to place anybody by
    renamed = {name: one.assign(**{k: "x" + one[k] for k in one if k.endswith("_id")}) for name, one in frames.items()}
    fit(build("lightgbm"), task).inputs(make_tables(**renamed))
    assert "has the ids of only 0" in capsys.readouterr().err
    assert "spectral is zero for 100%" in caveats(prepare(make_tables(**toy(300)), replace(features, links=[])))[1]


def test_without_own_events_a_feature_sees_events_only_if_it_keeps_them_out(tables):
    extra = [own_features.own_arrears, own_features.related_arrears]
    shown, hidden = (prepare(tables, FeatureSet(own_events=own, extra=extra)).frame() for own in (True, False))
    assert shown["f4_own"].equals(shown["f3_own_tax_arrears_total"]) and not hidden["f4_own"].any()
    assert hidden["f4_related"].equals(shown["f4_related"]) and hidden["f4_related"].any()


@pytest.mark.parametrize("model", ["lightgbm_strong", "contagion", "sage", "gine"])
def test_own_events_do_not_return_through_a_neighbour_s_columns(model):
    frames = toy(300, signal="graph")
    features = FeatureSet(own_events=False, extra=["decayed", "community", "propagation", own_features.related_arrears])
    task = prepare(make_tables(**frames), features)
    fitted, rows = fit(build(model), task), task.splits.test
    before = fitted.raw_scores(task.inputs, rows)
    for position in np.argsort(-task.inputs.frame(rows)["f3_owns_related"].to_numpy())[:2]:
        firm = task.inputs.timeline.ids[int(rows.enterprise[position])].as_py()
        after = fitted.raw_scores(fitted.inputs(make_tables(**with_bad_past(frames, firm))), rows)
        assert abs(after[position] - before[position]) < 1e-6 < np.abs(after - before).max()


def test_the_operations_equal_dense_products(tables):
    graph = gnn_tax.hetero_data(tables, "2020-01-01")
    size, tied = graph["enterprise"].num_nodes, {}
    for kind in graph.link_kinds:
        held = np.zeros((size, graph[kind].num_nodes))
        held[tuple(graph["enterprise", "has", kind].edge_index.numpy())] = 1
        tied[kind] = held @ held.T > 0
    tied["owns"] = np.zeros((size, size), bool)
    for name in ("owns", "rev_owns"):
        tied["owns"][tuple(graph["enterprise", name, "enterprise"].edge_index.numpy())] = True
    x, others = np.random.default_rng(0).integers(0, 9, (size, 2)), ~np.eye(size, dtype=bool)
    np.testing.assert_array_equal(operations.sum_over_related(graph, x), (np.any([*tied.values()], 0) & others) @ x)
    phone, column = (tied["phone"] & others).astype(int), torch.tensor(x[:, 0])
    np.testing.assert_array_equal(operations.sum_over_related(graph, column, "phone"), phone @ x[:, 0])
    np.testing.assert_array_equal(operations.sum_over_walks(graph, x, 3, "phone"), (phone @ phone @ phone * others) @ x)
    np.testing.assert_array_equal(operations.adjacency(graph, ["owns"]).toarray(), tied["owns"])
    through = operations.adjacency(graph, "phone")
    np.testing.assert_array_equal((through @ through).toarray()[:size, :size] * others > 0, phone)
    with pytest.raises(UserError, match="no link or relation of the kind fax"):
        operations.sum_over_related(graph, x, "fax")


def test_the_raw_graph_and_the_encoded_one_have_the_columns(tables):
    features = FeatureSet(extra=["pagerank", "spectral"])
    nodes, task = gnn_tax.hetero_data(tables, "2020-01-01", features)["enterprise"], prepare(tables, features)
    frame = task.inputs.frame(task.splits.test)
    at = np.searchsorted(nodes.n_id.numpy(), task.splits.test.enterprise)
    np.testing.assert_array_equal(nodes.x[at, nodes.x_names.index("f4_spectral_2")], frame["f4_spectral_2"])
    widths = [one.hetero_data("2020-01-01")["enterprise"].x.shape[1] for one in (prepare(tables), task)]
    assert widths[1] == widths[0] + 17


def fraud_frames(size=900):
    """Undated labels that only the labels of those who share a desk tell of, and a hub that tells nothing."""
    random, ids = np.random.default_rng(0), np.array([f"e{number:04d}" for number in range(size)])
    desk = random.permutation(size) // 9
    label = random.random(size) < np.where(random.random(size)[desk] < 0.3, 0.9, 0.05)
    links = [
        pd.DataFrame({"enterprise_id": ids, "kind": k, "value": v}) for k, v in (("desk", desk + 100), ("hub", "h"))
    ]
    split = random.choice(["train", "train", "train", "validation", "test"], size)
    return {
        "enterprises": pd.DataFrame({"enterprise_id": ids, "noise": random.normal(size=size)}),
        "links": pd.concat(links),
        "relations": pd.DataFrame({"source_id": ids[:-1], "target_id": ids[1:], "kind": "pays"}),
        "labels": pd.DataFrame({"enterprise_id": ids, "label": label.astype(int), "split": split}),
    }


def flipped(frames, rows):
    labels = frames["labels"]
    return make_tables(**frames | {"labels": labels.assign(label=labels["label"] ^ rows)})


def test_known_labels_are_those_of_other_training_rows():
    frames, features = fraud_frames(), FeatureSet(known_labels=True)
    labels, desk = frames["labels"], frames["links"]["value"].iloc[:900]

    def columns(tables):
        return prepare(tables, features).frame().set_index("enterprise_id").sort_index().filter(like="f4_")

    found, positive = columns(make_tables(**frames)), labels["label"] * (labels["split"] == "train")
    train = (labels["split"] == "train").to_numpy()
    of_desk, of_next = positive.groupby(desk).transform("sum") - positive, positive.shift(-1, fill_value=0)
    for name, expected in (("desk", of_desk), ("pays_out", of_next)):
        np.testing.assert_array_equal(found[f"f4_known_labels_{name}_positives"][~train], expected[~train])
        assert found[f"f4_known_labels_{name}_positives"][train].mean() == pytest.approx(
            expected[train].mean(), rel=0.1
        )
    pd.testing.assert_frame_equal(columns(flipped(frames, labels["split"] != "train")), found)
    one = labels.index[labels["split"] == "train"][5]
    pd.testing.assert_series_equal(columns(flipped(frames, labels.index == one)).iloc[one], found.iloc[one])
    # The hub's total less one's own would rank the training labels perfectly.
    assert abs(roc_auc(labels["label"][train], -found["f4_known_labels_hub_positives"][train]) - 0.5) < 0.1


@pytest.mark.parametrize("model", ["lightgbm", "lightgbm_strong", "contagion", "sage"])
def test_known_labels_help_every_model_and_never_reach_their_own_enterprise(model, tmp_path, capsys):
    frames = fraud_frames()
    task = prepare(make_tables(**frames), FeatureSet(known_labels=True))
    fitted, (train, test) = fit(build(model), task), (task.splits.train, task.splits.test)
    scores = fitted.raw_scores(task.inputs, test)
    assert roc_auc(test.label, scores) > 0.8 and "no forecast" in caveats(task)[0]
    other = prepare(flipped(frames, frames["labels"].index == train.enterprise[5]), task.inputs.features)
    before, after = (fitted.raw_scores(one.inputs, train) for one in (task, other))
    assert abs(after[5] - before[5]) < 1e-6 < np.abs(after - before).max()
    fitted.save(tmp_path)
    loaded, unlabelled = Fitted.load(tmp_path), make_tables(**frames | {"labels": None})
    np.testing.assert_allclose(loaded.raw_scores(loaded.inputs(unlabelled), test), scores, atol=1e-6)
    loaded.predict(unlabelled, None)
    assert "known_labels=true" in capsys.readouterr().err


def test_trees_cannot_work_their_own_label_out_of_a_group_s_total():
    random, frames = np.random.default_rng(0), fraud_frames(3000)
    desk, noise = np.arange(3000) // 30, frames["enterprises"]["noise"]
    frames["enterprises"]["of_desk"] = desk
    frames["links"] = frames["links"].iloc[:3000].assign(value=desk + 100)
    frames["labels"]["label"] = (random.random(3000) < 1 / (1 + np.exp(1 - noise))).astype(int)
    off, on = (prepare(make_tables(**frames), FeatureSet(known_labels=known)) for known in (False, True))
    scores = [fit(LightGBM(), task).raw_scores(task.inputs, task.splits.test) for task in (off, on)]
    assert roc_auc(on.splits.test.label, scores[1]) > roc_auc(off.splits.test.label, scores[0]) - 0.03


def test_a_training_label_is_nowhere_in_its_own_subgraph_or_in_the_whole_graph():
    frames = fraud_frames()
    task = prepare(make_tables(**frames), FeatureSet(known_labels=True))
    other = prepare(flipped(frames, frames["labels"].index == task.splits.train.enterprise[0]), task.inputs.features)
    vars(other)["graph_encoder"] = task.graph_encoder
    one, two = (next(iter(each.loader("train", [4, 4], 64, disjoint=False)))["enterprise"] for each in (task, other))
    assert torch.equal(one.x[one.batch == 0], two.x[two.batch == 0]) and not torch.equal(one.x, two.x)
    assert torch.equal(*(each.hetero_data(None)["enterprise"].x for each in (task, other)))


def test_known_labels_are_refused_where_outcomes_have_dates(tables):
    with pytest.raises(UserError, match="known_labels is for a table of undated labels"):
        prepare(tables, FeatureSet(known_labels=True))


def test_a_model_that_reads_outcomes_only_through_f4_refuses_stale_data(tables):
    fitted = fit(build("lightgbm"), prepare(tables, FeatureSet(f3=False, extra="decayed")))
    with pytest.raises(UserError, match="as if all had paid"):
        fitted.predict(tables, "2024-01-01")


def test_f3_ties_leave_the_graph_to_f4(tables):
    own, plain = (prepare(tables, one).frame() for one in (FeatureSet(f3_ties=False, extra="core"), "f1_f2_own"))
    pd.testing.assert_frame_equal(own[plain.columns], plain)
    assert own.shape[1] == plain.shape[1] + 2 and own["f4_core_number"].max() > 1
    assert "F4 sees no tie" in caveats(prepare(tables, FeatureSet(links=[], extra="core")))[0]


BRANDS = {
    "哈尔滨市鑫达商贸有限公司": "鑫达",
    "黑龙江省大庆市鑫达物流运输有限责任公司": "鑫达",
    "鑫达（北京）科技股份有限公司": "鑫达",
    "雁泽市鑫达建筑工程有限公司第一分公司": "鑫达",
    "北京 长青家电器有限公司": "长青家",
    "上海鑫远劳务派遣有限公司": "鑫远",
    "柞岭市联雪佳市政工程有限公司": "联雪佳",
    "南京好又多超市连锁有限公司": "好又多",
    "杭州市余杭区鑫达贸易有限公司": "鑫达",
    "好又多超市有限公司": "好又多",
    "北京建筑工程有限公司": None,
    "有限公司": None,
    "北京市第一建筑工程有限公司": None,
    "个体工商户": None,
    "未知": None,
    "Acme Trading Co., Ltd.": "acmetrading",
    "": None,
    None: None,
}


def test_the_brand_of_a_name():
    assert dict(zip(BRANDS, brands(pa.array(BRANDS, pa.string())).to_pylist(), strict=True)) == BRANDS


def test_brand_links_are_a_kind_like_any_other(tmp_path):
    frames = toy(300)
    names = [f"北京{'鑫华盛达源泰恒兴隆宏'[n % 10]}通商贸有限公司第{n}分公司" for n in range(300)]
    frames["enterprises"]["name"] = names
    tables = make_tables(**frames)
    task = prepare(tables, FeatureSet(brand_links=True, links=["brand"], extra="degrees"))
    rows = active_enterprises(task.inputs.timeline, int(task.splits.test.day[0]))
    register = frames["enterprises"].sort_values("enterprise_id").reset_index(drop=True)
    brand = register["name"].str[2][register["founded"] < TEST_DATE]
    expected = brand.map(brand.value_counts())[rows.enterprise] - 1
    for column in ("f3_brand_related", "f4_degrees_brand_largest"):
        np.testing.assert_array_equal(task.inputs.frame(rows)[column], expected)
    assert "Undated links (brand" in caveats(task)[0] and "f3_brand_related" not in prepare(tables).frame()
    fitted = fit(build("contagion"), task)
    fitted.save(tmp_path)
    pd.testing.assert_frame_equal(*(one.predict(tables, "2021-01-01") for one in (Fitted.load(tmp_path), fitted)))
    frames["enterprises"] = frames["enterprises"].drop(columns="name")
    with pytest.raises(UserError, match="no name column"):
        prepare(make_tables(**frames), FeatureSet(brand_links=True), TaskSettings())
