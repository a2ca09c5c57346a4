"""The real enclave against a seeded host, in one process. The program judges each run; see docs/testing.md."""

import re
import subprocess

import pytest

from harness.paths import BUILD

SEEDS = 200
CHANCES_PER_PATH = 6

pytestmark = pytest.mark.timeout(600)


def simulate(*arguments):
    """Returns the figures of each line that sums up a seed or a path, by its name."""
    command = [BUILD / "tests/simulation", *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    complaints = [line for line in run.stdout.splitlines() if ": passed " not in line]
    assert run.returncode == 0, "\n".join(complaints) + run.stderr
    summaries = re.findall(r"^([a-z][\w -]+): (.*\w=\w.*)$", run.stdout, re.MULTILINE)
    return {name: dict(re.findall(r"(\w+)=(\w+)", figures)) for name, figures in summaries}


@pytest.fixture(scope="module")
def runs():
    return simulate("seeds", 1, SEEDS)


def test_no_host_gets_a_wrong_answer_plaintext_or_a_crash_out_of_the_enclave(runs):
    assert len(runs) == SEEDS
    lied_to = [run for run in runs.values() if run["lies"] != "0"]
    assert any(run["stopped"] == "1" for run in lied_to)
    assert any(run["stopped"] == "0" and run["failed"] != "0" and run["right"] != "0" for run in lied_to)


def test_a_slow_host_gets_every_answer_even_across_a_power_cut(runs):
    slow = [run for run in runs.values() if run["host"] == "slow"]
    assert any(run["restarted"] == "1" for run in slow)
    assert all(run["stopped"] == "0" and run["right"] != "0" for run in slow)
    # Only a drain may drop a request.
    assert all(run["failed"] == "0" for run in slow if run["restarted"] == "0")


def test_a_seed_replays_exactly_whatever_ran_before_it(runs):
    again = simulate("seeds", SEEDS - 19, SEEDS)
    assert len({run["trace"] for run in again.values()}) == 20
    assert again == {name: runs[name] for name in again}


def test_a_request_survives_or_fails_cleanly_when_an_allocation_or_a_wait_fails():
    paths = simulate("sweep", "all", "all", CHANCES_PER_PATH)
    assert all(path["refused"] != "0" for name, path in paths.items() if not name.startswith("timeout"))
    assert paths["timeout call"]["refused"] != "0"


def test_json_is_never_read_in_part_when_memory_is_short():
    (path,) = simulate("sweep", "memory", "search", 0).values()
    assert path["tried"] == path["chances"]


@pytest.mark.parametrize("path", ["handshake", "fetch"])
def test_a_certificate_that_was_parsed_without_memory_is_not_kept(path):
    (figures,) = simulate("sweep", "memory", path, 60).values()
    assert figures["refused"] != "0"


def test_a_write_that_had_no_memory_for_its_entry_is_not_acknowledged():
    (path,) = simulate("sweep", "memory", "set-value", 0).values()
    assert path["tried"] == path["chances"]


def test_making_a_key_does_not_abort_when_the_generator_has_no_memory_to_reseed():
    (path,) = simulate("sweep", "memory", "upload", 0).values()
    assert path["tried"] == path["chances"]
