"""Fitting and scoring `contagion`."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gnn_tax.encoders.frame import FrameEncoder, fit_event_encoders
from gnn_tax.errors import UserError
from gnn_tax.features.inputs import Inputs
from gnn_tax.models.base import Model
from gnn_tax.models.contagion.folding import Folded, Folder
from gnn_tax.models.contagion.network import Network
from gnn_tax.models.contagion.profiles import Profile
from gnn_tax.nn.attribute_embedding import require_prior
from gnn_tax.samples.rows import Rows, Samples
from gnn_tax.training.context import Context
from gnn_tax.training.loop import Sampler, Schedule, probabilities, seeded, train

_CHECKS = 12  # validations in a fit
# Positives. With fewer, the many neighbours in a larger contact teach the network to know that contact by heart.
_PLENTY = 5000


@dataclass
class Contagion(Model):
    """Settings left at None follow the number of rarer-class training rows; see `_sized`."""

    memory_factor = 2

    channels: int = 32
    members: int | None = None
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float = 0.015
    prior: float = 1.0
    dropout: float = 0.0
    positive_share: float = 0.2
    close_size: int = 4
    reach: int | None = None
    max_negatives: int = 500_000
    max_validation_negatives: int = 40_000
    mixed_precision: bool = False

    def __post_init__(self) -> None:
        least = {"channels": 4, "members": 1, "steps": 1, "batch_size": 2, "close_size": 1, "reach": 1}
        for name, value in (least | {"max_negatives": 1, "max_validation_negatives": 1}).items():
            given = getattr(self, name)
            if given is not None and (not isinstance(given, int) or given < value):
                raise UserError(f"model.{name}={given} must be a whole number, {value} or more.")
        for name in ("dropout", "positive_share"):
            if not isinstance(getattr(self, name), int | float) or not 0 <= getattr(self, name) < 1:
                raise UserError(f"model.{name}={getattr(self, name)} must be at least 0 and below 1.")
        require_prior(self.prior)

    def fit(self, inputs: Inputs, train: Samples, validation: Samples, context: Context) -> None:
        inputs, random = self._view(inputs), np.random.default_rng(context.seed)
        train, thinning = train.subsample_negatives(self.max_negatives, random)
        validation, stands_for = validation.subsample_negatives(self.max_validation_negatives, random)
        if thinning > 1:
            context.facts["negatives_cap"] = self.max_negatives
        if stands_for > 1:
            context.facts["stopping_negatives_cap"] = self.max_validation_negatives
        self._reach = self.reach or (32 if np.bincount(train.label).min() >= _PLENTY else self.close_size)
        with seeded(context):
            self._fit_folder(inputs, train, context.device, random)
            data, held_out = self._fold(inputs, train), self._fold(inputs, validation)
            self._fit_network(data, held_out, train.label, validation.label, thinning, stands_for, context)

    def score(self, inputs: Inputs, rows: Rows) -> np.ndarray:
        scores = np.empty(len(rows))
        with torch.no_grad():
            for positions, folded in self._folder.fold(self._view(inputs), rows):
                scores[positions] = self._score(folded)
        return scores

    def save(self, folder: Path) -> None:
        events = {kind: asdict(encoder) for kind, encoder in self._folder.events.items()}
        encoders = {name: asdict(getattr(self._folder, name)) for name in ("macro", "attributes")}
        description = {**encoders, "events": events, "shape": self._shape, "reach": self._reach}
        (folder / "encoding.json").write_text(json.dumps(description))
        weights = {"network": self._network.state_dict(), "profile": self._folder.profile.state_dict()}
        torch.save(weights, folder / "weights.pt")

    def load(self, folder: Path, device: str) -> None:
        saved = json.loads((folder / "encoding.json").read_text())
        weights = torch.load(folder / "weights.pt", device, weights_only=True)
        events = {kind: FrameEncoder(**encoder) for kind, encoder in saved["events"].items()}
        self._reach = saved["reach"]
        self._set_folder(FrameEncoder(**saved["macro"]), FrameEncoder(**saved["attributes"]), events, device)
        self._folder.profile.load_state_dict(weights["profile"])
        self._build(saved["shape"])
        self._network.load_state_dict(weights["network"])
        self._network.eval()

    def _view(self, inputs: Inputs) -> Inputs:
        """What this model looks at, of all that it may know."""
        return inputs

    def _fit_folder(self, inputs: Inputs, train: Samples, device: str, random: np.random.Generator) -> None:
        some = train[np.sort(random.permutation(len(train))[:200_000])]
        frame = inputs.attributes(some)
        macro = FrameEncoder.fit(frame.filter(regex="^f1_"), max_categories=12)
        self._set_folder(macro, FrameEncoder.fit(frame.filter(regex="^f2_")), fit_event_encoders(inputs, train), device)
        self._folder.profile.fit(*self._folder.encode(frame), torch.tensor(some.label, device=device))

    def _set_folder(
        self, macro: FrameEncoder, attributes: FrameEncoder, events: dict[str, FrameEncoder], device: str
    ) -> None:
        profile = Profile(attributes).to(device)
        self._folder = Folder(macro, attributes, events, profile, self.close_size, self._reach, device)

    def _fold(self, inputs: Inputs, samples: Samples) -> Folded:
        # Samples are sorted by day, so the chunks come in their order.
        return Folded.join([folded for _, folded in self._folder.fold(inputs, samples)])

    def _sized(self, rare: int) -> tuple[int, int, int]:
        """Members, steps and batch size. Little data wants a larger ensemble, and can afford one."""
        members = self.members or int(np.clip(round(400 / rare**0.5), 3, 8))
        steps = self.steps or int(np.clip(60 * rare**0.25, 150, 2000))
        batch_size = self.batch_size or int(np.clip(2 ** round(np.log2(10 * rare**0.5)), 128, 4096))
        return members, steps, batch_size

    def _build(self, shape: dict) -> None:
        self._shape = shape
        macro = self._folder.macro.dense_width
        network = Network(self._folder.attributes, macro, channels=self.channels, dropout=self.dropout, **shape)
        self._network = network.to(self._folder.device)

    def _fit_network(
        self,
        data: Folded,
        validation: Folded,
        labels: np.ndarray,
        validation_labels: np.ndarray,
        thinning: int,
        stands_for: int,
        context: Context,
    ) -> None:
        rare = int(np.bincount(labels).min())
        members, steps, batch_size = self._sized(rare)
        context.facts |= {"members": members, "batch_size": batch_size}
        self._build(
            {"own": data.own.shape[1], "ties": [ties.values.shape[1] for ties in data.ties], "members": members}
        )
        sampler = Sampler(torch.tensor(labels, device=context.device), batch_size, self.positive_share)
        sampler.offset += np.log(thinning)
        self._network.start_from(data, labels.sum() / (labels.sum() + thinning * (labels == 0).sum()))
        step_loss = _step_loss(self._network, data, sampler, steps, self.prior / rare)
        schedule = Schedule(
            steps,
            check_every=-(-steps // _CHECKS),
            patience=_CHECKS,
            learning_rate=self.learning_rate,
            select_by="calibrated_loss",
            cosine=True,
            replay=True,
            mixed_precision=self.mixed_precision,
        )
        weights = np.where(validation_labels == 1, 1, stands_for)
        train(self._network, step_loss, lambda: self._score(validation), validation_labels, schedule, context, weights)

    def _score(self, data: Folded) -> np.ndarray:
        rows = torch.arange(len(data), device=self._folder.device)
        size = 4096 if self._folder.device == "cpu" else 131_072
        return probabilities(torch.cat([self._network(data, some) for some in rows.split(size)]))


def _step_loss(network: Network, data: Folded, sampler: Sampler, steps: int, prior: float) -> Callable[[], Tensor]:
    """All batches are drawn beforehand. On a GPU they are padded to one shape, so that a step can be replayed."""
    batches = torch.stack([sampler.draw() for _ in range(steps)])
    capacities = [int(ties.sizes(batches).sum(1).max()) for ties in data.ties] if batches.is_cuda else None
    done = batches.new_zeros(1)

    def step_loss() -> Tensor:
        rows = batches.index_select(0, done)[0]
        done.add_(1)
        spare = rows[:1]  # takes the padding
        return sampler.loss(network(data, torch.cat([rows, spare]), capacities)[:-1], rows) + prior * network.penalty()

    return step_loss
