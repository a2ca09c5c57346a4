"""Where a row's processes run: their cores, their files, and the end of their lives."""

import contextlib
import functools
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.measure import CPUS, ENCLAVE_CPUS
from harness.certificates import Authority
from harness.client import dial
from harness.polling import wait_until

SYSTEM_CPUS = ENCLAVE_CPUS
LOAD_CPUS = CPUS - SYSTEM_CPUS or CPUS


@contextlib.contextmanager
def pinned(cpus: set[int]) -> Iterator[None]:
    """Processes started inside inherit these cores, and size their thread pools by them."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


class Stage(contextlib.ExitStack):
    def folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="cloister-bench-")))

    @functools.cached_property
    def authority(self) -> Authority:
        return Authority(self.folder())

    @functools.cached_property
    def identity(self) -> Path:
        """A P-256 key, its leaf and the CA's certificate: a chain like Cloister's."""
        file = self.authority.issue()
        file.write_bytes(file.read_bytes() + self.authority.pem_file.read_bytes())
        return file

    def serve(self, port: int, *command: object, cpus: set[int] = SYSTEM_CPUS) -> int:
        """Starts a server, waits until it listens, and returns its process id."""
        log_file = self.folder() / "log"
        with pinned(cpus), log_file.open("w") as log:
            process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.enter_context(process)
        self.callback(process.kill)

        def is_listening() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} ended with status {process.returncode}:\n{log_file.read_text()}")
            with contextlib.suppress(ConnectionRefusedError), dial(port):
                return True
            return False

        wait_until(is_listening, f"{command[0]} listens")
        return process.pid
