"""An upstream that answers requests for attestation, and an app that fetches from it under a policy."""

import hashlib
import json

from cryptography import x509
from helpers import fetch

from harness import http, paths, ratls
from harness.upstream import Upstream


class Peering:
    def __init__(self, rig, server):
        identity = rig.fixture("authority").issue()
        self.measurement = hashlib.sha256(paths.ENCLAVE.read_bytes()).digest()
        self._leaf = x509.load_pem_x509_certificate(identity.read_bytes())
        self._upstream = rig.cleanup.enter_context(Upstream(identity))
        self._url = self._upstream.route(http.response()).url
        self._model = rig.fixture("attesting")(rig.server).attest()["quote"]
        self._server = server
        server.deploy("relay")

    def simulated_quote(self, report_data):
        return ratls.resigned(self._model, report_data)

    def answer_with(self, make_quote):
        """Returns the route that gets the requests for attestation."""
        time = ratls.quote_time()
        quote = ratls.encode(make_quote(ratls.report_data(self._leaf, time.encode())))
        reply = {"v": 2, "mode": "deterministic", "tee": "sgx", "quote": quote, "quote_time": time}
        return self._upstream.route(http.response(json.dumps(reply).encode()), path=ratls.PATH)

    def fetch(self):
        policy = {"tee": "sgx", "mr-enclave": list(self.measurement), "expected-oids": [], "attestation-servers": []}
        return fetch(self._server, self._url, ratls=policy)
