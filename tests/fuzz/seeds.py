"""Seed inputs for each target, made from our own tests, guests and harness. A target's source gives its format."""

import base64
import json
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, urlencode

from harness import components, dcap, documents, http, identity, paths
from harness.units import KIB, MIB
from tests.fuzz import store_seeds
from tests.fuzz.inputs import NOW, SEPARATOR, prefixed, seed, strings_of, words

NONE = 0xFFFFFFFF
SETTING, START, CONNECTED, DATA, CREDIT, WRITTEN, ENDED, CLOSE, CANCEL, DONE = 1, 2, 7, 8, 9, 10, 12, 13, 19, 20
# A type as types.h has it, a value in JSON, and the same with tags.
TYPED: list[tuple[str, object, tuple[str, object]]] = [
    ("a", True, ("bool", True)),
    ("b", -128, ("s32", -128)),
    ("i", 2**64 - 1, ("u64", 2**64 - 1)),
    ("h", -(2**63), ("s64", 1)),
    ("j", 1.5e-7, ("f32", 0.25)),
    ("k", 1e300, ("f64", -0.0)),
    ("l", "é", ("string", "\U0001f600")),
    ("m", 'grüße\n"\U0001f600', ("string", "plain")),
    ("nc", [104, 105], ("bytes", [1, 2])),
    ("nm", ["one", ""], ("list", [{"type": "string", "value": "one"}])),
    ("o2gsm", {"a": 7, "b": None}, ("record", [["a", {"type": "u32", "value": 7}]])),
    ("p2ck", [1, 2.5], ("tuple", [{"type": "u32", "value": 1}, {"type": "f64", "value": 2}])),
    ("q4_jhm", {"d": "text"}, ("variant", ["b", {"type": "f32", "value": 1}])),
    ("r3", "b", ("enum", "c")),
    ("r*", "ab", ("enum", "a")),
    ("ssg", 3, ("option", {"type": "option", "value": None})),
    ("tnd_", {"ok": [1]}, ("variant", ["err", None])),
    ("u9", ["a", "i"], ("flags", ["b"])),
]


def ring() -> Iterator[bytes]:
    def message(kind: int, peer: int = 0, a: int = 0, payload: bytes = b"") -> bytes:
        return struct.pack("<BBQ", kind, peer, a) + payload

    yield seed([0, 3], struct.pack("<QQB", 10, 0, 1) + struct.pack("<IIQQQ8s", DATA, 5, 1, 0, 0, b"hello") * 2)
    yield seed(
        [1], message(SETTING, a=6, payload=words(5000, 0)), message(SETTING, a=4, payload=b"token"), message(START, a=1)
    )
    talk = [message(CONNECTED, 1), message(DATA, 1, payload=b"reply"), message(CREDIT, 1, 3), message(0x80 | START, 1)]
    yield seed([2], *talk, message(WRITTEN, 1, 9), message(0x80 | DATA, 1), message(ENDED, 1), message(CLOSE))
    yield seed([2], message(DONE, payload=b"page"), message(CANCEL, 1), message(DONE, 1, 3), message(DONE))
    yield from (seed([3], bytes(size)) for size in (84 + 56, 84 + 48, 84 + 88, 84 + 56 + 8 + 400))


def _plan() -> bytes:
    """One entry or more in each table of plan_format.h."""
    options = words(0, 0, 0, 0, NONE)
    resources = words(NONE) + prefixed(b"wasi:io/poll@0.2.0", b"pollable") + words(NONE)
    types = (
        words(12, NONE, 0, 22, 0, 0, 14, NONE, 1)
        + prefixed(b"a")
        + words(0, 14, NONE, 1)
        + prefixed(b"self")
        + words(1)
    )
    functions = (
        words(2, 0, 0) + options + words(3, NONE, NONE) + prefixed(b"wasi:io/poll@0.2.0", b"[method]pollable.block")
    )
    items = words(0, 0) + prefixed(b"run") + words(1, 1) + options + words(3, 0, 0)
    rest = words(0, 0, 65536, 0, 1, 0, 100, 0, 1, 1) + prefixed(b"", b"run") + words(0)
    return words(1, 1, 2, 1, 1, 4, 2, 3, 1, 1) + resources + types + functions + items + rest


