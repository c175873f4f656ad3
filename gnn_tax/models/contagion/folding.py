"""A snapshot's HeteroData, folded once into what each sample's part of the network reads."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.hetero import ENTERPRISE, to_hetero_data
from gnn_tax.models.contagion.contacts import Contacts
from gnn_tax.models.contagion.neighbours import Neighbours
from gnn_tax.models.contagion.profiles import Profile
from gnn_tax.models.contagion.records import fold_events
from gnn_tax.models.contagion.sources import Sources
from gnn_tax.ops.tensor.ragged import Ragged
from gnn_tax.samples.rows import Rows

_CHUNK = 32_768  # rows folded at a time: enough to fill a CPU, few enough to stay near its cache
_CHUNK_CUDA = 1_048_576
_COMPARED = 4  # categorical attributes in which an enterprise is compared with its neighbours


@dataclass(frozen=True)
class Folded:
    macro: Tensor  # [rows, columns]
    numbers: Tensor  # [rows, columns]
    codes: Tensor  # [rows, columns]
    own: Tensor  # [rows, columns]: its record and its degrees
    ties: tuple[Ragged, ...]  # its contacts and its neighbours, if the graph is used

    def __len__(self) -> int:
        return len(self.own)

    @classmethod
    def join(cls, parts: list["Folded"]) -> "Folded":
        names = ("macro", "numbers", "codes", "own")
        dense = {name: torch.cat([getattr(part, name) for part in parts]) for name in names}
        ties = tuple(Ragged.join(list(same)) for same in zip(*(part.ties for part in parts), strict=True))
        return cls(**dense, ties=ties)


@dataclass(frozen=True)
class Folder:
    macro: FrameEncoder
    attributes: FrameEncoder
    events: dict[str, FrameEncoder]
    profile: Profile
    close_size: int
    reach: int
    device: str

    def fold(self, inputs: Inputs, rows: Rows) -> Iterator[tuple[np.ndarray, Folded]]:
        """Chunks of `rows`, each with its positions."""
        for day, positions in rows.by_day():
            yield from self._fold_day(inputs, day, rows.enterprise[positions], positions)

    def encode(self, frame: pd.DataFrame) -> tuple[Tensor, Tensor]:
        return self.attributes.numbers(frame, self.device), self.attributes.codes(frame, self.device)

    def _fold_day(
        self, inputs: Inputs, day: int, enterprise: np.ndarray, positions: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Folded]]:
        graph = to_hetero_data(inputs.snapshot(day), enterprise, self.device)
        for kind, encoder in self.events.items():
            graph[kind].x = encoder.dense(inputs.event_attributes(kind, graph[kind].n_id.cpu().numpy()), self.device)
        nodes, records = graph[ENTERPRISE].n_id, fold_events(graph)
        targets = torch.searchsorted(nodes, torch.tensor(enterprise, device=self.device))
        frame = inputs.attributes(Rows.on(day, nodes.cpu().numpy()))
        numbers, codes = self.encode(frame)
        macro = self.macro.dense(frame.filter(regex="^f1_").take(targets.cpu().numpy()), self.device)
        routes: list[Contacts | Neighbours] = []
        if graph.link_kinds or graph.relation_kinds:
            finest = np.argsort(-np.array(self.attributes.cardinalities), kind="stable")[:_COMPARED].tolist()
            contacts = Contacts(graph, Sources(records, self.profile(numbers, codes), codes[:, finest]))
            routes = [contacts, Neighbours(graph, contacts, self.close_size, self.reach)]
        del graph, frame
        step = _CHUNK if self.device == "cpu" else _CHUNK_CUDA
        for some in (slice(start, start + step) for start in range(0, len(targets), step)):
            target = targets[some]
            record = records.own.index_select(0, records.row[target] * inputs.features.own_events)
            degrees = [degree[target, None].float().log1p_() for route in routes for degree in route.degrees]
            attributes = numbers.index_select(0, target), codes.index_select(0, target)
            ties = tuple(route.ties(target) for route in routes)
            yield positions[some], Folded(macro[some], *attributes, torch.cat([record, *degrees], 1), ties)
