"""Puts a benchmark's figures into a page of the docs, between its two marks."""

import os
import re
from pathlib import Path

BEGIN, END = "<!-- figures: written by a benchmark's --write-docs -->", "<!-- end of figures -->"


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{os.cpu_count()} cores of {model[1] if model else 'an unknown processor'}"


def replace_figures(page: Path, *parts: str) -> None:
    before, _, rest = page.read_text().partition(BEGIN)
    page.write_text("\n\n".join([before + BEGIN, *parts, END + rest.partition(END)[2]]))
