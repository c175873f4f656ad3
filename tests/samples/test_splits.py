import numpy as np
import pandas as pd
import pytest

from gnn_tax.errors import UserError
from gnn_tax.graph.days import Period, to_date, to_day
from gnn_tax.graph.timeline import Timeline
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.samples.splits import make_splits
from gnn_tax.tables.build import make_tables
from tests.toy import toy, with_labels


def splits_of(frames, protocol="temporal", **settings):
    timeline = Timeline.from_tables(make_tables(**frames))
    splits = make_splits(timeline, TaskSettings(**settings), protocol)
    ids = np.array(timeline.ids.to_pylist())
    parts = [
        pd.DataFrame({"id": ids[part.enterprise], "as_of": part.day, "label": part.label, "split": name})
        for name, part in splits.items()
    ]
    return pd.concat(parts, ignore_index=True)


def years(rows):
    return {name: sorted({to_date(day).year for day in part["as_of"]}) for name, part in rows.groupby("split")}


def with_event(frames, date):
    events = frames["events"]
    return frames | {"events": pd.concat([events, events.iloc[:1].assign(date=pd.Timestamp(date))])}


@pytest.mark.parametrize("protocol", ["temporal", "paper"])
def test_samples_and_labels_follow_the_rules_row_by_row(protocol):
    frames = toy(150)
    enterprises, events = frames["enterprises"], frames["events"]
    enterprises.loc[:5, "founded"] = pd.to_datetime(["2016-01-01", "2016-01-02", "2001-01-01"] * 2)
    enterprises.loc[:5, "closed"] = pd.to_datetime(["2018-01-01"] * 3 + ["2017-12-31"] * 3)
    edges = events.iloc[:2].assign(enterprise_id=enterprises["enterprise_id"][2])
    events = frames["events"] = pd.concat([events, edges.assign(date=pd.to_datetime(["2016-01-01", "2017-12-31"]))])
    target = events[events["kind"] == "tax_arrears"]
    count = target.groupby([target["enterprise_id"], target["date"].dt.year]).size()
    expected = []
    for firm in enterprises.itertuples():
        for year in range(2015, 2021):
            if firm.founded <= pd.Timestamp(year - 1, 1, 1) and not firm.closed < pd.Timestamp(year, 1, 1):
                p = count.get((firm.enterprise_id, year), 0)
                copies = max(p, 1) if protocol == "paper" else 1
                expected += [(firm.enterprise_id, to_day(f"{year}-01-01"), int(p > 0))] * copies
    found = splits_of(frames, protocol)
    assert sorted(zip(found["id"], found["as_of"], found["label"], strict=True)) == sorted(expected)


@pytest.mark.parametrize(
    ("settings", "train", "validation", "test"),
    [
        ({}, [2015, 2016, 2017, 2018], 2019, 2020),
        ({"test_date": "2018-01-01"}, [2015, 2016], 2017, 2018),
        ({"observed_until": "2020-12-30"}, [2015, 2016, 2017], 2018, 2019),
        ({"horizon": "2y"}, [2015], 2017, 2019),
        ({"horizon": "6m"}, [2015, 2016, 2017, 2018], 2019, 2020),
    ],
)
def test_no_window_reaches_into_a_later_split(settings, train, validation, test):
    assert years(splits_of(toy(), **settings)) == {"train": train, "validation": [validation], "test": [test]}


def test_other_kinds_of_event_do_not_extend_what_is_observed():
    frames = toy()
    events = frames["events"]
    frames["events"] = events[(events["kind"] != "tax_arrears") | (events["date"] < "2020-07-01")]
    assert years(splits_of(frames))["test"] == [2019]


def test_a_random_split_is_stratified_and_set_by_its_own_seed():
    rows = splits_of(toy(), "paper")
    for _, same in rows.groupby("label"):
        shares = same["split"].value_counts(normalize=True)
        assert shares[["train", "validation", "test"]].tolist() == pytest.approx([0.6, 0.2, 0.2], abs=0.003)
    assert rows.equals(splits_of(toy(), "paper"))
    assert not rows.equals(splits_of(toy(), "paper", split_seed=1))


def test_dated_labels_are_cut_by_date_and_purged():
    frames = with_labels(toy())
    assert years(splits_of(frames, horizon="1y")) == {
        "train": [2015, 2016, 2017, 2018],
        "validation": [2019],
        "test": [2020],
    }
    labels = frames["labels"]
    frames["labels"] = pd.concat([labels, labels.assign(as_of=labels["as_of"] + pd.Timedelta(days=180))])
    days = splits_of(frames, horizon="1y").groupby("split")["as_of"]
    assert days.max()["train"] + 365 <= days.min()["validation"]
    assert days.max()["validation"] + 365 <= days.min()["test"]


def given_split(frames):
    labels = frames["labels"]
    return frames | {
        "labels": labels.assign(split=labels["as_of"].dt.year.map({2019: "validation", 2020: "test"}).fillna("train"))
    }


def undated(frames):
    return frames | {"labels": frames["labels"].drop_duplicates("enterprise_id").drop(columns="as_of")}


