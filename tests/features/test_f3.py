import numpy as np
import pandas as pd
import pytest

from gnn_tax.errors import UserError
from gnn_tax.features.inputs import make_inputs
from gnn_tax.graph.days import to_day
from gnn_tax.graph.timeline import Timeline
from gnn_tax.inspection.summary import summarise
from gnn_tax.ops import related
from gnn_tax.samples.rows import Rows
from gnn_tax.tables.build import make_tables

DAYS = pd.date_range("2020-01-01", periods=8)


def random_frames(random):
    size = random.integers(2, 25)
    ids = np.array([f"e{number:02d}" for number in range(size)])

    def days(count, empty):
        return pd.Series(random.choice(DAYS, count), dtype="datetime64[us]").where(random.random(count) >= empty)

    def valid(count):
        start = days(count, 0.5)
        end = days(count, 0.5)
        return {"valid_from": start, "valid_to": end.where(~(end < start))}

    links, relations, events = random.choice([0, 10, 150]), random.choice([0, 30]), random.integers(1, 40)
    frames = {
        "enterprises": pd.DataFrame({"enterprise_id": ids, "founded": days(size, 0.7)}),
        "events": pd.DataFrame(
            {
                "enterprise_id": random.choice(ids, events),
                "kind": random.choice(["a", "b"], events),
                "date": days(events, 0),
            }
        ),
    }
    if links:
        value = [f"v{number}" for number in random.integers(0, random.integers(1, 20), links)]
        kind = random.choice(["line", "desk"], links)
        frames["links"] = pd.DataFrame(
            {"enterprise_id": random.choice(ids, links), "kind": kind, "value": value, **valid(links)}
        )
    if relations:
        ends = {"source_id": random.choice(ids, relations), "target_id": random.choice(ids, relations)}
        frames["relations"] = pd.DataFrame({**ends, "kind": "owns", **valid(relations)})
    return frames


def brute_force(frames, as_of, me):
    exists = {row.enterprise_id for row in frames["enterprises"].itertuples() if not row.founded >= as_of}

    def visible(name):
        rows = frames[name].itertuples() if name in frames else []
        return [row for row in rows if not row.valid_from >= as_of and not row.valid_to < as_of]

    links, tied = visible("links"), {"line": set(), "desk": set(), "owns": set()}
    for mine in (row for row in links if row.enterprise_id == me):
        tied[mine.kind] |= {row.enterprise_id for row in links if (row.kind, row.value) == (mine.kind, mine.value)}
    for row in visible("relations"):
        if me in (row.source_id, row.target_id):
            tied["owns"] |= {row.source_id, row.target_id}
    tied = {kind: (others & exists) - {me} if me in exists else set() for kind, others in tied.items()}
    past = [row for row in frames["events"].itertuples() if row.date < as_of]
    expected = {f"f3_{kind}_related": len(others) for kind, others in tied.items()}
    for kind, others in {**tied, "own": {me} & exists}.items():
        for event in "ab":
            total = sum(row.kind == event and row.enterprise_id in others for row in past)
            expected |= {f"f3_{kind}_{event}_total": total, f"f3_{kind}_{event}_mean": total / max(len(others), 1)}
    return expected


@pytest.mark.parametrize("seed", range(40))
def test_f3_equals_a_brute_force_count(seed):
    random = np.random.default_rng(seed)
    frames, as_of = random_frames(random), random.choice(DAYS[1:].tolist())
    timeline = Timeline.from_tables(make_tables(**frames))
    inputs = make_inputs(timeline, "f3")
    frame = inputs.frame(Rows.on(to_day(as_of), np.arange(timeline.size)))
    kinds = len(timeline.events)
    assert frame.shape[1] == kinds + (len(timeline.links) + len(timeline.relations)) * (1 + 2 * kinds)
    for me, row in zip(timeline.ids.to_pylist(), frame.to_dict("records"), strict=True):
        expected = brute_force(frames, as_of, me)
        assert row == {name: expected[name] for name in row}


