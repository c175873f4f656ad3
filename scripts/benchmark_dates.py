"""How the cost of `train` grows with the number of dates, each run in a fresh process with an empty cache.

    python scripts/benchmark_dates.py --models contagion sage

`dates` spreads the same 20,000 samples over 30 dates and over 3,000. `monthly` labels 2,000 enterprises in each of 12
months and of 120. The tables come from `shapes.py`. A run has one thread, so that its CPU time holds no waiting.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import machine, run_command, show

# By shape: the number of enterprises, and the two numbers of dates.
CASES = {"dates": (20_000, (30, 3000)), "monthly": (2000, (12, 120))}


def measure(model: str, tables: Path, budget: float) -> tuple[float, float, float]:
    """The CPU seconds of the whole command, the seconds of fitting and scoring alone, and its peak gigabytes."""
    with tempfile.TemporaryDirectory() as name:
        settings = [f"model={model}", "data=tables", f"data.path={tables}", "task.horizon=1m", "device=cpu"]
        measured = run_command(["train", *settings, f"hydra.run.dir={name}/run"], Path(name, "cache"), budget)
        if measured.failure:
            raise SystemExit(f"{model} on {tables.name}: {measured.failure}")
        seconds = json.loads(Path(name, "run/metrics.json").read_text())["seconds"]
    return measured.cpu_seconds, seconds["fit"] + seconds["score"], measured.gigabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", default=["contagion", "sage"], metavar="MODEL")
    parser.add_argument("--shapes", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--budget", type=float, default=900, help="seconds allowed to each run")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    show(f"{machine()}. Each pair is for few dates and for many.")
    for shape in options.shapes:
        enterprises, counts = CASES[shape]
        with tempfile.TemporaryDirectory() as name:
            folders = [Path(name, f"{shape}-{count}") for count in counts]
            for folder, count in zip(folders, counts, strict=True):
                script = Path(__file__).with_name("shapes.py")
                subprocess.run([sys.executable, script, folder, shape, str(count), str(enterprises)], check=True)
            for model in options.models:
                cpu, work, memory = zip(*(measure(model, folder, options.budget) for folder in folders), strict=True)
                show(
                    f"{shape} {counts[0]} and {counts[1]}, {model}: {cpu[0]:.1f} and {cpu[1]:.1f} CPU s, "
                    f"{cpu[1] / cpu[0]:.1f}x; fitting and scoring {work[1] / work[0]:.1f}x; "
                    f"{memory[0]:.1f} and {memory[1]:.1f} GB"
                )


if __name__ == "__main__":
    main()
