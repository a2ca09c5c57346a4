"""Bad components, bad arguments and guests that fail get a message with the cause, and harm nobody else."""

import pytest
from helpers import FOREVER, assert_refused, assert_serving

from harness import components, http, paths
from harness.components import assemble
from harness.units import KIB, MIB

APPS = ["hello", "neighbour"]


def importing(interface, function):
    return assemble(f'(component (import "{interface}" (instance (export {function}))))')


BAD_COMPONENTS = {
    "empty": (lambda: b"", "empty"),
    "not Wasm": (lambda: b"<!doctype html><title>404</title>", "not WebAssembly"),
    "core module": (lambda: assemble("(module)"), "core module"),
    # What Wasmtime calls a .cwasm is an ELF file.
    "native code": (lambda: paths.ENCLAVE.read_bytes()[: 64 * KIB], "native code"),
    "cut short": (lambda: paths.guest("hello").read_bytes()[:-100], "end"),
    "invalid code": (lambda: assemble("(component (core module (func (result i32) (i64.const 0))))"), "type mismatch"),
    "missing import": (lambda: importing("acme:pay/cards@1.0.0", '"charge" (func)'), "acme:pay/cards"),
    "import too new": (lambda: importing("privasys:enclave-os/https@0.2.0", '"fetch" (func)'), "https@0.2.0"),
    "import of another type": (lambda: importing("privasys:enclave-os/https@0.1.0", '"fetch" (func)'), "fetch"),
}


@pytest.mark.parametrize("case", BAD_COMPONENTS)
def test_a_bad_component_is_refused_with_the_cause(server, case):
    make, words = BAD_COMPONENTS[case]
    assert_refused(server.try_deploy("bad", make()), 400, words)
    assert "bad" not in server.apps()
    assert_serving(server)


def test_an_upload_above_the_limit_is_refused_before_it_is_read(server):
    fields = server.authorization() | {"Content-Length": 4096 * MIB}
    assert_refused(server.exchange(http.request("PUT", "/v1/apps/huge", fields=fields)), 413, "limit")


def test_a_component_that_exhausts_the_compilers_memory_fails_alone(start_server):
    server = start_server(compile_memory="16M")
    reply = server.try_deploy("heavy", components.generate(1, data=b"\xa5" * (20 * MIB)))
    assert_refused(reply, 400, "memory")
    server.deploy("light", components.generate(2))
    assert server.call("light", "answer") == 2


@pytest.mark.parametrize(
    ("function", "body", "words"),
    [
        ("swallow", b"{text", "JSON"),
        ("swallow", b'{"text":"a"} and more', "JSON"),
        ("swallow", b"[]", "object"),
        ("swallow", b"{}", "param 'text"),
        ("swallow", b'{"text":7}', "param 'text"),
        ("swallow", b'{"text":"\xff"}', "UTF-8"),
        ("produce", b'{"bytes":"7"}', "param 'bytes"),
        ("produce", b'{"bytes":1.5}', "param 'bytes"),
        ("produce", b'{"bytes":-1}', "range"),
        ("produce", b'{"bytes":4294967296}', "range"),
        ("sum", b'{"numbers":[1,2,null]}', "param 'numbers"),
        pytest.param("sum", b'{"extra":' + b"[" * 100_000, "deep", id="deep nesting"),
    ],
)
def test_a_bad_argument_is_refused_with_the_cause(server, function, body, words):
    assert_refused(server.exchange(http.request("POST", f"/rpc/neighbour/{function}", body)), 400, words)


@pytest.mark.parametrize(
    ("function", "arguments", "words"),
    [("trap", {}, "unreachable"), ("recurse", {"depth": 2**31}, "stack"), ("spin", {"rounds": FOREVER}, "fuel")],
)
def test_a_failing_guest_fails_only_its_own_call(server, function, arguments, words):
    server.deploy("failing", "neighbour", fuel=50_000_000)
    bystander = server.start_call("failing", "hold", bytes=MIB, millis=100)
    reply = server.try_call("failing", function, **arguments)
    assert_refused(reply, 500, words)
    assert reply.json["status"] == "error"
    assert reply.error.startswith("call failed:")
    assert bystander.read_reply().value is True
    assert server.call("failing", "recurse", depth=100) == 100
