"""The one training loop of every network."""

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from gnn_tax.console import track
from gnn_tax.errors import UserError
from gnn_tax.evaluation.calibration import calibrated_log_loss
from gnn_tax.evaluation.ranking import Ranking
from gnn_tax.training.context import Context
from gnn_tax.training.step import Schedule, TrainStep

__all__ = ["MovingAverage", "Sampler", "Schedule", "probabilities", "seeded", "train"]

_STALL = 100  # steps. A signal that is three hops away can take nearly so many to show.


class Sampler:
    r"""Draws batches of row numbers on the labels' device, passing over each class in a fresh order every time.

    Where positives are oversampled from their base rate :math:`\pi` to a share :math:`s`, the loss adds the `offset`
    :math:`\operatorname{logit} s - \operatorname{logit} \pi` to the logits, so the output stays calibrated.

    Args:
        labels: 0 or 1, `[num_rows]`.
        batch_size: The number of rows in a batch, or all rows if there are fewer.
        positive_share: The share :math:`s`, which applies only if positives are rarer than that.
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
        """The next batch, `[batch_size]`."""
        return torch.cat([next(stream) for stream in self._streams])

    def loss(self, logits: Tensor, rows: Tensor) -> Tensor:
        """The log loss on the batch `rows`, of `logits` that are `[batch_size]` or `[batch_size, members]`."""
        logits = logits.float().reshape(len(rows), -1) + self.offset
        return binary_cross_entropy_with_logits(logits, self.labels[rows, None].expand_as(logits))


def _batches(rows: Tensor, size: int) -> Iterator[Tensor]:
    waiting = rows[:0]
    while True:
        while len(waiting) < size:
            waiting = torch.cat([waiting, rows[torch.randperm(len(rows), device=rows.device)]])
        yield waiting[:size]
        waiting = waiting[size:]


class MovingAverage:
    """Keeps one network at an exponential moving average of another's parameters, with a copy of its buffers.

    Args:
        average: The network that is kept so. Its parameters stop taking gradients.
        online: The network that is trained.
    """

    def __init__(self, average: nn.Module, online: nn.Module) -> None:
        networks = average.requires_grad_(False), online
        self._parameters: list[list[Tensor]] = [list(network.parameters()) for network in networks]
        # A module may replace a buffer, so they are looked up at each update.
        pairs = zip(average.modules(), online.modules(), strict=True)
        self._with_buffers = [pair for pair in pairs if list(pair[1].buffers(recurse=False))]

    @torch.no_grad()
    def update(self, rate: float) -> None:
        """Move the average a share `rate` of the way to the online network."""
        torch._foreach_lerp_(self._parameters[0], self._parameters[1], rate)
        for average, online in self._with_buffers:
            for name, buffer in online.named_buffers(recurse=False):
                average.get_buffer(name).copy_(buffer)


def train(
    network: nn.Module,
    step_loss: Callable[[], Tensor],
    validation_scores: Callable[[], np.ndarray],
    validation_labels: np.ndarray,
    schedule: Schedule,
    context: Context,
    negative_weight: int = 1,
) -> None:
    """Train with AdamW and early stopping, and leave the network in eval mode at its best validation.

    Args:
        network: The module whose parameters are trained, and whose best state is restored.
        step_loss: Draws a batch and returns its loss.
        validation_scores: Returns a probability for each validation row. It is called in eval mode, without gradients.
        validation_labels: The labels of those rows.
        schedule: How long to train, how fast, and what to select by.
        context: Takes the logged metrics, and the facts `steps`, `best_step` and `steps_cap`.
        negative_weight: The sample weight of each validation negative, if they were subsampled.
    """
    take_step = TrainStep(network, step_loss, schedule, context.device)
    best, best_step, best_state, plateau = -math.inf, 0, {}, _Plateau(schedule)
    losses: list[Tensor] = []
    for step in track(range(1, schedule.max_steps + 1), "Training"):
        if not losses:
            network.train()
        losses.append(take_step(step, plateau.scale))  # read only at a validation, so that no step waits for a GPU
        if len(losses) < plateau.check_every and step < schedule.max_steps:
            continue
        context.log("train/loss", torch.stack(losses).mean().item(), step)
        losses.clear()
        network.eval()
        with torch.no_grad():
            metrics = _metrics(validation_labels, validation_scores(), negative_weight)
        for name, value in metrics.items():
            context.log(f"validation/{name}", value, step)
        quality = metrics[schedule.select_by] * (-1 if schedule.select_by.endswith("loss") else 1)
        if quality > best:
            best, best_step = quality, step
            best_state = {name: value.clone() for name, value in network.state_dict().items()}
        if plateau.should_stop(step, quality):
            break
    network.load_state_dict(best_state)
    context.facts |= {"steps": step, "best_step": best_step}
    if step == schedule.max_steps and not schedule.cosine:
        context.facts["steps_cap"] = step


class _Plateau:
    """Counts the validations without a gain, and anneals meanwhile if the schedule says so."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.scale, self.check_every = schedule, 1.0, schedule.check_every
        self._needed, self._waited, self._changed = -math.inf, 0, 0

    def should_stop(self, step: int, quality: float) -> bool:
        if quality > self._needed:
            self._needed, self._waited, self._changed = quality + self.schedule.min_gain * abs(quality), 0, step
            return False
        self._waited += 1
        if self.schedule.anneal and step - self._changed >= _STALL:
            self.scale, self._changed = self.scale / 2, step
            self.check_every = max(self.check_every // 2, min(self.check_every, _STALL // 2))
        return self._waited >= self.schedule.patience


def _metrics(labels: np.ndarray, scores: np.ndarray, negative_weight: int) -> dict[str, float]:
    if not np.isfinite(scores).all():
        raise UserError("Training diverged. Lower the model's learning_rate.")
    weights, clipped = np.where(labels == 1, 1, negative_weight), scores.clip(1e-12, 1 - 1e-12)
    ranking = Ranking.of(np.repeat(labels, weights), np.repeat(scores, weights))
    return {
        "pr_auc": float(ranking.pr_auc()),
        "roc_auc": float(ranking.roc_auc()),
        "loss": -np.average(np.log(np.where(labels == 1, clipped, 1 - clipped)), weights=weights),
        "calibrated_loss": calibrated_log_loss(labels, logit(clipped), weights),
    }


@contextlib.contextmanager
def seeded(context: Context) -> Iterator[None]:
    """Seed torch from `context` for one fit, and give the caller's random state back afterwards."""
    with torch.random.fork_rng([] if context.device == "cpu" else [torch.device(context.device)]):
        torch.manual_seed(context.seed)
        yield


def probabilities(logits: Tensor) -> np.ndarray:
    """From `logits` of `[num_rows]` or `[num_rows, members]` to the mean probability, in float64 against ties."""
    return logits.double().sigmoid().reshape(len(logits), -1).mean(1).cpu().numpy()
