import numpy as np
import pandas as pd
import pytest

from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.inspection.leaks import caveats, suspect_columns
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.sources.simulator import Simulated
from gnn_tax.sources.smesd import Smesd
from gnn_tax.tables.build import make_tables
from gnn_tax.tasks.task import prepare
from tests.toy import toy


def labelled(size, rate, column, splits=("train", "train", "train", "validation", "test")):
    random = np.random.default_rng(0)
    label = random.random(size) < rate
    split = np.resize(splits, size)
    firms = pd.DataFrame({"enterprise_id": [f"e{n}" for n in range(size)], "noise": random.normal(size=size)})
    labels = firms[["enterprise_id"]].assign(label=label.astype(int), split=split)
    return prepare(make_tables(enterprises=firms.assign(x=column(label, random, split)), labels=labels))


GIVEAWAYS = {
    "a number": lambda y, r, _: y * 3 + r.normal(size=len(y)),
    "a category": lambda y, r, _: np.where(y ^ (r.random(len(y)) < 0.02), "revoked", "active"),
    "being empty": lambda y, r, _: np.where(y, r.normal(size=len(y)), np.nan),
    "a middle range": lambda y, r, _: np.where(y, r.normal(size=len(y)), r.choice([-9, 9], len(y))),
    "part of the positives": lambda y, r, _: np.where(y & (r.random(len(y)) < 0.4), "revoked", "active"),
    "part of the negatives": lambda y, r, _: (y | (r.random(len(y)) < 0.4)).astype(float),
}
HONEST = {
    "a useful number": lambda y, r, _: y + r.normal(size=len(y)),
    "a serial number": lambda y, r, _: [f"licence {n}" for n in range(len(y))],
    "many categories": lambda y, r, _: [f"street {n}" for n in r.integers(0, 500, len(y))],
    "held-out rows only": lambda y, r, split: np.where(split == "train", 0.0, y),
}


@pytest.mark.parametrize(("size", "rate"), [(1500, 0.3), (12_000, 0.03)])
@pytest.mark.parametrize("kind", [*GIVEAWAYS, *HONEST])
def test_only_a_giveaway_is_named(kind, size, rate):
    named = [sentence.split()[2] for sentence in suspect_columns(labelled(size, rate, (GIVEAWAYS | HONEST)[kind]))]
    assert named == (["x"] if kind in GIVEAWAYS else [])


def test_a_giveaway_is_found_among_few_positives():
    assert len(suspect_columns(labelled(1000, 0.04, lambda y, r, _: y * 9 + r.normal(size=len(y))))) == 1


def test_a_column_of_ids_does_not_learn_repeat_offenders():
    ids = [f"e{n}" for n in range(600)]
    events = [(firm, "tax_arrears", pd.Timestamp(year, 12, 5)) for firm in ids[:60] for year in range(2010, 2021)]
    tables = make_tables(
        enterprises=pd.DataFrame({"enterprise_id": ids, "licence": ids}),
        events=pd.DataFrame(events, columns=["enterprise_id", "kind", "date"]),
    )
    assert suspect_columns(prepare(tables)) == []


def test_undated_inputs_are_named_only_where_a_model_may_see_them():
    frames = toy()
    tables = make_tables(**frames)
    undated = frames["links"].query("kind == 'phone'").valid_from.isna().sum()
    links, attributes = caveats(prepare(tables))
    assert f"phone {undated} of 400" in links
    assert "capital, debt, industry, region" in attributes
    assert caveats(prepare(tables, "f1_f2")) == [attributes]
    assert caveats(prepare(tables, FeatureSet(f2=False, links=["owns"]))) == []


@pytest.mark.parametrize("size", [2000, 20_000])
def test_the_simulator_has_no_suspect_column(size):
    assert suspect_columns(prepare(Simulated(size))) == []


def test_smesd_is_undated_and_has_no_suspect_column(real_data):
    found = caveats(prepare(Smesd(real_data / "smesd"), task=TaskSettings(as_of="2021-12-01")))
    assert [sentence.split()[1] for sentence in found] == ["links", "relations", "attributes"]
