"""The CPU time in which `model=gnn` reaches the best validation PR-AUC of RelBench's model, on one thread.

    python scripts/benchmark_relbench.py --peer ENV/bin/python --out runs/relbench
    python scripts/benchmark_relbench.py --peer ENV/bin/python --out runs/own --tables DIR --target dnf --horizon 30d

`relbench_peer.py` says how to make ENV. Both sides start from the same files, and are judged on the same rows: all
validation positives, and up to 8,000 weighted negatives. Neither is charged for imports or for scoring those rows, but
the peer is for drawing their neighbours once, and `model=gnn` for its own validations. The peer's curve is kept in OUT
and used again. The peer reads no table of dated labels, which our models see as past events.
"""

import argparse
import json
import math
import os
import subprocess
from pathlib import Path
from time import process_time

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
import pyarrow as pa
from measuring import machine, show
from sklearn.metrics import average_precision_score

import gnn_tax
from gnn_tax.samples.rows import Samples
from gnn_tax.sources.folder import Folder
from gnn_tax.sources.simulator import Simulated
from gnn_tax.tables.write import write_tables
from gnn_tax.tasks.task import Task, sample_keys

_NEGATIVES = 8000
_NEARLY = 0.98  # The peer's best is the peak of a noisy curve, so the times to this share of it are given too.


def judged_rows(task: Task) -> tuple[Samples, np.ndarray]:
    rows, weight = task.splits.validation.subsample_negatives(_NEGATIVES, np.random.default_rng(0))
    return rows, np.where(rows.label == 1, 1, weight)


def peer_curve(task: Task, options: argparse.Namespace) -> dict:
    result, samples = options.out / "peer.json", options.out / "samples.parquet"
    if not result.exists():
        parts = [
            sample_keys(task.inputs.timeline, rows).to_pandas().assign(split=name, label=rows.label, weight=weight)
            for name, (rows, weight) in {"train": (task.splits.train, 1), "validation": judged_rows(task)}.items()
        ]
        pd.concat(parts).to_parquet(samples)
        script = Path(__file__).with_name("relbench_peer.py")
        subprocess.run([options.peer, script, options.tables, samples, result, *options.peer_arguments], check=True)
    return json.loads(result.read_text())


def seconds_to(curve: list[dict[str, float]], pr_auc: float) -> float:
    return next((point["seconds"] for point in curve if point["pr_auc"] >= pr_auc), math.inf)


def prepare(options: argparse.Namespace) -> Task:
    settings = gnn_tax.TaskSettings(target=options.target, horizon=options.horizon)
    return gnn_tax.prepare(Folder(options.tables), task=settings)


def our_curve(layer: str, seed: int, options: argparse.Namespace) -> list[dict[str, float]]:
    from gnn_tax.models.gnn import GNN

    started, judging, curve = process_time(), 0.0, []
    model, task = GNN(layer=layer), prepare(options)
    rows, weight = judged_rows(task)

    def log(tag: str, value: float, step: int) -> None:
        nonlocal judging
        if tag == "validation/pr_auc":
            paused = process_time()
            pr_auc = average_precision_score(rows.label, model.score(task.inputs, rows), sample_weight=weight)
            curve.append({"seconds": paused - started - judging, "pr_auc": pr_auc})
            judging += process_time() - paused

    model.fit(task.inputs, task.splits.train, task.splits.validation, gnn_tax.Context(seed=seed, log=log))
    return curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", type=Path, required=True, help="the Python of RelBench's environment")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--tables", type=Path, help="a folder of clean tables; without it, data is simulated")
    parser.add_argument("--enterprises", type=int, default=100_000)
    parser.add_argument("--target", default="tax_arrears")
    parser.add_argument("--horizon", default="1y")
    parser.add_argument("--layers", nargs="*", default=["SAGEConv", "GATv2Conv"], metavar="LAYER")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("peer_arguments", nargs="*", help="after --, for relbench_peer.py")
    options = parser.parse_args()
    pa.set_cpu_count(1)
    options.out.mkdir(parents=True, exist_ok=True)
    asked = {
        key: str(getattr(options, key)) for key in ("tables", "enterprises", "target", "horizon", "peer_arguments")
    }
    if (stamp := options.out / "arguments.json").exists() and json.loads(stamp.read_text()) != asked:
        raise SystemExit(f"{options.out} holds a run of the peer with other arguments: {stamp.read_text()}")
    stamp.write_text(json.dumps(asked))
    if options.tables is None:
        options.tables = options.out / "tables"
        if not options.tables.exists():
            write_tables(Simulated(enterprises=options.enterprises).load(), options.tables, "csv")

    peer = peer_curve(prepare(options), options)
    goal = max(peer["curve"], key=lambda point: point["pr_auc"])
    ending = "having converged" if peer["converged"] else "stopped by the budget"
    show(f"{machine()}. Validation PR-AUC and CPU seconds.")
    show(f"RelBench: {goal['pr_auc']:.4f} at {goal['seconds']:.0f} s of {peer['curve'][-1]['seconds']:.0f} s, {ending}")
    near = _NEARLY * goal["pr_auc"]
    show(f"RelBench: {_NEARLY:.0%} of that at {seconds_to(peer['curve'], near):.0f} s")
    for layer in options.layers:
        for seed in options.seeds:
            curve = our_curve(layer, seed, options)
            seconds, best = seconds_to(curve, goal["pr_auc"]), max(curve, key=lambda point: point["pr_auc"])
            there = f"there at {seconds:.1f} s, {goal['seconds'] / seconds:.1f}x sooner"
            show(
                f"{layer}, seed {seed}: {there if seconds < math.inf else 'never there'}; nearly "
                f"at {seconds_to(curve, near):.1f} s; its best is {best['pr_auc']:.4f} at {best['seconds']:.1f} s"
            )


if __name__ == "__main__":
    main()
