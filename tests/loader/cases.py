"""Toy tasks with awkward ties, and what a batch must hold, worked out from snapshots and the tables' rows."""

from functools import cache

import numpy as np
import pandas as pd
import torch

import gnn_tax
from gnn_tax.graph.days import PAST, UNDATED
from gnn_tax.graph.hetero import to_hetero_data
from gnn_tax.ops.tensor.decay import decay_weights, log_scale, sum_events
from gnn_tax.samples.rows import Rows
from gnn_tax.tables.build import make_tables
from tests.toy import dates, toy, with_labels

YEARLY = gnn_tax.TaskSettings(horizon="1y")


@cache
def tangled(size=120, seed=0):
    """Ties that overlap, end, lack dates and precede a founding, and labels on many dates, some before a founding."""
    random, frames = np.random.default_rng(seed), with_labels(toy(size, seed))
    enterprises = frames["enterprises"]
    enterprises.loc[::3, "founded"] = dates(random, len(enterprises[::3]), "2013-01-01")
    enterprises.loc[::10, "founded"] = pd.NaT
    enterprises.loc[::7, "region"] = None

    def redated(frame):
        start = dates(random, len(frame), "2012-01-01")
        end = start + pd.to_timedelta(random.integers(0, 1500, len(frame)), unit="D")
        # Bounds on the samples' own dates, and a day before them.
        edge = pd.to_datetime([f"{year}-01-01" for year in start.year]) - pd.to_timedelta(start.day % 2, unit="D")
        start, end = start.where(start.month > 2, edge), end.where(start.month != 3, edge + pd.DateOffset(years=1))
        some = random.random((2, len(frame)))
        return frame.assign(valid_from=start.where(some[0] < 0.8), valid_to=end.where(some[1] < 0.7))

    links, relations = frames["links"], frames["relations"]
    frames["links"] = pd.concat([redated(links), redated(links[::2]), redated(links[::6])], ignore_index=True)
    relations = pd.concat([relations] * 4 + [relations.assign(source_id=relations["source_id"].iloc[0])])
    frames["relations"] = redated(relations).assign(weight=random.uniform(-1, 9, len(relations)).round(2))
    events = frames["events"]
    early = events.sample(150, replace=True, random_state=seed).assign(date=dates(random, 150))
    early["enterprise_id"] = random.choice(enterprises["enterprise_id"][:40], 150)
    early.loc[early["date"].dt.month == 1, "date"] = pd.Timestamp("2020-01-01")
    frames["events"] = pd.concat([events, early], ignore_index=True)
    frames["history"] = frames["history"].sample(frac=0.6, random_state=seed)
    frames["history"]["grade"] = random.choice(["a", "b", None], len(frames["history"]))
    everyone = pd.MultiIndex.from_product([enterprises["enterprise_id"], frames["labels"]["as_of"].unique()])
    labels = everyone.to_frame(index=False, name=["enterprise_id", "as_of"])
    return frames | {"labels": labels.assign(label=(random.random(len(labels)) < 0.3).astype(int))}


def undated(frames):
    """The same without any date."""
    labels = frames["labels"].drop_duplicates("enterprise_id").drop(columns="as_of")
    ties = {name: frames[name].drop(columns=["valid_from", "valid_to"]) for name in ("links", "relations")}
    return ties | {"enterprises": frames["enterprises"].drop(columns=["founded", "closed"]), "labels": labels}


def with_payments(frames, seed):
    """Events in pairs of one day and two amounts, each with a later date by which the timeline sorts them."""
    events = pd.concat([frames["events"], frames["events"].assign(amount=frames["events"]["amount"] + 500)])
    paid = dates(np.random.default_rng(seed), len(events)) + pd.DateOffset(years=20)
    events.insert(0, "acquitted", paid.strftime("%Y-%m-%d"))
    return frames | {"events": events.reset_index(drop=True)}


def prepare(frames, protocol="temporal", **features):
    settings = YEARLY if "as_of" in frames.get("labels", ()) else None
    return gnn_tax.prepare(make_tables(**frames), gnn_tax.FeatureSet(**features), settings, protocol)


def signed_log(values):
    return values.sign() * values.abs().log1p()


