"""Layers. They take tensors and sizes, and know nothing of tables or dates."""
