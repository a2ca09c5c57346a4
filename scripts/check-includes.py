#!/usr/bin/env python3
"""Fails if an include crosses the trust boundary, or if folders of src/ include each other in a cycle."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

SHARED = {"base", "abi", "wire", "attest"}
TRUSTED = {"enclave"}
UNTRUSTED = {"host", "cli", "client", "library", "local"}
# The folders that each folder at the top of src/ may include. One that is not here may include none.
ALLOWED = {folder: side | SHARED for side in (SHARED, TRUSTED, UNTRUSTED) for folder in side}
PUBLIC_HEADERS = "include"
SUFFIXES = {".c", ".h", ".S", ".inc", ".def"}

COMMENT = r"//(?:\\\n|[^\n])*|/\*.*?\*/"
# In these, // and /* start no comment.
TEXT = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|include\w*\s*<[^>\n]*>"""
COMMENT_OR_TEXT = re.compile(f"{COMMENT}|{TEXT}", re.DOTALL)
DIRECTIVE = re.compile(r'\s*(?:#|%:)\s*(?:include_next|include|import)\b\s*(?:"([^"]*)"|<([^>]*)>)?')


@dataclass(frozen=True)
class Include:
    source: Path  # relative to the root, as is the target
    line: int
    text: str
    target: Path | None  # None if a macro gives the name

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: {self.text}"


def logical_lines(code: str) -> Iterator[tuple[int, str]]:
    """The lines as the preprocessor sees them, joined and without comments, each with the number of its first."""
    code = COMMENT_OR_TEXT.sub(lambda m: " " + "\\\n" * m[0].count("\n") if m[0][0] == "/" else m[0], code)
    number = 1
    for line in re.split(r"(?<!\\)\n", code):
        yield number, line.replace("\\\n", "")
        number += line.count("\n") + 1


def resolve(root: Path, source: Path, name: str, is_quoted: bool) -> Path | None:
    """The file that the compiler would find, or None for the system's."""
    for folder in [source.parent] * is_quoted + [root / "src", root / PUBLIC_HEADERS]:
        if (folder / name).is_file():
            return Path(os.path.relpath((folder / name).resolve(), root))
    return None


def includes_of(root: Path, source: Path) -> Iterator[Include]:
    for number, line in logical_lines(source.read_text(encoding="utf-8-sig", errors="replace")):
        if directive := DIRECTIVE.match(line):
            quoted, bracketed = directive.groups()
            name = quoted or bracketed
            target = resolve(root, source, name, is_quoted=bool(quoted)) if name else None
            if target or not name:
                yield Include(source.relative_to(root), number, line.strip(), target)


def read_includes(root: Path) -> list[Include]:
    """Those of every source file, and of any other file that one of them includes."""
    files = sorted(path for path in (root / "src").rglob("*") if path.suffix in SUFFIXES and path.is_file())
    known = set(files)
    found = []
    while files:
        for include in includes_of(root, files.pop(0)):
            found.append(include)
            if include.target and root / include.target not in known:
                known.add(root / include.target)
                files.append(root / include.target)
    return found


def top_folder(path: Path) -> str:
    # The public header is the library's, so it may include only what that may, and no trusted code may include it.
    if path.parts[0] == PUBLIC_HEADERS:
        return "library"
    return path.parts[1] if path.parts[0] == "src" and path.parent != Path("src") else f"{path.parent}/"


def crossings(includes: list[Include]) -> Iterator[str]:
    for include in includes:
        own = top_folder(include.source)
        if not include.target:
            yield f"{include}: a macro hides which file this is"
        elif own not in ALLOWED:
            yield f"{include}: {own} is on neither side of the trust boundary; give it one in {Path(__file__).name}"
        elif (other := top_folder(include.target)) not in ALLOWED[own]:
            yield f"{include}: {own} must not include {other}, which is across the trust boundary"


def siblings(source: Path, target: Path) -> tuple[Path, Path]:
    """Where the two folders part: a folder answers for those inside it, except towards its own files."""
    common = Path(os.path.commonpath([source, target]))
    depth = len(common.parts) + 1
    return Path(*source.parts[:depth]), Path(*target.parts[:depth])


def cycles(includes: list[Include]) -> Iterator[str]:
    edges: dict[tuple[Path, Path], list[Include]] = {}
    for include in includes:
        if include.target and include.source.parent != include.target.parent:
            edges.setdefault(siblings(include.source.parent, include.target.parent), []).append(include)
    while cycle := find_cycle(list(edges)):
        guilty = [f"  {include}" for edge in pairwise(cycle) for include in edges.pop(edge)]
        yield "\n".join([f"a cycle of folders: {' -> '.join(map(str, cycle))}", *guilty])


def find_cycle(edges: list[tuple[Path, Path]]) -> list[Path]:
    sorter: TopologicalSorter[Path] = TopologicalSorter()
    for source, target in edges:
        sorter.add(target, source)
    try:
        sorter.prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).parent.parent, help="holds src/")
    root = parser.parse_args().root.resolve()
    if not (root / "src").is_dir():
        parser.error(f"{root} has no src/")
    includes = read_includes(root)
    problems = [*crossings(includes), *cycles(includes)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
