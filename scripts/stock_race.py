"""The parts of benchmark_speed.py that train in this process."""

import argparse
import gc
import resource
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from measuring import gigabytes, show
from stock_pyg import Batch, Stock, clock

from gnn_tax.api import Context, Task, fit, prepare
from gnn_tax.evaluation.metrics import pr_auc
from gnn_tax.loader.encoding import GraphEncoder
from gnn_tax.models.contagion import Contagion
from gnn_tax.sources.simulator import Simulated

_CUDA_VARIANTS = ["sparse+bf16", "sparse", "bf16", "plain", "bf16+compile", "sparse+bf16+compile"]


class OutOfTime(BaseException):
    """Not an `Exception`, so that the compiler does not catch it and carry on."""


@contextmanager
def stopped_at(deadline: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise OutOfTime

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, max(deadline - time.perf_counter(), 0.001))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def fastest(
    schema: GraphEncoder, batches: list[Batch], options: argparse.Namespace, deadline: float
) -> tuple[Stock, float]:
    """The variant with the shortest step, and its seconds. The first pass over the dates only warms it up."""
    cuda, tried = options.device != "cpu", []
    for variant in options.variants or (_CUDA_VARIANTS if cuda else ["plain"]):
        try:
            # Until one has worked there is nothing to go on with, so it may use all of the budget.
            with stopped_at(deadline if tried else options.deadline):
                started = time.perf_counter()
                stock = Stock(schema, batches, variant, options.device, options.learning_rate)
                warm_up, *passes = (sum(stock.step() for _ in batches) for _ in range(4 if cuda else 2))
            tried.append((stock, min(warm_up, *passes) / len(batches)))
            show(f"  stock {variant}: {tried[-1][1]:.4f} s a step (trial took {time.perf_counter() - started:.1f} s)")
        except OutOfTime:
            show(f"  stock {variant}: not measured, the budget ran out")
        except Exception as error:
            show(f"  stock {variant}: failed, {type(error).__name__}: {' '.join(str(error).split())[:200]}")
        gc.collect()
    if not tried:
        raise SystemExit("No variant of stock PyG finished a step.")
    return min(tried, key=lambda trial: trial[1])


def stock_step(options: argparse.Namespace) -> float:
    """Seconds for one training step on the last training date."""
    task = prepare(Simulated(enterprises=options.enterprises))
    train, schema = task.splits.train, GraphEncoder.fit(task.inputs, task.splits.train)
    batch = Batch(schema, task.inputs, train[train.day == train.day.max()], options.device)
    nodes, edges = sum(map(len, batch.x.values())), sum(index.shape[1] for index in batch.edge_index.values())
    show(f"Stock PyG on the last training date: {nodes:,} nodes, {edges:,} directed edges, {_hardware(options)}")
    stock, seconds = fastest(schema, [batch], options, options.deadline)
    peak = gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    show(f"Stock PyG ({stock.variant}): {seconds:.3f} s a step, peak {peak:.2f} GB on the host")
    return seconds


def race(options: argparse.Namespace) -> None:
    """Both start from prepared samples, and both are charged for putting them into tensors. Stock PyG is not charged
    for its validations, its warm-up or its compilation. `contagion` is charged for its validations."""
    show(_hardware(options))
    task = prepare(Simulated(enterprises=options.enterprises))
    curve, final, whole = _contagion(task, options.device)
    target, stock_seconds = _stock(task, options)
    reached = next((seconds for seconds, value in curve if value >= target), None)
    if final < target:
        show(f"MISS: contagion ends at {final:.4f} on all validation rows, below stock PyG's {target:.4f}.")
        return
    if reached is not None:
        show(f"contagion's curve reached {target:.4f} after {reached:.2f} s: {stock_seconds / reached:.1f}× sooner.")
    show(f"Confirmed: {final:.4f} on all validation rows after {whole:.2f} s: {stock_seconds / whole:.1f}× sooner.")


def _contagion(task: Task, device: str) -> tuple[list[tuple[float, float]], float, float]:
    """Its curve, which is on its own sample of validation rows, then its PR-AUC on all of them and the whole time."""
    fit(Contagion(steps=2), prepare(Simulated(enterprises=3000)), Context(device=device))  # loads the kernels
    curve, started = [], clock(device)

    def log(tag: str, value: float, step: int) -> None:
        if tag == "validation/pr_auc":
            curve.append((clock(device) - started, value))
            show(f"  contagion step {step}: {value:.4f} at {curve[-1][0]:.2f} s")

    fitted = fit(Contagion(), task, Context(device=device, log=log))
    whole, final = clock(device) - started, pr_auc(task.splits.validation.label, fitted.validation_scores)
    show(f"contagion: {final:.4f} on all validation rows, fitted and scored in {whole:.2f} s")
    return curve, final, whole


def _stock(task: Task, options: argparse.Namespace) -> tuple[float, float]:
    """Its best validation PR-AUC, and the seconds to reach it."""
    train, device, started = task.splits.train, options.device, clock(options.device)
    schema = GraphEncoder.fit(task.inputs, train)
    batches = [Batch(schema, task.inputs, train[positions], device) for _, positions in train.by_day()]
    seconds = clock(device) - started
    validation = Batch(schema, task.inputs, task.splits.validation, device)
    stock, _ = fastest(schema, batches, options, (time.perf_counter() + options.deadline) / 2)
    stock.restart()
    best, best_seconds, best_step = 0.0, 0.0, 0
    while stock.steps - best_step < options.patience:
        seconds += sum(stock.step() for _ in batches)
        value = stock.pr_auc(validation)
        if value > best:
            best, best_seconds, best_step = value, seconds, stock.steps
        if stock.steps % (5 * len(batches)) == 0:
            show(f"  stock step {stock.steps}: {value:.4f} at {seconds:.2f} s")
        if time.perf_counter() > options.deadline:
            show(f"The budget stopped stock PyG at step {stock.steps}, before it converged. Its best may be higher.")
            break
    show(
        f"Stock PyG ({stock.variant}): best {best:.4f} at step {best_step} of {stock.steps}, after {best_seconds:.2f} s"
    )
    return best, best_seconds


def _hardware(options: argparse.Namespace) -> str:
    unit = (
        f"{torch.get_num_threads()} threads" if options.device == "cpu" else torch.cuda.get_device_name(options.device)
    )
    return f"torch {torch.__version__}, {unit}"
