"""Suspends the cyclic garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def disable_garbage_collector() -> Iterator[None]:
    """Save the time spent rescanning objects in a block that creates many and discards few reference cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
