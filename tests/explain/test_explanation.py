from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from gnn_tax.api import Context, Model, TaskSettings, fit, prepare
from gnn_tax.baselines.gnns.model import Sage
from gnn_tax.baselines.mlp import MLP
from gnn_tax.baselines.sequence.models import CNN
from gnn_tax.baselines.zheng_li import LightGBM
from gnn_tax.errors import UserError
from gnn_tax.explain.contact_weight import contact_weights
from gnn_tax.explain.explanation import explain
from gnn_tax.explain.text import cause_records, explanation_lines
from gnn_tax.graph.days import to_day
from gnn_tax.models.contagion import Contagion
from gnn_tax.tables.build import make_tables
from tests.toy import TEST_DATE, toy, with_labels

AS_OF = "2020-01-01"


@dataclass
class Rule(Model):
    """Log-odds that are a known sum of columns."""

    weights: dict

    def fit(self, inputs, train, validation, context):
        pass

    def score(self, inputs, rows):
        frame = inputs.frame(rows)
        return expit(sum(weight * frame[name].to_numpy() for name, weight in self.weights.items()) - 3)

    def save(self, folder):
        pass

    def load(self, folder, device):
        pass


def score_of(fitted, frames, enterprise):
    return fitted.predict(make_tables(**frames), AS_OF).set_index("enterprise_id")["score"][enterprise]


@pytest.fixture(scope="module")
def planted():
    """`victim` shares a phone with `guilty` and `bystander`, an e-mail with 80 others, and is owned by `owner`."""
    frames, crowd = toy(1000, signal="graph"), [f"clean{number}" for number in range(80)]
    added = {
        "enterprises": pd.DataFrame({"enterprise_id": ["victim", "guilty", "bystander", "owner", *crowd]}).assign(
            founded=pd.Timestamp("2019-01-15"), region="north", debt=0.0
        ),
        "links": pd.DataFrame(
            [(who, "phone", "13800001234") for who in ("victim", "guilty", "bystander")]
            + [(who, "email", "books@firm.cn") for who in ("victim", *crowd)],
            columns=["enterprise_id", "kind", "value"],
        ),
        "relations": pd.DataFrame({"source_id": ["owner"], "target_id": "victim", "kind": "owns"}),
        "events": pd.DataFrame(
            {"enterprise_id": "guilty", "kind": "tax_arrears", "date": TEST_DATE - pd.to_timedelta([30, 90, 200], "D")}
        ).assign(amount=3000.0, tax="vat"),
    }
    frames |= {name: pd.concat([frames[name], rows], ignore_index=True) for name, rows in added.items()}
    return frames, prepare(make_tables(**frames))


@pytest.mark.parametrize(
    "model", [Contagion(steps=80, members=2), Sage(16, batch_size=128, max_steps=60, learning_rate=0.01)]
)
def test_names_the_guilty_neighbour_whose_removal_matters_most(planted, model):
    frames, task = planted
    fitted = fit(model, task, Context(seed=1))  # so brief a fit does not find the neighbours from every seed
    explanation = explain(fitted, task.inputs, "victim", AS_OF, candidates=6)
    records = pd.DataFrame(cause_records(explanation))
    first = records.groupby("type").first()
    assert first["enterprise_id"][["enterprise", "event"]].tolist() == ["guilty", "guilty"]
    assert "13800001234" in first["description"]["tie"]
    assert "guilty has 3 tax_arrears and shares phone" in "\n".join(explanation_lines(explanation, 3))
    assert explanation.snapshot.exists.sum() < 100

    def score_without(table, column, value):
        return score_of(fitted, frames | {table: frames[table][frames[table][column] != value]}, "victim")

    assert expit(explanation.log_odds) == pytest.approx(score_of(fitted, frames, "victim"), rel=1e-4)
    named = score_without("links", "enterprise_id", "guilty")
    assert named == pytest.approx(first["score_without"]["enterprise"], rel=1e-3)
    others = [
        ("links", "enterprise_id", "bystander"),
        ("links", "value", "books@firm.cn"),
        ("relations", "source_id", "owner"),
    ]
    assert named < min(score_without(*other) for other in others)


