"""What a model may know about a sample."""
