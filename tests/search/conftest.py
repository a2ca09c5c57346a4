import subprocess
from dataclasses import dataclass, field

import pytest

from harness.paths import BUILD


@dataclass
class Found:
    """What the scanner said about one document. A line is (number, offset, length, text)."""

    lines: list = field(default_factory=list)
    count: int = 0
    bytes_read: int = 0

    @property
    def texts(self):
        return [line[3] for line in self.lines]


class RefusedError(Exception):
    pass


def _parse(output):
    results = [Found()]
    for row in output.split(b"\n")[:-1]:
        if row.startswith(b"="):
            results[-1].count, results[-1].bytes_read = map(int, row.split()[1:])
            results.append(Found())
        else:
            *numbers, text = row.split(b" ", 3)
            results[-1].lines.append((*map(int, numbers), text))
    return results[:-1]


class Scanner:
    refused = RefusedError

    def __init__(self, folder):
        self.folder = folder

    def _save(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.folder / name

    def each(self, pattern, documents, options="n", max_count=0, piece=100_000, wrapper=()):
        """Scans the documents with one scanner, in random pieces of at most `piece` bytes."""
        files = [self._save(f"document{i}", document) for i, document in enumerate(documents)]
        arguments = [options, str(max_count), str(piece), self._save("patterns", pattern), *files]
        done = subprocess.run([*wrapper, BUILD / "tests/search-driver", *arguments], capture_output=True, check=False)
        if done.returncode == 2:
            raise RefusedError(done.stderr.decode())
        assert done.returncode == 0, (pattern, done.stderr)
        return _parse(done.stdout)

    def __call__(self, pattern, document, options="n", **settings):
        return self.each(pattern, [document], options, **settings)[0]


@pytest.fixture
def scan(tmp_path):
    return Scanner(tmp_path)
