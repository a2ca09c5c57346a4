"""Fills a small file system through the app `keeper`, and empties it again. It fails if anything is lost or stuck.

Usage: python -m harness.full_disk DATA_FOLDER MOUNT_POINT. It is a program, so that it can run in a mount namespace.
"""

import itertools
import shutil
import sys
from pathlib import Path

from harness.keeper import Bucket, StoreError, Value, summaries
from harness.server import Server
from harness.units import KIB

REFUSALS = 4


def fill(bucket: Bucket, size: int) -> dict[str, Value]:
    """Returns what was acknowledged."""
    acknowledged: dict[str, Value] = {}
    refusals: list[str] = []
    numbers = itertools.count()
    while len(refusals) < REFUSALS:
        values = {f"{next(numbers):06}": Value("x", size) for _ in range(16)}
        try:
            bucket.set_many(values)
            acknowledged |= values
        except StoreError as refusal:
            refusals.append(str(refusal))
    assert set(refusals) == {"cannot write to the host's disk: the server's disk is full"}, refusals
    return acknowledged


def main(source: Path, disk: Path) -> None:
    data = shutil.copytree(source, disk / "data")
    for size in [3 * KIB, 32 * KIB]:
        with Server(disk.parent, data=data) as server:
            acknowledged = fill(Bucket(server), size)
            server.process.kill()
        assert len(acknowledged) * size > 2048 * KIB
        with Server(disk.parent, data=data) as server:
            assert Bucket(server).contents() == summaries(acknowledged)
            assert Bucket(server).call("drain") == len(acknowledged)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
