"""examples/payments, in Rust."""

import itertools
import json
import time

import pytest

from harness import http, projects
from harness.identity import AUDIENCE, Key, Provider

REALMS = itertools.count()


@pytest.fixture(scope="module")
def component(tmp_path_factory):
    return projects.build_example("payments", tmp_path_factory.mktemp("payments"))


class Shop:
    """The app with an empty cache, its identity provider, and its payment provider."""

    def __init__(self, server, upstream, component, answer):
        self.server, self.name = server, f"payments-{next(REALMS)}"
        self.provider = Provider(upstream)
        self.charges = upstream.route(answer)
        settings = {
            "ISSUER": self.provider.issuer,
            "AUDIENCE": AUDIENCE,
            "JWKS_URL": self.provider.keys_route.url,
            "CHARGES_URL": self.charges.url,
        }
        server.deploy(
            self.name, component, access="public", set=[f"{name}={value}" for name, value in settings.items()]
        )
        assert server.cli("secret", "set", self.name, "API_KEY", stdin="sk_sealed").returncode == 0

    def token(self, key=None, **claims):
        return (key or self.provider.rsa).sign(self.provider.claims(**claims))

    def whoami(self, token):
        return self.server.call(self.name, "whoami", token=token)

    def charge(self, token):
        return self.server.call(self.name, "charge", token=token, order=7, cents=1250)


@pytest.fixture
def shop(server, upstream, component):
    return Shop(server, upstream, component, http.response(b'{"id":"ch_1"}'))


def test_a_charge_carries_the_sealed_key_and_the_tokens_subject(shop):
    assert shop.charge(shop.token()) == {"ok": "ch_1"}
    (request,) = shop.charges.requests
    assert request.method == "POST"
    assert request.head.get("Authorization") == "Bearer sk_sealed"
    assert request.head.get("Idempotency-Key") == "7-ada"
    assert json.loads(request.body) == {"customer": "ada", "amount": 1250, "currency": "eur"}


def test_a_refusal_does_not_pass_on_what_the_provider_said(server, upstream, component):
    shop = Shop(server, upstream, component, http.response(b'{"error":"sk_sealed is revoked"}', status=401))
    assert shop.charge(shop.token()) == {"err": "the provider answered with status 401"}


def test_keys_are_cached_and_fetched_again_for_an_unknown_kid_but_not_for_every_one(shop):
    assert [shop.whoami(shop.token()) for _ in range(3)] == [{"ok": "ada"}] * 3
    assert shop.provider.fetches == 1

    rotated = Key.rsa("next", 3072)
    shop.provider.jwks = {"keys": [rotated.jwk]}
    assert [shop.whoami(shop.token(rotated)) for _ in range(2)] == [{"ok": "ada"}] * 2
    assert shop.provider.fetches == 2

    for key in (Key.rsa("invented"), shop.provider.rsa):
        assert shop.whoami(shop.token(key)) == {"err": "the token's key is unknown"}
    assert shop.provider.fetches == 2


def test_a_bad_token_charges_nobody(shop):
    signed, signature = shop.token().rsplit(".", 1)
    refusals = {
        "nonsense": "that is not a token",
        f"{shop.token(sub='eve').rsplit('.', 1)[0]}.{signature}": "the token's signature is wrong",
        f"{signed}.": "the token's signature is wrong",
        shop.provider.rsa.sign(shop.provider.claims(), alg="none"): "the token is not plain RS256",
        shop.provider.token(): "the token is not plain RS256",
        shop.token(exp=int(time.time()) - 60): "the token has expired",
        shop.token(exp=None): "the token has expired",
        shop.token(nbf=int(time.time()) + 600): "the token is not valid yet",
        shop.token(aud=["other"]): "the token is for another audience",
        shop.token(iss="https://other.test"): "the token is from another issuer",
    }
    for token, reason in refusals.items():
        assert shop.charge(token) == {"err": reason}
    assert not shop.charges.requests
    assert shop.whoami(shop.token(aud=["other", AUDIENCE])) == {"ok": "ada"}
