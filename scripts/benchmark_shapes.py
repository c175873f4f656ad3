"""How the cost of each command grows with ten times the work, for every shape of `shapes.py`.

    python scripts/benchmark_shapes.py --shapes hubs twins --models contagion

Each command runs in a fresh process with one thread and an empty cache, so that its CPU time holds no waiting. It
fails if any takes over 15 times the CPU of the smaller case, or over 4 GB.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import Measured, machine, run_command, show

# By case: the shape, and its K and its enterprises for the smaller and the larger.
CASES = {
    "plain": ("plain", (0, 20_000), (0, 200_000)),
    "monthly": ("monthly", (12, 2000), (120, 2000)),
    "dates": ("dates", (300, 20_000), (3000, 20_000)),
    "kinds": ("kinds", (3, 2000), (30, 2000)),
    "events": ("events", (20, 20_000), (200, 20_000)),
    "twins": ("twins", (1500, 2000), (15_000, 2000)),
    "hubs": ("hubs", (20, 10_000), (20, 100_000)),
    "more_hubs": ("hubs", (2, 20_000), (20, 20_000)),
    "relations": ("relations", (20, 20_000), (200, 20_000)),
}
MOST_GROWTH, MOST_GIGABYTES = 15, 4
ENTERPRISE = "enterprise=E0000000"  # one of the twins


def measure(shape: str, k: int, enterprises: int, options: argparse.Namespace) -> dict[str, Measured]:
    """Each command's cost on one set of tables."""
    with tempfile.TemporaryDirectory() as name:
        folder, script = Path(name), Path(__file__).with_name("shapes.py")
        subprocess.run([sys.executable, script, folder / "data", shape, str(k), str(enterprises)], check=True)
        data = ["data=tables", f"data.path={folder / 'data'}", *["task.horizon=1m"] * (shape in ("monthly", "dates"))]
        commands = {"inspect": ["inspect", *data, ENTERPRISE, f"out={folder / 'inspect'}"]}
        for model in options.models:
            run, out = folder / model, folder / f"{model}.csv"
            settings = [f"model={model}", *data, *options.overrides, "device=cpu"]
            commands[f"train {model}"] = ["train", *settings, f"hydra.run.dir={run}"]
            commands[f"predict {model}"] = ["predict", f"run={run}", "as_of=2021-01-01", f"out={out}"]
            commands[f"explain {model}"] = ["explain", f"run={run}", ENTERPRISE]
        return {key: run_command(line, folder / f"cache {key}", options.budget) for key, line in commands.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", default=["contagion", "lightgbm_strong", "lightgbm"], metavar="MODEL")
    parser.add_argument("--shapes", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--overrides", nargs="*", default=[], help="for train, such as features.extra=[all]")
    parser.add_argument("--budget", type=float, default=900, help="seconds allowed to each command")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"], missed = "1", 0
    show(f"{machine()}. Each pair is for the smaller case and for the larger.")
    for case in options.shapes:
        shape, *sizes = CASES[case]
        small, large = (measure(shape, *size, options) for size in sizes)
        for command, one in small.items():
            ten = large[command]
            growth = ten.cpu_seconds / one.cpu_seconds
            fault = one.failure or ten.failure or (growth > MOST_GROWTH or ten.gigabytes > MOST_GIGABYTES) * "too much"
            missed += bool(fault)
            show(
                f"{case}, {command}: {one.cpu_seconds:.1f} and {ten.cpu_seconds:.1f} CPU s, {growth:.1f}x; "
                f"{one.gigabytes:.1f} and {ten.gigabytes:.1f} GB{f'; MISSED: {fault}' if fault else ''}"
            )
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
