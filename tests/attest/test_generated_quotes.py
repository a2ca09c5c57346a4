"""The verifier on quotes and collateral from a PKI of our own, which can sign what Intel never would."""

import json
import random

import dcap_qvl
import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from harness.dcap import Maker, new_key

SW_HARDENING_NEEDED = 1 << 1
both_tees = pytest.mark.parametrize("is_tdx", [False, True], ids=["sgx", "tdx"])


def verdict_on(check, maker, **options):
    return check(maker.quote(), maker.collateral(), maker.now, maker.root_pin, **options)


def lowered(svn, index=15, count=16):
    return bytes(svn if i == index else 200 for i in range(count))


@both_tees
def test_a_sound_quote_is_accepted(check, is_tdx):
    maker = Maker(is_tdx)
    data = bytes(range(64))
    assert check(maker.quote(data), maker.collateral(), maker.now, maker.root_pin, accepted=0) == {
        "status": "UpToDate",
        "advisories": "",
        "expires": maker.now.timestamp() + 86400,
        "measurement": maker.measurement.ljust(48 if is_tdx else 32, b"\0").hex(),
        "report_data": data.hex(),
    }


def test_a_root_with_intels_name_but_another_key_is_refused(check):
    maker = Maker()
    assert "does not end at Intel's root" in check(maker.quote(), maker.collateral(), maker.now)["error"]


@pytest.mark.parametrize(
    ("change", "status", "advisories"),
    [
        ({"components": lowered(199)}, "SWHardeningNeeded", "SA-1"),
        ({"components": lowered(120, index=0)}, "ConfigurationNeeded", "SA-2"),
        ({"pce_svn": 119}, "OutOfDate", "SA-1,SA-QE"),
        ({"qe_svn": 7}, "OutOfDate", "SA-QE"),
        ({"qe_svn": 7, "pce_svn": 100}, "OutOfDate", "SA-1,SA-QE"),
        ({"qe_svn": 7, "pce_svn": 120}, "OutOfDateConfigurationNeeded", "SA-2,SA-QE"),
        ({"is_tdx": True, "module_svn": 6}, "OutOfDate", "SA-MODULE"),
        ({"is_tdx": True, "tdx_components": lowered(150, 0, 14)}, "SWHardeningNeeded", "SA-1"),
    ],
)
def test_the_status_is_the_worst_of_the_parts_and_needs_consent(check, change, status, advisories):
    maker = Maker(**change)
    verdict = verdict_on(check, maker)
    assert (verdict["status"], verdict["advisories"]) == (status, advisories)
    assert f"status is {status}, which is not accepted" in verdict_on(check, maker, accepted=0)["error"]
    assert ("error" in verdict_on(check, maker, accepted=SW_HARDENING_NEEDED)) == (status != "SWHardeningNeeded")

    collateral = dcap_qvl.QuoteCollateralV3.from_json(json.dumps(maker.collateral()))
    root = maker.certificate("root").public_bytes(Encoding.DER)
    assert dcap_qvl.verify_with_root_ca(maker.quote(), collateral, root, int(maker.now.timestamp())).status == status


