import json
import subprocess

import pytest

from harness.paths import BUILD

EVERY_STATUS = 0xFF


@pytest.fixture(scope="module")
def check():
    """check(quote, collateral, now, ...) gives our verifier's verdict, or {"error": message}."""
    with subprocess.Popen(BUILD / "tests/quote-checker", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as checker:

        def ask(quote, collateral, now, root=b"", accepted=EVERY_STATUS, steps=100):
            text = collateral if isinstance(collateral, str) else json.dumps(collateral)
            job = {"quote": quote.hex(), "collateral": text, "now": int(now.timestamp()), "root": root.hex()}
            checker.stdin.write(json.dumps(job | {"accepted": accepted, "steps": steps}).encode() + b"\n")
            checker.stdin.flush()
            return json.loads(checker.stdout.readline())

        yield ask
    assert checker.returncode == 0
