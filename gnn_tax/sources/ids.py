"""Ids for the numbered nodes of a public data set."""

import hashlib


def enterprise_id(node: int) -> str:
    """The id of `node`. Its number may predict the label, so a hash goes first, lest the order of rows carry it."""
    return f"{hashlib.sha256(str(node).encode()).hexdigest()[:6]}-{node}"
