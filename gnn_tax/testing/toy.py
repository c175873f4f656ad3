"""Small data sets with all the tables and a known signal, as pandas frames for `make_tables(**frames)`."""

import numpy as np
import pandas as pd

from gnn_tax.features.feature_set import FeatureSet

# By the table's name.
Frames = dict[str, pd.DataFrame]

YEARS = range(2015, 2021)
TEST_DATE = pd.Timestamp("2020-01-01")


def dates(random: np.random.Generator, size: int, start: str = "2014-01-01", end: str = "2020-12-31") -> pd.Index:
    """Draw `size` dates with `random`, from `start` to `end` inclusive."""
    first, last = pd.Timestamp(start), pd.Timestamp(end)
    return first + pd.to_timedelta(random.integers(0, (last - first).days + 1, size), unit="D")


def toy(size: int = 400, seed: int = 0, signal: str = "attribute") -> Frames:
    """Make up enterprises with ties, events, indicators and history from 2014 to 2020.

    Args:
        size: The number of enterprises.
        seed: The seed of every draw.
        signal: What decides the chance of `tax_arrears`: `attribute` (an enterprise's own `debt`), `graph` (the group
            that shares its phone) or `none`.
    """
    random = np.random.default_rng(seed)
    ids = np.array([f"e{number:05d}" for number in random.permutation(size)])
    group = np.arange(size) // 8
    enterprises = pd.DataFrame(
        {
            "enterprise_id": ids,
            "name": [f"企业{number}" for number in range(size)],
            "founded": dates(random, size, "1985-01-01", "2020-12-31"),
            "closed": dates(random, size, "2021-01-01", "2022-12-31").where(random.random(size) < 0.1),
            "region": random.choice(["north", "south", "east"], size),
            "industry": random.choice(np.array(["trade", "build", "farm", None]), size),
            "debt": random.normal(size=size).round(3),
            "capital": np.where(random.random(size) < 0.1, np.nan, random.lognormal(5, 1, size).round(1)),
        }
    )

    def links(kind: str, who: np.ndarray, value: list[str], dated: float) -> pd.DataFrame:
        frame = pd.DataFrame({"enterprise_id": ids[who], "kind": kind, "value": value})
        start = dates(random, len(who)).where(random.random(len(who)) < dated)
        end = start + pd.to_timedelta(random.integers(200, 2000, len(who)), unit="D")
        return frame.assign(valid_from=start, valid_to=end.where(random.random(len(who)) < 0.5))

    everyone, some = np.arange(size), random.integers(0, size, size)
    pairs = random.integers(0, size, (2, size // 4))
    pairs = pairs[:, pairs[0] != pairs[1]]
    chance = {
        "attribute": np.where(enterprises["debt"] > 0.8, 0.6, 0.03),
        "graph": np.where(random.random(group[-1] + 1)[group] < 0.25, 0.35, 0.005),
        "none": np.full(size, 0.15),
    }[signal]
    events = []
    for year in [2014, *YEARS]:
        for kind, rate in (("tax_arrears", chance), ("trust_breaking", 0.05)):
            who = np.flatnonzero(random.random(size) < rate)
            who = np.r_[who, who[random.random(len(who)) < 0.3]]
            when = dates(random, len(who), f"{year}-01-01", f"{year}-12-31")
            frame = pd.DataFrame({"enterprise_id": ids[who], "kind": kind, "date": when})
            frame = frame.assign(
                amount=random.lognormal(8, 1, len(who)).round(2), tax=random.choice(["vat", "land"], len(who))
            )
            events.append(frame[when > enterprises["founded"].to_numpy()[who]])
    events.append(events[0].iloc[:1].assign(date=pd.Timestamp("2020-12-31")))
    return {
        "enterprises": enterprises,
        "links": pd.concat(
            [
                links("phone", everyone, [f"139{number + 10_203_040}" for number in group], 0.1),
                links("email", some, [f"box{number}@firm.cn" for number in random.zipf(1.5, size) % size], 0.5),
                links("legal_person", everyone, [f"person{number}" for number in random.integers(0, size, size)], 0.3),
            ],
            ignore_index=True,
        ),
        "relations": pd.DataFrame(
            {
                "source_id": ids[pairs[0]],
                "target_id": ids[pairs[1]],
                "kind": "owns",
                "valid_from": dates(random, pairs.shape[1], "2008-01-01"),
                "weight": np.round(random.uniform(0.1, 1, pairs.shape[1]), 2),
            }
        ),
        "events": pd.concat(events, ignore_index=True),
        "macro": pd.DataFrame(
            [(region, year, round(random.normal(5), 2)) for region in ("north", "south") for year in range(2013, 2022)],
            columns=["region", "year", "growth"],
        ),
        "history": pd.concat(
            [
                pd.DataFrame(
                    {"enterprise_id": ids, "date": pd.Timestamp(f"{year}-06-30"), "sales": random.random(size)}
                )
                for year in range(2013, 2021)
            ],
            ignore_index=True,
        ),
    }


def with_labels(frames: Frames, target: str = "tax_arrears") -> Frames:
    """`frames` with yearly labels in a table. The `target` events are gone, so only the labels tell of them."""
    events, enterprises = frames["events"], frames["enterprises"]
    hit = events[events["kind"] == target]
    labels = []
    for year in YEARS:
        ids = enterprises["enterprise_id"][enterprises["founded"] < f"{year}-01-01"]
        label = ids.isin(hit["enterprise_id"][hit["date"].dt.year == year]).astype(int)
        labels.append(pd.DataFrame({"enterprise_id": ids, "as_of": pd.Timestamp(f"{year}-01-01"), "label": label}))
    return frames | {"events": events[events["kind"] != target], "labels": pd.concat(labels, ignore_index=True)}


def with_other_future(frames: Frames, as_of: pd.Timestamp | str = TEST_DATE, seed: int = 0) -> Frames:
    """Keep the past, and change, drop and add to what was not known before a date.

    Args:
        frames: From `toy` or `with_labels`.
        as_of: The date. Labels whose year has not ended by then are flipped.
        seed: The seed of the changes.
    """
    random, as_of = np.random.default_rng(seed), pd.Timestamp(as_of)
    out = {name: frame.copy() for name, frame in frames.items()}
    enterprises = out["enterprises"]
    old = enterprises["enterprise_id"][enterprises["founded"] < as_of].to_numpy()
    late = enterprises["founded"] >= as_of
    enterprises.loc[late, ["debt", "industry"]] = [99.0, "aaa new"]
    enterprises["closed"] = enterprises["closed"].where(enterprises["closed"] < as_of, as_of + pd.Timedelta(days=3))
    new = pd.DataFrame(
        {"enterprise_id": ["a_new", "e00100x", "z_new"], "founded": as_of, "region": "aaa", "debt": -50.0}
    )
    out["enterprises"] = pd.concat([enterprises, new], ignore_index=True)

    def later(size: int) -> pd.Index:
        return as_of + pd.to_timedelta(random.integers(0, 3, size) * 40, unit="D")

    def rewrite(name: str, column: str, added: list[pd.DataFrame]) -> None:
        frame = out[name]
        future = frame[column] >= as_of
        out[name] = pd.concat([frame[~future | (random.random(len(frame)) < 0.5)], *added], ignore_index=True)

    links = out["links"]
    links["valid_to"] = links["valid_to"].where(links["valid_to"] < as_of, as_of)
    links.loc[links["valid_from"] >= as_of, "valid_to"] = pd.NaT
    copies = links.sample(90, random_state=seed).assign(valid_from=later(90), valid_to=pd.NaT)
    copies["enterprise_id"] = random.choice(old, 90)
    of_new = copies.iloc[:30].assign(enterprise_id=np.tile(new["enterprise_id"], 10), valid_from=pd.NaT)
    rewrite("links", "valid_from", [copies, of_new, copies.assign(kind="bank_account", value="b1")])
    ties = pd.DataFrame({"source_id": old[:40], "target_id": old[40:80], "kind": "owns", "valid_from": later(40)})
    heavier = out["relations"].assign(valid_from=as_of, weight=7.0)
    rewrite("relations", "valid_from", [ties, heavier, ties.assign(source_id="a_new", valid_from=pd.NaT)])
    events = pd.DataFrame({"enterprise_id": random.choice(old, 90), "date": later(90), "amount": 1e9, "tax": "aaa"})
    events["kind"] = random.choice([*out["events"]["kind"].unique(), "audit"], 90)
    early = events.iloc[:5].assign(enterprise_id="a_new", date=as_of - pd.Timedelta(days=9), kind="trust_breaking")
    rewrite("events", "date", [events, early])
    rewrite("history", "date", [pd.DataFrame({"enterprise_id": old, "date": as_of, "sales": 1e6})])
    out["macro"].loc[out["macro"]["year"] >= as_of.year - 1, "growth"] = -40.0
    if "labels" in out:
        labels = out["labels"]
        unknown = labels["as_of"] + pd.DateOffset(years=1) > as_of
        labels.loc[unknown, "label"] = 1 - labels.loc[unknown, "label"]
    return out


def with_hidden_parts_changed(frames: Frames, allowed: FeatureSet) -> Frames:
    """Labelled `frames` with other values wherever the feature set `allowed` hides them on `TEST_DATE`."""
    out = dict(frames)
    if not allowed.f1:
        out["macro"] = frames["macro"].assign(growth=-frames["macro"]["growth"])
    if not allowed.f2:
        out["enterprises"] = frames["enterprises"].assign(debt=-frames["enterprises"]["debt"], industry="farm")
        out["history"] = frames["history"].assign(sales=0.5)
    if not allowed.f3 or allowed.links is not None:
        kept = frames["links"]["kind"].isin(allowed.links or ())
        out["links"] = frames["links"][kept | (np.arange(len(kept)) % 2 == 0)]
        out["relations"] = frames["relations"].iloc[::2]
    if not allowed.f3 or allowed.events is not None:
        out["labels"] = frames["labels"].assign(label=1 - frames["labels"]["label"])
    if not allowed.f3:
        out["events"] = frames["events"].iloc[::2]
    if allowed.window:
        out["events"] = out["events"][out["events"]["date"] >= TEST_DATE - pd.DateOffset(years=2)]
    return out


def with_bad_past(frames: Frames, enterprise: str) -> Frames:
    """`frames` in which one `enterprise` has its labels flipped, and many events on the day before `TEST_DATE`."""
    events = frames["events"]
    added = events.groupby("kind").head(6).assign(enterprise_id=enterprise, date=TEST_DATE - pd.Timedelta(days=1))
    out = frames | {"events": pd.concat([events[events["enterprise_id"] != enterprise], added], ignore_index=True)}
    if "labels" in frames:
        labels = frames["labels"]
        out["labels"] = labels.assign(label=labels["label"] ^ (labels["enterprise_id"] == enterprise))
    return out
