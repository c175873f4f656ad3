"""Why an enterprise got its score."""
