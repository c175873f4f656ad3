"""Every model's score, time and peak memory, each in a fresh process with an empty cache.

    python scripts/benchmark_models.py --out runs/models
    python scripts/benchmark_models.py --out runs/large --enterprises 1000000 --models sage lightgbm_strong

Other KEY=VALUE arguments go to `gnn-tax train`. `gnn-tax report runs=OUT` reads the run folders.
"""

import argparse
import csv
import json
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from measuring import machine, run_command, show

MODELS = sorted(path.name.removesuffix(".yaml") for path in (files("gnn_tax.conf") / "model").iterdir())
FIELDS = ["model", "seed", "pr_auc", "roc_auc", "validation_pr_auc", "seconds", "fit_seconds", "gigabytes", "caps"]


def measure(model: str, seed: int, folder: Path, options: argparse.Namespace) -> dict[str, object] | str:
    """A row of results, or why there is none."""
    settings = [f"model={model}", f"seed={seed}", f"device={options.device}", f"data.enterprises={options.enterprises}"]
    with tempfile.TemporaryDirectory() as cache:
        command = ["train", *settings, *options.overrides, f"hydra.run.dir={folder}"]
        measured = run_command(command, Path(cache), options.budget)
    if measured.failure:
        return measured.failure
    metrics, record = (json.loads((folder / name).read_text()) for name in ("metrics.json", "run.json"))
    facts = record["facts"].items()
    caps = " ".join(f"{name}={value}" for name, value in facts if name.endswith(("_cap", "approximation")))
    scores = [metrics["test"]["pr_auc"], metrics["test"]["roc_auc"], metrics["validation"]["pr_auc"]]
    costs = [measured.seconds, metrics["seconds"]["fit"], measured.gigabytes]
    return dict(zip(FIELDS, [model, seed, *scores, *costs, caps], strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--out", type=Path, required=True, help="for the run folders and benchmark.csv")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS, metavar="MODEL")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--enterprises", type=int, default=100_000)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--budget", type=float, default=86_400, help="seconds allowed to each run")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    table, failed = options.out / "benchmark.csv", False
    show(f"Simulated, {options.enterprises:,} enterprises, {options.device}; {machine()}. Scores are on test rows.")
    show(f"{'model':<18} seed  PR-AUC  ROC-AUC  seconds  peak GB  caps")
    for seed in options.seeds:
        for model in options.models:
            folder = options.out / f"{model}-{options.enterprises}-{seed}"
            # `train` would return at once from a finished run, and that would pass for its time.
            finished = (folder / "metrics.json").exists()
            row = f"already in {folder}, so not timed again" if finished else measure(model, seed, folder, options)
            if isinstance(row, str):
                show(f"{model:<18} {seed:>4}  {row}")
                failed |= not finished
                continue
            show(
                "{model:<18} {seed:>4} {pr_auc:7.4f} {roc_auc:8.4f} {seconds:8.1f} {gigabytes:8.2f}  {caps}".format(
                    **row
                )
            )
            with table.open("a", newline="") as file:
                writer = csv.DictWriter(file, [*FIELDS, "enterprises", "device"])
                if not file.tell():
                    writer.writeheader()
                writer.writerow(row | {"enterprises": options.enterprises, "device": options.device})
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