def component() -> Iterator[bytes]:
    yield seed([1], _plan())
    binaries = [components.generate(1, code_bytes=100)]
    binaries += [components.assemble(path.read_text()) for path in sorted(paths.ROOT.glob("tests/guests/*.wat"))]
    binaries += [paths.guest(name).read_bytes() for name in ("values", "shop", "hello", "keeper")]
    with tempfile.TemporaryDirectory() as folder:
        for script in paths.ROOT.glob("tests/component_model/scripts/*.wast"):
            subprocess.run(
                [paths.WASM_TOOLS, "json-from-wast", script, "-o", f"{script.stem}.json"], cwd=folder, check=True
            )
        binaries += [path.read_bytes() for path in Path(folder).glob("*.wasm")]
    core_types = (
        '(core type (func (param i32))) (core type (module (import "a" "t" (table 1 funcref)) (export "f" (func))))'
    )
    binaries.append(components.assemble(f"(component {core_types})"))
    notes = b"\x0cpackage-docs" + json.dumps({"auth:answer": "role(a, b)", "func:answer": "Answers."}).encode()
    binaries.append(components.generate(2) + bytes([0, len(notes)]) + notes)
    yield from (seed([0], binary) for binary in binaries)
    nops, data = "nop " * 64 * KIB, "\\01" * MIB
    module = f'(import "a" "b" (func)) (memory 17) (func {nops}) (data (i32.const 0) "{data}")'
    large = components.assemble(
        f'(component (core module {module}) (core module (func (export "b"))) (core instance (instantiate 1))'
        ' (core instance (instantiate 0 (with "a" (instance 0)))))'
    )
    yield b"S" + large.replace(b"\1" * MIB, SEPARATOR, 1).replace(b"\1" * 64 * KIB, SEPARATOR, 1)


