import pandas as pd

import gnn_tax
from gnn_tax.tables.build import make_tables
from tests.toy import toy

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
