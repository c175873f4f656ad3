"""A simulated province, for trying models where no real register is at hand."""

from gnn_tax.sources.simulator.source import Simulated

__all__ = ["Simulated"]
