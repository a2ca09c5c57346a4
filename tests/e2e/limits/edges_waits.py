"""Limits on time, with the enclave's clock stopped. Each attempt lets so many milliseconds pass."""

from edges import edge, wait_edge
from helpers import body_of, fetch
from peering import Peering

from harness import http
from harness.peer import Peer

QUOTE_BURST = 17


@wait_edge("An app's queue", "10 s", 503, "there was no room")
def queued_call(rig, millis):
    server, pass_time = rig.start_stopped_server()
    server.deploy("neighbour", max_calls=1)
    running = server.start_call("neighbour", "sleep", millis=60_000)
    server.wait_for_calls(1)
    queued = server.start_call("neighbour", "spin", rounds=1)
    server.wait_for_calls(1, queued=1)
    pass_time(millis)
    running.close()
    return queued.read_reply()


@edge("Rate of a body", "16 KiB", 408, "the request came too slowly", step=-1)
def body_rate(rig, size):
    """The time that these bytes buy must outlast a second beyond the client timeout, so there is one byte more."""
    server, pass_time = rig.start_stopped_server()
    server.deploy("hello")
    body = b'{"name":"you"}'.ljust(size + 2)
    connection = server.connect().send(http.request("POST", "/rpc/hello/hello", body).removesuffix(body))
    pass_time(9000)
    connection.send(body[:-1])
    pass_time(2000)
    return connection.exchange(body[-1:]) if connection.is_pending() else connection.read_reply()


def _ask_for_a_quote_too_many(rig, server):
    client = rig.fixture("attesting")(server)
    for _ in range(QUOTE_BURST):
        client.attest()
    client.ask("challenge")
    return client


@wait_edge("Requests that wait for a quote", "10 s", 503, "no quote can be had now")
def wait_for_a_quote(rig, millis):
    server, pass_time = rig.start_stopped_server()
    client = _ask_for_a_quote_too_many(rig, server)
    pass_time(millis)
    return client.read_reply()


@edge("Requests that wait for a quote", "500", None, "it waits", is_costly=True)
def quotes_in_a_second(rig, count):
    server, pass_time = rig.start_stopped_server()
    client = _ask_for_a_quote_too_many(rig, server)
    # One second in all.
    for step in [2] * 500 + [0] * (count - 500):
        pass_time(step)
        if not step and not client.has_input():
            return "it waits"
        client.read_reply().ok()
        client.ask("challenge")
    return None


def _fetch_twice(rig, millis, *script):
    server, pass_time = rig.start_stopped_server()
    server.deploy("relay")
    route = rig.upstream.route(*script)
    body_of(fetch(server, route.url))
    pass_time(millis)
    body_of(fetch(server, route.url))
    return [request.peer for request in route.requests]


@wait_edge("Idle connections", "30 s", None, "a new connection")
def idle_connection(rig, millis):
    first, second = _fetch_twice(rig, millis, http.response())
    return None if first is second else "a new connection"


@wait_edge("Saved TLS sessions", "an hour", None, "a full handshake")
def saved_session(rig, millis):
    _, second = _fetch_twice(rig, millis, http.response(fields={"Connection": "close"}), Peer.close)
    return None if second.is_resumed else "a full handshake"


@wait_edge("Reuse of an attested connection", "An hour", None, "attested afresh", is_costly=True)
def attested_connection(rig, millis):
    server, pass_time = rig.start_stopped_server(allow_simulated_peers=True)
    peer = Peering(rig, server)
    attestation = peer.answer_with(peer.simulated_quote)
    while millis:
        body_of(peer.fetch())
        step = min(millis, 29_000)  # so that it is never closed for being idle
        pass_time(step)
        millis -= step
    for _ in range(2):
        body_of(peer.fetch())
    return None if len(attestation.requests) == 1 else "attested afresh"