@pytest.mark.parametrize("seed", range(10))
def test_sums_are_exact_when_done_in_blocks(seed, monkeypatch):
    monkeypatch.setattr(related, "_BLOCK", 50)
    random = np.random.default_rng(seed)
    member = random.random((80, 30)) < random.uniform(0.02, 0.4, 30)
    values = random.integers(0, 5, (80, 3))
    tied = (member @ member.T) & ~np.eye(80, dtype=bool)
    np.testing.assert_array_equal(related.sum_over_links(*member.nonzero(), values.T).T, tied @ values)


def test_two_huge_hubs_are_not_written_out():
    size = 200_000
    contact = np.stack([np.zeros(size, int), np.ones(size, int), 2 + np.arange(size) // 2], 1).ravel()
    totals = related.sum_over_links(np.repeat(np.arange(size), 3), contact, np.ones((1, size), np.int32))
    assert (totals == size - 1).all()


def exact_sums(member, values):
    tied = (member.astype(np.float32) @ member.T.astype(np.float32) > 0) & ~np.eye(len(member), dtype=bool)
    return tied @ values


@pytest.mark.parametrize("seed", range(12))
def test_sums_are_exact_with_overlapping_hubs_and_enterprises_of_many_contacts(seed, monkeypatch):
    monkeypatch.setattr(related, "_MAX_HUBS", 3 + seed % 6)
    monkeypatch.setattr(related, "_BLOCK", 500)
    tables, table_of_sets = [], related._overcount_at_hubs
    monkeypatch.setattr(related, "_overcount_at_hubs", lambda *given: tables.append(1) or table_of_sets(*given))
    random = np.random.default_rng(seed)
    member = random.random((400, 160)) < random.permutation(np.r_[np.full(7, 0.3), np.full(153, 0.01)])
    member[:4] |= random.random((4, 160)) < 0.6
    values = random.integers(0, 5, (400, 3)) / (1, 8)[seed % 2]
    np.testing.assert_array_equal(related.sum_over_links(*member.nonzero(), values.T).T, exact_sums(member, values))
    assert tables


def test_twins_and_twenty_hubs_need_no_more_pairs_than_links(monkeypatch):
    monkeypatch.setattr(related, "_MAX_MARKS", 0)
    monkeypatch.setattr(related, "_MAX_STEPS", 100_000)
    twins = related.sum_over_links(
        np.repeat([0, 1], 15_000), np.tile(np.arange(15_000), 2), np.array([[1, 10, 100]], np.int32)
    )
    assert twins.tolist() == [[10, 1, 0]]
    member = np.random.default_rng(0).random((20_000, 20)) < 0.3
    found = related.sum_over_links(*member.nonzero(), np.ones((1, len(member)), np.int32))[0]
    assert found[:50].tolist() == [max(member[:, row].any(1).sum() - 1, 0) for row in member[:50]]


def test_a_worse_overlap_is_refused_by_the_contacts_names_and_can_still_be_inspected(monkeypatch):
    monkeypatch.setattr(related, "_MAX_STEPS", 1000)
    enterprise, contact = (np.random.default_rng(0).random((60, 12)) < 0.5).nonzero()
    ids = np.array([f"e{number:02d}" for number in range(60)])
    hubs = pd.DataFrame({"enterprise_id": ids[enterprise], "kind": "desk", "value": [f"hub{c}" for c in contact]})
    links = pd.concat([hubs, pd.DataFrame({"enterprise_id": ids, "kind": "desk", "value": ids})])
    tables = make_tables(enterprises=pd.DataFrame({"enterprise_id": ids}), links=links)
    with pytest.raises(UserError, match=r"kind desk .* costliest are hub\d+(, hub\d+){4}\. "):
        make_inputs(Timeline.from_tables(tables), "f3").frame(Rows.on("2020-01-01", np.arange(60)))
    summary = summarise(tables)
    assert summary.derived is None and "costliest are hub" in summary.caveats[0] and len(summary.hubs)
