"""The parts that inputs are made of, and the strings in our own tests."""

import ast
import re
import struct

from harness import paths

SEPARATOR = b"\xfe|\xfe"  # as in fuzz.h
NOW = 1_800_000_000


def seed(start: list[int], *parts: bytes | str) -> bytes:
    """`start` is the bytes that choose a parser and its options."""
    return bytes(start) + SEPARATOR.join(part.encode() if isinstance(part, str) else part for part in parts)


def words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


def prefixed(*texts: bytes) -> bytes:
    return b"".join(words(len(text)) + text for text in texts)


def _c_strings(source: str) -> list[bytes]:
    """Joins neighbouring literals, and the macros that stand for some."""
    literal = r'"(?:[^"\\\n]|\\.)*"'
    source = re.sub(r"#include.*|'\\?\"'", "", source)
    for name, body in reversed(re.findall(rf"#define (\w+) ((?:(?:{literal}|[A-Z_]+) ?)+)$", source, re.MULTILINE)):
        source = body.join(re.split(rf"\b{name}\b", source))
    return [
        b"".join(
            each[1:-1].encode().decode("unicode_escape").encode("latin-1", "replace")
            for each in re.findall(literal, run)
        )
        for run in re.findall(rf"(?:{literal}\s*)+", source)
    ]


def _python_strings(source: str) -> list[bytes]:
    values = [node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)]
    texts = [value.encode(errors="surrogatepass") for value in values if isinstance(value, str)]
    return texts + [value for value in values if isinstance(value, bytes)]


def strings_of(*tests: str) -> list[bytes]:
    """Every string in these files of tests/."""
    found: set[bytes] = set()
    for test in tests:
        found.update(
            (_c_strings if test.endswith(".c") else _python_strings)((paths.ROOT / "tests" / test).read_text())
        )
    return sorted(found)
