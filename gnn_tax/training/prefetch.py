"""Making the next batch on one core while the others take the gradient of the last."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

import torch

T = TypeVar("T")


class Prefetcher(Generic[T]):
    """Gives one of torch's threads to the next batch. That pays where a step is too small for torch to share out.

    A batch is made between `request` and `take`. If nothing else draws random numbers meanwhile, the batches are those
    that would be made without it.

    Args:
        make: Makes a batch.
        enabled: If false, or if torch has a single thread, `take` makes each batch itself.
    """

    def __init__(self, make: Callable[[], T], enabled: bool) -> None:
        self._make, self._threads = make, torch.get_num_threads()
        self._pool = ThreadPoolExecutor(1, initializer=_use_one_thread) if enabled and self._threads > 1 else None
        self._next: Future[T] | None = None

    def take(self) -> T:
        """The batch that was requested, or else a new one."""
        if self._pool and torch.get_num_threads() == self._threads:
            torch.set_num_threads(self._threads - 1)
        requested, self._next = self._next, None
        return requested.result() if requested else self._make()

    def request(self) -> None:
        """Start on the next batch."""
        self._next = self._pool.submit(self._make) if self._pool else None

    def pause(self) -> None:
        """Give torch all its threads back until the next `take`."""
        if self._pool:
            wait([self._next] if self._next else [])
            torch.set_num_threads(self._threads)

    def close(self) -> None:
        """Give them back for good."""
        if self._pool:
            try:
                self._pool.shutdown()
            finally:
                torch.set_num_threads(self._threads)


def _use_one_thread() -> None:
    torch.get_num_threads()  # a thread's first call sets its number to the default, and would undo the next line
    torch.set_num_threads(1)
