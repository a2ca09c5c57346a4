"""Follows a page of the manual as a reader would: its commands go through a shell as they are written."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from harness import paths
from harness.polling import wait_until
from harness.server import plain_environment

USUAL_PORT = "8443"


def _script(page: str, files: Mapping[str, str]) -> str:
    """Its shell blocks, and a command that saves each block in a language of `files` under that name."""
    parts = []
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        parts.append(text if language == "sh" else f"printf %s {shlex.quote(text)} > {files[language]}\n")
    return "".join(parts)


def _shell(script: str) -> list[str]:
    # The tests' own `make` has built everything, and `make test` would never end. So make only checks its target.
    prologue = f'make() {{ command make --dry-run -C {shlex.quote(str(paths.ROOT))} "$@" > /dev/null; }}\n'
    return ["bash", "-euo", "pipefail", "-c", prologue + script]


def _make_checkout(folder: Path) -> None:
    (folder / "build").mkdir()
    for name, target in [
        ("build/bin", paths.BUILD / "bin"),
        ("build/examples", paths.PRODUCT / "examples"),
        ("docs", paths.ROOT / "docs"),
    ]:
        (folder / name).symlink_to(target)


@contextlib.contextmanager
def _first_terminal(script: str, folder: Path, environment: Mapping[str, str]) -> Iterator[str]:
    """Gives the port of the server that the script ends with."""
    url = folder / "cloister-data/url"
    with subprocess.Popen(_shell(script), cwd=folder, env=environment, process_group=0) as shell:
        wait_until(lambda: url.exists() or shell.poll() is not None, "the server has started")
        try:
            yield url.read_text().strip().rpartition(":")[2]
        finally:
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGTERM)
                wait_until(lambda: not url.exists(), "the server has stopped")


def follow(
    page: str,
    folder: Path,
    *,
    files: Mapping[str, str] | None = None,
    typed: str = "",
    variables: Mapping[str, str] | None = None,
) -> str:
    """All up to `cloister serve` runs in one terminal, and the rest in another, whose output this returns.

    The server takes a free port, which replaces the usual one. `typed` is what the reader types when asked.
    """
    first, serve, second = _script(page, files or {}).partition("cloister serve\n")
    environment = plain_environment() | {"CLOISTER_LISTEN": "127.0.0.1:0", "no_proxy": "localhost", **(variables or {})}
    _make_checkout(folder)
    with _first_terminal(first + serve, folder, environment) as port:
        command = _shell(second.replace(f"localhost:{USUAL_PORT}", f"localhost:{port}"))
        done = subprocess.run(
            command, cwd=folder, env=environment, input=typed, capture_output=True, text=True, check=False
        )
    if done.returncode:
        raise AssertionError(f"a command ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout
