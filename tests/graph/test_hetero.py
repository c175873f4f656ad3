import numpy as np
import pandas as pd

import gnn_tax
from gnn_tax.tables.build import make_tables
from tests.toy import toy, with_other_future

AS_OF = pd.Timestamp("2018-01-01")


def test_the_graph_holds_exactly_what_was_known():
    frames = toy()
    graph = gnn_tax.hetero_data(make_tables(**frames), "2018-01-01")
    assert graph.validate()
    assert set(graph.node_types) == {"enterprise", "phone", "email", "legal_person", "tax_arrears", "trust_breaking"}
    ids = graph["enterprise"].enterprise_id
    founded = frames["enterprises"].query("founded < @AS_OF").set_index("enterprise_id")
    assert ids == sorted(founded.index)
    debt = graph["enterprise"].x[:, graph["enterprise"].x_names.index("f2_debt")]
    assert debt.tolist() == founded.loc[ids, "debt"].astype("float32").tolist()

    links = frames["links"].query("enterprise_id in @ids and not valid_from >= @AS_OF and not valid_to < @AS_OF")
    for kind, rows in links.groupby("kind"):
        edges = graph["enterprise", "has", kind].edge_index
        found = sorted((ids[a], graph[kind].value[b]) for a, b in edges.T.tolist())
        assert found == sorted(set(zip(rows["enterprise_id"], rows["value"], strict=True)))
        assert graph[kind, "of", "enterprise"].edge_index.equal(edges.flip(0))

    events = frames["events"].query("kind == 'tax_arrears' and date < @AS_OF")
    owner, event = graph["enterprise", "has", "tax_arrears"].edge_index
    found = sorted(zip([ids[a] for a in owner], graph["tax_arrears"].age[event].tolist(), strict=True))
    assert found == sorted(zip(events["enterprise_id"], (AS_OF - events["date"]).dt.days, strict=True))

    owns = frames["relations"].query("source_id in @ids and target_id in @ids and valid_from < @AS_OF")
    found = {(ids[a], ids[b]) for a, b in graph["enterprise", "owns", "enterprise"].edge_index.T.tolist()}
    assert found == set(zip(owns["source_id"], owns["target_id"], strict=True))


def test_without_f3_there_is_no_edge_and_without_f2_no_attribute():
    tables = make_tables(**toy())
    assert gnn_tax.hetero_data(tables, "2018-01-01", "f1_f2").metadata() == (["enterprise"], [])
    enterprise = gnn_tax.hetero_data(tables, "2018-01-01", "f3")["enterprise"]
    assert enterprise.x.shape[1] == enterprise.category.shape[1] == 0


def categories(store):
    """Each text column's vocabulary and decoded cells."""
    columns = zip(store.category_names, store.category_values, store.category.T.tolist(), strict=True)
    return {name: (values, [[*values, None][code] for code in codes]) for name, values, codes in columns}


def with_many_categories():
    frames, random = toy(200), np.random.default_rng(0)
    for name, column in {"enterprises": "industry", "history": "grade", "events": "tax", "macro": "mood"}.items():
        frames[name][column] = [f"c{number}" for number in random.integers(0, 900, len(frames[name]))]
    return frames


def test_a_category_has_one_code_on_every_date():
    frames = with_many_categories()
    tables = make_tables(**frames)
    early, late = (gnn_tax.hetero_data(tables, as_of) for as_of in ("2016-01-01", "2020-01-01"))
    for kind in ("enterprise", "tax_arrears"):
        for name, (values, _) in categories(early[kind]).items():
            later = categories(late[kind])[name][0]
            assert later[: len(values)] == values
            assert len(later) > len(values) or name == "f2_region"
    found = categories(late["enterprise"])
    industry = frames["enterprises"].set_index("enterprise_id")["industry"]
    assert found["f2_industry"][1] == industry[late["enterprise"].enterprise_id].tolist()
    assert found["f2_grade_lag1"][0] == found["f2_grade_lag2"][0]
    assert None not in found["f2_grade_lag1"][1]


def test_the_future_changes_no_code_and_adds_no_category():
    frames = with_many_categories()
    one, other = (
        gnn_tax.hetero_data(make_tables(**some), AS_OF) for some in (frames, with_other_future(frames, AS_OF))
    )
    for kind in ("enterprise", "tax_arrears"):
        assert one[kind].category.equal(other[kind].category)
        assert one[kind].category_values == other[kind].category_values
