"""The papers' models and the standard GNNs, behind the interface of `gnn_tax.models`."""
