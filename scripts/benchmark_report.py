"""Time `gnn-tax report` on 30 runs of 800,000 test rows each, and check its PR-AUC against scikit-learn.

The runs are made-up scores for six models and five seeds, all distinct, which is the slowest case.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit
from sklearn.metrics import average_precision_score

MODELS, SEEDS = 6, 5


def write_runs(root: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    risk = rng.normal(-4.3, 1.4, 2 * rows)
    samples = pd.DataFrame(
        {
            "enterprise_id": np.tile(rng.integers(10**17, 10**18, rows).astype(str), 2),
            "as_of": np.repeat(np.array(["2019-01-01", "2020-01-01"], "datetime64[D]"), rows).tolist(),
            "split": np.repeat(["validation", "test"], rows),
            "label": (rng.random(2 * rows) < expit(risk)).astype(np.int8),
        }
    )
    slices = pd.DataFrame({"repeat_offender": risk > -2, "linked": rng.random(2 * rows) < 0.6})
    record = {"format": 1, "fingerprint": "", "versions": {}, "device": "cpu", "simulated": True}
    record |= {"protocol": "temporal", "caveats": [], "facts": {}}
    seconds = dict.fromkeys(("prepare", "fit", "score", "total"), 0)
    for model, seed in np.ndindex(MODELS, SEEDS):
        folder = root / f"{model}_{seed}"
        folder.mkdir(parents=True)
        scores = expit(risk + rng.normal(0, 0.3 + 0.2 * model, 2 * rows))
        samples.assign(raw_score=scores, score=scores).to_parquet(folder / "predictions.parquet")
        slices.to_parquet(folder / "slices.parquet")
        config = {"seed": seed, "data": {"name": "random"}, "model": {"name": f"model_{model}"}}
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        (folder / "run.json").write_text(json.dumps(record))
        (folder / "metrics.json").write_text(json.dumps({"seconds": seconds}))


def measure(root: Path) -> None:
    command = [Path(sys.executable).with_name("gnn-tax"), "report", f"runs={root}", "reference=model_0"]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)

    runs = pd.read_csv(root / "report" / "runs.csv")
    test = pd.read_parquet(Path(runs.folder[0]) / "predictions.parquet").query("split == 'test'")
    start = time.perf_counter()
    expected = average_precision_score(test.label, test.raw_score)
    once = time.perf_counter() - start
    np.testing.assert_allclose(runs.pr_auc[0], expected, rtol=1e-10)
    print(f"{len(runs)} runs of {len(test):,} test rows: {seconds:.1f} s, {peak:.1f} GB at peak.")
    print(f"scikit-learn gives the same PR-AUC, in {once:.2f} s for one run and no resample.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=800_000)
    parser.add_argument("--folder", type=Path, help="keep the runs here (about 2 GB), or reuse those that are")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = arguments.folder or Path(temporary) / "runs"
        if not root.exists():
            write_runs(root, arguments.rows)
        measure(root)


if __name__ == "__main__":
    main()
