"""Collects what the sanitizers report, from every program that this process starts and from their children."""

import os
import re
import tempfile
from pathlib import Path

from harness import paths

ARE_ON = (paths.BUILD / "sanitized.stamp").exists()
# No fault: malloc then returns NULL, as it does in the product.
REFUSAL = re.compile(r"==\d+==WARNING: AddressSanitizer failed to allocate \w+ bytes\n")


class Reports:
    """Programs that run with `environment` write their reports to files here, and not to standard error."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="cloister-reports-")
        self.environment = {
            name: f"{os.environ.get(name, '')}:log_path={self._folder.name}/report"
            for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")
        }

    def take(self) -> str:
        """All that has been reported since the last call."""
        text = ""
        for file in sorted(Path(self._folder.name).iterdir()):
            text += file.read_text(errors="replace")
            file.unlink()
        return REFUSAL.sub("", text)

    def close(self) -> None:
        self._folder.cleanup()
