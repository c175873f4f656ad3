"""The built-in features against NetworkX, dense algebra and plain counts, and under changes that must not matter."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from gnn_tax.api import FeatureSet, TaskSettings, prepare
from gnn_tax.features.feature_set import BUILT_IN
from gnn_tax.graph.adjacency import CLOSE_HOLDERS
from gnn_tax.ops import structure
from gnn_tax.samples.rows import Rows
from gnn_tax.tables.build import make_tables
from gnn_tax.tasks.task import active_enterprises
from tests.toy import TEST_DATE, toy, with_bad_past, with_labels, with_other_future

YEARLY = TaskSettings(horizon="1y")


def f4_frame(frames, day=TEST_DATE, **features):
    """The F4 columns of all active enterprises, by id."""
    task = prepare(make_tables(**frames), FeatureSet(**{"extra": "all"} | features), YEARLY)
    rows = active_enterprises(task.inputs.timeline, Rows.on(day.date(), np.zeros(1)).day[0])
    ids = task.inputs.timeline.ids.take(rows.enterprise).to_pylist()
    return task.inputs.frame(rows).filter(regex="^f4_").set_axis(ids)


class Known:
    """A toy data set's first training date, as NetworkX graphs and plain lists."""

    def __init__(self, seed):
        task = prepare(make_tables(**toy(260, seed)), FeatureSet(extra="all"))
        day = int(task.splits.train.day.min())
        self.snapshot = snapshot = task.inputs.snapshot(day)
        self.firms = np.flatnonzero(snapshot.exists).tolist()
        self.frame = task.inputs.frame(Rows.on(day, np.array(self.firms))).set_axis(self.firms)
        self.holders = {}
        for kind, links in snapshot.links.items():
            for firm, contact in zip(links.enterprise.tolist(), links.contact.tolist(), strict=True):
                self.holders.setdefault((kind, contact), set()).add(firm)
        owns = snapshot.relations["owns"]
        self.owns = list(zip(owns.source.tolist(), owns.target.tolist(), owns.weight, strict=True))
        self.graph, self.close = nx.empty_graph(self.firms), nx.empty_graph(self.firms)
        for graph in (self.graph, self.close):
            graph.add_edges_from(edge[:2] for edge in self.owns)
        for contact, held in self.holders.items():
            self.graph.add_edges_from((firm, contact) for firm in held if len(held) > 1)
            self.close.add_edges_from((a, b) for a in held for b in held if a < b and len(held) <= CLOSE_HOLDERS)
        assert max(map(len, self.holders.values())) > CLOSE_HOLDERS

    def decayed(self, half_life):
        events = self.snapshot.events["tax_arrears"]
        return np.bincount(events.enterprise, 0.5 ** (events.age / half_life), len(self.snapshot.exists))

    def others(self, firm, kind):
        return [list(held - {firm}) for (of, _), held in self.holders.items() if of == kind and {firm} < held]

    def check(self, column, of_firm, atol=1e-3):
        expected = np.array([of_firm(firm) for firm in self.firms], float)
        assert np.nanstd(expected) > 0
        np.testing.assert_allclose(self.frame[f"f4_{column}"], expected, rtol=1e-4, atol=atol)


@pytest.fixture(scope="module", params=range(3))
def known(request):
    return Known(request.param)


def mean(values):
    return np.mean(values) if len(values) else np.nan


def test_degrees(known):
    known.check("degrees_email_contacts", lambda f: sum(f in h for (k, _), h in known.holders.items() if k == "email"))
    known.check("degrees_email_shared_contacts", lambda firm: len(known.others(firm, "email")))
    known.check("degrees_email_largest", lambda firm: max(map(len, known.others(firm, "email")), default=0))
    known.check("degrees_email_smallest", lambda firm: min(map(len, known.others(firm, "email")), default=0))
    known.check("degrees_owns_out_related", lambda firm: sum(a == firm for a, _, _ in known.owns))
    known.check("degrees_owns_in_weight", lambda firm: sum(weight for _, b, weight in known.owns if b == firm))


def test_decayed(known):
    x = known.decayed(180)
    known.check("decayed_own_tax_arrears_decay180", lambda firm: x[firm])
    known.check("decayed_email_sum_tax_arrears_decay180", lambda f: sum(x[o].sum() for o in known.others(f, "email")))
    known.check(
        "decayed_email_mean_tax_arrears_decay180", lambda f: mean([x[o].mean() for o in known.others(f, "email")])
    )
    known.check("decayed_owns_in_mean_tax_arrears_decay180", lambda f: mean([x[a] for a, b, _ in known.owns if b == f]))


