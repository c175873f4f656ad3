"""The encoder of frames, for a model of your own."""

from gnn_tax.encoders.frame import FrameEncoder

__all__ = ["FrameEncoder"]
