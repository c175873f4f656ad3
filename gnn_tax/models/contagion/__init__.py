"""Our graph network: neighbour aggregates that are computed once per date, and a small ensemble that reads them."""

from gnn_tax.models.contagion.model import Contagion

__all__ = ["Contagion"]
