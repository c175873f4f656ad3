from dataclasses import replace

import numpy as np
import pytest

from gnn_tax.api import FeatureSet, fit, prepare
from gnn_tax.baselines.gnns.model import GAT, HAN, HGT, RGCN, Sage
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import roc_auc
from gnn_tax.models.gnn import GNN
from gnn_tax.tables.build import make_tables
from tests.toy import toy

each_model = pytest.mark.parametrize("kind", [Sage, GAT, RGCN, HAN, HGT])
RELATED_ONLY = FeatureSet(own_events=False)


@each_model
def test_it_is_the_public_model_with_a_fixed_layer(kind):
    task, settings = prepare(make_tables(**toy(120, signal="graph"))), {"channels": 8, "max_steps": 3}
    layer, arguments = kind(**settings).layer()
    ours, public = (
        fit(model, task) for model in (kind(**settings), GNN(layer=layer, layer_args=arguments, **settings))
    )
    assert ours.validation_scores.std() > 0 and not ours.model.state.fanouts
    np.testing.assert_array_equal(ours.validation_scores, public.validation_scores)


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


@pytest.mark.parametrize(
    "setting", [{"heads": 3}, {"layers": 0}, {"dropout": 1.5}, {"fanout": "all"}, {"max_steps": 2.5}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(UserError, match=f"model.{next(iter(setting))}="):
        GAT(**setting)
