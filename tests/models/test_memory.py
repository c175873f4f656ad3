import pytest

from gnn_tax.baselines.gnns.model import Sage
from gnn_tax.errors import UserError, describe_error
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.models.contagion import Contagion
from gnn_tax.models.fitted import fit
from gnn_tax.models.memory import memory_to_fit
from gnn_tax.sources.simulator import Simulated
from gnn_tax.tables import limits
from gnn_tax.tables.build import make_tables
from gnn_tax.tasks.task import prepare
from tests.runs.models import Rule
from tests.toy import toy


def test_a_fit_that_cannot_find_its_memory_is_refused_before_it_starts(monkeypatch):
    task, model = prepare(make_tables(**toy())), Rule(trouble="raise")
    monkeypatch.setattr(limits, "available_memory", lambda: memory_to_fit(model, task) - 1)
    with pytest.raises(UserError, match=r"Fitting Rule on 400 enterprises needs about .*features\.links"):
        fit(model, task)


def test_a_table_of_features_too_large_is_refused_unbuilt():
    task = prepare(make_tables(**toy()), FeatureSet(steps=10**11))
    for build in (task.inputs.frame, task.inputs.attributes):
        with pytest.raises(UserError, match=r"samples by 100,000,000,0\d\d features needs about"):
            build(task.splits.train)


def test_the_estimate_follows_the_job_and_admits_ten_million_enterprises():
    tables = Simulated(enterprises=5000).load()
    task, without_graph = prepare(tables), prepare(tables, "f1_f2")
    assert 2e9 < memory_to_fit(Contagion(), task) * 2000 < 14e9
    assert memory_to_fit(Rule(), without_graph) < memory_to_fit(Rule(), task) < memory_to_fit(Sage(), task)
    assert memory_to_fit(Sage(), task, "cuda") == memory_to_fit(Rule(), task)


def test_an_allocation_that_torch_refuses_is_told_as_a_lack_of_memory():
    import torch

    with pytest.raises(RuntimeError) as refusal:
        torch.empty(2**60, dtype=torch.int8)
    assert describe_error(refusal.value).startswith("Out of memory.")
