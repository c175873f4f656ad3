"""Snapshots side by side as one graph, resident on the device and indexed by destination."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.utils import scatter

from gnn_tax.encoders.frame import HALF_LIVES, FrameEncoder, fading, fit_event_encoders, soft_log
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.hetero import ENTERPRISE, to_hetero_data
from gnn_tax.samples.rows import Rows

_FITTED_ROWS = 200_000
_ENCODED_ROWS = 250_000


@dataclass(frozen=True)
class Layout:
    """The types of node and edge, by number, and the fitted encoders. Node type 0 is the enterprise."""

    links: list[str]
    relations: list[str]
    events: dict[str, FrameEncoder]  # known labels among them
    attributes: FrameEncoder

    @classmethod
    def fit(cls, inputs: Inputs, train: Rows) -> "Layout":
        attributes = FrameEncoder.fit(inputs.attributes(train[:: 1 + len(train) // _FITTED_ROWS]))
        return cls(inputs.schema.links, inputs.schema.relations, fit_event_encoders(inputs, train), attributes)

    @cached_property
    def node_types(self) -> list[str]:
        return [ENTERPRISE, *self.links, *self.events]

    @cached_property
    def edge_types(self) -> list[tuple[str, str, str]]:
        """Those into enterprises come first: contacts, events, then relations in both directions."""
        others = self.node_types[1:]
        relations = [(ENTERPRISE, name, ENTERPRISE) for kind in self.relations for name in (kind, f"rev_{kind}")]
        return [*((k, "of", ENTERPRISE) for k in others), *relations, *((ENTERPRISE, "has", k) for k in others)]

    @cached_property
    def ends(self) -> list[tuple[int, int]]:
        """For each edge type, the node types of its source and its destination."""
        return [(self.node_types.index(source), self.node_types.index(target)) for source, _, target in self.edge_types]

    @property
    def event_types(self) -> range:
        return range(1 + len(self.links), len(self.node_types))

    @property
    def event_columns(self) -> slice:
        """The columns of an enterprise's degrees that count its events."""
        return slice(0, len(self.events) * (1 + len(HALF_LIVES)))

    @property
    def degree_width(self) -> int:
        """An enterprise has its faded counts of events, its degrees, and a summed weight for each type of relation."""
        return self.event_columns.stop + len(self.links) + 4 * len(self.relations)


