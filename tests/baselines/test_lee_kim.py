import datetime
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from gnn_tax.api import Context, FeatureSet, Fitted, fit, prepare
from gnn_tax.baselines.classical import SVM, RandomForest
from gnn_tax.baselines.sequence.models import CNN, LSTM, ResNet, Seq2Seq
from gnn_tax.baselines.sequence.networks import ResidualLayer
from gnn_tax.baselines.sequence.series import SeriesLayout
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.graph.days import to_day
from gnn_tax.samples.rows import Rows
from gnn_tax.tables.build import make_tables
from tests.baselines.catalogue import build
from tests.toy import toy

SEQUENCE_MODELS = ["cnn", "resnet", "lstm", "seq2seq"]


@pytest.fixture(scope="module")
def task():
    return prepare(make_tables(**toy(400)))


def dense_sizes(network):
    return [layer.out_features for layer in network.head if isinstance(layer, nn.Linear)]


def test_the_cnn_is_conv_conv_pool_and_five_dense_layers():
    network = CNN().architecture(6, 10)
    assert [type(layer) for layer in network.body] == [nn.Conv1d, nn.ReLU, nn.Conv1d, nn.ReLU, nn.MaxPool1d, nn.Flatten]
    assert network.body[0].kernel_size == (3,) and network.body[4].kernel_size == 2
    assert dense_sizes(network) == [2024, 512, 128, 64, 2]


def test_the_resnet_is_four_pooled_residual_layers_and_three_dense():
    network = ResNet().architecture(6, 10)
    assert [type(layer) for layer in network.body[:-1]] == [ResidualLayer, nn.MaxPool1d] * 4
    assert dense_sizes(network) == [512, 128, 2]


def test_the_lstm_is_three_recurrent_layers_and_two_dense():
    network = LSTM().architecture(6, 10)
    assert [layer.hidden_size for layer in network.layers] + dense_sizes(network) == [512, 256, 128, 32, 2]


@pytest.mark.parametrize("attention", ["dot", "additive"])
def test_seq2seq_has_the_stated_sizes_and_attends_over_the_steps(attention):
    network = Seq2Seq(attention=attention).architecture(6, 10)
    assert [network.encoder.hidden_size, network.decoder.hidden_size, *dense_sizes(network)] == [256, 128, 32, 2]
    weights = network.attention(torch.ones(3, 128), torch.linspace(-1, 1, 3 * 6 * 256).reshape(3, 6, 256))
    torch.testing.assert_close(weights.sum(1), torch.ones(3))
    assert weights.shape == (3, 6) and (weights.std(1) > 0).all()


@pytest.mark.parametrize("name", SEQUENCE_MODELS)
@pytest.mark.parametrize("steps", [1, 5, 37])
def test_the_newest_step_counts_in_a_series_of_any_length(name, steps):
    torch.manual_seed(0)
    series = torch.randn(20, steps, 3, requires_grad=True)
    build(name).architecture(steps, 3).eval()(series).sum().backward()
    assert series.grad[:, -1].abs().sum() > 0


def test_a_step_is_the_feature_set_on_its_own_date(task):
    rows = task.splits.test.rows
    series = SeriesLayout.fit(task.inputs, rows, None)
    frame = series.frame(task.inputs, rows)
    for step, year in enumerate(range(2015, 2021)):
        then = task.inputs.frame(Rows.on(to_day(datetime.date(year, 1, 1)), rows.enterprise))
        values = series.dynamic(frame)[step]
        pd.testing.assert_frame_equal(values.filter(regex="^f[13]"), then.filter(regex="^f[13]"), check_dtype=False)
        pd.testing.assert_series_equal(values["f2_sales_lag1"], frame[f"f2_sales_lag{6 - step}"], check_names=False)
    assert "f2_debt" in series.static(frame)


def test_earlier_steps_keep_to_the_window_of_the_sample():
    task = prepare(make_tables(**toy(400)), FeatureSet(window="2y"))
    rows = task.splits.test.rows
    frame = SeriesLayout.fit(task.inputs, rows, None).frame(task.inputs, rows)
    now, before, outside = (frame[f"f3_own_tax_arrears_total{back}"].sum() for back in ("", "_back1", "_back2"))
    assert now > before > outside == 0


