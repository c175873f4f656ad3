"""The encoders that the graph networks fit."""

from gnn_tax.encoders.frame import FrameEncoder
from gnn_tax.loader.encoding import fit_event_encoders

__all__ = ["FrameEncoder", "fit_event_encoders"]
