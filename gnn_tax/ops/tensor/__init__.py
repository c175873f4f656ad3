"""Graph primitives on torch tensors, which run on any device."""
