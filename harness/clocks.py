"""A real NTS server on loopback, and wrong clocks for single programs. Neither touches the machine's clock."""

import getpass
import os
import shlex
import signal
import socket
import struct
import subprocess
from pathlib import Path
from typing import Self

from harness import paths
from harness.polling import PATIENCE_S, wait_until

CHRONYD = paths.BUILD / "deps/chrony/usr/sbin/chronyd"
WRONG_CLOCK = paths.BUILD / "tests/libwrong-clock.so"


class WrongClock:
    """Shifts the clocks of whatever runs with `environment`, such as the enclave that `program` starts."""

    def __init__(self, folder: Path, wall_s: int = 0) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = folder / "shift"
        self._file.touch()
        self.shift(wall_s)
        self.environment = {"LD_PRELOAD": str(WRONG_CLOCK), "WRONG_CLOCK": str(self._file)}
        command = ["env", *(f"{name}={value}" for name, value in self.environment.items()), str(paths.ENCLAVE)]
        self.program = folder / "misled-enclave"
        self.program.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
        self.program.chmod(0o700)

    def shift(self, wall_s: int, monotonic_s: int = 0) -> None:
        """Takes effect at once, in programs that already run too."""
        with self._file.open("r+b") as file:
            file.write(struct.pack("<qq", wall_s, monotonic_s))


def _free_port(kind: socket.SocketKind) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Chrony:
    """Serves this machine's time, or that of `clock`. `identity` is a PEM file with a key and its certificate."""

    def __init__(self, folder: Path, identity: Path, clock: WrongClock | None = None) -> None:
        self.port = _free_port(socket.SOCK_STREAM)
        self.address = f"127.0.0.1:{self.port}"
        self._environment = os.environ | (clock.environment if clock else {})
        self._log_file = folder / "chrony.log"
        self._directives = [
            f"port {_free_port(socket.SOCK_DGRAM)}",
            f"ntsport {self.port}",
            f"ntsserverkey {identity}",
            f"ntsservercert {identity}",
            f"pidfile {folder}/chrony.pid",
            "ntsprocesses 0",
            "bindaddress 127.0.0.1",
            "allow 127.0.0.1",
            "local stratum 1",
            "cmdport 0",
            "bindcmdaddress /",
        ]
        self.start()

    def start(self) -> None:
        """After stop(), it comes back on the same ports, and no longer knows the cookies that it gave out."""
        # -x keeps its hands off the machine's clock.
        command = [str(CHRONYD), "-x", "-d", "-4", "-U", "-u", getpass.getuser(), *self._directives]
        with self._log_file.open("w") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, env=self._environment)
        wait_until(self._is_listening, "chrony listens")

    def _is_listening(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError(f"chrony has exited:\n{self._log_file.read_text()}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def fall_silent(self) -> None:
        """Its ports stay open."""
        self._process.send_signal(signal.SIGSTOP)

    def speak_again(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def stop(self) -> None:
        self._process.terminate()
        self.speak_again()
        self._process.wait(PATIENCE_S)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
