"""`sage`, `gat`, `rgcn`, `han` and `hgt`. They differ only in the layer that passes messages."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from gnn_tax.errors import UserError
from gnn_tax.loader.encoding import GraphEncoder
from gnn_tax.models.gnn import SampledGNN
from gnn_tax.models.gnn.layers import NamedLayer
from gnn_tax.models.gnn.network import ResidualGNN
from gnn_tax.settings import Count


@dataclass
class StandardGNN(SampledGNN):
    """Base of the five. Each is `model=gnn` with a fixed layer, and takes the settings of `SampledGNN`."""

    @abstractmethod
    def layer(self) -> tuple[str, dict[str, Any]]:
        """The `layer` and the `layer_args` with which `GNN` is this model."""

    def new_module(self, encoder: GraphEncoder) -> ResidualGNN:
        return ResidualGNN(encoder, NamedLayer(*self.layer(), self.channels), self.channels, self.layers, self.dropout)


@dataclass
class AttentionGNN(StandardGNN):
    """Base of the sampled GNNs with attention. It also takes the settings of `SampledGNN`.

    Args:
        heads: The number of attention heads, which must divide `channels`.
    """

    heads: Count = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.channels % self.heads:
            raise UserError(f"model.channels={self.channels} must be a multiple of model.heads={self.heads}.")


@dataclass
class Sage(StandardGNN):
    """GraphSAGE: a `SAGEConv` with mean aggregation for each edge type, summed. See `SampledGNN` for settings."""

    def layer(self) -> tuple[str, dict[str, Any]]:
        return "SAGEConv", {"root_weight": False, "bias": False}


@dataclass
class GAT(AttentionGNN):
    """A `GATConv` for each edge type, summed. See `AttentionGNN` for settings."""

    def layer(self) -> tuple[str, dict[str, Any]]:
        return "GATConv", {"heads": self.heads, "edge_dim": None, "bias": False}


@dataclass
class RGCN(StandardGNN):
    """`RGCNConv`. It also takes the settings of `SampledGNN`.

    Args:
        bases: The number of bases that the edge types share. With None it differs from `Sage` only in initialisation.
    """

    bases: Count | None = None

    def layer(self) -> tuple[str, dict[str, Any]]:
        return "RGCNConv", {"num_bases": self.bases, "root_weight": False, "bias": False}


@dataclass
class HAN(AttentionGNN):
    """`HANConv`. Each edge type is a meta-path, since the pairs of a longer one are too many to list.

    Semantic attention is a running mean in training and frozen for scoring, and its weights average 1. See
    `AttentionGNN` for settings.
    """

    def layer(self) -> tuple[str, dict[str, Any]]:
        return "HANConv", {"heads": self.heads}


@dataclass
class HGT(AttentionGNN):
    """`HGTConv`, whose value and output maps start larger than in PyG. See `AttentionGNN` for settings."""

    def layer(self) -> tuple[str, dict[str, Any]]:
        return "HGTConv", {"heads": self.heads}
