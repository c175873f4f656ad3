"""One step of the optimiser, and the schedule that the steps follow."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gnn_tax.errors import UserError

_BEFORE_RECORDING = 3  # steps, in which CUDA's libraries and the optimiser set themselves up


@dataclass(frozen=True)
class Schedule:
    max_steps: int
    check_every: int  # steps between validations
    patience: int  # validations without improvement before stopping
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    cosine: bool = False  # warm up, then decay to zero at `max_steps`; otherwise the rate is constant
    clip: float | None = None  # largest gradient norm
    select_by: str = "pr_auc"  # or "loss", or "calibrated_loss"
    mixed_precision: bool = False  # bfloat16 in training steps, on CUDA only
    # On CUDA, record one step as a graph and replay it. Every step must have the same shapes and stay on the device.
    replay: bool = False

    def __post_init__(self) -> None:
        for name in ("max_steps", "check_every", "patience", "learning_rate"):
            if not isinstance(getattr(self, name), int | float) or getattr(self, name) <= 0:
                raise UserError(f"The model's {name}={getattr(self, name)} must be a number above zero.")

    def rate(self, step: int) -> float:
        if not self.cosine:
            return self.learning_rate
        done = (step - 0.5) / self.max_steps
        return self.learning_rate * min(done / 0.05, 0.5 + 0.5 * math.cos(math.pi * done))


class Stepper:
    """Small networks keep a GPU waiting for Python to launch each kernel. A recorded step is a single launch."""

    def __init__(self, network: nn.Module, loss: Callable[[], Tensor], schedule: Schedule, device: str) -> None:
        self.network, self.loss, self.schedule, self.cuda = network, loss, schedule, device != "cpu"
        self.replay = schedule.replay and self.cuda
        self.rate = torch.tensor(float(schedule.learning_rate), device=device)
        self.optimizer = torch.optim.AdamW(
            network.parameters(), self.rate, weight_decay=schedule.weight_decay, fused=True, capturable=self.replay
        )
        self.recorded: tuple[torch.cuda.CUDAGraph, Tensor] | None = None
        self.stream = torch.cuda.Stream(device) if self.replay else None

    def __call__(self, step: int) -> Tensor:
        """Take step number `step`, counted from 1, and return its loss."""
        self.rate.fill_(self.schedule.rate(step))
        if self.stream is None:
            return self._step()
        with torch.cuda.device(self.rate.device):
            return self._set_up(self.stream) if step <= _BEFORE_RECORDING else self._replay(self.stream)

    def _set_up(self, stream: torch.cuda.Stream) -> Tensor:
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            loss = self._step()
        stream.synchronize()
        return loss

    def _replay(self, stream: torch.cuda.Stream) -> Tensor:
        if self.recorded is None:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=stream):
                self.recorded = graph, self._step()
        graph, loss = self.recorded
        graph.replay()
        return loss.clone()

    def _step(self) -> Tensor:
        self.optimizer.zero_grad()
        mixed = self.cuda and self.schedule.mixed_precision
        with torch.autocast("cuda" if self.cuda else "cpu", torch.bfloat16, mixed, cache_enabled=not self.replay):
            loss = self.loss()
        loss.backward()
        if self.schedule.clip:
            nn.utils.clip_grad_norm_(self.network.parameters(), self.schedule.clip)
        self.optimizer.step()
        return loss.detach()
