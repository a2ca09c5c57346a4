"""One component on both runtimes."""

import json
import re

from stock import StockApp, Trap

from harness.client import call_request

# Patterns of why a call failed on Wasmtime, and Cloister's words for the same.
CAUSES = {
    "call stack exhausted": "stack overflow",
    "`unreachable` instruction": "unreachable code",
    "out of bounds memory access": "memory access out of bounds",
    "out of bounds table access": "table access out of bounds",
    "uninitialized element": "null function pointer",
    "integer divide by zero": "division by zero",
    "Exited with i32 exit status": "exited with",
    "empty poll list": "polled an empty list",
    # A value may have several faults, and either runtime may meet any of them first.
    r"utf-8|surrogate|pointer/length|not aligned|discriminant|out of range for `char`": "the guest gave",
}


def _result(reply):
    # Python would read the float -0 as an integer, and lose its sign.
    returns = json.loads(reply.body, parse_int=lambda text: -0.0 if text == "-0" else int(text))["returns"]
    return returns[0]["value"] if returns else None


class Twins:
    def __init__(self, server, name, path, folder=None):
        server.deploy(name, path)
        self._name = name
        self._connection = server.connect()
        self._stock = StockApp(path, folder)

    def call_both(self, function, arguments):
        """Cloister's reply, and what Wasmtime gave."""
        self._connection.send(call_request(self._name, function, **arguments))
        expected = self._stock.call(function, arguments)
        return self._connection.read_reply(), expected

    def compare(self, function, /, **arguments):
        """Asserts that both give the same result, or fail for the same cause. Returns that result, or a Trap."""
        reply, expected = self.call_both(function, arguments)
        story = f"{self._name} {function} {json.dumps(arguments)}\nCloister: {reply.body!r}\nWasmtime: {expected}"
        if isinstance(expected, Trap):
            assert reply.status == 500, story
            causes = [ours for theirs, ours in CAUSES.items() if re.search(theirs, expected.message)]
            assert any(cause in reply.error for cause in causes), story
        else:
            assert reply.status == 200, story
            assert _result(reply) == expected, story
        return expected
