"""`model=gnn`: any PyG layer or any network, trained on sampled neighbourhoods."""

from gnn_tax.models.gnn.model import GNN
from gnn_tax.models.gnn.sampled import SampledGNN

__all__ = ["GNN", "SampledGNN"]
