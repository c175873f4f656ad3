"""Encoders, which are fitted on training rows and turn columns into numbers."""
