"""F4: graph features by name, ours or a researcher's own."""
