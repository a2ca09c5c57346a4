"""Puts a benchmark's figures into a page of the docs, between its two marks."""

import os
import re
from collections.abc import Sequence
from pathlib import Path


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{os.cpu_count()} cores of {model[1] if model else 'an unknown processor'}"


def markdown_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Padded, so that it also reads well in a terminal."""
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in [head, rule, *rows])


def replace_figures(page: Path, *parts: str, block: str = "figures") -> None:
    """`block` tells one pair of marks from another on the same page."""
    begin, end = f"<!-- {block}: written by a benchmark's --write-docs -->", f"<!-- end of {block} -->"
    before, _, rest = page.read_text().partition(begin)
    page.write_text("\n\n".join([before + begin, *parts, end + rest.partition(end)[2]]))
