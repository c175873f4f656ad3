"""`predict` and `explain` give a forecast, or say why they cannot."""

from pathlib import Path

import pandas as pd
import pytest

import gnn_tax
from gnn_tax.baselines.zheng_li import LightGBM
from gnn_tax.errors import UserError
from gnn_tax.runs.folder import open_run
from gnn_tax.tables.build import make_tables
from tests.commands.files import write_csv
from tests.toy import toy, with_labels


def fitted_on(frames, features="f1_f2_f3", protocol="temporal", **task):
    prepared = gnn_tax.prepare(make_tables(**frames), features, gnn_tax.TaskSettings(**task), protocol)
    return gnn_tax.fit(LightGBM(trees=5), prepared)


def stopped(on, size=400, strays=0):
    """The arrears stop. All else goes on, and a firm has just been founded."""
    frames = toy(size)
    events = frames["events"].sort_values("date", ascending=False)
    lost = events.index[(events["kind"] == "tax_arrears") & (events["date"] >= on)]
    new = pd.DataFrame({"enterprise_id": ["new"], "founded": pd.Timestamp("2020-12-30"), "debt": 0.0})
    return frames | {"events": events.drop(lost[strays:]), "enterprises": pd.concat([frames["enterprises"], new])}


def with_a_gap(frames):
    return frames | {"events": frames["events"][~frames["events"]["date"].between("2017-04-01", "2017-12-31")]}


def started(on, size=400):
    frames = toy(size)
    return frames | {"events": frames["events"].query("kind != 'tax_arrears' or date >= @on")}


@pytest.mark.parametrize(
    ("frames", "as_of", "horizon"),
    [
        (stopped("2017-01-01"), "2021-01-01", "1y"),
        (stopped("2017-01-01", strays=2), "2021-01-01", "1y"),
        (stopped("2015-01-01"), "2021-01-01", "1y"),
        (stopped("2020-01-01"), "2021-01-01", "1y"),
        (stopped("2016-01-01", size=30), "2021-01-01", "1y"),
        (stopped("2000-01-01"), "2021-01-01", "1y"),
        (stopped("2020-09-01"), "2021-01-01", "3m"),
        (stopped("2020-04-01"), "2021-01-01", "1y"),
        (with_a_gap(stopped("2020-04-01")), "2021-01-01", "1y"),
        (toy(), "2030-01-01", "1y"),
        (started("2020-11-01", 2000), "2021-01-01", "1y"),
        (started("2020-01-01"), "2021-01-01", "1y"),
    ],
)
def test_arrears_that_seem_to_be_missing_are_refused_unless_the_user_vouches(frames, as_of, horizon):
    fitted, tables = fitted_on(toy(), horizon=horizon), make_tables(**frames)
    with pytest.raises(UserError, match=r"tax_arrears.*task\.observed_until=") as refusal:
        fitted.predict(tables, as_of)
    offered = str(refusal.value).rpartition("=")[2].rstrip(".")
    assert len(fitted.predict(tables, as_of, observed_until=offered)) > 20
    with pytest.raises(UserError, match="earlier as_of"):
        fitted.predict(tables, as_of, observed_until="2019-12-31")


def test_past_labels_that_have_stopped_are_refused_too():
    frames = with_labels(toy())
    fitted, tables = fitted_on(frames, horizon="1y"), make_tables(**frames)
    assert len(fitted.predict(tables, "2021-01-01")) == 400
    with pytest.raises(UserError, match="far fewer positive labels"):
        fitted.predict(tables, "2024-01-01")
    with pytest.raises(UserError, match="events of every kind end by 2015"):
        fitted.predict(make_tables(**frames | {"events": frames["events"].query("date < '2016'")}), "2021-01-01")


def test_what_is_up_to_date_or_unread_is_not_refused(capsys):
    frames = toy()
    fitted = fitted_on(frames, horizon="3m")
    spring = frames["events"][frames["events"]["date"].dt.month <= 3]
    for events in (frames["events"], spring):
        assert len(fitted.predict(make_tables(**frames | {"events": events}), "2021-01-01")) == 400
    assert len(fitted_on(frames, "f1_f2").predict(make_tables(**stopped("2017-01-01")), "2021-01-01")) == 401
    recent = fitted_on(frames, gnn_tax.FeatureSet(window="1y"))
    assert len(recent.predict(make_tables(**started("2020-01-01")), "2021-01-01")) == 400
    assert "Note" not in capsys.readouterr().err
    fitted_on(frames).predict(make_tables(**frames), "2021-07-01")
    assert "far fewer tax_arrears events than usual; the last is of 2020-12-31" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("frames", "settings", "first"),
    [
        (toy(), {}, "2019-01-01"),
        (toy(), {"horizon": "6m"}, "2019-01-01"),
        (toy(), {"test_date": "2018-01-01"}, "2017-01-01"),
        (toy(), {"protocol": "paper"}, "2021-01-01"),
        (with_labels(toy()), {"horizon": "1y"}, "2019-01-01"),
    ],
)
def test_dates_whose_outcomes_the_fit_has_seen_are_refused_unless_asked(tmp_path, frames, settings, first):
    fitted_on(frames, **settings).save(tmp_path)
    fitted, tables = gnn_tax.Fitted.load(tmp_path), make_tables(**frames)
    eve = (pd.Timestamp(first) - pd.Timedelta(days=1)).date()
    with pytest.raises(UserError, match=f"Choose {first} or later.*in_sample=true"):
        fitted.predict(tables, eve)
    assert set(fitted.predict(tables, eve, in_sample=True).as_of) == {eve}
    assert len(fitted.predict(tables, first)) > 300


def test_the_commands_take_the_remedies_that_they_name(cli, rule):
    cli(f"train {rule} hydra.run.dir=run")
    write_csv("stale", stopped("2017-01-01"))
    explain = "explain enterprise=e00001 contact_weight=false background=2 candidates=1"
    for command in ("predict out=late.csv", explain):
        line = f"{command} run=run data.path=stale as_of=2021-01-01"
        assert "task.observed_until=2020-12-31" in cli(line, status=1).err
        cli(f"{line} task.observed_until=2020-12-31")
    assert "in_sample=true" in cli("predict run=run as_of=2018-01-01 out=early.csv", status=1).err
    assert not Path("early.csv").exists()
    cli("predict run=run as_of=2018-01-01 out=early.csv in_sample=true")
    assert "no forecast" in cli(f"{explain} run=run as_of=2018-01-01").out
    assert len(open_run("run").predict("2019-01-01")) > 300