@pytest.mark.parametrize("name", SEQUENCE_MODELS)
def test_undated_data_is_one_channel_along_the_columns(name):
    enterprises = toy(600)["enterprises"][["enterprise_id", "industry", "debt", "capital"]]
    labels = enterprises[["enterprise_id"]].assign(label=(enterprises["debt"] > 0.5).astype(int))
    task = prepare(make_tables(enterprises=enterprises, labels=labels))
    fitted = fit(build(name), task)
    embedding = fitted.model.classifier.embedding
    assert (embedding.steps, embedding.channels) == (4, 1)  # with the flag for an empty capital
    assert roc_auc(task.splits.validation.label, fitted.validation_scores) > 0.9


def test_the_forest_has_500_trees_and_grows_them_all(task):
    assert RandomForest().trees == 500
    assert len(fit(RandomForest(trees=60), task).model.estimator.estimators_) == 60


@pytest.mark.parametrize(
    ("settings", "declared"),
    [
        ({}, set()),
        ({"exact_rows": 100, "components": 200}, {"kernel_approximation"}),
        ({"exact_rows": 100, "max_rows": 700, "kernel": "linear"}, {"solver_approximation", "rows_cap"}),
    ],
)
def test_the_svm_declares_each_shortcut_that_it_takes(settings, declared, task, tmp_path):
    context, validation = Context(), task.splits.validation
    fitted = fit(SVM(**settings), task, context)
    assert set(context.facts) == declared
    assert roc_auc(validation.label, fitted.validation_scores) > 0.75
    fitted.save(tmp_path)
    np.testing.assert_allclose(Fitted.load(tmp_path).raw_scores(task.inputs, validation), fitted.validation_scores)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("cnn", {"dense": [0]}),
        ("lstm", {"dropout": 1}),
        ("resnet", {"spacing": "yearly"}),
        ("seq2seq", {"attention": "cosine"}),
        ("svm", {"kernel": "poly"}),
        ("random_forest", {"max_features": "all"}),
        ("random_forest", {"max_features": 1.5}),
        ("random_forest", {"max_features": 1}),
        ("logistic", {"C": 0}),
        ("cnn", {"max_steps": 2.5}),
        ("cnn", {"channels": 64}),
        ("lstm", {"weight_decay": -1}),
        ("lightgbm", {"learning_rate": 0}),
        ("lightgbm", {"feature_fraction": 1.5}),
        ("lightgbm_weighted", {"stages": 4}),
        ("lightgbm_strong", {"num_leaves": 1}),
        ("lightgbm_strong", {"bagging_fraction": 0}),
        ("lightgbm_strong", {"max_negatives": 0}),
    ],
)
def test_a_bad_setting_is_named_at_construction(name, settings):
    model = build(name)
    with pytest.raises(UserError, match=rf"model.{next(iter(settings))}(\[0\])?="):
        replace(model, **settings)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("logistic", {"C": np.inf}),
        ("cnn", {"channels": [], "dense": [], "dropout": 0}),
        ("lstm", {"recurrent": [np.int64(8)], "batch_size": np.int64(8)}),
        ("lightgbm", {"min_data_in_leaf": 0, "feature_fraction": 1, "num_leaves": 2}),
    ],
)
def test_settings_at_the_edge_of_their_range_train_and_are_saved(name, settings, task, tmp_path):
    model = replace(build(name, brief=True), **settings)
    fit(model, task).save(tmp_path)
    assert asdict(Fitted.load(tmp_path).model) == asdict(model)


@pytest.mark.parametrize("name", [*SEQUENCE_MODELS, "svm", "random_forest", "lightgbm_weighted", "lightgbm_strong"])
def test_an_unfitted_model_says_so(name, task, tmp_path):
    with pytest.raises(UserError, match="not fitted"):
        build(name).score(task.inputs, task.splits.test.rows)
    with pytest.raises(UserError, match="not fitted"):
        build(name).save(tmp_path)
