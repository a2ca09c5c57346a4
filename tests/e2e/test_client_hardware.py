"""The client against a server whose quotes look like hardware's, under a root of our own, and against a mock PCCS."""

import json
import subprocess

import pytest

from harness import http
from harness.dcap import FMSPC, Maker
from harness.impostor import Impostor, leaf_with, reply_with
from harness.paths import BUILD
from harness.pccs import serve_as_pccs
from harness.server import run_cli

CLAIMS = {"1": b'{"platform":"sgx"}', "2": bytes(32)}


@pytest.fixture
def maker():
    return Maker()


@pytest.fixture
def enclave(tmp_path, maker):
    with Impostor(tmp_path, leaf_with(CLAIMS), lambda asked: reply_with(maker.quote(asked.report_data))) as running:
        yield running


@pytest.fixture
def collateral_file(tmp_path, maker):
    path = tmp_path / "collateral.json"
    path.write_text(json.dumps(maker.collateral()))
    return path


@pytest.fixture
def visit(enclave, maker, authority):
    def run(collateral, mrenclave=None):
        pins = [maker.root_pin.hex(), (mrenclave or maker.measurement).hex()]
        command = [BUILD / "tests/attesting-client", enclave.url, *pins, collateral, authority.pem_file]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    return run


def test_the_token_follows_a_quote_that_verifies(visit, enclave, collateral_file):
    assert visit(collateral_file) == "sent"
    challenge, request = enclave.heard
    assert b"the-token" not in challenge
    assert b"Bearer the-token" in request


@pytest.mark.parametrize("suffix", ["", "/sgx/certification/v4/"])
def test_collateral_comes_from_a_pccs(visit, upstream, maker, suffix):
    routes = serve_as_pccs(upstream, maker.collateral())
    assert visit(f"https://localhost:{upstream.port}{suffix}") == "sent"
    requests = {name: route.requests[0] for name, route in routes.items()}
    assert requests["tcb"].target.endswith(f"?fmspc={FMSPC.hex()}")
    assert requests["pckcrl"].target.endswith("?ca=processor&encoding=der")
    assert not any(request.head.get("Authorization") for request in requests.values())


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (http.response(status=404), "tcb?fmspc=00a067110000: the server answered with status 404"),
        (http.response(b"{}"), "lacks the header TCB-Info-Issuer-Chain"),
        (http.response(b"<html>", fields={"TCB-Info-Issuer-Chain": "x"}), "lacks `tcbInfo`"),
        (http.response(bytes(70000)), "65536"),
    ],
    ids=["missing", "no-chain", "not-json", "huge"],
)
def test_a_bad_answer_of_the_pccs_is_named(visit, enclave, upstream, maker, answer, words):
    serve_as_pccs(upstream, maker.collateral())
    upstream.route(answer, path="/sgx/certification/v4/tcb")
    assert words in visit(f"https://localhost:{upstream.port}")
    assert enclave.has_heard_only_challenges


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [("flags", 7, "debug mode"), ("pce_svn", 100, "OutOfDate"), ("revoked", "pck", "is revoked")],
)
def test_a_machine_that_is_not_sound_gets_no_token(visit, enclave, upstream, maker, field, value, words):
    setattr(maker, field, value)
    serve_as_pccs(upstream, maker.collateral())
    assert words in visit(f"https://localhost:{upstream.port}")
    assert enclave.has_heard_only_challenges


def test_a_genuine_enclave_with_other_code_gets_no_token(visit, enclave, collateral_file):
    assert "MRENCLAVE is 0707" in visit(collateral_file, mrenclave=bytes(32))
    assert enclave.has_heard_only_challenges


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"mode": "deterministic"}, "another mode"),
        ({"tee": "tdx"}, "is said to be from tdx"),
        ({"quote_time": "2020-01-01T00:00Z"}, "is dated 2020"),
        ({"quote_time": "2999-01-01T00:00Z"}, "is dated 2999"),
        ({"quote": "AAAA"}, "cut short"),
        ({"quote": "a+b="}, "base64url"),
        ({"v": 1}, "must be 2"),
        ({"padding": "x" * 70000}, "65536"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_bad_reply_to_the_challenge_is_named(visit, enclave, maker, collateral_file, change, words):
    enclave.answer = lambda asked: reply_with(maker.quote(asked.report_data)) | change
    assert words in visit(collateral_file)
    assert enclave.has_heard_only_challenges


@pytest.mark.parametrize(("size", "words"), [(65536, "sent"), (65537, "limit of 65536")])
def test_a_reply_to_the_challenge_may_reach_its_limit(visit, enclave, maker, collateral_file, size, words):
    def answer(asked):
        reply = reply_with(maker.quote(asked.report_data), note="")
        return reply | {"note": "x" * (size - len(json.dumps(reply)))}

    enclave.answer = answer
    assert words in visit(collateral_file)


@pytest.mark.parametrize(("size", "words"), [(65536, "sent"), (65537, "limit of 65536")])
def test_an_answer_of_the_pccs_may_reach_its_limit(visit, upstream, maker, size, words):
    route = serve_as_pccs(upstream, maker.collateral())["tcb"]
    head, _, body = route.steps[0].partition(http.HEAD_END)
    chain = {"TCB-Info-Issuer-Chain": http.Head.parse(head).get("TCB-Info-Issuer-Chain")}
    upstream.route(http.response(body.ljust(size), fields=chain), path=route.path)
    assert words in visit(f"https://localhost:{upstream.port}")


def test_the_command_line_trusts_only_intels_root(enclave, maker, upstream, authority, collateral_file):
    def refusal(*options):
        pinned = ["--url", enclave.url, "--mrenclave", maker.measurement.hex(), "--allow-simulated"]
        done = run_cli("call", "hello", "hello", *pinned, *options)
        assert done.returncode == 3
        return done.stderr

    serve_as_pccs(upstream, maker.collateral())
    pccs = ["--collateral", f"https://localhost:{upstream.port}"]
    assert "--collateral" in refusal()
    assert "--collateral-ca" in refusal(*pccs)
    assert "does not end at Intel's root" in refusal(*pccs, "--collateral-ca", authority.pem_file)
    assert "does not end at Intel's root" in refusal("--collateral", collateral_file)
    assert enclave.has_heard_only_challenges
