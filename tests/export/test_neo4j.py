"""No Neo4j server runs here. The files are held to its documented format, and the Cypher runs on ladybug."""

import csv
import os
import re
import subprocess
from datetime import date

import numpy as np
import pandas as pd
import pytest

from gnn_tax.export.neo4j import write_neo4j
from gnn_tax.features.f3 import f3_names, f3_values
from gnn_tax.graph.days import to_day
from gnn_tax.graph.timeline import Timeline
from gnn_tax.inspection.counts import derived_relations, snapshot_on
from gnn_tax.tables.build import make_tables
from tests.toy import toy

FIELD = re.compile(r"(\w*):(?:(ID|START_ID|END_ID)\((\w+)\)|(LABEL|TYPE|string|double|date))")
PARSE = {"string": str, "double": float, "date": date.fromisoformat}
AS_OF = "2019-01-01"


def export(frames, folder, as_of=AS_OF):
    timeline = Timeline.from_tables(make_tables(**frames))
    snapshot = snapshot_on(timeline, to_day(as_of))
    write_neo4j(timeline, snapshot, folder)
    return timeline, snapshot


def import_options(folder):
    """Runs import.sh against a stand-in for neo4j-admin that prints its arguments."""
    (folder / "bin").mkdir(exist_ok=True)
    (folder / "bin/neo4j-admin").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (folder / "bin/neo4j-admin").chmod(0o755)
    environment = os.environ | {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
    words = subprocess.check_output(["sh", folder / "import.sh", "tax"], env=environment, text=True).splitlines()
    assert words[:4] == ["database", "import", "full", "tax"]
    return [word.split("=") for word in words[4:]]


def read(folder):
    """{label: (ids, properties)} and {type: (label of the ends, pairs of ids)}, refusing what the importer would."""
    nodes, edges = {}, {}
    for option, name in import_options(folder):
        if option == "--multiline-fields":
            continue
        with (folder / name).open(newline="", encoding="utf-8") as stream:
            header, *rows = csv.reader(stream, strict=True)
        fields = [FIELD.fullmatch(field).groups() for field in header]
        cells = {role or kind: (space, [row[n] for row in rows]) for n, (_, role, space, kind) in enumerate(fields)}
        assert all(len(row) == len(header) for row in rows)
        properties = {
            key: [PARSE[kind or "string"](row[n]) if row[n] else None for row in rows]
            for n, (key, _, _, kind) in enumerate(fields)
            if key
        }
        assert len(properties) == sum(bool(field[0]) for field in fields)
        if option == "--nodes":
            label, ids = cells["ID"]
            assert len(set(ids)) == len(ids) and all(ids) and set(cells["LABEL"][1]) <= {label}
            nodes[label] = ids, properties
        else:
            (start_space, starts), (end_space, ends) = cells["START_ID"], cells["END_ID"]
            assert set(starts) <= set(nodes[start_space][0]) and set(ends) <= set(nodes[end_space][0])
            kind = name.removeprefix("relationships_").removesuffix(".csv")
            assert set(cells["TYPE"][1]) <= {kind}
            edges[kind] = end_space, list(zip(starts, ends, strict=True))
    return nodes, edges


def statements(path):
    return [statement for statement in path.read_text("utf-8").split(";") if statement.strip()]


def run_cypher(folder):
    """F3 by the exported Cypher, and the number of relations of each derived type."""
    ladybug = pytest.importorskip("ladybug")
    database = ladybug.Database(":memory:", buffer_pool_size=2**29, max_db_size=2**30, max_num_threads=1)
    run = ladybug.Connection(database).execute
    nodes, edges = read(folder)
    for label, (ids, properties) in nodes.items():
        key = next(iter(properties))
        run(f"CREATE NODE TABLE `{label}`({key} STRING PRIMARY KEY)")
        for value in ids:
            run(f"CREATE (:`{label}` {{{key}: $value}})", {"value": value})
    for kind, (label, pairs) in edges.items():
        run(f"CREATE REL TABLE `{kind}`(FROM Enterprise TO `{label}`)")
        key = next(iter(nodes[label][1]))
        match = f"MATCH (a:Enterprise {{enterprise_id: $a}}), (b:`{label}` {{{key}: $b}})"
        for a, b in pairs:
            run(f"{match} CREATE (a)-[:`{kind}`]->(b)", {"a": a, "b": b})
    sizes = {}
    for statement in statements(folder / "derived.cypher"):
        # Unlike Neo4j, ladybug needs each type of relation declared.
        kind, end = re.search(r"MERGE \(a\)-\[:`(\w+)`\]->\((\w)\)", statement).groups()
        label = re.search(rf"\({end}:`?(\w+)", statement)[1]
        run(f"CREATE REL TABLE `{kind}`(FROM Enterprise TO `{label}`)")
        run(statement)
        sizes[kind] = run(f"MATCH ()-[r:`{kind}`]->() RETURN count(r)").get_next()[0]
    results = [run(query) for query in statements(folder / "f3.cypher")]
    frames = [pd.DataFrame(r.get_all(), columns=r.get_column_names()).set_index("enterprise_id") for r in results]
    return pd.concat(frames, axis=1).sort_index(), sizes


def our_f3(timeline, snapshot):
    rows = np.flatnonzero(snapshot.exists)
    names = f3_names([*snapshot.links, *snapshot.relations], list(snapshot.events), True)
    return pd.DataFrame(f3_values(snapshot, rows, True).T, timeline.ids.take(rows).to_pylist(), names)


def test_the_cypher_gives_our_f3(tmp_path):
    frames = toy(80)
    # Several shared phones, and a relation in both directions, must count a neighbour once.
    phones = frames["links"].query("kind == 'phone'").iloc[:20]
    frames["links"] = pd.concat([frames["links"], phones.assign(value="13702468135")])
    back = frames["relations"].iloc[:8].rename(columns={"source_id": "target_id", "target_id": "source_id"})
    frames["relations"] = pd.concat([frames["relations"], back])
    timeline, snapshot = export(frames, tmp_path)
    theirs, sizes = run_cypher(tmp_path)
    ours = our_f3(timeline, snapshot)
    assert (ours.sum() > 0).all()
    pd.testing.assert_frame_equal(theirs[ours.columns].astype(float), ours, check_names=False)
    assert set(theirs) == set(ours)
    ties, ends = ("PHONE", "EMAIL", "LEGAL_PERSON"), ("RELATED", "TAX_ARREARS", "TRUST_BREAKING")
    assert {f"{tie}_{end}" for tie in ties for end in ends} < set(sizes)
    assert list(sizes.values()) == derived_relations(timeline, snapshot).to_numpy().ravel().tolist()


def test_users_text_stays_text(tmp_path):
    frames = toy(40)
    kinds = {"phone": "共用 电话", "email": "owner's `e-mail`; \\u0060 (old)", "legal_person": "共用/电话"}
    frames["links"]["kind"] = frames["links"]["kind"].map(kinds)
    frames["enterprises"]["name"] = name = 'A "B", C\\\nD'
    frames["enterprises"][["ratio: debt/equity", "ratio debt equity"]] = [1.5, 2.5]
    timeline, snapshot = export(frames, tmp_path)
    properties = read(tmp_path)[0]["Enterprise"][1]
    assert set(properties["name"]) == {name}
    assert {properties["ratio_debt_equity"][0], properties["ratio_debt_equity_2"][0]} == {1.5, 2.5}
    assert ["--multiline-fields", "true"] in import_options(tmp_path)
    theirs, ours = run_cypher(tmp_path)[0], our_f3(timeline, snapshot)
    assert sorted(theirs.astype(float).sum()) == pytest.approx(sorted(ours.sum()))


@pytest.mark.parametrize("as_of", ["2013-01-01", AS_OF])
def test_the_files_hold_only_the_past(tmp_path, as_of):
    frames = toy(200)
    export(frames, tmp_path, as_of)
    nodes, _ = read(tmp_path)
    firms = frames["enterprises"].query("founded < @as_of")
    assert nodes["Enterprise"][0] == sorted(firms.enterprise_id)
    assert firms.closed.notna().any() and not any(nodes["Enterprise"][1]["closed"])
    events = frames["events"].query("kind == 'tax_arrears' and date < @as_of")
    exported = nodes["TaxArrears"][1]
    assert sorted(zip(exported["date"], exported["amount"], strict=True)) == sorted(
        zip(events.date.dt.date, events.amount, strict=True)
    )
