"""What /proc says about the server's processes."""

from pathlib import Path

from harness.units import KIB


def children(pid: int) -> list[int]:
    """Oldest first."""
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def status(pid: int) -> dict[str, str]:
    parts = (line.partition(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {name: value.strip() for name, _, value in parts}


def anonymous_bytes(pid: int) -> int:
    """Anonymous resident memory, which is what would take protected pages under SGX."""
    return int(status(pid)["RssAnon"].split()[0]) * KIB
