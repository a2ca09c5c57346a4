"""Enclave OS's crypto, keystore, sealing and ledger, checked against Python's own cryptography."""

import hashlib
import hmac
import json
import random

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from guarding import annotated, printed, secret_file
from helpers import assert_refused
from locksmithing import run, step

from harness import http, paths
from harness.sealed import Entry, OperatorStore, fields
from harness.units import KIB, MIB

APPS = ["locksmith"]
LOCKSMITH = paths.guest("locksmith")
HASHES = ["sha256", "sha384", "sha512"]
CURVES = [(ec.SECP256R1(), hashes.SHA256()), (ec.SECP384R1(), hashes.SHA384())]
KEY, IV = bytes(range(32)), bytes(range(12))
DONE, YES, NO = b"", b"\1", b"\0"
NOT_PERSISTED = "no persisted key with that name"
# Around the size of the pieces that the runtime works in.
SIZES = [0, 1, 8 * KIB - 1, 8 * KIB, 16 * KIB + 1]


def check_signature(point, signature, data, curve=0):
    shape, digest = CURVES[curve]
    ec.EllipticCurvePublicKey.from_encoded_point(shape, point).verify(signature, data, ec.ECDSA(digest))


def pattern(size):
    return (bytes(range(251)) * (size // 251 + 1))[:size]


def test_digests_match(server):
    cases = [(number, size) for number in range(3) for size in [*SIZES, MIB + 3]]
    steps = [each for n, size in cases for each in (step("pattern", number=size), step("digest", "", None, number=n))]
    assert run(server, *steps)[1::2] == [hashlib.new(HASHES[n], pattern(size)).digest() for n, size in cases]


@pytest.mark.parametrize("size", SIZES)
def test_encryption_matches_both_ways(server, size):
    draw = random.Random(size).randbytes
    plain, aad = draw(size), draw(size // 2 * 3)
    sealed = AESGCM(KEY).encrypt(IV, plain, aad)
    steps = step("encrypt", "k", plain, iv=IV, extra=aad), step("decrypt", "k", sealed, iv=IV, extra=aad)
    assert run(server, step("import-aes", "k", KEY), *steps) == [DONE, sealed, plain]


def test_a_message_that_makes_the_guests_memory_grow_is_encrypted_and_decrypted(server):
    start = step("import-aes", "k", KEY), step("pattern", number=3 * MIB), step("encrypt", "k", None, iv=IV)
    digest = step("digest", "", None)
    assert run(server, *start, digest)[-1] == hashlib.sha256(AESGCM(KEY).encrypt(IV, pattern(3 * MIB), b"")).digest()
    assert (
        run(server, *start, step("decrypt", "k", None, iv=IV), digest)[-1] == hashlib.sha256(pattern(3 * MIB)).digest()
    )


def test_decryption_refuses_whatever_was_altered(server):
    sealed = AESGCM(KEY).encrypt(IV, b"plain", b"aad")
    altered = [bytes([sealed[0] ^ 1]) + sealed[1:], sealed[:-1] + bytes([sealed[-1] ^ 1]), sealed[:15], b""]
    _, *refusals = run(
        server,
        step("import-aes", "k", KEY),
        *(step("decrypt", "k", each, iv=IV, extra=b"aad") for each in altered),
        step("decrypt", "k", sealed, iv=IV, extra=b"other"),
        step("decrypt", "k", sealed, iv=bytes(12), extra=b"aad"),
    )
    assert [each[:17] for each in refusals] == ["decryption failed"] * 6


@pytest.mark.parametrize("curve", [0, 1])
def test_signatures_verify_here_and_in_python(server, curve):
    name, data = f"curve {curve}", pattern(9 * KIB)
    sign = step("sign", name, data, number=curve)
    make = step("new-signing", name, number=curve), step("persist", name)
    *_, point, first, second = run(server, *make, step("public-key", name), sign, sign)
    assert (len(point), point[0], first == second) == ([65, 97][curve], 4, False)
    check_signature(point, first, data, curve)
    tries = [(data, first), (data[1:], first), (data, first[:-1]), (data, first + b"\0"), (data, b""), (data, data)]
    steps = [step("verify", name, message, number=curve, extra=signature) for message, signature in tries]
    assert run(server, step("load", name), *steps) == [DONE, YES, NO, NO, NO, NO, NO]


def test_hmacs_match_with_the_key_that_the_store_holds(server):
    run(server, *(each for n in range(3) for each in (step("new-hmac", f"h{n}", number=n), step("persist", f"h{n}"))))
    entries = OperatorStore(server.data).entries
    prefix = b"d" + fields(entries[b"alocksmith"].value)["id"] + b"y"
    data = pattern(9 * KIB)
    for n, size in enumerate([32, 48, 64]):
        name = f"h{n}"
        key = fields(entries[prefix + name.encode()].value)["material"]
        tags = [hmac.digest(key, data, each) for each in HASHES]
        signing = [step("hmac-sign", name, data, number=each) for each in range(3)]
        tries = [tags[n], tags[n][:16], tags[n][::-1], b""]
        verifying = [step("hmac-verify", name, data, number=n, extra=tag) for tag in tries]
        assert len(key) == size
        assert run(server, step("load", name), *signing, *verifying) == [DONE, *tags, YES, NO, NO, NO]


def test_random_bytes_are_as_many_as_asked_and_differ(server):
    none, first, second, most = run(server, *(step("random", number=n) for n in (0, 32, 32, 65536)))
    assert (none, len(first), first == second, len(most), len(set(most[-4096:])) > 240) == (b"", 32, False, 65536, True)


def test_errors_are_in_the_words_of_enclave_os(server):
    makers = ["new-aes", "new-signing", "new-hmac", "import-aes"]
    cases = [
        (step("new-aes", "aes"), DONE),
        (step("new-signing", "ec"), DONE),
        (step("new-hmac", "mac"), DONE),
        *((step(each, "", KEY), "key name cannot be empty") for each in makers),
        *((step(each, "mac", KEY), "key already exists") for each in makers),
        (step("import-aes", "short", KEY[1:]), "AES-256 key must be exactly 32 bytes"),
        *((step(each, "aes", iv=bytes(16)), "IV must be 12 bytes") for each in ("encrypt", "decrypt")),
        *((step("encrypt", key, iv=IV), "key not found or not a symmetric key") for key in ("mac", "none")),
        *((step(each, "aes"), "key not found or not a signing key") for each in ("sign", "verify", "public-key")),
        *((step(each, "ec", number=1), "failed to load signing key") for each in ("sign", "verify")),
        *((step(each, "aes"), "key not found or not an HMAC key") for each in ("hmac-sign", "hmac-verify")),
        *((step(each, "none"), "key not found") for each in ("delete", "persist")),
        (step("load", "aes"), "key already exists in memory"),
        *((step("load", key), NOT_PERSISTED) for key in ("none", "", "n" * 2000)),
        (step("random", number=65537), "maximum 65536 bytes per call"),
    ]
    steps, expected = zip(*cases, strict=True)
    assert run(server, *steps) == list(expected)


def test_each_call_starts_without_keys_and_deleting_spares_what_is_persisted(server):
    made = step("new-aes", "a"), step("import-aes", "kept", KEY), step("persist", "kept")
    look = step("exists", "a"), step("exists", "kept")
    assert run(server, *made, step("delete", "a"), *look, step("delete", "kept"))[4:] == [NO, YES, DONE]
    sealed = AESGCM(KEY).encrypt(IV, b"", b"")
    use = step("load", "kept"), step("encrypt", "kept", iv=IV)
    assert run(server, *look, *use) == [NO, NO, DONE, sealed]
    assert run(server, step("new-hmac", "kept"), step("persist", "kept")) == [DONE, DONE]
    assert run(server, *use) == [DONE, "key not found or not a symmetric key"]


def test_names_and_the_table_have_limits(server):
    fill = [step("new-aes", str(i).ljust(256)) for i in range(128)]
    more = step("new-aes", "more")
    assert run(server, step("new-aes", "n" * 257), *fill, more, step("delete", "5".ljust(256)), more) == [
        "the key's name is longer than the limit of 256 bytes",
        *[DONE] * 128,
        "the call holds 128 keys, which is the limit",
        DONE,
        DONE,
    ]


def usage(server, app, prefix):
    (counters,) = [each for each in server.manage("GET", "/metrics").ok()["wasm_app_metrics"] if each["name"] == app]
    return {name.removeprefix(prefix): value for name, value in counters.items() if name.startswith(prefix)}


def test_metrics_count_what_was_asked(server):
    server.deploy("counted", LOCKSMITH)
    keys = step("new-aes", "a"), step("new-signing", "s"), step("new-hmac", "h")
    ciphers = step("encrypt", "a", bytes(100), iv=IV), step("decrypt", "a", None, iv=IV)
    proofs = step("sign", "s"), step("hmac-sign", "h"), step("sign", "none"), step("verify", "s")
    run(server, *keys, *ciphers, *proofs, step("digest", "", b"abc"), step("random", number=7), app="counted")
    expected = {"digest_bytes": 3, "encdec_bytes": 216, "random_bytes": 7, "sign_calls": 2, "verify_calls": 1}
    assert usage(server, "counted", "crypto_") == expected


def test_the_ledger_is_outside_a_transaction(server):
    inside, *refusals = run(server, *map(step, ["in-transaction", "ledger-get", "ledger-put", "ledger-delete"]))
    assert (inside, ["not in a cluster transaction" in each for each in refusals]) == (NO, [True] * 3)


def test_a_key_persisted_under_a_rule_is_kept_from_a_version_that_is_open_by_default(server):
    others = ["caller-id", "my-roles", "users", "roles", "set-roles", "remove-roles"]
    guarded = annotated({f"auth:{name}": "public" for name in ["run", *others]}, LOCKSMITH)
    server.deploy("vault", guarded)
    assert run(server, step("new-aes", "k"), step("persist", "k"), app="vault") == [DONE, DONE]
    server.deploy("vault", annotated({"auth:run": "public"}, LOCKSMITH), permissions=json.dumps({"version": 1}))
    loaded, _, replaced = run(server, step("load", "k"), step("new-aes", "k"), step("persist", "k"), app="vault")
    assert ["public only by default" in each for each in (loaded, replaced)] == [True, True]
    server.deploy("vault", guarded, access="public")
    assert run(server, step("load", "k"), app="vault") == [DONE]


def test_keys_are_one_apps_alone_and_survive_a_restart_a_move_and_a_reload(site, tmp_path):
    def seal_key(app="safe"):
        return run(site.server, step("seal-key"), app=app)[0]

    def signature(app="safe"):
        return run(site.server, step("load", "k"), step("sign", "k", b"data"), app=app)

    server = site.start()
    server.deploy("safe", LOCKSMITH, site.tenant)
    server.deploy("sibling", LOCKSMITH, site.tenant)
    *_, point = run(server, step("new-signing", "k"), step("persist", "k"), step("public-key", "k"), app="safe")
    sealed = seal_key()
    assert sealed[32:] == hashlib.sha256(LOCKSMITH.read_bytes()).digest()
    assert (signature("sibling")[0], seal_key("sibling")[:32] == sealed[:32]) == (NOT_PERSISTED, False)

    (site.data / "simulated-sealing.key").unlink()
    server = site.start()
    assert_refused(server.try_call("safe", "run", steps=[]), 423)
    printed(server.cli("recover", "--yes", "--token-file", secret_file(tmp_path, site.tenant)))
    check_signature(point, signature()[1], b"data")
    assert seal_key() == sealed

    server.deploy("safe", annotated({}, LOCKSMITH), site.tenant)
    check_signature(point, signature()[1], b"data")
    assert seal_key()[:32] != sealed[:32]

    for tenant, has_same_key in [(site.tenant, True), (None, False)]:
        server.manage("DELETE", "/v1/apps/safe", tenant=site.tenant).ok()
        server.deploy("safe", LOCKSMITH, tenant)
        assert (signature()[0], seal_key() == sealed) == (NOT_PERSISTED, has_same_key)


def test_a_damaged_key_ends_the_call(site):
    server = site.start()
    server.deploy("locksmith")
    run(server, step("new-aes", "k"), step("persist", "k"))
    server.stop()
    store = OperatorStore(site.data)
    key = b"d" + fields(store.entries[b"alocksmith"].value)["id"] + b"yk"
    as_aes, as_p384 = (b"kind\x08\0\0\0" + bytes([kind]) for kind in (1, 4))
    store.entries[key] = Entry(store.entries[key].value.replace(as_aes, as_p384), b"")
    store.forge()
    assert_refused(site.start().try_call("locksmith", "run", steps=[step("load", "k")]), 500, "damaged")


def test_the_price_feed_signs_what_it_fetched(server, upstream):
    answer = {"data": {"amount": "64000.125", "base": "BTC", "currency": "USD"}}
    route = upstream.route(http.response(json.dumps(answer).encode()), path="/prices/BTC-USD/spot")
    upstream.route(http.response(b'{"data":{"amount":"1 2"}}'), path="/prices/ODD/spot")
    server.deploy("price-feed", access="public", set=f"source={route.url.removesuffix('/BTC-USD/spot')}")
    assert "call public-key" in server.call("price-feed", "price", pair="BTC-USD")["err"]
    point = server.call("price-feed", "public-key")["ok"]
    assert server.call("price-feed", "public-key")["ok"] == point

    signed = server.call("price-feed", "price", pair="BTC-USD")["ok"]
    pair, amount, time, url = signed["statement"].split(" ")
    assert (pair, amount, int(time) > 1.7e9, url) == ("BTC-USD", "64000.125", True, route.url)
    check_signature(bytes(point), bytes(signed["signature"]), signed["statement"].encode())
    counted = {"plain_calls": 1, "plain_bytes": len(json.dumps(answer)), "ratls_calls": 0, "ratls_bytes": 0}
    assert usage(server, "price-feed", "https_") == counted
    assert "no price" in server.call("price-feed", "price", pair="ODD")["err"]
    assert "written like" in server.call("price-feed", "price", pair="../admin")["err"]
