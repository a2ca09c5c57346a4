"""For tests that run the commands."""

import codecs
import json
from enum import IntEnum

from harness.server import run_cli

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "no-final-newline": lambda text: text.rstrip().encode(),
    "padded": lambda text: ("\n  " + text.replace("\n", " \n  ") + "\n\n").encode(),
}


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    NO_SERVER = 3
    NOT_ALLOWED = 4
    NOT_FOUND = 5
    BUSY = 6
    LOCKED = 7


def output(run):
    assert run.returncode == 0, run.stderr
    return run.stdout


def document(run):
    return json.loads(output(run))


def assert_fails(run, status, *phrases):
    assert (run.returncode, run.stdout) == (status, ""), run.stderr
    assert run.stderr.startswith("cloister: ")
    for phrase in phrases:
        assert phrase in run.stderr


def serve_once(folder, *options):
    """For a server that is expected not to start."""
    return run_cli("serve", "--data", folder, "--listen", "127.0.0.1:0", *options)
