from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from gnn_tax.errors import UserError
from gnn_tax.sources.simulator import Simulated, names


def frames(**settings):
    tables = Simulated(**settings).load()
    found = {name: table.to_pandas(date_as_object=False) for name, table in tables.present().items()}
    return {name: frame.astype(dict.fromkeys(frame.select_dtypes("category"), str)) for name, frame in found.items()}


def samples(data, year):
    """The firms that are samples on 1 January, with the number of their arrears in that year."""
    firms, events = data["enterprises"].set_index("enterprise_id"), data["events"]
    firms = firms[(firms.founded <= f"{year - 1}-01-01") & ~(firms.closed < f"{year}-01-01")]
    arrears = events[(events.kind == "tax_arrears") & (events.date.dt.year == year)]
    return firms.assign(arrears=arrears.enterprise_id.value_counts().reindex(firms.index, fill_value=0))


@pytest.fixture(scope="module")
def province():
    return frames(enterprises=50_000)


def test_a_seed_gives_one_province():
    first, again, other = (Simulated(enterprises=500, seed=seed) for seed in (0, 0, 1))
    assert first.load() == again.load() != other.load()
    assert first.fingerprint() == again.fingerprint() != other.fingerprint()
    assert Simulated(1e3, contagion=1).fingerprint() == Simulated(1000).fingerprint()
    assert Simulated(contagion=0).fingerprint() != Simulated(shared_causes=0).fingerprint()


def test_totals_are_in_the_papers_proportions(province):
    rows = pd.concat(samples(province, year) for year in range(2015, 2021)).arrears
    scale = 1_000_000 / 50_000
    edges = sum(len(province[name]) for name in ("links", "relations", "events"))
    assert scale * edges == pytest.approx(3_590_000, rel=0.03)
    assert scale * len(province["events"]) == pytest.approx(130_000, rel=0.05)
    assert scale * rows.clip(lower=1).sum() == pytest.approx(2_099_135, rel=0.03)
    assert rows.sum() / rows.clip(lower=1).sum() == pytest.approx(0.03, rel=0.07)
    assert rows.max() > 1


@pytest.mark.parametrize("seed", range(5))
def test_a_small_province_has_arrears_every_year(seed):
    data = frames(enterprises=2000, seed=seed)
    assert data["events"].query("kind == 'tax_arrears'").date.min().year == 2014
    assert min((samples(data, year).arrears > 0).sum() for year in range(2015, 2021)) >= 4
    assert 50 < data["links"].value.value_counts().max() < 300


def test_nothing_happens_outside_a_firms_life(province):
    firms = province["enterprises"]
    for table, key, column in [
        ("events", "enterprise_id", "date"),
        ("links", "enterprise_id", "valid_from"),
        ("links", "enterprise_id", "valid_to"),
        ("relations", "source_id", "valid_from"),
        ("relations", "target_id", "valid_from"),
    ]:
        rows = province[table].merge(firms, left_on=key, right_on="enterprise_id")
        assert rows[column].notna().any()
        assert not ((rows[column] < rows.founded) | (rows[column] > rows.closed)).any()
    days = province["events"].date.dt.date
    assert (days.min(), days.max()) == (date(2014, 1, 1), date(2021, 6, 30))


def test_names_are_unique_and_codes_are_valid(province):
    firms = province["enterprises"]
    assert len(set(names.BRAND)) == len(names.BRAND)
    assert firms.name.is_unique
    assert len(firms) == 50_000
    weights = [1, 3, 9, 27, 19, 26, 16, 17, 20, 29, 25, 13, 8, 24, 10, 30, 28, 1]
    for code in firms.enterprise_id[::500]:
        assert sum(w * names.CODE_ALPHABET.index(c) for w, c in zip(weights, code, strict=True)) % 31 == 0
    links = province["links"]
    assert links[links.kind == "phone"].value.str.fullmatch(r"1[358]\d{9}").all()
    assert links[links.kind == "email"].value.str.fullmatch(r"\d+@\w+\.example").all()


def test_the_id_says_nothing(province):
    firms = samples(province, 2020)
    assert abs(np.corrcoef(np.arange(len(firms)), firms.arrears)[0, 1]) < 4 / np.sqrt(len(firms))


def neighbour_evidence(data, year=2020):
    """The z-score of 'a close neighbour defaulted last year', given the firm's own attributes and events."""
    firms, day = samples(data, year), pd.Timestamp(year, 1, 1)
    past = data["events"][data["events"].date < day]
    weight = (0.4 ** ((day - past.date).dt.days / 365)).groupby(past.enterprise_id).sum()
    own = np.log1p(weight.reindex(firms.index, fill_value=0))
    size, age = np.log(firms.registered_capital / 1e6), np.log((day - firms.founded).dt.days / 365)
    known = pd.get_dummies(firms[["industry", "district", "type"]]).assign(
        size=size, size_squared=size**2 / 10, age=age, own=own, ever=own > 0
    )
    label = firms.arrears > 0
    chance = LogisticRegression(C=10, max_iter=500).fit(known, label).predict_proba(known)[:, 1]

    links = data["links"].query("valid_from < @day and not valid_to < @day")
    links = links.assign(hit=links.enterprise_id.isin(past[past.date.dt.year == year - 1].enterprise_id))
    hits = links.groupby("value").hit
    near = (hits.transform("sum") > links.hit) & (hits.transform("size") <= 10)
    exposed = firms.index.isin(links.enterprise_id[near])
    return (label - chance)[exposed].sum() / np.sqrt((chance * (1 - chance))[exposed].sum())


@pytest.mark.parametrize(("contagion", "shared_causes"), [(0, 0), (2, 0), (0, 2)])
def test_neighbours_matter_only_through_the_two_strengths(contagion, shared_causes):
    evidence = neighbour_evidence(frames(enterprises=150_000, contagion=contagion, shared_causes=shared_causes))
    assert evidence > 4 if contagion or shared_causes else abs(evidence) < 2.5


@pytest.mark.parametrize("strength", [0, 5])
def test_the_strengths_leave_the_number_of_events_alone(strength):
    events = Simulated(10_000, contagion=strength, shared_causes=strength).load().events
    assert len(events) == pytest.approx(1300, rel=0.12)


@pytest.mark.parametrize(
    ("name", "value"),
    [("enterprises", 5), ("enterprises", "many"), ("enterprises", 1000.5), ("seed", -1), ("contagion", -0.1)],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(UserError, match=f"data.{name}"):
        Simulated(**{name: value})


def test_a_province_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("gnn_tax.tables.limits.available_memory", lambda: 10**9)
    with pytest.raises(UserError, match=r"Lower data\.enterprises"):
        Simulated(10_000_000).load()