def values() -> Iterator[bytes]:
    memory = words(16, 2, 24, 4, 24, 2, 0x00E90068, 0x21) + "é\U0001f600".encode("utf-16-le")
    for letters in [letters for letters, _, _ in TYPED] + [
        "v0",
        "w1",
        "o3v1w0m",
        "nsv0",
        "nnm",
        "q2p8hhhhhhhhp8mmmmmmmm",
    ]:
        for options in (0x00, 0x05, 0x16, 0x18):
            yield seed([options], letters, words(24, 2) if options & 0x10 else words(options // 5), memory)


def json_texts() -> Iterator[bytes]:
    tests = ["unit/enclave/json_reader_test.c", "unit/enclave/json_number_test.c", "unit/common/json_scan_test.c"]
    yield from (seed([0], text) for text in strings_of(*tests))
    yield seed([1], json.dumps(store_seeds.PERMISSIONS))
    yield seed([1], '{"version":1,"fido2":false,"default_policy":"role","default_roles":["a"],"schema_policy":"owner"}')
    for number, (letters, value, (tag, tagged)) in enumerate(TYPED):
        yield seed([0], json.dumps({"a": value}))
        yield seed([2, number % 3], letters, json.dumps({"a": value}))
        yield seed([2, 4 + number % 3], letters, json.dumps([{"type": tag, "value": tagged}]))


def http_messages() -> Iterator[bytes]:
    texts = strings_of("unit/common/http_parser_test.c", "e2e/test_http.py", "e2e/test_bad_input.py")
    texts += [
        http.request("POST", "/rpc/app/run?a=b", b"{}", {"Authorization": "Bearer x"}) * 2,
        http.request("GET", "/metrics", fields={"Accept": "text/plain;version=0.0.4;q=0.5, text/*, */*;q=1"}),
        http.response(b"body"),
    ]
    yield from (seed([0, text.startswith(b"HTTP"), 0x10, 0x32, 0x07, 0xF0], text) for text in texts if b"\r\n" in text)
    yield seed([1], urlencode({"permissions": json.dumps(store_seeds.PERMISSIONS), "owner": "ada", "fuel": 5}))
    yield seed([1], f"access=private&set=A%3Db+c&allow_host=*.a.test:1&require_caller={'07' * 32}:{'08' * 32}")
    yield from (seed([2], text) for text in strings_of("unit/common/base64_test.c"))
    search = {"patterns": ["a"], "report": "counts", "words": True, "max_count": 1, "batch_bytes": 9, "prefix": "p"}
    yield seed([3, 0], json.dumps(search))
    yield seed([3, 1], documents.frame("O", b'{"fixed":true}') + documents.frame("P", b"word"))


def urls() -> Iterator[bytes]:
    yield from (seed([0], text) for text in strings_of("unit/common/url_test.c"))
    yield from (
        seed([1], "a.example.com:443", "[::1]:80", text) for text in strings_of("unit/enclave/host_list_test.c")
    )
    patterns = strings_of("search/test_against_grep.py", "search/test_scanner.py", "e2e/test_search_patterns.py")
    yield from (seed([2, 2 * (len(text) % 4)], text) for text in patterns if len(text) < 60)
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        yield seed([3, 2, 1], "ße", "grüße\r\nnone\n\U0001f600 ße".encode(encoding))
    yield from (seed([4], text) for text in strings_of("unit/host/proxy_header_test.c"))
    yield seed([4], b"\r\n\r\n\0\r\nQUIT\n\x21\x21\0\x24" + bytes(36))
    yield from (seed([5], text) for text in strings_of("e2e/test_settings.py") if b"=" in text)


def tokens() -> Iterator[bytes]:
    claims = {"iss": "https://id.test", "aud": ["shop"], "sub": "ada", "exp": NOW + 60, "nbf": NOW, "roles": ["clerk"]}
    for key in (identity.Key.p256("ec"), identity.Key.rsa("rsa")):
        yield seed(
            [0],
            json.dumps({"keys": [key.jwk | {"use": "sig", "alg": key.algorithm}]}),
            key.sign(json.dumps(claims).encode()),
        )
    for more in ({}, {"aud": "shop", "roles": {"clerk": {}}, "realm_access": {"roles": ["a"]}, "exp": 1.9e9}):
        yield seed([1], '{"alg":"ES256","kid":"ec","typ":"JWT"}', json.dumps(claims | more), "signature")
    some = identity.encode(bytes(32))
    evidence = {"tee": "sgx", "quote": base64.urlsafe_b64encode(b"quotes").decode(), "quote_time": "2027-01-15T08:00Z"}
    for mode in ("deterministic", "challenge", "present"):
        request = {"v": 2, "mode": mode, "leaf": some, "context": some}
        yield seed([2], json.dumps(request | evidence | {"client_evidence": "required", "client_context": some}))
    entry = struct.pack(">I3sII1sI1sII1sI1sI", 3, b"app", 2, 1, b"z", 1, b"m", 1, 1, b"k", 1, b"v", 0)
    yield seed([3], struct.pack(">I", 2) + entry + entry.replace(b"app", b"abc"))


def quotes() -> Iterator[bytes]:
    for is_tdx in (False, True):
        maker = dcap.Maker(is_tdx, datetime.fromtimestamp(NOW, UTC))
        evidence, collateral = maker.quote(), maker.collateral()
        parts = [
            bytes.fromhex(text) if name.endswith(("crl", "signature")) else text for name, text in collateral.items()
        ]
        yield seed([0, *maker.root_pin], evidence, *parts)
        for name in ("tcb_info", "qe_identity"):
            yield from (seed([1, version], evidence, collateral[name]) for version in (200, 100))
    yield seed([2], maker.certificate("pck").extensions[1].value.public_bytes())
    yield seed([3], "2027-01-02T03:04:05Z", json.dumps({name: text[:16] for name, text in collateral.items()}))
    yield seed([3], quote("-----BEGIN\n"), '{"tcbInfo":{"a":"}"},"enclaveIdentity":[],"signature":"00ff"}')
    yield seed([3], "chain", collateral["pck_crl"])


def nts() -> Iterator[bytes]:
    yield from (seed([0], text) for text in strings_of("unit/enclave/nts_records_test.c"))
    for stratum, code in ((1, b"GPS"), (0, b"NTSN")):
        head = struct.pack(
            ">BB10x4s8x8sQQHH32s",
            0x24,
            stratum,
            code,
            b"sent",
            0xF0 << 56,
            0xF1 << 56,
            0x104,
            36,
            b"a request's identifier",
        )
        yield seed([1], head + struct.pack(">HHHH32x", 0x404, 40, 16, 16))
        yield seed([2], head, b"\x77\x77\x00\x04\x02\x04\x00\x08yumm", b"\x02\x04\x00\x08late")


MAKERS: dict[str, Callable[[], Iterator[bytes]]] = {
    "component": component,
    "http": http_messages,
    "json": json_texts,
    "nts": nts,
    "quotes": quotes,
    "records": store_seeds.records,
    "ring": ring,
    "tokens": tokens,
    "urls": urls,
    "values": values,
}
