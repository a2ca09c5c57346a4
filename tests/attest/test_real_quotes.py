"""The verifier on quotes from real machines, with Intel's collateral, against the verdicts of the dcap-qvl package."""

import base64
import json
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dcap_qvl
import pytest

from harness.paths import ROOT

SAMPLES = Path(os.environ.get("CLOISTER_TEST_DATA", ROOT.parent / "shared/data")) / "dcap"
NOW = datetime(2025, 7, 1, tzinfo=UTC)
CERTIFICATE = re.compile(r"(?<=BEGIN CERTIFICATE-----\n)[^-]+")

pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason=f"{SAMPLES} is absent: see CLOISTER_TEST_DATA")


@pytest.fixture(params=["sgx", "tdx"])
def sample(request):
    collateral = json.loads((SAMPLES / f"{request.param}_quote_collateral.json").read_text())
    return (SAMPLES / f"{request.param}_quote").read_bytes(), collateral


def reference(quote, collateral, now=NOW):
    """The package's report, or None if it refuses."""
    try:
        parsed = dcap_qvl.QuoteCollateralV3.from_json(json.dumps(collateral))
        return dcap_qvl.verify(bytes(quote), parsed, int(now.timestamp()))
    except ValueError:
        return None


def flipped(data, offset):
    altered = bytearray(data)
    altered[offset] ^= 1
    return bytes(altered)


def with_certificate_altered(pem, index):
    """Changes the serial number, which the signature covers, and keeps the length."""
    match = list(CERTIFICATE.finditer(pem))[index]
    text = base64.b64encode(flipped(base64.b64decode(match[0]), 20)).decode()
    return pem[: match.start()] + "".join(text[i : i + 64] + "\n" for i in range(0, len(text), 64)) + pem[match.end() :]


def test_the_verdict_is_the_same(check, sample):
    ours, theirs = check(*sample, NOW), reference(*sample)
    assert ours["status"] == theirs.status
    assert ours["advisories"] == ",".join(theirs.advisory_ids)
    parsed = dcap_qvl.parse_quote(sample[0])
    assert ours["measurement"] == (parsed.report.mr_td if parsed.is_tdx() else parsed.report.mr_enclave).hex()
    assert ours["report_data"] == parsed.report.report_data.hex()
    assert ("error" in check(*sample, NOW, accepted=0)) == (theirs.status != "UpToDate")


def test_both_accept_in_the_same_period(check, sample):
    end = datetime.fromtimestamp(check(*sample, NOW)["expires"], UTC)
    second = timedelta(seconds=1)
    for now, is_valid in [(end - second, True), (end + second, False), (datetime(2025, 6, 19, tzinfo=UTC), False)]:
        assert ("status" in check(*sample, now)) == is_valid
        assert (reference(*sample, now) is not None) == is_valid


def test_both_refuse_a_quote_with_any_field_altered(check, sample):
    quote, collateral = sample
    for offset in range(0, quote.index(b"-----BEGIN"), 9):
        altered = flipped(quote, offset)
        assert "error" in check(altered, collateral, NOW), offset
        # The package does not look at the type of a TDX quote's certification data, which nothing signs.
        assert reference(altered, collateral) is None or (quote[0], offset) == (4, 765), offset


def test_the_error_names_the_altered_field(check, sample):
    quote, collateral = sample
    signature = 436 if quote[0] == 3 else 636
    qe_report = signature + 128 + (0 if quote[0] == 3 else 6)
    for offset, words in [
        (0, "has version"),
        (2, "not ECDSA"),
        (12, "not from Intel's quoting enclave"),
        (200, "the quote's signature is wrong"),
        (signature, "the quote's signature is wrong"),
        (signature + 64, "does not vouch for the attestation key"),
        (qe_report, "not signed by the PCK certificate"),
        (qe_report + 384, "not signed by the PCK certificate"),
        (qe_report + 450, "does not vouch for the attestation key"),
    ]:
        assert words in check(flipped(quote, offset), collateral, NOW)["error"]


@pytest.mark.parametrize("index", range(3))
def test_an_altered_certificate_in_the_quote_is_refused(check, sample, index):
    quote, collateral = sample
    altered = with_certificate_altered(quote.decode("latin-1"), index).encode("latin-1")
    assert check(altered, collateral, NOW)["error"].startswith(f"the PCK certificate chain: certificate {index + 1}")
    # The package brings its own copy of the root, and ignores the one in a chain.
    assert (reference(altered, collateral) is None) == (index < 2)


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ("root_ca_crl", "the root's revocation list: it is not signed"),
        ("pck_crl", "the PCK revocation list: it is not signed"),
        ("pck_crl_issuer_chain", "the PCK revocation list: its issuer chain"),
        ("tcb_info", "the TCB info: its signature is wrong"),
        ("tcb_info_signature", "the TCB info: its signature is wrong"),
        ("tcb_info_issuer_chain", "the TCB info: its issuer chain"),
        ("qe_identity", "the QE identity: its signature is wrong"),
        ("qe_identity_signature", "the QE identity: its signature is wrong"),
        ("qe_identity_issuer_chain", "the QE identity: its issuer chain"),
    ],
)
def test_collateral_with_a_part_altered_is_refused(check, sample, part, words):
    quote, collateral = sample
    if part.endswith("chain"):
        collateral[part] = with_certificate_altered(collateral[part], 0)
    elif part.endswith(("crl", "signature")):
        collateral[part] = flipped(bytes.fromhex(collateral[part]), -1).hex()
    else:
        collateral[part] = collateral[part].replace('"tcbEvaluationDataNumber":17', '"tcbEvaluationDataNumber":18')
    assert check(quote, collateral, NOW)["error"].startswith(words)
    # The package checks the PCK list against the quote's own chain alone.
    assert (reference(quote, collateral) is None) == (part != "pck_crl_issuer_chain")
    del collateral[part]
    assert check(quote, collateral, NOW)["error"] == f"the collateral lacks {part}"


def test_both_refuse_the_collateral_of_another_machine(check):
    quote = (SAMPLES / "sgx_quote").read_bytes()
    collateral = json.loads((SAMPLES / "tdx_quote_collateral.json").read_text())
    assert "from another CA" in check(quote, collateral, NOW)["error"]
    assert reference(quote, collateral) is None
