"""That the sanitized build sees bugs on the enclave's own heap and stacks, and that a report reaches the harness."""

import contextlib
import os
import signal
import subprocess

import pytest

from harness import paths, sanitizers
from harness.polling import wait_until
from harness.server import Server

pytestmark = pytest.mark.skipif(not sanitizers.ARE_ON, reason="`make test-sanitized` runs these")

PLACES = ["main", "task", "fiber"]
REPORTS = {
    "overflow": "heap-buffer-overflow",
    "underflow": "use-after-poison",
    "use_after_free": "heap-use-after-free",
    "double_free": "double-free",
    "leak": "detected memory leaks",
    "run_overflow": "use-after-poison",
    "run_use_after_free": "use-after-poison",
    "stack_overflow": "stack-buffer-overflow",
    "use_after_return": "stack-use-after-return",
    "signed_overflow": "signed integer overflow",
}


@pytest.fixture
def reports(monkeypatch):
    with contextlib.closing(sanitizers.Reports()) as expected:
        for name, value in expected.environment.items():
            monkeypatch.setenv(name, value)
        yield expected


def plant(bug, place):
    return subprocess.run([paths.BUILD / "tests/planted", bug, place], check=False).returncode


@pytest.mark.parametrize("place", PLACES)
def test_correct_code_draws_no_report(reports, place):
    assert (plant("none", place), reports.take()) == (0, "")


def test_a_block_that_a_waiting_task_holds_is_no_leak(reports):
    assert (plant("hold", "task"), reports.take()) == (0, "")


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("bug", REPORTS)
def test_bug_is_fatal_and_traced_to_its_function(reports, bug, place):
    assert plant(bug, place) != 0
    report = reports.take()
    assert REPORTS[bug] in report
    assert f" in {bug} " in report


def test_memory_left_on_the_tenants_account_is_reported(reports):
    assert plant("run_leak", "task") != 0
    assert "4096 bytes are still charged to tenants" in reports.take()


def test_the_real_enclave_says_what_it_is_and_reports_to_the_harness(reports, tmp_path):
    with Server(tmp_path) as server:
        assert "sanitized build" in server.log
        os.kill(server.enclave_pid, signal.SIGSEGV)
        wait_until(lambda: "exited with status 99" in server.log, "the enclave has ended")
    assert "AddressSanitizer: SEGV" in reports.take()