@pytest.fixture(scope="module")
def by_debt():
    frames = toy(500)
    old = frames["enterprises"][frames["enterprises"]["founded"] < "2015"]
    return frames, prepare(make_tables(**frames), "f1_f2"), old.nlargest(1, "debt")["enterprise_id"].item()


@pytest.mark.parametrize(
    ("model", "methods"),
    [
        (LightGBM(trees=20), ["shap"]),
        (CNN(dense=[16], channels=[8], max_steps=80, learning_rate=0.01), ["shap", "lime"]),
        (MLP(steps=40, members=2), ["shap", "lime"]),
    ],
)
def test_the_planted_column_leads_and_shap_adds_up(by_debt, model, methods):
    frames, task, debtor = by_debt
    fitted = fit(model, task)
    columns = explain(fitted, task.inputs, debtor, AS_OF).columns
    assert columns.methods == methods
    assert set(columns.table.set_index("column")[methods].idxmax()) == {"f2_debt"}
    assert columns.base + columns.table["shap"].sum() == pytest.approx(
        logit(score_of(fitted, frames, debtor)), abs=1e-3
    )


def test_shap_of_a_users_linear_model_is_exact(by_debt):
    frames, task, debtor = by_debt
    fitted = fit(Rule({"f2_debt": 2.0}), task)
    shap = explain(fitted, task.inputs, debtor, AS_OF, background=10_000).columns.table.set_index("column")["shap"]
    debt = frames["enterprises"][frames["enterprises"]["founded"] < TEST_DATE].set_index("enterprise_id")["debt"]
    assert shap["f2_debt"] == pytest.approx(
        2 * fitted.calibration.slope * (debt[debtor] - debt.drop(debtor).mean()), 1e-4
    )
    assert not shap.drop("f2_debt").any()


def test_a_graph_models_own_attributes_and_known_labels_are_tested(by_debt):
    frames, _, debtor = by_debt
    task = prepare(make_tables(**with_labels(frames)), task=TaskSettings(horizon="1y"))
    explanation = explain(fit(Contagion(steps=60, members=2), task), task.inputs, debtor, AS_OF, candidates=2)
    assert explanation.columns.table.set_index("column")["occlusion"].idxmax() == "f2_debt"
    assert any("itself: every positive label" in record["description"] for record in cause_records(explanation))


def test_contact_weights_recover_a_known_dilution(planted):
    _, task = planted
    fitted = fit(Rule({"f3_email_tax_arrears_mean": 2.0, "f3_phone_tax_arrears_total": 0.1}), task)
    weights = contact_weights(fitted, task.inputs, to_day(AS_OF)).set_index(["kind", "holders"])
    weights = weights[["one", "tenth"]] / fitted.calibration.slope
    holders = weights.loc["email"].index.to_numpy()
    assert holders[0] == 2 and holders[-1] > 80
    np.testing.assert_allclose(weights.loc["email", "one"], 2 / (holders - 1))
    np.testing.assert_allclose(weights.loc["email", "tenth"], 2 * np.maximum(holders // 10, 1) / (holders - 1))
    np.testing.assert_allclose(weights.loc["phone", "one"], 0.1)
    assert not weights.loc["legal_person"].any(axis=None)


@pytest.mark.parametrize(
    ("enterprise", "as_of", "message"),
    [("nobody", AS_OF, "No enterprise has"), ("victim", "2018-01-01", "founded on"), ("victim", None, "as_of=")],
)
def test_mistakes_are_named(planted, enterprise, as_of, message):
    _, task = planted
    with pytest.raises(UserError, match=message):
        explain(fit(Rule({"f2_debt": 1.0}), task), task.inputs, enterprise, as_of)


@pytest.mark.parametrize(("name", "value"), [("candidates", 0), ("background", 2.5), ("seed", -1)])
def test_settings_are_checked_from_python(planted, name, value):
    _, task = planted
    with pytest.raises(UserError, match=f"{name}={value} must be"):
        explain(fit(Rule({"f2_debt": 1.0}), task), task.inputs, "victim", AS_OF, **{name: value})
