"""What /proc says about the server's processes."""

import os
import re
from pathlib import Path

from harness.units import KIB


def children(pid: int) -> list[int]:
    """Oldest first."""
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def cpu_clock(pid: int) -> int:
    """For all its threads' CPU time: what clock_getcpuclockid(3), which Python lacks, gives on Linux."""
    return ~pid << 3 | 2


def cpu_seconds(pid: int) -> float:
    """With that of the children that it has reaped."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def descriptor_count(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def status(pid: int) -> dict[str, str]:
    parts = (line.partition(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {name: value.strip() for name, _, value in parts}


def anonymous_bytes(pid: int) -> int:
    """Anonymous resident memory, which is what would take protected pages under SGX."""
    return int(status(pid)["RssAnon"].split()[0]) * KIB


def private_writable_bytes(pid: int) -> int:
    """The size of every mapping that holds anonymous memory or could come to, whether or not it is resident."""
    total = 0
    for mapping in re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text()):
        _, permissions, _, _, _, *name = mapping.partition("\n")[0].split()
        kib = {field: int(size) for field, size in re.findall(r"(\w+): +(\d+) kB", mapping)}
        if permissions.endswith("p") and (not name or "w" in permissions or kib["Anonymous"]):
            total += kib["Size"] * KIB
    return total


def memory_holds(pid: int, wanted: bytes) -> bool:
    """Whether these bytes are anywhere in the memory that a descendant of this process can write."""
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE):
            if wanted in os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16)):
                return True
    return False


def ended_children_cpu_s(pid: int) -> float:
    """User and system time of the children that it has waited for."""
    user_ticks, system_ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")
