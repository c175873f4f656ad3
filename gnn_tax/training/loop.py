"""The one training loop of every network."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from gnn_tax.console import track
from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import pr_auc, roc_auc
from gnn_tax.models.base import Context


@dataclass(frozen=True)
class Schedule:
    max_steps: int
    check_every: int  # steps between validations
    patience: int  # validations without improvement before stopping
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    cosine: bool = False  # warm up, then decay to zero at `max_steps`; otherwise the rate is constant
    clip: float | None = None  # largest gradient norm
    select_by: str = "pr_auc"  # or "loss"
    mixed_precision: bool = False  # bfloat16 in training steps, on CUDA only

    def __post_init__(self) -> None:
        for name in ("max_steps", "check_every", "patience", "learning_rate"):
            if not isinstance(getattr(self, name), int | float) or getattr(self, name) <= 0:
                raise UserError(f"The model's {name}={getattr(self, name)} must be a number above zero.")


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
    cuda = context.device != "cpu"
    optimizer = torch.optim.AdamW(
        network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    best, best_step, best_state = -math.inf, 0, {}
    losses = []
    for step in track(range(1, schedule.max_steps + 1), "Training"):
        if not losses:
            network.train()
        optimizer.param_groups[0]["lr"] = _rate(schedule, step)
        with torch.autocast("cuda", torch.bfloat16) if cuda and schedule.mixed_precision else contextlib.nullcontext():
            loss = step_loss()
        optimizer.zero_grad()
        loss.backward()
        if schedule.clip:
            nn.utils.clip_grad_norm_(network.parameters(), schedule.clip)
        optimizer.step()
        losses.append(loss.detach())  # read only at a validation, so that no step waits for the device
        if step % schedule.check_every and step < schedule.max_steps:
            continue
        context.log("train/loss", torch.stack(losses).mean().item(), step)
        losses.clear()
        network.eval()
        with torch.no_grad():
            metrics = _metrics(validation_labels, validation_scores(), validation_weights)
        for name, value in metrics.items():
            context.log(f"validation/{name}", value, step)
        quality = -metrics["loss"] if schedule.select_by == "loss" else metrics[schedule.select_by]
        if quality > best:
            best, best_step = quality, step
            best_state = {name: value.clone() for name, value in network.state_dict().items()}
        elif step - best_step >= schedule.patience * schedule.check_every:
            break
    network.load_state_dict(best_state)
    context.facts |= {"steps": step, "best_step": best_step}
    if step == schedule.max_steps and not schedule.cosine:
        context.facts["steps_cap"] = step


def _rate(schedule: Schedule, step: int) -> float:
    if not schedule.cosine:
        return schedule.learning_rate
    done = (step - 0.5) / schedule.max_steps
    return schedule.learning_rate * min(done / 0.05, 0.5 + 0.5 * math.cos(math.pi * done))


def _metrics(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> dict[str, float]:
    if not np.isfinite(scores).all():
        raise UserError("Training diverged. Lower the model's learning_rate.")
    if weights is not None:
        labels, scores = np.repeat(labels, weights), np.repeat(scores, weights)
    likelihood = np.where(labels == 1, scores, 1 - scores).clip(1e-12)
    return {
        "pr_auc": pr_auc(labels, scores),
        "roc_auc": roc_auc(labels, scores),
        "loss": -np.log(likelihood).mean(),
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
