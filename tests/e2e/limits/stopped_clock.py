"""An enclave whose monotonic clock moves only when the test moves it, so that a wait is tried to the millisecond."""

import mmap
import shlex

from harness import paths

NS_PER_MS = 10**6


class StoppedClock:
    """Start the server with `enclave_path=clock.program`."""

    def __init__(self, folder):
        file = folder / "time"
        file.write_bytes((10**12).to_bytes(8, "little"))
        with file.open("r+b") as opened:
            self._shown = memoryview(mmap.mmap(opened.fileno(), 8)).cast("Q")
        variables = [f"LD_PRELOAD={paths.BUILD / 'tests/libstopped-clock.so'}", f"STOPPED_CLOCK={file}"]
        self.program = folder / "stopped-enclave"
        self.program.write_text(f"#!/bin/sh\nexec {shlex.join(['env', *variables, str(paths.ENCLAVE)])}\n")
        self.program.chmod(0o700)

    def advance(self, millis):
        """The enclave notices when it next wakes."""
        self._shown[0] += millis * NS_PER_MS
