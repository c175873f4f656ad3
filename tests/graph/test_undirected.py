from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gnn_tax
from gnn_tax.baselines.zheng_li import LightGBM
from gnn_tax.errors import UserError
from gnn_tax.explain.explanation import explain
from gnn_tax.explain.graph_attribution import attribute_graph
from gnn_tax.explain.perturbation import ReceptiveField
from gnn_tax.explain.text import cause_records
from gnn_tax.export.neo4j import write_neo4j
from gnn_tax.features.f3 import f3_values
from gnn_tax.graph.days import UNDATED, to_day
from gnn_tax.graph.shuffle import permute_ties
from gnn_tax.graph.subgraph import k_hop_subgraph
from gnn_tax.graph.timeline import Timeline
from gnn_tax.inspection.counts import snapshot_on
from gnn_tax.inspection.summary import summarise
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.folder import read_tables
from gnn_tax.tables.write import write_tables
from tests.toy import toy

DAY = to_day("2019-01-01")
FRAMES = {name: frame for name, frame in toy(200).items() if name in ("enterprises", "relations", "events")}
ROWS = FRAMES["relations"].assign(undirected=True)


def flip(rows):
    return rows.rename(columns={"source_id": "target_id", "target_id": "source_id"})


def timeline_of(rows):
    return Timeline.from_tables(make_tables(**FRAMES | {"relations": rows}))


def triples(edges):
    return list(zip(edges.source.tolist(), edges.target.tolist(), edges.weight.tolist(), strict=True))


def small(*rows):
    columns = ["source_id", "target_id", "kind", "undirected", "weight", "valid_from"][: len(rows[0])]
    return make_tables(enterprises={"enterprise_id": list("abc")}, relations=pd.DataFrame(rows, columns=columns))


def test_the_way_round_that_rows_are_written_makes_no_difference(tmp_path):
    expected = timeline_of(ROWS)
    for rows in (flip(ROWS), pd.concat([ROWS[::2], flip(ROWS[1::2])]), pd.concat([flip(ROWS), ROWS])):
        assert timeline_of(rows).relations == expected.relations
    expected.save(tmp_path)
    assert Timeline.load(tmp_path).undirected == ["owns"]
    both_ways = timeline_of(pd.concat([ROWS, flip(ROWS)]).drop(columns="undirected"))
    assert both_ways.undirected == []
    assert triples(snapshot_on(expected, DAY).relations["owns"]) == triples(
        snapshot_on(both_ways, DAY).relations["owns"]
    )


def test_f3_counts_each_related_enterprise_once():
    directed, undirected = (
        f3_values(snapshot_on(timeline_of(ROWS.assign(undirected=flag)), DAY), np.arange(200), own_events=False)
        for flag in (False, True)
    )
    assert directed[1].sum() > 0
    np.testing.assert_array_equal(undirected, directed)


def test_both_directions_get_the_largest_weight_known_on_the_date():
    rows = ("a", "b", "partner", "yes", 1, "2010-01-01"), ("b", "a", "partner", "yes", 5, "2019-01-01")
    timeline = Timeline.from_tables(
        small(*rows, ("c", "c", "partner", "yes", 1, None), ("a", "c", "owns", "", 2, None))
    )
    for day, weight in ((DAY, 1), (DAY + 1, 5)):
        relations = snapshot_on(timeline, day).relations
        assert triples(relations["partner"]) == [(0, 1, weight), (1, 0, weight)]
        assert triples(relations["owns"]) == [(0, 2, 2)]


def test_shuffled_and_partial_graphs_stay_undirected():
    snapshot = snapshot_on(timeline_of(ROWS), DAY)
    edges, shuffled = snapshot.relations["owns"], permute_ties(snapshot, 0).relations["owns"]
    assert triples(shuffled) == sorted(triples(shuffled)) != triples(edges)
    assert np.bincount(shuffled.source).tolist() == np.bincount(edges.source).tolist()
    for some in (shuffled, k_hop_subgraph(snapshot, edges.source[0], 1, 50).relations["owns"]):
        assert some.undirected
        assert sorted((target, source, weight) for source, target, weight in triples(some)) == triples(some) != []


