"""Windows whose events are missing are refused. Those of data that is merely uneven are not."""

import numpy as np
import pandas as pd
import pytest

from gnn_tax.errors import UserError
from tests.samples.test_splits import splits_of, years
from tests.toy import dates, toy, with_labels

ALL = {"train": [2015, 2016, 2017, 2018], "validation": [2019], "test": [2020]}


def without(start, end, left=0, size=1500):
    frames = toy(size)
    events = frames["events"]
    lost = events.index[(events["kind"] == "tax_arrears") & events["date"].between(start, end)]
    return frames | {"events": events.drop(lost[left:])}


def with_strays(*strays):
    frames = toy(1500)
    oldest = frames["enterprises"].sort_values("founded")["enterprise_id"].iloc[: len(strays)]
    added = pd.DataFrame({"enterprise_id": oldest, "kind": "tax_arrears", "date": pd.to_datetime(list(strays))})
    return frames | {"events": pd.concat([frames["events"], added])}


def register(when, size=3000, founded="2000-01-01", seed=0):
    """Events on the given dates, each of a random enterprise that exists by then."""
    enterprises = pd.DataFrame({"enterprise_id": [f"e{number}" for number in range(size)], "founded": founded})
    born = np.searchsorted(pd.to_datetime(enterprises["founded"]), pd.to_datetime(when))
    who = enterprises["enterprise_id"].to_numpy()[np.random.default_rng(seed).integers(0, born)]
    return {
        "enterprises": enterprises,
        "events": pd.DataFrame({"enterprise_id": who, "kind": "tax_arrears", "date": when}),
    }


@pytest.mark.parametrize("protocol", ["temporal", "paper"])
@pytest.mark.parametrize(
    ("frames", "settings", "message"),
    [
        (without("2017", "2017-12-31"), {}, "2017-01-01 has collapsed: its samples have 0 tax_arrears events"),
        (without("2017", "2017-12-31"), {"observed_until": "2020-12-31"}, "2017-01-01 has collapsed"),
        (without("2017", "2017-12-31"), {"horizon": "2y"}, "2016-01-01 has collapsed, as have 1 more"),
        (without("2017", "2017-12-31"), {"horizon": "3m"}, "2017-01-01 has collapsed"),
        (without("2019", "2019-12-31", left=9), {}, "2019-01-01 has collapsed"),
        (without("2015", "2015-12-31", left=3), {}, "2015-01-01 has collapsed"),
        (without("2016", "2019-12-31", left=9), {}, "2016-01-01 has collapsed, as have 3 more"),
        (without("2018-04-01", "2018-06-30"), {}, "next to no tax_arrears events from 2018-04-02 to 2018-07-01"),
        (without("2019-04-01", "2019-12-31", size=300), {}, "2019-01-01 has collapsed"),
        (without("2020", "2020-12-31", left=3), {"test_date": "2020-01-01", "sparse_windows": "drop"}, "window"),
        (with_strays("2008-05-01", "2009-05-01"), {}, "2009-01-01 has collapsed, as have 4 more.*2008-05-01"),
        (with_strays("2022-12-01", "2021-03-01", "2021-12-01"), {}, "2021-01-01 has collapsed"),
    ],
)
def test_a_window_without_its_events_is_refused_wherever_it_lies(frames, settings, message, protocol):
    with pytest.raises(UserError, match=message):
        splits_of(frames, protocol, **settings)


def test_each_remedy_works():
    frames = without("2017", "2017-12-31")
    assert years(splits_of(frames, sparse_windows="keep")) == ALL
    dropped, clean = splits_of(frames, sparse_windows="drop"), splits_of(toy(1500))
    assert years(dropped) == ALL | {"train": [2015, 2016, 2018]}
    assert dropped.equals(clean[clean["as_of"].isin(dropped["as_of"])].reset_index(drop=True))
    assert years(splits_of(without("2019", "2019-12-31"), observed_until="2018-12-31"))["test"] == [2018]
    assert years(splits_of(without("2019", "2019-12-31"), test_date="2018-01-01"))["test"] == [2018]
    assert years(splits_of(without("2020", "2020-12-31", left=9), observed_until="2020-12-31")) == ALL


@pytest.mark.parametrize(("year", "left"), [(2016, 0), (2019, 2), (2020, 5)])
def test_labels_from_a_table_are_held_to_the_same(year, left):
    frames = with_labels(without(str(year), f"{year}-12-31", left))
    with pytest.raises(UserError, match=f"collapsed.*labels of {year}-01-01"):
        splits_of(frames, horizon="1y")
    assert years(splits_of(frames, horizon="1y", sparse_windows="keep")) == ALL
    kept = years(splits_of(frames, horizon="1y", sparse_windows="drop"))
    assert sorted(kept["train"] + kept["validation"] + kept["test"]) == [
        other for other in range(2015, 2021) if other != year
    ]


def notices(*days):
    return np.repeat(pd.to_datetime(list(days)), 150)


def yearly(*counts):
    random = np.random.default_rng(0)
    return np.concatenate([dates(random, n, f"{2014 + k}-01-01", f"{2014 + k}-12-31") for k, n in enumerate(counts)])


DOUBLING = 20 * 2 ** np.arange(7)
QUARTERLY = [f"{year}-{month}-28" for year in range(2014, 2021) for month in (3, 6, 9, 12)]


@pytest.mark.parametrize(
    "frames",
    [
        register(notices(*(f"{year}-12-15" for year in range(2014, 2021)))),
        register(notices(*(day.replace("2017-6-28", "2017-7-09") for day in QUARTERLY))),
        register(notices(*(f"{year}-{3 if year % 3 else 8}-15" for year in range(2014, 2020)), "2020-12-15")),
        register(yearly(100, 100, 100, 100, 900, 100, 100)),
        register(yearly(900, 700, 500, 400, 300, 250, 200)),
        register(yearly(*DOUBLING), 8 * DOUBLING.sum(), np.sort(yearly(*8 * DOUBLING)) - np.timedelta64(730, "D")),
    ],
    ids=["yearly notices", "a late notice", "irregular notices", "a crisis", "a falling rate", "a growing register"],
)
def test_uneven_data_is_not_refused(frames):
    assert years(splits_of(frames)) == ALL


@pytest.mark.parametrize("rate", [10, 30, 100])
def test_luck_alone_is_not_refused(rate):
    for seed in range(15):
        frames = register(yearly(*np.random.default_rng(seed).poisson(rate, 7)), 300, seed=seed)
        assert years(splits_of(frames, observed_until="2020-12-31")) == ALL
