"""Our graph network. docs/contagion.md describes it."""

from gnn_tax.models.contagion.model import Contagion

__all__ = ["Contagion"]