def test_an_edge_is_shown_once(tmp_path):
    tables = small(("b", "a", "partner", 1), ("a", "b", "partner", 1), ("c", "a", "partner", 1))
    summary = summarise(tables, enterprise="a")
    assert summary.sizes.edges.tolist() == [0, 2]
    assert "partner 2 of 2" in summary.caveats[0]
    assert [(tie.value, tie.related) for tie in summary.neighbourhood.ties] == [("undirected", 2)]
    timeline = Timeline.from_tables(tables)
    write_neo4j(timeline, snapshot_on(timeline, DAY), tmp_path)
    assert pd.read_csv(tmp_path / "relationships_PARTNER.csv").iloc[:, :2].values.tolist() == [["a", "b"], ["a", "c"]]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_declaration_survives_an_export(tmp_path, format):
    tables = small(("a", "b", "partner", True), ("a", "c", "owns", None))
    write_tables(tables, tmp_path, format)
    assert read_tables(tmp_path) == tables
    assert tables.relations["undirected"].to_pylist() == [True, False]


def test_a_layout_declares_a_whole_file(tmp_path):
    (tmp_path / "enterprises.csv").write_text("enterprise_id\na\nb\n")
    (tmp_path / "relations.csv").write_text("source_id,target_id,kind\na,b,owns\n")
    (tmp_path / "pairs.csv").write_text("one,two\na,b\n")
    columns = "{source_id: one, target_id: two, kind: {value: partner}, undirected: {value: 'yes'}}"
    (tmp_path / "layout.yaml").write_text(f"sources: [{{table: relations, files: pairs.csv, columns: {columns}}}]")
    timeline = Timeline.from_tables(read_tables(tmp_path))
    assert (list(timeline.relations), timeline.undirected) == (["owns", "partner"], ["partner"])


def test_spellings_of_yes_and_no():
    yes, no = ["Yes", " TRUE ", "1", "1.0", "是", "y"], ["no", "False", "0", "0,0", "否", "", "NULL", None]
    tables = small(*(("a", "b", f"kind{number}", word) for number, word in enumerate(yes + no)))
    assert tables.relations["undirected"].to_pylist() == [True] * len(yes) + [False] * len(no)
    with pytest.raises(UserError, match="row 1: `undirected` is 'both', which is not yes or no"):
        small(("a", "b", "partner", "both"))
    with pytest.raises(UserError, match=r"row 2: the kind `partner` is not marked `undirected`, as it is in .*row 1"):
        small(("a", "b", "partner", "yes"), ("a", "c", "partner", None))


def pairs(undirected):
    """Only the label of an enterprise that has a partner is 1."""
    ids = [f"e{number}" for number in range(400)]
    return make_tables(
        enterprises={"enterprise_id": ids},
        relations=pd.DataFrame(
            {"source_id": ids[:100], "target_id": ids[100:200], "kind": "partner", "undirected": undirected}
        ),
        labels={"enterprise_id": ids, "label": [1] * 200 + [0] * 200},
    )


@pytest.mark.parametrize(("undirected", "remedy"), [(True, "yes"), (False, "no")])
def test_a_fitted_model_holds_new_data_to_the_declaration(tmp_path, undirected, remedy):
    gnn_tax.fit(LightGBM(trees=5), gnn_tax.prepare(pairs(undirected))).save(tmp_path)
    fitted = gnn_tax.Fitted.load(tmp_path)
    assert len(fitted.predict(pairs(undirected), None)) == 400
    with pytest.raises(UserError, match=f"`undirected` column to {remedy}"):
        fitted.predict(pairs(not undirected), None)


def test_an_explanation_takes_out_both_directions():
    task = gnn_tax.prepare(pairs(True))
    fitted = gnn_tax.fit(LightGBM(trees=5), task)
    causes = attribute_graph(ReceptiveField(fitted, task.inputs, 0, UNDATED), 5)
    explanation = replace(explain(fitted, task.inputs, "e0", None), causes=causes)
    (tie,) = (record for record in cause_records(explanation) if record["type"] == "tie")
    assert tie["description"] == "partner with e100"
    assert tie["effect"] == causes.all_ties > 1
