"""The examples and test guests that import only WASI give the same results and traps as on stock Wasmtime."""

import pytest
from stock import Trap
from twins import Twins

from harness import paths
from harness.units import MIB, WASM_PAGE

HOUR_NS = 3600 * 10**9
TEXTS = ["", "plain", "caf\xe9", "\u20ac\0\n", "\U0001f600 \ufeff"]

# For each guest: calls that return, and calls that trap.
CALLS = {
    "hello": ([("hello", {"name": text}) for text in TEXTS], []),
    "compute": ([("count-primes", {"limit": limit}) for limit in (0, 2, 10_000)], []),
    "cruncher": (
        [
            *(("hash", {"text": text, "repeats": 1000}) for text in TEXTS),
            ("rewrite", {"text": '[ {"a\\n\\u0001": [-12, null]}, true, "caf\xe9", {} ]', "repeats": 100}),
            ("sort", {"count": 1000}),
        ],
        [("rewrite", {"text": text, "repeats": 1}) for text in ("", "[1,]", '{"a"}')],
    ),
    "neighbour": (
        [
            ("spin", {"rounds": 300_000}),
            ("fill", {"bytes": MIB + 1, "times": 2}),
            ("copy", {"bytes": MIB + 1, "times": 2}),
            ("host-calls", {"count": 1000}),
            ("swallow", {"text": "\xe9" * 100_000}),
            ("sum", {"numbers": [2**32 - 1] * 100}),
            ("produce", {"bytes": 200_000}),
            *(("grow", {"pages": pages}) for pages in (0, 3, 2**16)),
            ("hold", {"bytes": MIB, "millis": 1}),
            ("find-stain", {"bytes": MIB}),
            ("recurse", {"depth": 100}),
        ],
        [("trap", {}), ("recurse", {"depth": 10**8})],
    ),
    "faulty": (
        [("load", {"n": WASM_PAGE - 4}), ("divide", {"n": 5})],
        [
            *((function, {"n": 0}) for function in ("recurse", "abort", "divide", "call")),
            *(("load", {"n": address}) for address in (WASM_PAGE - 3, 2**32 - 1)),
            ("call", {"n": 1}),
        ],
    ),
    "hoarder": ([("grow-table", {"entries": 1000}), ("make-handles", {"count": 1000})], []),
    "values": (
        [
            ("nothing", {}),
            ("subtract", {"left": -5, "right": 7}),
            *(("divide", {"left": left, "right": right}) for left, right in [(1, 3), (1, 0), (0, 0), (0, -1)]),
            ("test:values/versioned@1.2.3/double", {"value": 21}),
            ("plain/negate", {"value": 4}),
            *(("as-string", {"bytes": list(text.encode())}) for text in TEXTS),
        ],
        [("as-string", {"bytes": list(bad)}) for bad in (b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"a\xe2\x82")],
    ),
    "encodings": (
        [
            *((f"inside-{encoding}", {"text": text}) for encoding in ("utf16", "latin1") for text in TEXTS),
            ("outside-utf16", {"bytes": [0x3D, 0xD8, 0x00, 0xDE], "length": 2}),
            ("outside-latin1", {"bytes": [0xE9, 0x00], "length": 2}),
            ("outside-latin1", {"bytes": [0xAC, 0x20], "length": 2**31 + 1}),
        ],
        [
            ("outside-utf16", {"bytes": [0x3D, 0xD8, 0x41, 0x00], "length": 2}),
            ("outside-utf16", {"bytes": [], "length": 2**30}),
            ("outside-latin1", {"bytes": [0x00, 0xDC], "length": 2**31 + 1}),
        ],
    ),
    "printer": (
        [
            *(("print", {"text": text, "times": 3}) for text in ("", "caf\xe9", "x" * 100_000)),
            ("complain", {"text": "oh"}),
            ("input-is-empty", {}),
            ("is-terminal", {}),
            ("has-variable", {"name": "PATH"}),
            ("random", {"bytes": 0}),
        ],
        [("quit", {"status": status}) for status in (0, 3)],
    ),
    "poller": (
        [
            ("race", {"nanos": [HOUR_NS, 0, 2**64 - 1, 0]}),
            ("race", {"nanos": [HOUR_NS, 10**6]}),
            ("poll-many", {"count": 100}),
            ("make-timers", {"count": 100, "drop": True}),
            ("count-closed-reads", {}),
            ("streams-are-ready", {}),
            *(("write", {"bytes": 4096, "blocking": blocking}) for blocking in (True, False)),
            ("count-random-bytes", {"len": 1000}),
        ],
        [("race", {"nanos": []})],
    ),
    "quitter": ([], [("quit", {"code": 42})]),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_guest_returns_and_traps_alike(server, name):
    twins = Twins(server, name, paths.guest(name))
    returning, trapping = CALLS[name]
    for function, arguments in returning:
        assert not isinstance(twins.compare(function, **arguments), Trap), function
    for function, arguments in trapping:
        assert isinstance(twins.compare(function, **arguments), Trap), function


def test_clocks_agree_as_far_as_two_readings_can(server):
    twins = Twins(server, "printer", paths.guest("printer"))
    reply, expected = twins.call_both("wall-nanos", {})
    assert abs(reply.value - expected) < HOUR_NS
    reply, expected = twins.call_both("nap", {"millis": 5})
    assert min(reply.value, expected) >= 5 * 10**6