def test_neighbours(known):
    capital, industry = known.frame["f2_capital"], known.frame["f2_industry"]

    def share_alike(firm, met):
        return mean([pd.notna(industry[firm]) and industry[other] == industry[firm] for other in met])

    known.check(
        "neighbours_phone_mean_f2_capital", lambda f: mean([capital[o].mean() for o in known.others(f, "phone")])
    )
    known.check(
        "neighbours_owns_out_mean_f2_capital", lambda f: capital[[b for a, b, _ in known.owns if a == f]].mean()
    )
    known.check("neighbours_email_same_f2_industry", lambda f: share_alike(f, np.r_[[], *known.others(f, "email")]))
    known.check(
        "neighbours_owns_in_same_f2_industry", lambda f: share_alike(f, [a for a, b, _ in known.owns if b == f])
    )


def test_pagerank_is_networkx_s_up_to_one_factor(known):
    rank = nx.pagerank(known.graph, tol=1e-13, max_iter=1000)
    tied = [node for node, degree in known.graph.degree if degree]
    known.check("pagerank", lambda firm: rank[firm] / np.mean([rank[node] for node in tied]), atol=0)


def test_core(known):
    known.check("core_number", nx.core_number(known.graph).get)
    sizes = [len(nx.node_connected_component(known.graph, firm) & set(known.firms)) for firm in known.firms]
    assert known.frame["f4_core_component_size"].tolist() == sizes


def test_clustering(known):
    known.check("clustering_coefficient", nx.clustering(known.close).get, atol=1e-6)
    known.check("clustering_triangles", nx.triangles(known.close).get, atol=0)


@pytest.mark.parametrize("hops", [1, 2, 3])
def test_propagation(known, hops):
    walks = np.linalg.matrix_power(nx.to_numpy_array(known.close, known.firms), hops)
    np.fill_diagonal(walks, 0)
    sums, count = (pd.Series(walks @ x, known.firms) for x in (known.decayed(360)[known.firms], np.ones(len(walks))))
    known.check(f"propagation_hop{hops}_sum_tax_arrears_decay360", sums.get)
    known.check(f"propagation_hop{hops}_mean_tax_arrears_decay360", (sums / count).get)


def test_spectral_coordinates_are_the_leading_eigenvectors(known):
    nodes = [node for node, degree in known.graph.degree if degree]
    adjacency = nx.to_numpy_array(known.graph, nodes)
    scale = (adjacency.sum(1) + adjacency.sum(1).mean()) ** -0.5
    vectors = np.linalg.eigh(scale[:, None] * adjacency * scale)[1][:, ::-1] * scale[:, None] * len(nodes) ** 0.5
    for number in range(16):
        column = dict(zip(nodes, vectors[:, number] * np.sign((vectors[:, number] ** 3).sum()), strict=True))
        known.check(f"spectral_{number + 1}", lambda firm, column=column: column.get(firm, 0), atol=0.02)


def test_louvain_is_as_modular_as_networkx_s(known):
    nodes = list(known.graph)
    found = structure.louvain(nx.to_scipy_sparse_array(known.graph, nodes, float), np.zeros(len(nodes)))
    ours = [{node for node, one in zip(nodes, found, strict=True) if one == number} for number in set(found)]
    theirs = nx.community.louvain_communities(known.graph, seed=0)
    assert nx.community.modularity(known.graph, ours) > nx.community.modularity(known.graph, theirs) - 0.02


def groups_of_phones():
    """Groups of 8 to 19 that share two phones, and a ring of single relations between the groups."""
    frames, group = toy(162), np.repeat(np.arange(12), np.arange(8, 20))
    ids = frames["enterprises"]["enterprise_id"].to_numpy()
    links = [pd.DataFrame({"enterprise_id": ids, "kind": "desk", "value": group + 100 * side}) for side in (1, 2)]
    first = ids[np.searchsorted(group, range(12))]
    ring = pd.DataFrame({"source_id": first, "target_id": np.roll(first, 1), "kind": "owns"})
    changed = {"enterprises": frames["enterprises"].assign(founded="2000-01-01"), "links": pd.concat(links)}
    return frames | changed | {"relations": ring}, pd.Series(group, ids)


def test_community_finds_planted_groups_and_the_rate_of_their_other_members():
    frames, group = groups_of_phones()
    found, events = f4_frame(frames, extra="community").loc[group.index], frames["events"]
    ever = group.index.isin(events.query("kind == 'tax_arrears' and date < @TEST_DATE")["enterprise_id"])
    size, total = (pd.Series(ever, group.index).groupby(group).transform(how) for how in ("size", "sum"))
    np.testing.assert_array_equal(found["f4_community_size"], size)
    np.testing.assert_allclose(found["f4_community_mean_tax_arrears_ever"], (total - ever) / (size - 1), rtol=1e-6)


