"""Finding an enterprise by its name."""
