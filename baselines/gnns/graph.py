"""Snapshots side by side as one graph, resident on the device and indexed by destination."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.utils import cumsum

from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.features.inputs import Inputs
from gnn_tax.graph.hetero import ENTERPRISE, to_hetero_data
from gnn_tax.models.encoding import fit_event_encoders
from gnn_tax.ops.tensor.contacts import drop_unshared
from gnn_tax.ops.tensor.decay import HALF_LIVES, decay_weights, log_scale, sum_events
from gnn_tax.samples.rows import Rows

_FITTED_ROWS = 200_000
_ENCODED_ROWS = 250_000
# By a name and the number of a type, one tensor for each date.
_Parts = dict[tuple[str, int], list[Tensor]]


@dataclass(frozen=True)
class GraphSchema:
    """The types of node and edge, by number, and the fitted encoders. Node type 0 is the enterprise.

    Args:
        links: The kinds of link, each a type of node.
        relations: The kinds of relation.
        events: The encoder of each kind of event or known label, each a type of node.
        attributes: The encoder of the enterprises' attributes.
    """

    links: list[str]
    relations: list[str]
    events: dict[str, FrameEncoder]
    attributes: FrameEncoder

    @classmethod
    def fit(cls, inputs: Inputs, train: Rows) -> "GraphSchema":
        """Take the kinds that `inputs` allows, and fit the encoders on the rows of `train`."""
        attributes = FrameEncoder.fit(inputs.attributes(train[:: 1 + len(train) // _FITTED_ROWS]))
        return cls(inputs.schema.links, inputs.schema.relations, fit_event_encoders(inputs, train), attributes)

    @cached_property
    def node_types(self) -> list[str]:
        """Enterprises, contacts, and then events."""
        return [ENTERPRISE, *self.links, *self.events]

    @cached_property
    def edge_types(self) -> list[tuple[str, str, str]]:
        """Those into enterprises come first: contacts, events, then relations in both directions."""
        others = self.node_types[1:]
        relations = [(ENTERPRISE, name, ENTERPRISE) for kind in self.relations for name in (kind, f"rev_{kind}")]
        return [*((k, "of", ENTERPRISE) for k in others), *relations, *((ENTERPRISE, "has", k) for k in others)]

    @cached_property
    def endpoints(self) -> list[tuple[int, int]]:
        """For each edge type, the node types of its source and its destination."""
        return [(self.node_types.index(source), self.node_types.index(target)) for source, _, target in self.edge_types]

    @property
    def event_types(self) -> range:
        """The numbers of the types of node that are events or known labels."""
        return range(1 + len(self.links), len(self.node_types))

    @property
    def event_columns(self) -> slice:
        """The columns of an enterprise's degrees that count its events."""
        return slice(0, len(self.events) * len(HALF_LIVES))

    @property
    def degree_width(self) -> int:
        """An enterprise has its decayed counts, its degrees, and a summed weight for each type of relation."""
        return self.event_columns.stop + len(self.links) + 4 * len(self.relations)