@both_tees
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"revoked": "pck"}, "the PCK certificate is revoked"),
        ({"revoked": "ca"}, "the PCK certificate's CA is revoked"),
        ({"revoked": "signer"}, "the TCB info: its signer is revoked"),
        ({"authorities": ("root",)}, "certificate 1: its issuer is no CA"),
        ({"pce_svn": 50}, "status is Revoked"),
        ({"qe_svn": 4}, "status is Revoked"),
        ({"components": lowered(49)}, "older than any level"),
        ({"qe_svn": 3}, "the QE identity: version 3 is older"),
        ({"flags": 0x07, "td_attributes": 1 << 28 | 1}, "debug mode"),
        ({"qe_flags": 0x17}, "the quoting enclave has other attributes"),
        ({"qe_flags": 0x05}, "the quoting enclave has other attributes"),
        ({"qe_identity": {"miscselect": "01000000"}}, "the quoting enclave has other attributes"),
        ({"qe_identity": {"mrsigner": "11" * 32}}, "another signer or product id"),
        ({"qe_identity": {"isvprodid": 2}}, "another signer or product id"),
        ({"qe_identity": {"id": "QVE"}}, "the QE identity: it is not for"),
        ({"qe_identity": {"version": 1}}, "not of version 2"),
        ({"qe_identity": {"tcbLevels": [{"tcb": {"isvsvn": 1}, "tcbStatus": "Fine"}]}}, "`Fine` is unknown"),
        ({"tcb_info": {"fmspc": "00" * 6}}, "another kind of machine"),
        ({"tcb_info": {"pceId": "0100"}}, "another kind of machine"),
        ({"tcb_info": {"id": "SEV"}}, "the TCB info: it is not for"),
        ({"tcb_info": {"tcbType": 1}}, "TCB type 0"),
        ({"tcb_info": {"nextUpdate": "soon"}}, "its dates cannot be read"),
        ({"tcb_info": {"tcbLevels": [{"tcb": {}, "tcbStatus": "UpToDate"}]}}, "older than any level"),
    ],
)
def test_a_fault_is_refused_whatever_statuses_are_accepted(check, is_tdx, change, words):
    assert words in verdict_on(check, Maker(is_tdx, **change))["error"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"module_signer": bytes([1] * 48)}, "the TDX module: it has another signer"),
        ({"module_attributes": 1}, "the TDX module: it has other attributes"),
        ({"module_major": 2}, "the TDX module: major version 2 is not listed"),
        ({"module_major": 0}, "older than any level"),
        ({"module_svn": 4}, "status is Revoked"),
        ({"module_svn": 3}, "the TDX module: version 3 is older"),
        ({"td_attributes": 0}, "SEPT_VE_DISABLE"),
        ({"td_attributes": 3 << 28}, "migratable"),
    ],
)
def test_a_fault_of_a_td_or_its_module_is_refused(check, change, words):
    assert words in verdict_on(check, Maker(is_tdx=True, **change))["error"]


@pytest.mark.parametrize(("fault", "words"), [("expired", "it expired at"), ("premature", "it is not valid before")])
@pytest.mark.parametrize(
    ("part", "name"),
    [
        ("pck", "the PCK certificate chain: certificate 1"),
        ("ca", "the PCK certificate chain: certificate 2"),
        ("root", "the PCK certificate chain: certificate 3"),
        ("signer", "the TCB info: its issuer chain: certificate 1"),
        ("root_crl", "the root's revocation list"),
        ("ca_crl", "the PCK revocation list"),
        ("tcb_info", "the TCB info"),
        ("qe_identity", "the QE identity"),
    ],
)
def test_each_part_must_be_valid_now(check, part, name, fault, words):
    assert verdict_on(check, Maker(**{fault: part}))["error"].startswith(f"{name}: {words}")


def test_each_part_of_the_collateral_must_be_from_the_same_pki(check):
    maker, stranger = Maker(), Maker(qe_identity={"note": 1}, tcb_info={"note": 1})
    for part, value in stranger.collateral().items():
        assert "error" in check(maker.quote(), maker.collateral() | {part: value}, maker.now, maker.root_pin), part


def test_the_list_of_another_ca_does_not_clear_a_revoked_certificate(check):
    maker = Maker(revoked="pck")
    sibling = Maker(keys=maker.keys | {"ca": new_key()}).collateral()
    assert "from another CA" in check(maker.quote(), sibling, maker.now, maker.root_pin)["error"]
    mixed = maker.collateral() | {"pck_crl": sibling["pck_crl"]}
    assert "not signed by the CA" in check(maker.quote(), mixed, maker.now, maker.root_pin)["error"]


