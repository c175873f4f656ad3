"""Importing torch and pandas makes a million lasting objects, and the garbage collector would keep visiting them."""

import atexit
import gc


def spare_the_collector() -> None:
    """For a process of our own only: collect seldom, and not at all on the way out."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
