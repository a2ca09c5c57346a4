"""Steps for the guest `filer`, and the same steps on a real folder to compare it with."""

# Path would tidy away the "./" and "//" that the steps are meant to try.
# ruff: noqa: PTH102, PTH104, PTH106, PTH108, PTH115, PTH116, PTH211

import errno
import os
import stat
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from harness.client import Connection
from harness.keeper import Value
from harness.server import Server

WASI_ERRNOS = {
    8: "EBADF", 19: "EDQUOT", 20: "EEXIST", 22: "EFBIG", 28: "EINVAL", 29: "EIO", 31: "EISDIR", 32: "ELOOP",
    37: "ENAMETOOLONG", 44: "ENOENT", 51: "ENOSPC", 54: "ENOTDIR", 55: "ENOTEMPTY", 63: "EPERM",
}  # fmt: skip
OPEN_FLAGS = {"c": os.O_CREAT, "x": os.O_EXCL, "t": os.O_TRUNC, "a": os.O_APPEND, "d": os.O_DIRECTORY}


class Step(NamedTuple):
    action: str
    path: str = ""
    text: str = "x"  # the bytes to repeat, a second path, or letters for the flags of `open`
    size: int = 0
    offset: int = 0
    slot: int = 0


def summary(contents: bytes) -> str:
    return f"{len(contents)} {zlib.crc32(contents)}"


def start(server: Server, app: str, *steps: Step) -> Connection:
    return server.start_call(app, "run", steps=[step._asdict() for step in steps])


def finish(call: Connection) -> list[str]:
    """A line for each step: what it found, or the name of its errno."""
    with call:
        lines: list[str] = call.read_reply().value
    return [WASI_ERRNOS.get(int(line.rpartition("!")[2]), line) if "!" in line else line for line in lines]


def run(server: Server, app: str, *steps: Step) -> list[str]:
    return finish(start(server, app, *steps))


def _describe(info: os.stat_result) -> str:
    if stat.S_ISDIR(info.st_mode):
        return "directory"
    return f"{'symlink' if stat.S_ISLNK(info.st_mode) else 'file'} {info.st_size} {info.st_nlink}"


class Folder:
    """Takes steps with Linux's own system calls."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.slots: dict[int, int] = {}

    def close(self, slot: int) -> None:
        if slot in self.slots:
            os.close(self.slots.pop(slot))

    def _open(self, path: str, step: Step) -> None:
        self.close(step.slot)
        access = (os.O_RDWR if "r" in step.text else os.O_WRONLY) if "w" in step.text else os.O_RDONLY
        self.slots[step.slot] = os.open(path, access | sum(OPEN_FLAGS.get(letter, 0) for letter in step.text))

    def take(self, step: Step) -> str:
        path, other, fd = f"{self._root}/{step.path}", f"{self._root}/{step.text}", self.slots.get(step.slot, -1)
        actions: dict[str, Callable[[], object]] = {
            "open": lambda: self._open(path, step),
            "close": lambda: self.close(step.slot),
            "read": lambda: summary(os.read(fd, step.size)),
            "pread": lambda: summary(os.pread(fd, step.size, step.offset)),
            "write": lambda: os.write(fd, Value(step.text, step.size).contents),
            "pwrite": lambda: os.pwrite(fd, Value(step.text, step.size).contents, step.offset),
            "seek": lambda: os.lseek(fd, step.offset, os.SEEK_SET),
            "resize": lambda: os.ftruncate(fd, step.size),
            "sync": lambda: None,
            "fstat": lambda: _describe(os.fstat(fd)),
            "stat": lambda: _describe(os.stat(path)),
            "lstat": lambda: _describe(os.lstat(path)),
            "mkdir": lambda: os.mkdir(path),
            "rmdir": lambda: os.rmdir(path),
            "unlink": lambda: os.unlink(path),
            "rename": lambda: os.rename(path, other),
            "link": lambda: os.link(path, other, follow_symlinks=False),
            "symlink": lambda: os.symlink(step.text, path),
            "readlink": lambda: os.readlink(path),
            "list": lambda: "".join(
                f"{entry.name}{'/' * entry.is_dir(follow_symlinks=False)} "
                for entry in sorted(os.scandir(path), key=lambda entry: entry.name)
            ),
        }
        try:
            found = actions[step.action]()
        except OSError as error:
            return errno.errorcode[error.errno or 0]
        return found if isinstance(found, str) else ""