@pytest.mark.parametrize(
    ("frames", "settings", "message"),
    [
        (with_event(toy(), "2031-03-01"), {}, "2021-01-01 has collapsed.*2031-03-01"),
        (with_event(toy(), "2021-12-01"), {}, "collapsed"),
        (with_event(toy(), "1970-01-01"), {}, "1970-01-01.*stray"),
        (toy(), {"target": "fraud"}, "task.target=fraud.*tax_arrears"),
        (toy(), {"observed_until": "2016-12-31"}, "Too few years"),
        (toy(), {"observed_until": "2015-06-30"}, "no whole window"),
        (toy(), {"observed_until": "2021-12-31"}, "test split has .* 0 positives"),
        (toy(), {"test_date": "2019-02-01"}, "starts no window"),
        (toy(), {"horizon": "1 year"}, "task.horizon=1 year"),
        (with_labels(toy()), {}, "task.horizon"),
        (given_split(with_labels(toy())), {"horizon": "13m"}, "overlap"),
        (undated(with_labels(toy())), {}, "task.as_of"),
        (with_labels(toy()), {"horizon": "1y", "target": "trust_braking"}, "trust_braking.*trust_breaking"),
        (with_labels(toy()) | {"events": None}, {"horizon": "1y", "target": "tax_arears"}, "tax_arears.*none"),
        (with_labels(toy()) | {"events": toy()["events"].assign(kind="tax_arrear")}, {"horizon": "1y"}, "some have"),
    ],
)
def test_mistakes_are_named(frames, settings, message):
    with pytest.raises(UserError, match=message):
        splits_of(frames, **settings)


def test_a_stray_date_after_half_a_year_of_records_is_refused():
    frames = toy(1500)
    frames["events"] = frames["events"][frames["events"]["date"] < "2020-07-01"]
    stray = with_event(frames, "2020-12-05")
    with pytest.raises(UserError, match="collapsed"):
        splits_of(stray)
    assert years(splits_of(stray, observed_until="2020-06-30"))["test"] == [2019]


@pytest.mark.parametrize("name", ["enterprises", "links", "relations", "events", "macro", "history"])
def test_undated_labels_beside_any_dated_table_need_a_date(name):
    frames = undated(with_labels(toy()))
    plain = {
        "enterprises": frames["enterprises"].drop(columns="founded"),
        "links": frames["links"].drop(columns=["valid_from", "valid_to"]),
        "labels": frames["labels"],
    }
    assert len(splits_of(plain)) == len(frames["labels"])
    with pytest.raises(UserError, match=f"dates in {name}, .* task.as_of"):
        splits_of(plain | {name: frames[name]})
    assert set(splits_of(plain | {name: frames[name]}, as_of="2018-01-01")["as_of"]) == {to_day("2018-01-01")}


def monthly(months, sizes=None):
    dates = np.repeat(pd.date_range("2016-01-01", periods=months, freq="MS"), 4 if sizes is None else sizes)
    labels = pd.DataFrame({"as_of": dates}).assign(number=lambda rows: rows.groupby("as_of").cumcount())
    labels = labels.assign(enterprise_id="e" + labels["number"].astype(str), label=labels["number"] % 2)
    return {"enterprises": labels[["enterprise_id"]].drop_duplicates(), "labels": labels.drop(columns="number")}


@pytest.mark.parametrize(("months", "kept"), [(25, [1, 1, 1]), (37, [9, 3, 3]), (47, [15, 5, 5]), (62, [24, 8, 8])])
def test_monthly_labels_are_split_whenever_three_windows_fit(months, kept):
    days = splits_of(monthly(months), horizon="1y").groupby("split")["as_of"]
    assert days.nunique()[["train", "validation", "test"]].tolist() == kept
    assert days.max()["train"] + 365 <= days.min()["validation"]
    assert days.max()["validation"] + 365 <= days.min()["test"]


@pytest.mark.parametrize("seed", range(20))
def test_dates_of_any_sizes_are_split_if_they_can_be(seed):
    random = np.random.default_rng(seed)
    sizes = 2 * random.integers(0, 2, 40) * random.geometric(0.1, 40)
    filled = np.flatnonzero(sizes)
    if any(filled[0] + 15 <= month <= filled[-1] - 15 for month in filled):
        assert splits_of(monthly(40, sizes), horizon="15m")["split"].nunique() == 3
    else:
        with pytest.raises(UserError, match="Add labels of earlier or later dates"):
            splits_of(monthly(40, sizes), horizon="15m")


def test_two_years_of_labels_get_advice_that_can_work():
    with pytest.raises(UserError, match=r"2016-01-01 to 2017-12-01.*shorter window"):
        splits_of(monthly(24), horizon="1y")


def test_periods_follow_the_calendar():
    assert to_date(Period.parse("1m").after(to_day("2020-01-31"))).isoformat() == "2020-02-29"
    assert to_date(Period.parse("1y").before(to_day("2020-02-29"))).isoformat() == "2019-02-28"
    assert to_day(20200131) == to_day("2020-01-31")
