"""Exact F3 on all dates, against SciPy's written-out pairs and a DuckDB self-join.

    python scripts/benchmark_f3.py --enterprises 1000000

All three start from the same snapshots and give the samples' columns, which must be equal.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import pyarrow as pa
from measuring import machine, show
from scipy import sparse

from gnn_tax.api import prepare
from gnn_tax.features.f3 import f3_values
from gnn_tax.graph.snapshot import Links, Relations, Snapshot
from gnn_tax.sources.simulator import Simulated

# From one kind of tie, counts [enterprises, 1 + kinds of event] and the samples, to their sums [samples, columns].
Sums = Callable[[Links | Relations, np.ndarray, np.ndarray], np.ndarray]


def scipy_sums(ties: Links | Relations, counts: np.ndarray, samples: np.ndarray) -> np.ndarray:
    size = len(counts)
    if isinstance(ties, Relations):
        edges = sparse.csr_array((np.ones(len(ties.source), bool), (ties.source, ties.target)), (size, size))
        return (edges + edges.T)[samples] @ counts
    shape = size, ties.contact.max(initial=0) + 1
    holds = sparse.csr_array((np.ones(len(ties.contact), bool), (ties.enterprise, ties.contact)), shape)
    ours = holds[samples]
    return (ours @ holds.T) @ counts - counts[samples] * (np.diff(ours.indptr) > 0)[:, None]


def duckdb_sums(ties: Links | Relations, counts: np.ndarray, samples: np.ndarray) -> np.ndarray:
    import duckdb

    if isinstance(ties, Relations):
        edges = pa.table({"source": ties.source, "target": ties.target})
        pairs = "SELECT source AS a, target AS b FROM edges UNION ALL SELECT target, source FROM edges"
    else:
        edges = pa.table({"enterprise": ties.enterprise, "contact": ties.contact})
        pairs = "SELECT x.enterprise AS a, y.enterprise AS b FROM edges x JOIN edges y USING (contact)"
    columns = {f"c{number}": np.ascontiguousarray(column) for number, column in enumerate(counts.T)}
    with duckdb.connect() as database:
        database.register("edges", edges)
        database.register("samples", pa.table({"id": samples}))
        database.register("counts", pa.table({"b": np.arange(len(counts), dtype=np.int32), **columns}))
        found = database.sql(
            f"SELECT a, {', '.join(f'sum({name})::BIGINT AS {name}' for name in columns)} "
            f"FROM (SELECT DISTINCT a, b FROM ({pairs}) WHERE a <> b AND a IN (SELECT id FROM samples)) "
            "JOIN counts USING (b) GROUP BY a"
        ).fetchnumpy()
    sums = np.zeros_like(counts)
    sums[found["a"]] = np.stack([found[name] for name in columns], 1)
    return sums[samples]


def rival_f3(sums: Sums, snapshot: Snapshot, samples: np.ndarray) -> np.ndarray:
    size = len(snapshot.exists)
    events = [np.bincount(some.enterprise, minlength=size) for some in snapshot.events.values()]
    counts = np.stack([np.ones(size, int), *events], 1).astype(np.int32)
    blocks = [counts[samples].T[1:]]
    for ties in [*snapshot.links.values(), *snapshot.relations.values()]:
        total = sums(ties, counts, samples).T
        blocks += [total, total[1:] / np.maximum(total[0], 1)]
    return np.concatenate(blocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--enterprises", type=int, default=1_000_000)
    rivals = {"scipy": scipy_sums, "duckdb": duckdb_sums}
    parser.add_argument("--rivals", nargs="+", choices=rivals, default=list(rivals))
    options = parser.parse_args()
    task = prepare(Simulated(enterprises=options.enterprises))
    show(f"Simulated, {options.enterprises:,} enterprises; {machine()}.")
    seconds = dict.fromkeys(["gnn_tax", *options.rivals], 0.0)
    for _, split in task.splits.items():
        for day, positions in split.by_day():
            snapshot, samples, values = task.inputs.snapshot(day), split.enterprise[positions], {}
            for name in seconds:
                started = time.perf_counter()
                values[name] = (
                    rival_f3(rivals[name], snapshot, samples) if name in rivals else f3_values(snapshot, samples, True)
                )
                seconds[name] += time.perf_counter() - started
                np.testing.assert_array_equal(values[name], values["gnn_tax"], f"{name} differs")
            so_far = ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items())
            show(f"  up to {np.datetime64(day, 'D')}: {so_far}")
    best = min(options.rivals, key=seconds.__getitem__)
    show(f"All columns are equal. {best}, the fastest rival, took {seconds[best] / seconds['gnn_tax']:.1f}× our time.")


if __name__ == "__main__":
    main()