class Graph:
    """The snapshot of each date in `rows`, with no edge between dates. `targets` holds each row's node.

    Edges of type `e` into node `n` come from `source[e][start[e][n] : start[e][n + 1]]`.
    """

    def __init__(self, layout: Layout, inputs: Inputs, rows: Rows, device: str) -> None:
        self.layout, self.device, self.own_events = layout, device, inputs.features.own_events
        self.sizes = [0] * len(layout.node_types)
        self.targets = torch.empty(len(rows), dtype=torch.long, device=device)
        dates = []
        for day, positions in rows.by_day():
            data = to_hetero_data(inputs.snapshot(day), rows.enterprise[positions], device)
            wanted = torch.tensor(rows.enterprise[positions], dtype=torch.long, device=device)
            self.targets[positions] = torch.searchsorted(data[ENTERPRISE].n_id, wanted) + self.sizes[0]
            dates.append(self._append(data, day))

        def joined(name: str, number: int | None = None) -> Tensor:
            return torch.cat([date.pop((name, number)) for date in dates])

        types = range(len(layout.edge_types))
        self.source = [joined("source", e) for e in types]
        self.start = [torch.nn.functional.pad(joined("count", e).cumsum(0).int(), (1, 0)) for e in types]
        self.degrees = [joined("degrees", t) for t in range(1 + len(layout.links))]
        self.age = {t: joined("age", t) for t in layout.event_types}
        self.row = {t: joined("row", t) for t in layout.event_types}
        self._encode(inputs, Rows(joined("enterprise").cpu().numpy(), joined("day").numpy()))

    def _append(self, data: HeteroData, day: int) -> dict[tuple[str, int | None], Tensor]:
        layout, enterprises = self.layout, data[ENTERPRISE]
        parts: dict[tuple[str, int | None], Tensor] = {
            ("enterprise", None): enterprises.n_id.int(),
            ("day", None): torch.full((enterprises.num_nodes,), day, dtype=torch.int32),
            ("degrees", 0): self._enterprise_degrees(data),
        }
        for t, kind in enumerate(layout.links, 1):
            parts["degrees", t] = _drop_unshared(data, kind).log()[:, None]
        for t, kind in zip(layout.event_types, layout.events, strict=True):
            parts["age", t], parts["row", t] = data[kind].age, data[kind].n_id.int()
        for e, edge_type in enumerate(layout.edge_types):
            source, target = data[edge_type].edge_index
            parts["source", e] = source[target.argsort(stable=True)].int() + self.sizes[layout.ends[e][0]]
            parts["count", e] = torch.bincount(target, minlength=data[edge_type[2]].num_nodes).int()
        self.sizes = [size + data[kind].num_nodes for size, kind in zip(self.sizes, layout.node_types, strict=True)]
        return parts

    def _enterprise_degrees(self, data: HeteroData) -> Tensor:
        """[enterprises, degree_width]: logarithms of what a mean over neighbours would lose."""
        layout, size = self.layout, data[ENTERPRISE].num_nodes
        columns = [torch.empty(size, 0, device=self.device)]
        for kind in layout.events:
            owner = data[ENTERPRISE, "has", kind].edge_index[0]
            columns.append(soft_log(scatter(fading(data[kind].age).double(), owner, dim_size=size).float()))
        ties = [data[edge] for edge in layout.edge_types if edge[2] == ENTERPRISE and edge[0] not in layout.events]
        for tie, weight in [(tie, None) for tie in ties] + [(t, t.edge_weight) for t in ties if "edge_weight" in t]:
            degree = torch.bincount(tie.edge_index[1], weight, size).float()[:, None]
            columns.append(degree.sign() * degree.abs().log1p())
        return torch.cat(columns, 1)

    def _encode(self, inputs: Inputs, nodes: Rows) -> None:
        encoder = self.layout.attributes
        self.numbers = torch.empty(len(nodes), encoder.width, device=self.device)
        self.codes = torch.empty(len(nodes), len(encoder.vocabularies), dtype=torch.int32, device=self.device)
        for first in range(0, len(nodes), _ENCODED_ROWS):
            part = slice(first, first + _ENCODED_ROWS)
            frame = inputs.attributes(nodes[part])
            self.numbers[part], self.codes[part] = (
                encoder.numbers(frame, self.device),
                encoder.codes(frame, self.device),
            )
        # An event's attributes are the same on every date, so they are held once, by row.
        self.event_attributes = {}
        for t, (kind, encoder) in zip(self.layout.event_types, self.layout.events.items(), strict=True):
            known = np.arange(int(self.row[t].max()) + 1 if len(self.row[t]) else 0)
            self.event_attributes[t] = encoder.dense(inputs.event_attributes(kind, known), self.device)


def _drop_unshared(data: HeteroData, kind: str) -> Tensor:
    """A contact with one holder could only echo that holder. Returns the sizes of those that are left."""
    enterprise, contact = data[ENTERPRISE, "has", kind].edge_index
    size = torch.bincount(contact, minlength=data[kind].num_nodes)
    shared = size > 1
    kept = shared[contact]
    edge_index = torch.stack([enterprise[kept], (shared.cumsum(0) - 1)[contact[kept]]])
    data[ENTERPRISE, "has", kind].edge_index, data[kind, "of", ENTERPRISE].edge_index = edge_index, edge_index.flip(0)
    data[kind].n_id = data[kind].n_id[shared]
    data[kind].num_nodes = len(data[kind].n_id)
    return size[shared].float()
