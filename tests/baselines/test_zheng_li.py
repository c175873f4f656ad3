import subprocess
import sys
from functools import partial
from typing import get_args

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

from gnn_tax.api import Context, fit, prepare
from gnn_tax.baselines import zheng_li
from gnn_tax.baselines.resampling import Resampler, resample
from gnn_tax.baselines.zheng_li import LightGBM, WeightedLightGBM, search_weight
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import pr_auc, roc_auc
from gnn_tax.tables.build import make_tables
from tests.toy import toy


@pytest.fixture(scope="module")
def task():
    frames = toy(400)
    frames["enterprises"] = frames["enterprises"].rename(columns={"capital": '注册资本 [万元], "paid": {}'})
    return prepare(make_tables(**frames))


def test_it_equals_lightgbm_at_its_defaults_with_is_unbalance(task):
    train, validation = task.splits.train, task.splits.validation
    fitted = fit(LightGBM(), task)
    encoder = fitted.model.encoder
    plain = lgb.LGBMClassifier(is_unbalance=True, verbose=-1)
    plain.fit(encoder.matrix(task.inputs.frame(train)), train.label, categorical_feature=encoder.categorical)
    expected = plain.booster_.predict(encoder.matrix(task.inputs.frame(validation)))
    assert [encoder.columns[column] for column in encoder.categorical] == ["f2_industry", "f2_region"]
    assert fitted.model.booster.num_trees() == 100
    np.testing.assert_allclose(fitted.validation_scores, expected, atol=1e-9)


def test_columns_and_categories_are_found_by_name(task):
    model, frame = fit(LightGBM(trees=20), task).model, task.inputs.frame(task.splits.test)
    industry = frame["f2_industry"].cat
    other = frame.assign(f2_industry=industry.set_categories(["aaa", *industry.categories[::-1]])).iloc[:, ::-1]
    np.testing.assert_array_equal(model.score_frame(other), model.score_frame(frame))


def test_only_goss_makes_the_seed_matter(task):
    def differ(goss):
        one, two = (fit(LightGBM(trees=30, goss=goss), task, Context(seed)).validation_scores for seed in (0, 1))
        return not np.array_equal(one, two)

    assert differ(goss=True)
    assert not differ(goss=False)


def test_the_search_has_the_grids_of_the_paper():
    tried = []
    best, curve = search_weight(lambda weight: tried.append(weight) or -abs(weight - 2.77), 130)
    stages = curve.groupby("stage")["weight"].agg(list)
    assert best == 2.77
    assert stages[1] == list(range(1, 131))
    assert stages[2] == [number / 10 for number in range(21, 41)]
    assert stages[3] == [number / 100 for number in range(271, 291)]
    assert len(tried) == len(set(tried))


def test_ties_go_to_the_smaller_weight():
    assert search_weight(lambda weight: 0.5, 4)[0] == 0.01


def test_the_search_spans_four_class_ratios_and_keeps_its_best_model(task, tmp_path):
    context, label = Context(), task.splits.train.label
    fitted = fit(WeightedLightGBM(trees=5), task, context)
    fitted.save(tmp_path)
    curve = pd.read_csv(tmp_path / "weight_search.csv")
    assert list(curve.columns) == ["stage", "weight", "pr_auc"]
    assert curve.groupby("stage").size().tolist() == [np.ceil(4 * (label == 0).sum() / label.sum()), 20, 20]
    assert curve["pr_auc"].nunique() > 10
    assert pr_auc(task.splits.validation.label, fitted.validation_scores) == pytest.approx(curve["pr_auc"].max())
    assert context.facts["scale_pos_weight"] == curve["weight"][curve["pr_auc"] == curve["pr_auc"].max()].min()


@pytest.mark.parametrize("name", get_args(Resampler))
def test_a_resampler_changes_the_training_rows_and_still_learns(name, task):
    context, label = Context(), task.splits.train.label
    scores = fit(LightGBM(trees=20, resampler=name), task, context).validation_scores
    rows, positives = context.facts["resampled_rows"], context.facts["resampled_positives"]
    if "smote" in name:
        assert positives == rows - positives == (label == 0).sum()
    else:
        assert positives == label.sum() and rows < len(label)
    assert roc_auc(task.splits.validation.label, scores) > 0.75


def test_synthetic_rows_hold_values_that_real_rows_could():
    random = np.random.default_rng(0)
    labels = (np.arange(300) < 40).astype(np.int8)
    columns = [random.choice([0, 4, np.nan], 300), np.where(labels, 0.3, 7.7), random.choice([1e6, 3e6, np.nan], 300)]
    matrix = np.column_stack(columns).astype(np.float32)
    rows, _ = resample("smote", matrix, labels, [0], 0)
    np.testing.assert_array_equal(rows[:300], matrix)
    np.testing.assert_array_equal(np.unique(rows[300:, 0]), [0, 4, np.nan])
    assert (rows[300:, 1] == np.float32(0.3)).all()
    assert np.isnan(rows[300:, 2]).any() and 1e6 <= np.nanmin(rows[:, 2]) <= np.nanmax(rows[:, 2]) <= 3e6


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"resampler": "adasyn"}, "borderline_smote"), ({"trees": 0}, "trees"), ({"num_leaves": 1}, "num_leaves")],
)
def test_a_bad_setting_is_named(settings, named, task):
    with pytest.raises(UserError, match=named):
        fit(LightGBM(**settings), task)


def test_a_setting_that_only_lightgbm_refuses_is_a_user_error(task):
    with pytest.raises(UserError, match=r"LightGBM refused.*num_leaves"):
        fit(LightGBM(num_leaves=1_000_000), task)


def test_the_trees_do_not_import_torch():
    code = "import sys, gnn_tax.baselines.zheng_li, gnn_tax.baselines.strong.model; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("kind", [LightGBM, WeightedLightGBM])
def test_the_seed_and_the_leaf_size_reach_the_binning(monkeypatch, kind):
    """A column that only 8 rows fill is dropped under the default leaf size, and the seed picks the binned rows."""
    frames = toy(400)
    enterprises, events = frames["enterprises"], frames["events"]
    worst = events.query("kind == 'tax_arrears'")["enterprise_id"].value_counts().index[:2]
    enterprises["rare"] = enterprises["enterprise_id"].isin(worst).astype(float)
    task = prepare(make_tables(**frames), "f1_f2")
    monkeypatch.setattr(zheng_li, "parameters", partial(zheng_li.parameters, bin_construct_sample_cnt=700))
    search = {"reach": 0.1, "stages": 1} if kind is WeightedLightGBM else {}
    context = Context(seed=3)
    fitted = fit(kind(trees=30, min_data_in_leaf=2, **search), task, context)

    encoder, train = fitted.model.encoder, task.splits.train
    weighting = {"scale_pos_weight": context.facts["scale_pos_weight"]} if search else {"is_unbalance": True}
    params = {"objective": "binary", "min_data_in_leaf": 2, "seed": 3, "bin_construct_sample_cnt": 700, "verbose": -1}
    data = lgb.Dataset(encoder.matrix(task.inputs.frame(train)), train.label, categorical_feature=encoder.categorical)
    expected = lgb.train(params | weighting, data, 30).predict(
        encoder.matrix(task.inputs.frame(task.splits.validation))
    )
    assert fitted.model.booster.feature_importance()[encoder.columns.index("f2_rare")] > 0
    np.testing.assert_allclose(fitted.validation_scores, expected, atol=1e-9)
