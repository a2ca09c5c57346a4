#!/usr/bin/env python3
"""Prints how many lines of trusted code have run in a build with CLOISTER_COVERAGE: coverage BUILD [--files]."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

TRUSTED = ("src/abi/", "src/attest/", "src/base/", "src/enclave/", "src/wire/")
TARGETS = ("common", "attest", "enclave", "cloister-enclave")

Lines = dict[int, bool]


def read_lines(build: Path) -> dict[str, Lines]:
    """A line of a header has run if it has in any file that includes it. A file that never ran has its notes too."""
    notes = [file for target in TARGETS for file in (build / f"CMakeFiles/{target}.dir").rglob("*.gcno")]
    output = subprocess.run(["gcov", "--json-format", "--stdout", *notes], capture_output=True, check=True).stdout
    files: dict[str, Lines] = defaultdict(dict)
    for unit in map(json.loads, output.splitlines()):
        for file in unit["files"]:
            name = "src/" + file["file"].rpartition("src/")[2]
            for line in file["lines"] if name.startswith(TRUSTED) else []:
                number = line["line_number"]
                files[name][number] = files[name].get(number, False) or line["count"] > 0
    return files


def main() -> None:
    groups: dict[str, list[bool]] = defaultdict(list)
    for name, lines in sorted(read_lines(Path(sys.argv[1])).items()):
        groups[name if "--files" in sys.argv else "/".join(Path(name).parent.parts[:3])] += lines.values()
    groups["all trusted code"] = [has_run for group in groups.values() for has_run in group]
    for name, group in groups.items():
        print(f"{name:44} {sum(group):6} of {len(group):6} lines {sum(group) / len(group):7.1%}")


if __name__ == "__main__":
    main()
