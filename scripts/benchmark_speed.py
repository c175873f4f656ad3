"""The default model's speed, on a simulated province.

    cold    the whole default run from CSV with an empty cache, against a training step of stock PyG
    race    the time that `contagion` takes to reach stock PyG's best validation PR-AUC
    scale   the cold run at ten times the size, against the cold run at --enterprises

    python scripts/benchmark_speed.py cold
    python scripts/benchmark_speed.py race --device cuda --enterprises 1000000 --budget 240

On CUDA, stock PyG is tried with sparse adjacency, bfloat16 and torch.compile, and the fastest is kept.
"""

import argparse
import json
import re
import tempfile
import time
from pathlib import Path

from measuring import Measured, machine, run_command, show


def cold_run(enterprises: int, options: argparse.Namespace) -> Measured:
    """The fastest of `--repeats` runs."""
    with tempfile.TemporaryDirectory() as temporary:
        root, runs = Path(temporary), []
        tables = (options.tables or root) / f"simulated-{enterprises}"
        if not (tables / "enterprises.csv").exists():
            export = ["export", "what=tables", "format=csv", f"data.enterprises={enterprises}", f"out={tables}"]
            _checked(export, root / "export", options)
        for repeat in range(options.repeats):
            folder = root / f"run{repeat}"
            settings = ["data=tables", f"data.path={tables}", f"device={options.device}", f"hydra.run.dir={folder}"]
            runs.append(_checked(["train", *settings], root / f"cache{repeat}", options))
            metrics = json.loads((folder / "metrics.json").read_text())
            phases = ", ".join(f"{name} {value:.1f}" for name, value in metrics["seconds"].items() if name != "total")
            show(
                f"Cold run, {enterprises:,} enterprises: {runs[-1].seconds:.1f} s ({phases}), "
                f"peak {runs[-1].gigabytes:.2f} GB, validation PR-AUC {metrics['validation']['pr_auc']:.4f}"
            )
        return min(runs, key=lambda run: run.seconds)


def _checked(arguments: list[str], cache: Path, options: argparse.Namespace) -> Measured:
    measured = run_command(arguments, cache, options.deadline - time.perf_counter())
    if measured.failure:
        raise SystemExit(f"gnn-tax {' '.join(arguments)}: {measured.failure}")
    return measured


def cold(options: argparse.Namespace) -> None:
    run = cold_run(options.enterprises, options)
    if not options.skip_stock:
        from stock_race import stock_step

        show(f"The whole run took as long as {run.seconds / stock_step(options):.2f} steps of stock PyG.")


def race(options: argparse.Namespace) -> None:
    import stock_race

    stock_race.race(options)


def scale(options: argparse.Namespace) -> None:
    small, large = (cold_run(options.enterprises * times, options) for times in (1, 10))
    show(f"Ten times the enterprises took {large.seconds / small.seconds:.1f}× the time and {large.gigabytes:.1f} GB.")


def variant(text: str) -> str:
    if not re.fullmatch(r"plain|(sparse|bf16|compile)(\+(sparse|bf16|compile))*", text):
        raise ValueError(text)
    return text


def main() -> None:
    parts = {"cold": cold, "race": race, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--enterprises", type=int, help="1,000,000, or 100,000 for a race on a CPU")
    parser.add_argument("--budget", type=float, default=7200, help="seconds for the whole part")
    parser.add_argument("--tables", type=Path, help="keep the CSV files here, and use them again")
    parser.add_argument("--repeats", type=int, default=1, help="of each cold run")
    parser.add_argument("--skip-stock", action="store_true", help="in cold, time only our own run")
    parser.add_argument("--variants", nargs="+", type=variant, help="of stock PyG, such as plain sparse+bf16+compile")
    parser.add_argument("--learning-rate", type=float, default=0.003, help="of stock PyG")
    parser.add_argument("--patience", type=int, default=60, help="steps of stock PyG without a better PR-AUC")
    options = parser.parse_args()
    options.deadline = time.perf_counter() + options.budget
    options.enterprises = options.enterprises or (10**5 if (options.part, options.device) == ("race", "cpu") else 10**6)
    show(f"Simulated, {options.enterprises:,} enterprises, {options.device}; {machine()}.")
    parts[options.part](options)


if __name__ == "__main__":
    main()
