"""Write tables in a shape that the simulator lacks. An attribute and a shared phone carry the signal.

plain      nothing special, and K is not used
monthly    a label for every enterprise in each of K months; train with task.horizon=1m
dates      one label for each enterprise, on one of K dates; train with task.horizon=1m
kinds      K kinds of link and K kinds of event
events     K further events for each enterprise
twins      two enterprises with the same K phones
hubs       K phones, each held by a random 30% of the enterprises
relations  K relations for each enterprise
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

SHAPES = ["plain", "monthly", "dates", "kinds", "events", "twins", "hubs", "relations"]


def make(shape: str, k: int, n: int = 2000, seed: int = 0) -> dict[str, pd.DataFrame]:
    """The tables of `n` enterprises in one shape."""
    rng = np.random.default_rng(seed)
    ids, everyone = np.array([f"E{i:07d}" for i in range(n)], object), np.arange(n)
    x, owner = rng.normal(size=n), rng.integers(0, n // 3, n)
    risk = 1 / (1 + np.exp(3.2 - x - rng.normal(size=n // 3)[owner]))

    def days(first: str, span: int, count: int) -> np.ndarray:
        return np.datetime64(first) + rng.integers(0, span, count).astype("timedelta64[D]")

    def link(who: np.ndarray, kind: str, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            {"enterprise_id": ids[who], "kind": kind, "value": [f"p{v}" for v in values], "valid_from": "2009-06-01"}
        )

    def event(who: np.ndarray, kind: str, first: str = "2016-01-01", span: int = 1820) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "enterprise_id": ids[who],
                "kind": kind,
                "date": days(first, span, len(who)),
                "amount": rng.lognormal(8, 1, len(who)).round(2),
            }
        )

    def labels(as_of: object, chance: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"enterprise_id": ids, "as_of": as_of, "label": (rng.random(n) < chance).astype(int)})

    tables = {
        "enterprises": pd.DataFrame(
            {
                "enterprise_id": ids,
                "founded": days("2005-01-01", 1500, n),
                "x": x.round(3),
                "sector": rng.choice(list("abcdef"), n),
            }
        )
    }
    links = [link(everyone, "phone", owner)]
    years = range(2011, 2022) if shape in ("monthly", "dates") else range(2016, 2021)
    events = [event(np.flatnonzero(rng.random(n) < risk), "tax_arrears", f"{year}-01-01", 365) for year in years]
    if shape == "monthly":
        months = pd.date_range(end="2020-12-01", periods=k, freq="MS")
        tables["labels"] = pd.concat(labels(month.date(), risk / 2) for month in months)
    elif shape == "dates":
        dates = np.datetime64("2012-01-01") + np.linspace(0, 3200, k).astype(int).astype("timedelta64[D]")
        tables["labels"] = labels(dates[everyone % k], risk)
    elif shape == "kinds":
        for j in range(k - 1):
            links.append(link(rng.choice(n, n // 5, replace=False), f"link{j}", rng.integers(0, n // 15, n // 5)))
            events.append(event(rng.integers(0, n, n // 5), f"event{j}"))
    elif shape == "events":
        events.append(event(rng.integers(0, n, n * k), "invoice"))
    elif shape == "twins":
        links += [link(np.full(k, firm), "phone", 10**7 + np.arange(k)) for firm in (0, 1)]
    elif shape == "hubs":
        for hub in range(k):
            holders = np.flatnonzero(rng.random(n) < 0.3)
            links.append(link(holders, "phone", np.full(len(holders), 10**7 + hub)))
    elif shape == "relations":
        source, target = ids[rng.integers(0, n, (2, n * k))]
        tables["relations"] = pd.DataFrame(
            {
                "source_id": source,
                "target_id": target,
                "kind": "supplies",
                "weight": rng.random(n * k).round(3),
                "valid_from": "2010-01-01",
            }
        )
    return tables | {"links": pd.concat(links), "events": pd.concat(events)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("k", type=int, metavar="K")
    parser.add_argument("enterprises", type=int)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for name, table in make(options.shape, options.k, options.enterprises).items():
        table.to_csv(options.out / f"{name}.csv", index=False)


if __name__ == "__main__":
    main()
