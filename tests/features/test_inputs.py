from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gnn_tax
from gnn_tax.api import fit, prepare
from gnn_tax.baselines.strong.model import StrongLightGBM
from gnn_tax.errors import UserError
from gnn_tax.graph.days import to_day
from gnn_tax.graph.timeline import Timeline
from gnn_tax.tables.build import make_tables
from tests.toy import TEST_DATE, toy, with_labels, with_other_future


def frame_of(frames, features="f1_f2_f3", **settings):
    frame = gnn_tax.prepare(make_tables(**frames), features, gnn_tax.TaskSettings(**settings)).frame()
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))


def test_macro_history_and_age_are_those_known_before_the_date():
    frames = toy()
    frames["macro"] = frames["macro"][frames["macro"]["year"] != 2017]
    frames["history"].loc[frames["history"]["date"] == "2016-06-30", "date"] = pd.Timestamp("2017-01-01")
    macro = frames["macro"].set_index(["region", "year"])["growth"]
    founded = frames["enterprises"].set_index("enterprise_id")["founded"]
    for lag in (0, 1):
        for row in frame_of(frames, macro_lag=lag).iloc[::23].itertuples():
            as_of, year = pd.Timestamp(row.as_of), row.as_of.year - 1 - lag
            growth = macro.get((row.f2_region, 2016 if year == 2017 else year), np.nan)
            past = frames["history"].query("enterprise_id == @row.enterprise_id and date < @as_of")["sales"]
            np.testing.assert_equal([row.f1_growth, row.f2_sales_lag1, row.f2_sales_lag2], [growth, *past[::-1][:2]])
            assert row.f2_enterprise_age == (as_of - founded[row.enterprise_id]).days / 365.25


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("features", [gnn_tax.FeatureSet(), gnn_tax.FeatureSet(shuffle_links=True, window="2y")])
def test_the_future_changes_no_feature(seed, features):
    frames = toy(seed=seed)
    other = with_other_future(frames, TEST_DATE, seed)
    before, after = (frame_of(some, features, observed_until="2020-12-31") for some in (frames, other))
    assert not before["label"].equals(after["label"])
    pd.testing.assert_frame_equal(before.drop(columns="label"), after.drop(columns="label"))


def test_the_order_of_rows_and_columns_changes_nothing():
    frames = with_labels(toy())
    mixed = {name: frame.sample(frac=1, random_state=1).iloc[:, ::-1] for name, frame in frames.items()}
    pd.testing.assert_frame_equal(frame_of(frames, horizon="1y"), frame_of(mixed, horizon="1y"))
    one, other = (Timeline.from_tables(make_tables(**some)) for some in (frames, mixed))
    assert (one.events, one.contacts, one.history) == (other.events, other.contacts, other.history)


@pytest.mark.parametrize(
    ("features", "prefixes"),
    [
        ("f1_f2", ("f1_", "f2_")),
        ("f3", ("f3_",)),
        ("f1_f3", ("f1_", "f3_")),
        ("f2_f3", ("f2_", "f3_")),
        ("f1_f2_own", ("f1_", "f2_", "f3_own_")),
        (gnn_tax.FeatureSet(False, False, own_events=False, links=["phone"]), ("f3_phone_",)),
        (gnn_tax.FeatureSet(False, False, links=[], events=["tax_arrears"]), ("f3_own_tax_arrears_",)),
    ],
)
def test_a_feature_set_has_exactly_its_columns(features, prefixes):
    everything = frame_of(toy())
    expected = everything[[name for name in everything if name.startswith(prefixes)]]
    pd.testing.assert_frame_equal(frame_of(toy(), features).iloc[:, 4:], expected)
    assert not [name for name in everything if name.endswith(("name", "closed", "_id")) and name[:2] == "f2"]


def test_a_label_is_known_from_the_end_of_its_window():
    frames = with_labels(toy())
    inputs = gnn_tax.prepare(make_tables(**frames), task=gnn_tax.TaskSettings(horizon="1y")).inputs
    first = frames["labels"][frames["labels"]["as_of"] == "2015-01-01"]["label"]
    for date, expected in (("2015-12-31", [0, 0]), ("2016-01-01", [(first == 0).sum(), first.sum()])):
        assert [len(events.row) for events in inputs.snapshot(to_day(date)).labels.values()] == expected


def test_new_data_without_a_fitted_column_is_refused_by_name():
    frames = toy()
    schema = gnn_tax.prepare(make_tables(**frames)).inputs.schema
    frames["enterprises"] = frames["enterprises"].drop(columns="debt")
    with pytest.raises(UserError, match="enterprises lacks the column debt"):
        schema.check(Timeline.from_tables(make_tables(**frames)))


def test_an_unknown_kind_is_named():
    with pytest.raises(UserError, match=r"features.links names fax.*phone"):
        frame_of(toy(), gnn_tax.FeatureSet(links=["fax"]))


def test_shuffling_keeps_every_degree_and_moves_the_edges():
    inputs, day = gnn_tax.prepare(make_tables(**toy())).inputs, to_day("2020-01-01")
    real, null = inputs.snapshot(day), replace(inputs, features=gnn_tax.FeatureSet(shuffle_links=True)).snapshot(day)
    for before, after in zip(
        (real.links | real.relations).values(), (null.links | null.relations).values(), strict=True
    ):
        old, new = (np.stack(list(vars(edges).values())[:2]) for edges in (before, after))
        np.testing.assert_array_equal(np.sort(old), np.sort(new))
        assert len(set(map(tuple, new.T))) == old.shape[1]
        # A quarter of the e-mail edges stay by chance, since one address holds so many.
        assert len(set(map(tuple, new.T)) & set(map(tuple, old.T))) < old.shape[1] / 3


def test_a_column_that_the_model_lacks_does_not_order_the_events_of_one_day():
    frames = toy(200)
    events = pd.concat([frames["events"], frames["events"].assign(amount=frames["events"]["amount"] + 500)])
    task = prepare(make_tables(**frames | {"events": events}))
    fitted = fit(StrongLightGBM(members=1, max_trees=1), task)
    abated = events.assign(abated=np.random.default_rng(0).random(len(events)))
    inputs = fitted.inputs(make_tables(**frames | {"events": abated}))
    as_in_format_1 = replace(inputs, schema=replace(inputs.schema, orders_events=False))
    expected, found, old = (
        fitted.model.frame(one, task.splits.test.rows) for one in (task.inputs, inputs, as_in_format_1)
    )
    assert found.equals(expected) and not old.equals(expected)


def test_a_hidden_date_does_not_order_the_events_of_one_day():
    def last_amounts(seed):
        frames = toy(200)
        events = pd.concat([frames["events"], frames["events"].assign(amount=frames["events"]["amount"] + 500)])
        paid = pd.Timestamp("2030-01-01") + pd.to_timedelta(np.random.default_rng(seed).permutation(len(events)), "D")
        task = prepare(make_tables(**frames | {"events": events.assign(acquitted=paid.strftime("%Y-%m-%d"))}))
        features = fit(StrongLightGBM(members=1, max_trees=1), task).model.frame(task.inputs, task.splits.test.rows)
        return features["f3_own_tax_arrears_amount_last"]

    assert last_amounts(0).nunique() > 5
    pd.testing.assert_series_equal(last_amounts(0), last_amounts(1))