def reference_graph(task, day):
    """The snapshot with `x`, `edge_attr` and every enterprise of the register, by other code than the loader's."""
    inputs, encoder = task.inputs, task.graph_encoder
    size = inputs.timeline.size
    graph = to_hetero_data(inputs.snapshot(day), also=np.arange(size))
    columns = [encoder.attributes.dense(inputs.attributes(Rows.on(day, np.arange(size))))]
    for kind in graph.event_kinds:
        decayed = decay_weights(graph[kind].age)
        attributes = encoder.events[kind].dense(inputs.event_attributes(kind, graph[kind].n_id.numpy()))
        graph[kind].x = torch.cat([decayed, attributes], 1)
        columns.append(log_scale(sum_events(decayed, graph["enterprise", "has", kind].edge_index[0], size)))
        attribute = torch.cat([decayed, torch.full((len(decayed), 1), np.log(2))], 1)
        graph["enterprise", "has", kind].edge_attr = graph[kind, "of", "enterprise"].edge_attr = attribute
    graph.event_columns = slice(columns[0].shape[1], sum(part.shape[1] for part in columns))
    for kind in graph.link_kinds:
        enterprise, contact = graph["enterprise", "has", kind].edge_index
        graph[kind].x = torch.bincount(contact).float().log()[:, None]
        columns.append(torch.bincount(enterprise, minlength=size).log1p()[:, None])
        attribute = _tie_attributes(inputs, inputs.timeline.links[kind], enterprise, graph[kind].n_id[contact], 1, day)
        graph["enterprise", "has", kind].edge_attr = graph[kind, "of", "enterprise"].edge_attr = attribute
    weights = []
    for kind in graph.relation_kinds:
        both = graph["enterprise", kind, "enterprise"], graph["enterprise", f"rev_{kind}", "enterprise"]
        table = inputs.timeline.relations[kind]
        for edges in both:
            edges.edge_attr = _tie_attributes(inputs, table, *both[0].edge_index, edges.edge_weight, day)
            columns.append(torch.bincount(edges.edge_index[1], minlength=size).log1p()[:, None])
            weights.append(signed_log(torch.bincount(edges.edge_index[1], edges.edge_weight, size))[:, None])
    graph["enterprise"].x = torch.cat(columns + weights, 1).float()
    return graph


def _tie_attributes(inputs, table, source, target, weight, day):
    rows = table.to_pandas()
    rows = rows if day == UNDATED else rows[(rows["start"] < day) & (rows["end"] >= day)]
    earliest = rows.groupby(list(rows.columns[:2]))["start"].min().to_dict()
    start = torch.tensor([earliest.get(pair, PAST) for pair in zip(source.tolist(), target.tolist(), strict=True)])
    decayed = decay_weights((inputs.timeline.today(day) - start).float()) * (start > PAST)[:, None]
    return torch.cat([decayed, signed_log(weight * torch.ones(len(start)))[:, None]], 1)


def contents(graph, nodes=None, edges=None):
    """The features of the masked nodes and edges, by type and `n_id`. Nothing may be there twice."""
    found, count = {}, 0
    for name, store in graph.node_items():
        keep = slice(None) if nodes is None else nodes[name]
        found |= {(name, node): x for node, x in zip(store.n_id[keep].tolist(), store.x[keep].tolist(), strict=True)}
        count += len(store.n_id[keep])
    for name, store in graph.edge_items():
        keep = slice(None) if edges is None else edges[name]
        source, target = (
            graph[end].n_id[index[keep]].tolist() for end, index in zip(name[::2], store.edge_index, strict=True)
        )
        found |= {(name, *pair): x for *pair, x in zip(source, target, store.edge_attr[keep].tolist(), strict=True)}
        count += len(source)
    assert len(found) == count
    return found


def subgraph_of(batch, sample):
    nodes = {name: store.batch == sample for name, store in batch.node_items()}
    edges = {name: nodes[name[2]][store.edge_index[1]] for name, store in batch.edge_items()}
    assert all(nodes[name[0]][batch[name].edge_index[0, keep]].all() for name, keep in edges.items())
    return contents(batch, nodes, edges)


def assert_same_contents(found, expected, edge_columns=slice(None)):
    assert found.keys() == expected.keys()

    def values(some):
        return [value for key in expected for value in (some[key][edge_columns] if len(key) == 3 else some[key])]

    np.testing.assert_allclose(values(found), values(expected), rtol=1e-5, atol=1e-5)


def assert_same_batches(first, second, ignore=()):
    for one, other in zip(first, second, strict=True):
        assert one.metadata() == other.metadata()
        for store, again in zip(one.stores, other.stores, strict=True):
            for name in set(store.keys()) - set(ignore):
                torch.testing.assert_close(store[name], again[name], rtol=1e-6, atol=1e-6, check_device=False)