class CSCGraph:
    """The snapshots of some samples' dates as one graph, with no edge between dates and no unshared contact.

    The edges of type `e` into node `n` come from `source[e][ptr[e][n] : ptr[e][n + 1]]`.

    Args:
        schema: The types and the encoders.
        inputs: Gives the snapshots and the attributes.
        rows: The samples.
        device: Where the graph is kept.

    Attributes:
        targets: The node of each sample, `[num_samples]`.
        sizes: The number of nodes of each type.
        degrees: For enterprises and each type of contact, features of structure, `[num_nodes, num_features]`.
        numbers: The enterprises' encoded numerical attributes. `codes` has the categorical ones.
        age: For each type of event, each event's age in days.
        row: For each type of event, each event's row in `event_attributes`.
    """

    def __init__(self, schema: GraphSchema, inputs: Inputs, rows: Rows, device: str) -> None:
        self.schema, self.device, self.own_events = schema, device, inputs.features.own_events
        self.sizes = [0] * len(schema.node_types)
        self.targets = torch.empty(len(rows), dtype=torch.long, device=device)
        parts: _Parts = defaultdict(list)
        for day, positions in rows.by_day():
            data = to_hetero_data(inputs.snapshot(day), rows.enterprise[positions], device)
            wanted = torch.tensor(rows.enterprise[positions], dtype=torch.long, device=device)
            self.targets[positions] = torch.searchsorted(data[ENTERPRISE].n_id, wanted) + self.sizes[0]
            self._append(parts, data, day)

        def joined(name: str, number: int) -> Tensor:
            return torch.cat(parts.pop((name, number)))

        types = range(len(schema.edge_types))
        self.source = [joined("source", e) for e in types]
        self.ptr = [cumsum(joined("count", e)) for e in types]
        self.degrees = [joined("degrees", t) for t in range(1 + len(schema.links))]
        self.age = {t: joined("age", t) for t in schema.event_types}
        self.row = {t: joined("row", t) for t in schema.event_types}
        self._encode(inputs, Rows(joined("row", 0).cpu().numpy(), joined("day", 0).numpy()))

    def _append(self, parts: _Parts, data: HeteroData, day: int) -> None:
        schema, enterprises = self.schema, data[ENTERPRISE]
        parts["row", 0].append(enterprises.n_id.int())
        parts["day", 0].append(torch.full((enterprises.num_nodes,), day, dtype=torch.int32))
        parts["degrees", 0].append(self._enterprise_degrees(data))
        for t, kind in enumerate(schema.links, 1):
            # A contact with one holder could only echo that holder.
            links, holders = drop_unshared(data[ENTERPRISE, "has", kind].edge_index)
            data[ENTERPRISE, "has", kind].edge_index, data[kind, "of", ENTERPRISE].edge_index = links, links.flip(0)
            data[kind].num_nodes = len(holders)
            parts["degrees", t].append(holders.float().log()[:, None])
        for t, kind in zip(schema.event_types, schema.events, strict=True):
            parts["age", t].append(data[kind].age)
            parts["row", t].append(data[kind].n_id.int())
        for e, edge_type in enumerate(schema.edge_types):
            source, target = data[edge_type].edge_index
            parts["source", e].append(source[target.argsort(stable=True)].int() + self.sizes[schema.endpoints[e][0]])
            parts["count", e].append(torch.bincount(target, minlength=data[edge_type[2]].num_nodes).int())
        self.sizes = [size + data[kind].num_nodes for size, kind in zip(self.sizes, schema.node_types, strict=True)]

    def _enterprise_degrees(self, data: HeteroData) -> Tensor:
        """Logarithms of what a mean over neighbours would lose, `[num_enterprises, degree_width]`."""
        schema, size = self.schema, data[ENTERPRISE].num_nodes
        columns = [torch.empty(size, 0, device=self.device)]
        for kind in schema.events:
            owner = data[ENTERPRISE, "has", kind].edge_index[0]
            columns.append(log_scale(sum_events(decay_weights(data[kind].age), owner, size)))
        ties = [data[edge] for edge in schema.edge_types if edge[2] == ENTERPRISE and edge[0] not in schema.events]
        for tie, weight in [(tie, None) for tie in ties] + [(t, t.edge_weight) for t in ties if "edge_weight" in t]:
            degree = torch.bincount(tie.edge_index[1], weight, size).float()[:, None]
            columns.append(degree.sign() * degree.abs().log1p())
        return torch.cat(columns, 1)

    def _encode(self, inputs: Inputs, nodes: Rows) -> None:
        encoder = self.schema.attributes
        self.numbers = torch.empty(len(nodes), encoder.width, device=self.device)
        self.codes = torch.empty(len(nodes), len(encoder.vocabularies), dtype=torch.int32, device=self.device)
        for first in range(0, len(nodes), _ENCODED_ROWS):
            part = slice(first, first + _ENCODED_ROWS)
            frame = inputs.attributes(nodes[part])
            self.numbers[part] = encoder.numbers(frame, self.device)
            self.codes[part] = encoder.codes(frame, self.device)
        # An event's attributes are the same on every date, so they are held once, by row.
        self.event_attributes = {}
        for t, (kind, encoder) in zip(self.schema.event_types, self.schema.events.items(), strict=True):
            known = np.arange(int(self.row[t].max()) + 1 if len(self.row[t]) else 0)
            self.event_attributes[t] = encoder.dense(inputs.event_attributes(kind, known), self.device)
