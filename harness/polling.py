"""Waiting for a condition instead of for a time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Only a failure ever waits this long, so it can allow for a very busy machine.
PATIENCE_S = 60.0
INTERVAL_S = 0.005


def wait_until(probe: Callable[[], T | None], what: str) -> T:
    """Returns the first true value of probe(), or raises TimeoutError naming `what`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(INTERVAL_S)
    return value
