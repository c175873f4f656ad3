"""What `import gnn_tax` offers, and the forms in which it takes dates, paths and settings."""

import datetime
import json
import subprocess
import sys
import textwrap
from dataclasses import asdict
from importlib import metadata

import numpy as np
import pandas as pd
import pytest

import gnn_tax
from gnn_tax import FeatureSet, Fitted, TaskSettings, UserError
from gnn_tax.baselines.classical import Logistic
from gnn_tax.samples.rows import Rows
from gnn_tax.sources.simulator import Simulated
from gnn_tax.tables.build import make_tables
from tests.toy import toy, with_labels

DAY = 18262
DATES = [
    "2020-01-01",
    datetime.date(2020, 1, 1),
    datetime.datetime(2020, 1, 1, 15, 30),
    pd.Timestamp("2020-01-01"),
    np.datetime64("2020-01-01"),
    np.datetime64("2020-01-01T15:30", "ns"),
]


@pytest.fixture(scope="module")
def tables():
    return make_tables(**toy())


@pytest.fixture(scope="module")
def task(tables):
    return gnn_tax.prepare(tables)


@pytest.fixture(scope="module")
def fitted(task):
    return gnn_tax.fit(Logistic(), task)


def test_the_package_lists_its_api_and_version():
    assert set(dir(gnn_tax)) == {*gnn_tax.__all__, "__version__"}
    assert all(getattr(gnn_tax, name).__name__ == name for name in gnn_tax.__all__)
    assert {name for name in vars(gnn_tax.api) if name[0] != "_"} == set(gnn_tax.__all__)
    assert gnn_tax.__version__ == metadata.version("gnn-tax")
    assert not hasattr(gnn_tax, "nothing")


def test_the_import_is_light_and_the_api_needs_no_torch():
    script = """
        import sys, gnn_tax
        dir(gnn_tax), gnn_tax.__version__
        assert not {"numpy", "pandas", "pyarrow", "pydantic"} & set(sys.modules)
        from gnn_tax import *
        assert prepare and "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True)


@pytest.mark.parametrize("date", [*DATES, DAY, np.int32(DAY)], ids=repr)
def test_inputs_and_rows_take_a_date_or_a_day_number(task, date):
    snapshot, expected = task.inputs.snapshot(date), task.inputs.snapshot(DAY)
    assert snapshot.day == DAY
    np.testing.assert_equal(asdict(snapshot), asdict(expected))
    np.testing.assert_equal(task.inputs.event_dates(date), task.inputs.event_dates(DAY))
    assert Rows.on(date, np.arange(2)).day.tolist() == [DAY, DAY]


@pytest.mark.parametrize("date", [*DATES, 20200101], ids=repr)
def test_as_of_is_always_a_date(tables, fitted, date):
    assert fitted.predict(tables, date, observed_until=date).equals(fitted.predict(tables, "2020-01-01"))
    ages = [gnn_tax.hetero_data(tables, as_of)["tax_arrears"].age for as_of in (date, "2020-01-01")]
    assert ages[0].equal(ages[1])


@pytest.mark.parametrize("date", [*DATES, 20200101], ids=repr)
def test_a_date_among_the_settings_survives_json(date):
    settings = TaskSettings(observed_until=date, test_date=date, as_of=date)
    assert settings.day("test_date") == DAY
    assert TaskSettings(**json.loads(json.dumps(asdict(settings)))) == settings
    assert settings.as_of == (date if isinstance(date, int) else str(date))


@pytest.mark.parametrize("date", ["soon", None, pd.NaT, 18262.0])
def test_what_is_no_date_is_refused(task, date):
    with pytest.raises(UserError, match="is not a date"):
        task.inputs.snapshot(date)


def test_paths_may_be_strings(tables, fitted, tmp_path):
    fitted.save(f"{tmp_path}/model")
    loaded = Fitted.load(f"{tmp_path}/model")
    assert (loaded.features, loaded.task, loaded.schema) == (fitted.features, fitted.task, fitted.schema)
    assert loaded.predict(tables, "2020-01-01").equals(fitted.predict(tables, "2020-01-01"))

    source = Simulated(enterprises=2000)
    simulated = gnn_tax.fit(Logistic(), gnn_tax.prepare(source, cache=f"{tmp_path}/prepare"))
    simulated.predict(source, "2021-07-01", cache=f"{tmp_path}/predict")
    gnn_tax.hetero_data(source, "2020-01-01", cache=f"{tmp_path}/graph")
    assert all(any((tmp_path / name).iterdir()) for name in ("prepare", "predict", "graph"))


def test_only_a_model_is_loaded(fitted, tmp_path):
    fitted.save(tmp_path)
    description = json.loads((tmp_path / "model.json").read_text()) | {"class": "builtins.dict"}
    (tmp_path / "model.json").write_text(json.dumps(description))
    with pytest.raises(UserError, match="no such model"):
        Fitted.load(tmp_path)


def test_settings_are_converted():
    given = FeatureSet(links=["b", "a", "b"], events={7}, steps=np.int64(3))
    assert repr(given) == repr(FeatureSet(links=("a", "b"), events=("7",), steps=3))
    assert TaskSettings(min_age="0d", macro_lag=0).lag() == 0


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (FeatureSet, {"f1": "maybe"}, "features.f1=maybe must be true or false"),
        (FeatureSet, {"links": "phone"}, "features.links=phone must be a list"),
        (FeatureSet, {"steps": 0}, "features.steps=0 must be"),
        (FeatureSet, {"steps": 2.5}, "features.steps=2.5 must be a whole number"),
        (FeatureSet, {"shuffle_seed": -1}, "features.shuffle_seed=-1 must be"),
        (FeatureSet, {"window": "0d"}, "features.window=0d is not a period"),
        (TaskSettings, {"horizon": 1}, "task.horizon=1 is not a period"),
        (TaskSettings, {"min_age": "old"}, "task.min_age=old is not a period"),
        (TaskSettings, {"as_of": "2020-02-30"}, "task.as_of=2020-02-30 is not a date"),
        (TaskSettings, {"macro_lag": -1}, "task.macro_lag=-1 must be"),
        (TaskSettings, {"sparse_windows": "skip"}, "task.sparse_windows=skip must be .*drop"),
    ],
)
def test_a_wrong_setting_is_named(kind, settings, message):
    with pytest.raises(UserError, match=message):
        kind(**settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"protocol": "random"}, "protocol=random must be .*paper"),
        ({"features": "f4"}, "features=f4 must be .*f1_f2_own"),
        ({}, "say how long their window is"),
    ],
)
def test_prepare_and_hetero_data_refuse_alike(arguments, message):
    labelled = make_tables(**with_labels(toy()))
    with pytest.raises(UserError, match=message):
        gnn_tax.prepare(labelled, **arguments)
    with pytest.raises(UserError, match=message):
        gnn_tax.hetero_data(labelled, "2020-01-01", **arguments)


@pytest.mark.parametrize("name", ["prepare", "fit", "hetero_data", "record"])
def test_the_example_in_a_docstring_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(textwrap.dedent(getattr(gnn_tax, name).__doc__.partition(".. code-block:: python")[2]), {})


def test_a_date_written_as_a_number_is_not_taken_for_a_day_in_the_far_future():
    inputs = gnn_tax.prepare(make_tables(**toy(200))).inputs
    assert inputs.snapshot(20180101).day == inputs.snapshot("2018-01-01").day == inputs.snapshot(17532).day == 17532
