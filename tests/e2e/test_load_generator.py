"""The benchmark's load generator must do the work that it reports."""

from dataclasses import replace

import pytest

from bench.peers import systems
from bench.peers.rows import RPC
from bench.peers.sample import Contender, Sampler
from bench.peers.stage import Stage
from harness.client import call_request

SECONDS = 0.1


@pytest.fixture
def stage():
    with Stage() as running:
        yield running


@pytest.fixture
def system(server):
    server.deploy("app-0", "hello")
    return systems.describe(server)


@pytest.mark.parametrize("mode", ["keep", "full", "resumed"])
def test_every_handshake_is_of_the_kind_asked_for(stage, system, mode):
    # A sample raises if one is not.
    sample = Sampler(stage, Contender("ours", system, replace(RPC, connections=3, mode=mode))).take(SECONDS)
    assert sample.failures == 0
    assert sample.cpu_us > 0


def test_a_wrong_reply_is_refused_before_timing(stage, system):
    load = replace(RPC, requests=[call_request("app-0", "hello", name="Bob")])
    with pytest.raises(RuntimeError, match="Hello, Bob!"):
        Sampler(stage, Contender("ours", system, load))


def test_replies_that_go_wrong_later_are_not_counted_as_served(stage, system, server):
    sampler = Sampler(stage, Contender("ours", system, RPC))
    server.manage("DELETE", "/v1/apps/app-0").ok()
    with pytest.raises(RuntimeError, match="no good reply"):
        sampler.take(SECONDS)
