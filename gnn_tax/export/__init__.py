"""Prepared data, written for other programs."""
