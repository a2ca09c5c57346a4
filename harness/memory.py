"""Watches a process's memory from outside."""

import functools
import subprocess
import threading
from typing import Self

from harness import paths, processes

SAMPLE_INTERVAL_S = 0.005


@functools.cache
def image_bytes() -> int:
    """The enclave's code and static data, as loaded."""
    sizes = subprocess.run(["size", paths.ENCLAVE], capture_output=True, text=True, check=True).stdout
    return int(sizes.splitlines()[1].split()[3])


class PeakMemory:
    """While entered, samples a process's anonymous resident memory and keeps the highest value."""

    def __init__(self, pid: int) -> None:
        self.bytes = 0
        self._pid = pid
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._sample()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._sample()

    def _sample(self) -> None:
        self.bytes = max(self.bytes, processes.anonymous_bytes(self._pid))

    def _watch(self) -> None:
        while not self._stop.wait(SAMPLE_INTERVAL_S):
            self._sample()
