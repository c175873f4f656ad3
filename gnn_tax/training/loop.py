"""The one training loop of every network."""

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from gnn_tax.console import track
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import pr_auc, roc_auc
from gnn_tax.training.context import Context
from gnn_tax.training.step import Schedule, Stepper

__all__ = ["Sampler", "Schedule", "probabilities", "seeded", "train"]


class Sampler:
    """Draws batches of row numbers on the device, passing over each class in a fresh order every time.

    With `positive_share`, rarer positives are drawn that often. Adding `offset` to the logits in the loss then
    keeps the network's own output at the true prior.
    """

    def __init__(self, labels: Tensor, batch_size: int, positive_share: float | None = None) -> None:
        self.labels, self.offset = labels.float(), 0.0
        batch_size, rate = min(batch_size, len(labels)), self.labels.mean().item()
        if positive_share is None or rate >= positive_share or batch_size < 2:
            self._streams = [_batches(torch.arange(len(labels), device=labels.device), batch_size)]
            return
        positives = max(1, round(batch_size * positive_share))
        counts = (batch_size - positives, positives)
        self._streams = [_batches((labels == label).nonzero().flatten(), counts[label]) for label in (0, 1)]
        self.offset = math.log(counts[1] / counts[0]) - math.log(rate / (1 - rate))

    def draw(self) -> Tensor:
        return torch.cat([next(stream) for stream in self._streams])

    def loss(self, logits: Tensor, rows: Tensor) -> Tensor:
        """`logits` is [rows], or [rows, members] for an ensemble whose members each get their own loss."""
        logits = logits.float().reshape(len(rows), -1) + self.offset
        return binary_cross_entropy_with_logits(logits, self.labels[rows, None].expand_as(logits))


def _batches(rows: Tensor, size: int) -> Iterator[Tensor]:
    waiting = rows[:0]
    while True:
        while len(waiting) < size:
            waiting = torch.cat([waiting, rows[torch.randperm(len(rows), device=rows.device)]])
        yield waiting[:size]
        waiting = waiting[size:]


def train(
    network: nn.Module,
    step_loss: Callable[[], Tensor],
    validation_scores: Callable[[], np.ndarray],
    validation_labels: np.ndarray,
    schedule: Schedule,
    context: Context,
    validation_weights: np.ndarray | None = None,
) -> None:
    """Minimise `step_loss` with AdamW, and leave `network` in eval mode at its best validation.

    `validation_scores` gives probabilities. Whole-number `validation_weights` say how many rows each stands for.
    """
    take_step = Stepper(network, step_loss, schedule, context.device)
    best, best_step, best_state = -math.inf, 0, {}
    losses: list[Tensor] = []
    for step in track(range(1, schedule.max_steps + 1), "Training"):
        if not losses:
            network.train()
        losses.append(take_step(step))  # read only at a validation, so that no step waits for the device
        if step % schedule.check_every and step < schedule.max_steps:
            continue
        context.log("train/loss", torch.stack(losses).mean().item(), step)
        losses.clear()
        network.eval()
        with torch.no_grad():
            metrics = _metrics(validation_labels, validation_scores(), validation_weights)
        for name, value in metrics.items():
            context.log(f"validation/{name}", value, step)
        quality = metrics[schedule.select_by] * (-1 if schedule.select_by.endswith("loss") else 1)
        if quality > best:
            best, best_step = quality, step
            best_state = {name: value.clone() for name, value in network.state_dict().items()}
        elif step - best_step >= schedule.patience * schedule.check_every:
            break
    network.load_state_dict(best_state)
    context.facts |= {"steps": step, "best_step": best_step}
    if step == schedule.max_steps and not schedule.cosine:
        context.facts["steps_cap"] = step


def _metrics(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> dict[str, float]:
    if not np.isfinite(scores).all():
        raise UserError("Training diverged. Lower the model's learning_rate.")
    weights = np.ones(len(labels), int) if weights is None else weights

    def loss(probability: np.ndarray) -> float:
        return -np.average(np.log(np.where(labels == 1, probability, 1 - probability).clip(1e-12)), weights=weights)

    # Shifting the odds to the right total takes a drift of the base rate out of the loss.
    odds = scores / (1 - scores).clip(1e-12)
    for _ in range(10):
        odds = odds * (weights @ labels) / max(weights @ (odds / (1 + odds)), 1e-12)
    ranked = np.repeat(labels, weights), np.repeat(scores, weights)
    return {
        "pr_auc": pr_auc(*ranked),
        "roc_auc": roc_auc(*ranked),
        "loss": loss(scores),
        "calibrated_loss": loss(odds / (1 + odds)),
    }


@contextlib.contextmanager
def seeded(context: Context) -> Iterator[None]:
    """Seed torch for one fit, and give the caller's random state back afterwards."""
    with torch.random.fork_rng([] if context.device == "cpu" else [torch.device(context.device)]):
        torch.manual_seed(context.seed)
        yield


def probabilities(logits: Tensor) -> np.ndarray:
    """From [rows], or from an ensemble's [rows, members], in float64 so that high scores do not tie."""
    return logits.double().sigmoid().reshape(len(logits), -1).mean(1).cpu().numpy()
