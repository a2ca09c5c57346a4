"""A mock of Intel's caching service for collateral."""

from urllib.parse import quote

from harness import http
from harness.upstream import Route, Upstream


def serve_as_pccs(upstream: Upstream, parts: dict[str, str]) -> dict[str, Route]:
    """`parts` are from Maker.collateral. Returns the routes by the end of their path."""

    def chain(header: str, part: str) -> dict[str, str]:
        return {header: quote(parts[f"{part}_issuer_chain"])}

    def document(member: str, part: str) -> bytes:
        return f'{{"{member}":{parts[part]},"signature":"{parts[part + "_signature"]}"}}'.encode()

    answers = {
        "rootcacrl": (parts["root_ca_crl"].encode(), {}),
        "pckcrl": (bytes.fromhex(parts["pck_crl"]), chain("SGX-PCK-CRL-Issuer-Chain", "pck_crl")),
        "tcb": (document("tcbInfo", "tcb_info"), chain("tcb-info-issuer-chain", "tcb_info")),
        "qe/identity": (
            document("enclaveIdentity", "qe_identity"),
            chain("SGX-Enclave-Identity-Issuer-Chain", "qe_identity"),
        ),
    }
    return {
        name: upstream.route(http.response(body, fields=fields), path=f"/sgx/certification/v4/{name}")
        for name, (body, fields) in answers.items()
    }
