"""The model interface and our own model."""
