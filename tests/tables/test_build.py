import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gnn_tax.errors import UserError
from gnn_tax.tables.build import make_tables
from tests.tables.files import build, content, found, rows
from tests.toy import toy, with_labels

EVENT = {"enterprise_id": ["a"], "kind": "tax_arrears", "date": "2020-01-31"}


def test_the_invariants_of_tables_hold():
    tables = make_tables(**with_labels(toy(60)))
    ids = tables.enterprises["enterprise_id"].to_pylist()
    assert ids == sorted(set(ids))
    for table in tables.present().values():
        assert all(column.num_chunks == 1 for column in table.columns)
    for column in (tables.links["enterprise_id"], tables.relations["target_id"], tables.labels["enterprise_id"]):
        assert column.type == pa.dictionary(pa.int32(), pa.string())
        assert column.chunk(0).dictionary.to_pylist() == ids
    assert tables.labels.schema.types[1:] == [pa.int8(), pa.date32()]
    assert tables.macro.schema.types == [pa.string(), pa.int32(), pa.float64()]
    assert tables.events.schema.types[1:] == [pa.string(), pa.date32(), pa.float64(), pa.string()]
    assert tables.relations["weight"].type == pa.float64()


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.sample(frac=1, random_state=0).iloc[:, ::-1],
        lambda frame: frame.astype("string"),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype(dict.fromkeys({"enterprise_id", "kind", "value", "date"} & set(frame), "category")),
        lambda frame: frame.set_index(frame.columns[0]),
        lambda frame: frame.rename(columns=lambda name: f" {name.replace('_', ' ').title()} "),
        pa.Table.from_pandas,
    ],
)
def test_order_types_and_spelling_of_headers_do_not_matter(change):
    frames = with_labels(toy(40))
    changed = make_tables(**{name: change(frame) for name, frame in frames.items()})
    assert content(changed) == content(make_tables(**frames))


def test_a_categorical_of_digits_stays_text():
    codes = {"enterprise_id": ["a", "b"], "code": pd.Categorical([1, 2]), "size": ["1", "2"]}
    assert rows(build(enterprises=codes).enterprises) == [("a", "1", 1.0), ("b", "2", 2.0)]


def test_categories_that_differ_only_in_case_are_listed():
    tables = build(enterprises={"enterprise_id": list("abc"), "region": ["north", "NORTH", "south"]})
    assert [value for _, value in found(tables, "doubtful")] == ["NORTH", "north"]


def test_ids_are_kept_exactly():
    ids = ["00123", "123", "110101199003071234", "110101199003071235", "NA", "nan", "1E5", "a", "A"]
    tables = build(enterprises={"enterprise_id": ids}, events=EVENT | {"enterprise_id": ids})
    assert tables.enterprises["enterprise_id"].to_pylist() == sorted(ids)
    assert tables.events["enterprise_id"].to_pylist() == ids


def test_whole_floats_are_ids_and_large_ones_are_refused():
    tables = build(enterprises={"enterprise_id": [13800138000, 7]}, events=EVENT | {"enterprise_id": [13800138000.0]})
    assert tables.events["enterprise_id"].to_pylist() == ["13800138000"]
    with pytest.raises(UserError, match=r"row 2.*Excel"):
        build(enterprises={"enterprise_id": [7.0, 1.1e17]})


def test_events_that_look_alike_are_separate_unless_they_share_an_id():
    events = {
        "enterprise_id": list("aaaabb"),
        "kind": ["x", "x", "x", "x", "x", "y"],
        "date": ["2020-01-01", "2020-01-01", "2021-01-01", "2019-01-01", "2020-01-01", "2020-01-01"],
        "event_id": [None, None, "1", "1", "1", "1"],
        "amount": [1, 1, 5, None, 2, 3],
    }
    assert rows(build(events=events).events) == [
        ("a", "x", "2019-01-01", "1", None),  # The later row's amount was not known in 2019.
        ("a", "x", "2020-01-01", None, 1.0),
        ("a", "x", "2020-01-01", None, 1.0),
        ("b", "x", "2020-01-01", "1@b", 2.0),
        ("b", "y", "2020-01-01", "1", 3.0),
    ]


def test_rows_that_agree_are_merged():
    tables = build(macro={"region": "north", "year": [2020, 2020], "gdp": [1, np.nan], "tax": [np.nan, 2]})
    assert rows(tables.macro) == [("north", 2020, 1.0, 2.0)]
    assert found(tables, "merged") == [("repeated row", "north, 2020")]


def test_known_kinds_may_be_spelt_freely():
    events = EVENT | {"enterprise_id": ["a", "b"], "kind": ["Tax Arrears ", "DNF"]}
    assert build(events=events).events["kind"].to_pylist() == ["tax_arrears", "DNF"]


def test_a_link_that_ends_before_it_starts_is_listed():
    dates = {"valid_from": "2020-01-02", "valid_to": ["2020-01-01", "2020-01-02"]}
    tables = build(links={"enterprise_id": ["a", "b"], "kind": "desk", "value": "1", **dates})
    assert rows(tables.links, "enterprise_id") == [("b",)]
    assert found(tables, "set aside") == [("valid_to is before valid_from", "a")]


def test_tables_without_rows_keep_their_types():
    frames = {name: frame if name == "enterprises" else frame[:0] for name, frame in with_labels(toy(20)).items()}
    tables = make_tables(**frames)
    assert [table.num_rows for table in tables.present().values()] == [20, 0, 0, 0, 0, 0, 0]
    assert tables.events["date"].type == pa.date32()


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"enterprises": {"enterprise_id": []}}, "no rows"),
        ({"enterprises": {"enterprise_id": ["a", None]}}, "row 2: `enterprise_id` is empty"),
        ({"enterprises": {"enterprise_id": ["a"], "Size": 1, "size": 2}}, "two columns named `size`"),
        ({"enterprises": {"enterprise_id": ["a"], "tags": [["x"]]}}, "column `tags` holds list"),
        ({"event": EVENT}, "no table `event`"),
        ({"events": {"enterprise_id": ["a"], "kind": "x"}}, "no column `date`"),
        ({"events": EVENT | {"date": None}}, "row 1: `date` is empty"),
        ({"events": EVENT | {"kind": "own"}}, "reserved"),
        ({"events": EVENT | {"kind": "enterprise"}}, "reserved"),
        ({"events": EVENT | {"enterprise_id": ["a", "b"], "kind": ["Audit", "audit"]}}, "one spelling"),
        ({"events": EVENT, "links": {"enterprise_id": ["a"], "kind": "tax_arrears", "value": "1"}}, "distinct names"),
        ({"labels": {"enterprise_id": ["a"], "label": 2}}, "not 0 or 1"),
        ({"labels": {"enterprise_id": ["a"], "label": 1, "split": "holdout"}}, "not train, validation or test"),
        ({"labels": {"enterprise_id": ["a", "b"], "label": 1, "as_of": ["2020-01-01", None]}}, "every label"),
        ({"labels": {"enterprise_id": ["a", "a"], "label": [0, 1]}}, "differ in `label`"),
        ({"history": {"enterprise_id": ["a", "a"], "date": "2020-01-01", "sales": [1, 2]}}, "differ in `sales`"),
        ({"macro": {"region": ["north"], "year": 2020.5}}, "not a year"),
    ],
)
def test_mistakes_are_named(tables, message):
    with pytest.raises(UserError, match=message):
        build(**tables)
