"""Graph primitives on NumPy arrays. `gnn_tax.ops.tensor` has those on torch tensors."""
