"""One step of the optimiser, and the schedule that the steps follow."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

_WARM_UP = 3  # steps, in which CUDA's libraries and the optimiser set themselves up


@dataclass(frozen=True)
class Schedule:
    """How a network is trained.

    Args:
        max_steps: The most steps of the optimiser.
        check_every: The number of steps between validations.
        patience: The number of validations without a gain after which training stops.
        learning_rate: AdamW's.
        weight_decay: AdamW's.
        cosine: Whether the rate warms up and then decays to zero at `max_steps`, instead of staying constant.
        clip: The largest norm of the gradient.
        select_by: The validation metric that chooses the best step.
        mixed_precision: Whether steps on CUDA use bfloat16.
        cuda_graph: Whether one step is captured as a CUDA graph and replayed. Every step must then have the same shapes
            and stay on the device.
        min_gain: The share by which a validation must beat the last gain to count as one. Any best state is kept.
        anneal: Whether each hundred steps or more without a gain halve the rate and, down to 50, `check_every`.
    """

    max_steps: int
    check_every: int
    patience: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    cosine: bool = False
    clip: float | None = None
    select_by: Literal["pr_auc", "loss", "calibrated_loss"] = "pr_auc"
    mixed_precision: bool = False
    cuda_graph: bool = False
    min_gain: float = 0.0
    anneal: bool = False

    def rate(self, step: int) -> float:
        """The learning rate at `step`, counted from 1."""
        if not self.cosine:
            return self.learning_rate
        done = (step - 0.5) / self.max_steps
        return self.learning_rate * min(done / 0.05, 0.5 + 0.5 * math.cos(math.pi * done))


class TrainStep:
    """A step of AdamW. Small networks keep a GPU waiting for Python to launch each kernel, and a CUDA graph does not.

    Args:
        network: The module whose parameters are trained.
        loss: Draws a batch and returns its loss.
        schedule: The optimiser's settings.
        device: The network's device.
    """

    def __init__(self, network: nn.Module, loss: Callable[[], Tensor], schedule: Schedule, device: str) -> None:
        self.loss, self.schedule, self.cuda = loss, schedule, device != "cpu"
        self.capture = schedule.cuda_graph and self.cuda
        self.rate = torch.tensor(float(schedule.learning_rate), device=device)
        self.parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.AdamW(
            self.parameters, self.rate, weight_decay=schedule.weight_decay, fused=True, capturable=self.capture
        )
        self.captured: tuple[torch.cuda.CUDAGraph, Tensor] | None = None
        self.stream = torch.cuda.Stream(device) if self.capture else None

    def __call__(self, step: int, scale: float = 1.0) -> Tensor:
        """Take step number `step`, counted from 1, at the schedule's rate times `scale`, and return its loss."""
        self.rate.fill_(scale * self.schedule.rate(step))
        if self.stream is None:
            return self._step()
        with torch.cuda.device(self.rate.device):
            return self._warm_up(self.stream) if step <= _WARM_UP else self._replay(self.stream)

    def _warm_up(self, stream: torch.cuda.Stream) -> Tensor:
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            loss = self._step()
        stream.synchronize()
        return loss

    def _replay(self, stream: torch.cuda.Stream) -> Tensor:
        if self.captured is None:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=stream):
                self.captured = graph, self._step()
        graph, loss = self.captured
        graph.replay()
        return loss.clone()

    def _step(self) -> Tensor:
        self.optimizer.zero_grad()
        mixed = self.cuda and self.schedule.mixed_precision
        with torch.autocast("cuda" if self.cuda else "cpu", torch.bfloat16, mixed, cache_enabled=not self.capture):
            loss = self.loss()
        loss.backward()
        if self.schedule.clip:
            nn.utils.clip_grad_norm_(self.parameters, self.schedule.clip, foreach=True)
        self.optimizer.step()
        return loss.detach()
