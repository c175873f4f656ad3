"""When a year's indicators become inputs."""

import pandas as pd
import pytest

import gnn_tax
from gnn_tax.commands.config import compose
from gnn_tax.errors import UserError
from gnn_tax.runs.config import build_task
from gnn_tax.sources.folder import Folder
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.write import write_tables
from tests.commands.files import write_csv
from tests.toy import toy


def frames_with(published=None):
    frames = toy(150)
    macro = frames["macro"].assign(growth=frames["macro"]["year"])
    return frames | {"macro": macro if published is None else macro.assign(published=macro["year"].map(published))}


def years_seen(task):
    frame = task.frame().dropna(subset="f1_growth")
    assert list(frame.filter(regex="^f1_")) == ["f1_growth"]
    return {as_of.year: int(year) for as_of, year in frame.groupby("as_of")["f1_growth"].max().items()}


@pytest.mark.parametrize(
    ("protocol", "given", "back"),
    [("temporal", {}, 2), ("paper", {}, 1), ("temporal", {"macro_lag": 0}, 1), ("paper", {"macro_lag": 1}, 2)],
)
def test_indicators_take_a_year_to_appear_except_under_the_papers_protocol(tmp_path, protocol, given, back):
    tables, expected = make_tables(**frames_with()), {year: year - back for year in range(2015, 2021)}
    assert years_seen(gnn_tax.prepare(tables, task=gnn_tax.TaskSettings(**given), protocol=protocol)) == expected
    write_tables(tables, tmp_path)
    typed = [f"protocol={protocol}", *(f"task.{key}={value}" for key, value in given.items())]
    assert years_seen(build_task(compose("train", ["data=tables", f"data.path={tmp_path}", *typed]))) == expected


def test_a_published_date_overrides_the_lag_and_is_no_feature():
    published = {2015: "2015年12月31日", 2016: "2018/1/1", 2017: "2021-03-01", 2018: "2019-02-01"}
    tables = make_tables(**frames_with(published))
    expected = {2015: 2013, 2016: 2015, 2017: 2015, 2018: 2015, 2019: 2016, 2020: 2018}
    assert years_seen(gnn_tax.prepare(tables)) == expected
    assert years_seen(gnn_tax.prepare(tables, protocol="paper")) == {year: year - 1 for year in expected}
    for protocol, year in {"temporal": 2018, "paper": 2019}.items():
        firms = gnn_tax.hetero_data(tables, "2020-03-01", protocol=protocol)["enterprise"]
        assert firms.x[:, firms.x_names.index("f1_growth")].nan_to_num().max() == year


def test_a_published_cell_must_be_a_date():
    with pytest.raises(UserError, match=r"`published` is 'yes', which is not a date.*rename it"):
        make_tables(**frames_with({2015: "yes"}))
    with pytest.raises(UserError, match="`published` is 2005-03-01, before its `year`"):
        make_tables(**frames_with({2015: "2005-03-01"}))


def test_a_published_column_that_is_declared_a_category_dates_nothing(tmp_path):
    write_csv(tmp_path / "data", frames_with(lambda year: 7))
    (tmp_path / "data/layout.yaml").write_text("sources: [{table: macro, files: macro.csv, categories: [published]}]")
    frame = gnn_tax.prepare(Folder(tmp_path / "data")).frame().dropna(subset="f1_growth")
    assert set(frame["f1_published"]) == {"7"}
    assert (frame["f1_growth"] == pd.to_datetime(frame["as_of"]).dt.year - 2).all()


def test_published_is_an_attribute_like_any_other_outside_macro():
    enterprises = pd.DataFrame({"enterprise_id": ["a", "b"], "published": ["yes", "no"]})
    graph = gnn_tax.hetero_data(make_tables(enterprises=enterprises), "2020-01-01")
    assert graph["enterprise"].category_names == ["f2_published"]