def test_only_the_tcb_signing_certificate_signs_documents(check):
    maker = Maker()
    maker.names["signer"] = "Intel SGX PCK Platform CA"
    assert "not the TCB signing certificate" in verdict_on(check, maker)["error"]


@both_tees
def test_a_quote_with_a_byte_changed_or_cut_short_is_refused(check, is_tdx):
    maker = Maker(is_tdx)
    quote, collateral = maker.quote(), maker.collateral()
    generator = random.Random(1)
    for offset in range(0, quote.index(b"-----BEGIN"), 11):
        altered = bytearray(quote)
        altered[offset] ^= 1 << generator.randrange(8)
        assert "error" in check(altered, collateral, maker.now, maker.root_pin), offset
    for length in range(0, len(quote), 13):
        assert "cut short" in check(quote[:length], collateral, maker.now, maker.root_pin)["error"]


def nested(levels):
    return 0 if levels == 1 else [nested(levels - 1)]


def with_tcb_info_of(maker, size):
    maker.tcb_info = {"note": ""}
    maker.tcb_info = {"note": "x" * (size - len(maker.collateral()["tcb_info"]))}
    return maker.quote(), maker.collateral()


def with_chain_of(maker, size):
    parts = maker.collateral()
    return maker.quote(), parts | {"tcb_info_issuer_chain": parts["tcb_info_issuer_chain"].ljust(size)}


def with_advisories_of(maker, size):
    level = json.loads(maker.collateral()["tcb_info"])["tcbLevels"][0]
    ids = [f"SA-{i}".ljust(99, "0") for i in range(10)]
    ids.append("S" * (size - len(",".join([*ids, ""]))))
    maker.tcb_info = {"tcbLevels": [level | {"advisoryIDs": ids}]}
    return maker.quote(), maker.collateral()


SIZES = {
    "quote": (16384, lambda maker, size: (maker.quote().ljust(size, b"\0"), maker.collateral())),
    "chain": (16384, with_chain_of),
    "collateral": (262144, lambda maker, size: (maker.quote(), json.dumps(maker.collateral()).ljust(size))),
    "part": (65536, with_tcb_info_of),
    "nesting": (16, lambda maker, levels: (maker.quote(), maker.collateral() | {"note": nested(levels - 1)})),
    "advisories": (1024, with_advisories_of),
}


@pytest.mark.parametrize("case", SIZES)
def test_a_size_may_reach_its_limit_but_not_pass_it(check, case):
    limit, make = SIZES[case]
    maker = Maker()
    at, past = (check(*make(maker, size), maker.now, maker.root_pin) for size in (limit, limit + 1))
    assert at.get("status") == "UpToDate", at
    assert f"limit of {limit} " in past["error"]


def test_a_binary_part_and_the_length_of_a_chain_are_bounded(check):
    maker = Maker()
    quote, collateral = maker.quote(), maker.collateral()
    assert "65536" in check(quote, collateral | {"pck_crl": "00" * 65537}, maker.now)["error"]
    long_chain = collateral | {"tcb_info_issuer_chain": collateral["tcb_info_issuer_chain"] * 2}
    assert "more than 2 certificates" in check(quote, long_chain, maker.now, maker.root_pin)["error"]


def test_collateral_as_an_editor_saves_it_gives_the_same_verdict(check):
    maker = Maker()
    text = "\ufeff" + json.dumps(maker.collateral(), indent=2).replace("\n", "\r\n") + "\r\n"
    assert check(maker.quote(), text, maker.now, maker.root_pin)["status"] == "UpToDate"


def test_verification_can_be_given_up_at_any_step(check):
    maker = Maker()
    verdicts = [verdict_on(check, maker, steps=steps) for steps in range(32)]
    given_up = [verdict for verdict in verdicts if "error" in verdict]
    assert len(given_up) > 20
    assert all(verdict["error"].endswith("out of steps") for verdict in given_up)
    assert verdicts[-1]["status"] == "UpToDate"
