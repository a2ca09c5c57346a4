"""An emulator of scarce protected memory: only so much of the serving enclave's arena stays resident. See tests/epc."""

import ctypes
import os
import shlex
import struct
from pathlib import Path

from harness import paths

PAGE_BYTES = 4096
BOARD = struct.Struct("<QQQ")
USERFAULTFD = 323


def is_available() -> bool:
    """Watching the kernel's accesses too needs root, or vm.unprivileged_userfaultfd."""
    descriptor = ctypes.CDLL(None).syscall(USERFAULTFD, 0)
    if descriptor >= 0:
        os.close(descriptor)
    return bool(descriptor >= 0)


class Epc:
    """Give `program` to one server as --enclave-path. Its compilers run as usual."""

    def __init__(self, folder: Path, resident_bytes: int) -> None:
        self._board = folder / "epc-board"
        self._board.write_bytes(BOARD.pack(resident_bytes // PAGE_BYTES, 0, 0))
        settings = {
            "LD_PRELOAD": paths.BUILD / "tests/libepc-hook.so",
            "EPC_PAGER": paths.BUILD / "tests/epc-pager",
            "EPC_BOARD": self._board,
        }
        exports = shlex.join(f"{name}={value}" for name, value in settings.items())
        self.program = folder / "paged-enclave"
        self.program.write_text(
            f"#!/bin/sh\nmkdir {shlex.quote(str(folder / 'epc-taken'))} 2>/dev/null && export {exports}\n"
            f"exec {shlex.quote(str(paths.ENCLAVE))}\n"
        )
        self.program.chmod(0o700)

    @property
    def faults(self) -> int:
        """On pages that had been evicted."""
        return int(BOARD.unpack(self._board.read_bytes())[2])
