"""A call ends when its client leaves, unless stopping would leave something half done."""

import pytest
from helpers import fetch_request, start_fetches, statuses_fetched, tenant_metric

from harness import http
from harness.polling import wait_until
from harness.units import MIB
from harness.upstream import hang

APPS = ["relay", "neighbour"]


def start_two_fetches(server, first, method, second):
    call = server.start_call(
        "relay", "fetch-all", requests=[fetch_request(first.url, method), fetch_request(second.url)]
    )
    first.wait_for_requests(1)
    return call


@pytest.mark.parametrize("method", ["get", "put", "delete"])
def test_leaving_cancels_the_call_and_closes_its_connection(server, upstream, method):
    first, second = upstream.route(hang), upstream.route(http.response())
    start_two_fetches(server, first, method, second).close()
    wait_until(lambda: first.requests[0].peer.is_closed, "the outbound connection is closed")
    server.wait_for_calls(running=0)
    assert second.requests == []


@pytest.mark.parametrize("method", ["post", "patch"])
def test_a_call_that_has_sent_an_unsafe_request_runs_to_its_end(server, upstream, method):
    gate = upstream.gate()
    payment, receipt = upstream.route(gate, http.response()), upstream.route(http.response())
    start_two_fetches(server, payment, method, receipt).close()
    # The enclave takes messages in order, so by this reply it has heard that the client left.
    server.call("neighbour", "sleep", millis=20)
    assert server.metrics()["calls"]["running"] == 1
    gate.open()
    receipt.wait_for_requests(1)
    server.wait_for_calls(running=0)


def test_a_post_that_is_not_yet_sent_does_not_keep_a_call_alive(server, dns):
    dns.stalled.add("unsent.test")
    call = server.start_call("relay", "fetch", request=fetch_request("https://unsent.test/", "post"))
    wait_until(lambda: "unsent.test" in dns.questions, "the name is being resolved")
    call.close()
    server.call("neighbour", "sleep", millis=20)
    assert server.metrics()["calls"]["running"] == 0


def test_a_cancelled_call_gives_its_memory_back(server):
    def used():
        return tenant_metric(server, "memory_used_bytes")["holder"]

    server.deploy("holder", "neighbour", server.add_tenant("holder"))
    server.call("holder", "hold", bytes=1, millis=0)
    before = used()
    call = server.start_call("holder", "hold", bytes=32 * MIB, millis=10**9)
    wait_until(lambda: used() >= before + 32 * MIB, "the call holds its memory")
    call.close()
    wait_until(lambda: used() <= before, "the memory is back")


def test_a_queued_call_whose_client_leaves_never_starts(server, upstream):
    server.deploy("narrow", "fetcher", max_calls=1)
    gate, unwanted = upstream.gate(), upstream.route(http.response())
    running = start_fetches(server, ["narrow"], upstream.route(gate, http.response()), 1)
    with server.start_call("narrow", "get", url=unwanted.url):
        server.wait_for_calls(running=1, queued=1)
    server.wait_for_calls(running=1)
    gate.open()
    assert (statuses_fetched(running), unwanted.requests) == ([200], [])
