"""Layers. They take tensors and sizes, and know nothing of tables or dates."""

from gnn_tax.nn.attribute_embedding import AttributeEmbedding
from gnn_tax.nn.dropout import FastDropout
from gnn_tax.nn.linear import CenteredLinear, LinearEnsemble
from gnn_tax.nn.tie_conv import TieConv

__all__ = ["AttributeEmbedding", "CenteredLinear", "FastDropout", "LinearEnsemble", "TieConv"]
