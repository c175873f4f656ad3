"""The model interface, what happens around a fit, and our own model."""