def test_spectral_coordinates_keep_their_meaning_as_the_graph_grows():
    frames, group = groups_of_phones()
    late = pd.DataFrame({"enterprise_id": [f"a{number}" for number in range(12)], "founded": "2019-03-01"})
    frames["enterprises"] = pd.concat([frames["enterprises"], late])
    frames["links"] = pd.concat([frames["links"], late[["enterprise_id"]].assign(kind="desk", value=range(100, 112))])
    before, after = (f4_frame(frames, pd.Timestamp(day), extra="spectral") for day in ("2016-01-01", "2020-01-01"))
    assert np.corrcoef(before.to_numpy().ravel(), after.loc[before.index].to_numpy().ravel())[0, 1] > 0.99
    centres = before.groupby(group).mean().to_numpy()
    nearest = after.loc[late["enterprise_id"]].to_numpy() @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T
    assert nearest.argmax(1).tolist() == list(range(12))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("features", [{}, {"shuffle_links": True, "window": "2y"}])
def test_no_column_depends_on_the_future(seed, features):
    frames = with_labels(toy(200, seed), "trust_breaking")
    before, after = (f4_frame(some, **features) for some in (frames, with_other_future(frames, seed=seed)))
    assert {name.split("_")[1] for name in before} == set(BUILT_IN)
    pd.testing.assert_frame_equal(after.loc[before.index], before, check_exact=True)


@pytest.mark.parametrize("seed", range(3))
def test_no_bit_depends_on_own_events_or_labels(seed):
    frames = with_labels(toy(200, seed, "graph"), "trust_breaking")
    before = f4_frame(frames, own_events=False)
    for firm in before["f4_clustering_triangles"].nlargest(3).index:
        after = f4_frame(with_bad_past(frames, firm), own_events=False)
        pd.testing.assert_series_equal(after.loc[firm], before.loc[firm], check_exact=True)
        changed = (after.ne(before) & before.notna()).any()
        assert {name.split("_")[1] for name in changed.index[changed]} == {"decayed", "community", "propagation"}


def test_no_column_depends_on_the_order_of_rows_or_on_what_ids_and_contacts_are_called():
    frames = toy(200)
    before = f4_frame(frames)
    shuffled = {name: frame.sample(frac=1, random_state=0) for name, frame in frames.items()}
    pd.testing.assert_frame_equal(f4_frame(shuffled), before, check_exact=True)
    renamed = {
        name: frame.assign(**{key: frame[key].str[::-1] for key in frame if key.endswith("_id")})
        for name, frame in frames.items()
    }
    renamed["links"]["value"] = renamed["links"]["value"].str.replace("box1", "zbox1").str.replace("son2", "son02")
    after = f4_frame(renamed).rename(index=lambda name: name[::-1]).loc[before.index]
    pd.testing.assert_frame_equal(after, before, atol=0.01, rtol=1e-4)


def test_they_obey_the_feature_set_and_do_not_need_f3():
    frames = toy(200)
    links, events = frames["links"], frames["events"]
    recent = events[(events["kind"] == "tax_arrears") & (events["date"] >= TEST_DATE - pd.DateOffset(years=2))]
    found = f4_frame(frames, links=["phone"], events=["tax_arrears"], window="2y", f3=False)
    cut = with_labels(frames, "tax_arrears")["labels"], links[links["kind"] == "phone"], recent
    old = events[events["kind"] == "tax_arrears"].nsmallest(1, "date")  # or the kind would be too new to be shown
    few = frames | {"labels": cut[0], "links": cut[1], "events": pd.concat([old, cut[2]]), "relations": None}
    pd.testing.assert_frame_equal(found, f4_frame(few, window="2y")[found.columns])
    assert not [name for name in found if "email" in name or "owns" in name or "trust" in name]
    true, null = (f4_frame(frames, shuffle_links=shuffle) for shuffle in (False, True))
    assert true["f4_degrees_email_contacts"].equals(null["f4_degrees_email_contacts"])
    assert not true["f4_pagerank"].equals(null["f4_pagerank"])


@pytest.mark.parametrize("absent", [("links", "relations"), ("events",), ("links", "relations", "events")])
def test_they_run_without_ties_or_events(absent):
    found = f4_frame({name: frame for name, frame in with_labels(toy(120)).items() if name not in absent}, events=[])
    assert found["f4_pagerank"].notna().all()
    assert (found["f4_core_number"] == 0).all() == ("links" in absent)


def test_a_hub_of_everybody_is_not_written_out():
    size = 60_000
    ids = [f"e{number}" for number in range(size)]
    tables = make_tables(
        enterprises=pd.DataFrame({"enterprise_id": ids}),
        links=pd.DataFrame({"enterprise_id": ids, "kind": "desk", "value": "agent"}),
        events=pd.DataFrame({"enterprise_id": ids[:10], "kind": "tax_arrears", "date": "2019-01-01"}),
        labels=pd.DataFrame({"enterprise_id": ids, "label": np.arange(size) % 2}),
    )
    task = prepare(tables, FeatureSet(extra="all", known_labels=True), TaskSettings(as_of="2020-01-01"))
    frame = task.inputs.frame(task.splits.test)
    assert (frame[["f4_community_size", "f4_core_component_size"]] == size).all(axis=None)
