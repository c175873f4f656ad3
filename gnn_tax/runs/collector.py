"""Importing torch and pandas makes a million lasting objects, and the garbage collector would keep visiting them."""

import atexit
import gc


def reduce_garbage_collection() -> None:
    """Collect seldom, and not at all at exit. This is for our own processes, never for a user's program."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
