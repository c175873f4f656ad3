"""Every run of an outside model checks that its scores do not depend on the other rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gnn_tax
from gnn_tax import UserError
from gnn_tax.baselines.classical import Logistic
from gnn_tax.samples.rows import Rows
from gnn_tax.sources.folder import Folder
from gnn_tax.tables.build import make_tables
from tests.runs.models import Unsteady
from tests.toy import toy

DEPENDS = "The scores of Unsteady depend on the other rows or on their order"


@pytest.fixture(scope="module")
def task():
    return gnn_tax.prepare(make_tables(**toy()))


@pytest.mark.parametrize(
    ("cause", "message"), [("batch", DEPENDS), ("order", DEPENDS), ("dropout", "change from one call to the next")]
)
def test_fit_refuses_it_even_where_all_scores_are_small(task, cause, message):
    with pytest.raises(UserError, match=rf"{message}.* e\d+ scored 0\.0\d+ among all validation rows"):
        gnn_tax.fit(Unsteady(cause=cause), task)


def test_one_graph_for_all_dates_is_refused(task):
    class Latest(Logistic):
        def score(self, inputs, rows):
            return super().score(inputs, Rows.on(rows.day.max(), rows.enterprise))

    two_dates = task.splits.train[task.splits.train.day >= np.unique(task.splits.train.day)[-2]]
    task = replace(task, splits=replace(task.splits, validation=two_dates))
    with pytest.raises(UserError, match=r"depend on the other rows.* each row at its own date"):
        gnn_tax.fit(Latest(), task)


def test_the_rounding_of_a_gpu_passes(task):
    assert gnn_tax.fit(Unsteady(size=0.005), task).model.calls == 2


def test_only_an_outside_model_pays_for_it(task, monkeypatch):
    class Outside(Logistic):
        pass

    sizes, score = [], Logistic.score
    monkeypatch.setattr(Logistic, "score", lambda *arguments: sizes.append(len(arguments[2])) or score(*arguments))
    gnn_tax.fit(Logistic(), task)
    ours = sizes.copy()
    gnn_tax.fit(Outside(), task)
    assert sizes == [*ours, *ours, 64]


def test_train_and_tune_fail_and_leave_no_result(cli, rule, toy_folder):
    unsteady = f"{rule} model._target_=tests.runs.models.Unsteady"
    assert DEPENDS in cli(f"train {unsteady} hydra.run.dir=run", status=1).err
    assert DEPENDS in cli(f"tune {unsteady} trials=2 out=search", status=1).err
    with pytest.raises(UserError, match=DEPENDS):
        gnn_tax.train(Unsteady(), Folder(toy_folder), "python")
    assert not [*Path().glob("*/metrics.json"), *Path().glob("*/trials.json")]
