"""Tokens from an identity provider: for an app's callers, and for the operator's staff."""

import hashlib
import hmac
import json
import time

import pytest
from guarding import OPEN, TELLER, bearer, call_as, get_as, issue_token, printed
from helpers import assert_refused, assert_serving

from harness import http
from harness.identity import AUDIENCE, Key, Provider, encode
from harness.units import KIB, MIB
from harness.upstream import Upstream

APPS = ["hello"]
MANAGER, MONITORING = "privasys-platform:manager", "privasys-platform:monitoring"


@pytest.fixture(scope="module")
def shop(module_server, authority):
    """The provider of the app `shop`."""
    with Upstream(authority.issue()) as upstream:
        provider = Provider(upstream)
        functions = {
            "open": {"policy": "role", "roles": ["clerk", "boss"]},
            "variable": {"policy": "owner"},
            "test:teller/drawer/tally": {"policy": "public"},
        }
        permissions = provider.permissions(
            {"roles_claim": "access.shop"}, functions=functions, schema_policy="role", schema_roles=["reader"]
        )
        module_server.deploy("shop", "teller", permissions=permissions, owner=["grace", "linus"])
        yield provider


def test_both_algorithms_and_all_three_places_for_the_token_work(server, shop):
    for key in (shop.ec, shop.rsa):
        token = key.sign(shop.claims(aud=["other", AUDIENCE], nbf=int(time.time()), exp=time.time() + 60.5))
        assert call_as(server, token, "shop").value == 1
        assert server.call("shop", "tally", app_auth=token) == 1
        assert server.exchange(http.request("POST", "/rpc/shop/tally", b"", {"X-App-Auth": token})).value == 1
    assert call_as(server, shop.ec.sign(shop.claims(), kid=None), "shop").value == 1
    assert call_as(server, "rubbish", "shop", app_auth=shop.token()).value == 1
    assert call_as(server, shop.token(), "shop", app_auth="rubbish").status == 401
    assert (len(shop.discovery_route.requests), shop.fetches) == (1, 1)


def signed_with_the_public_key(shop):
    signed = shop.rsa.sign(shop.claims(), alg="HS256").rpartition(".")[0]
    return f"{signed}.{encode(hmac.digest(shop.rsa.jwk['n'].encode(), signed.encode(), hashlib.sha256))}"


def with_other_claims(shop):
    header, _, signature = shop.token().split(".")
    return f"{header}.{encode(shop.claims(sub='grace'))}.{signature}"


BAD_TOKENS = {
    "expired": (lambda shop: shop.token(exp=int(time.time()) - 2), "expired"),
    "no-expiry": (lambda shop: shop.token(exp=None), "no expiry"),
    "expiry-as-text": (lambda shop: shop.token(exp="99999999999"), "exp"),
    "early": (lambda shop: shop.token(nbf=int(time.time()) + 60), "not valid yet"),
    "issuer": (lambda shop: shop.token(iss=shop.issuer + "/"), "another issuer"),
    "audience": (lambda shop: shop.token(aud=["shop2", 7]), "another audience"),
    "no-audience": (lambda shop: shop.token(aud=None), "another audience"),
    "claim-twice": (lambda shop: shop.ec.sign(shop.claims()[:-1] + b',"sub":"grace"}'), "twice"),
    "none": (lambda shop: shop.ec.sign(shop.claims(), alg="none").rpartition(".")[0] + ".", "ES256 or RS256"),
    "hmac": (signed_with_the_public_key, "ES256 or RS256"),
    "algorithm-of-another-key": (lambda shop: shop.rsa.sign(shop.claims(), kid="ec"), "its key is for ES256"),
    "extension": (lambda shop: shop.ec.sign(shop.claims(), crit=["b64"]), "crit"),
    "other-key": (lambda shop: Key.p256("ec").sign(shop.claims()), "signature"),
    "other-claims": (with_other_claims, "signature"),
    "zero-signature": (lambda shop: shop.token().rpartition(".")[0] + "." + encode(bytes(64)), "signature"),
    "cut-signature": (lambda shop: shop.rsa.sign(shop.claims())[:-2], "signature"),
    "not-an-object": (lambda shop: shop.ec.sign(b"[]"), "object"),
    "not-a-jwt": (lambda _: "a.b", "JWT"),
}


@pytest.mark.parametrize("fault", BAD_TOKENS)
def test_a_bad_token_is_refused(server, shop, fault):
    make, words = BAD_TOKENS[fault]
    reply = call_as(server, make(shop), "shop")
    assert_refused(reply, 401, words)
    assert reply.error.startswith("app auth failed:")


def test_each_policy_admits_whom_it_says(server, shop):
    assert call_as(server, "rubbish", "shop", "test:teller/drawer/tally").value == 2
    assert_refused(call_as(server, None, "shop"), 401, "authentication required:")
    assert call_as(server, issue_token(server, "shop"), "shop").status == 401
    for claims in (
        {"roles": ["x", "boss"]},
        {"realm_access": {"roles": ["clerk"]}},
        {"access": {"shop": {"clerk": 1}}},
    ):
        assert call_as(server, shop.token(**claims), "shop", OPEN).value == "opened"
    for claims in ({}, {"roles": ["Clerk", MANAGER]}, {"groups": ["clerk"]}, {"sub": "grace"}):
        assert_refused(call_as(server, shop.token(**claims), "shop", OPEN), 403, "access denied:")
    assert call_as(server, shop.token(sub="linus"), "shop", "variable", name="X").status == 200
    for subject in ("ada", "", None):
        assert_refused(call_as(server, shop.token(sub=subject), "shop", "variable", name="X"), 403, "owner-only:")
    tokens = (None, shop.token(), shop.token(roles=["reader"]), server.admin_token)
    assert [get_as(server, token, "/rpc/shop/schema").status for token in tokens] == [401, 403, 200, 200]


def test_a_large_body_is_read_only_if_it_could_change_the_answer(server, shop):
    def first_reply(token):
        fields = {"Content-Length": MIB, "Expect": "100-continue", **bearer(token)}
        return server.exchange(http.request("POST", f"/rpc/shop/{OPEN}", None, fields)).status

    clerk = shop.token(roles=["clerk"])
    assert [first_reply(token) for token in ("rubbish", shop.token(), clerk, None)] == [401, 403, 100, 100]
    assert server.call("shop", OPEN, padding="x" * MIB, app_auth=clerk) == "opened"
    assert call_as(server, None, "shop", OPEN, padding="x" * MIB).status == 401


def test_waiting_callers_share_one_fetch_and_hold_nobody_up(server, upstream):
    gate = upstream.gate()
    provider = Provider(upstream, gate)
    server.deploy("waiting", "teller", permissions=provider.permissions(), allow_host="none")
    first = server.start_call("waiting", "tally", app_auth=provider.token())
    provider.keys_route.wait_for_requests(1)
    others = [server.start_call("waiting", "tally", app_auth=provider.token()) for _ in range(10)]
    first.close()
    assert_serving(server)
    assert all(call.is_pending() for call in others)
    gate.open()
    assert [call.read_reply().value for call in others] == [1] * 10
    assert provider.fetches == 1


def test_an_app_may_go_while_its_keys_are_being_fetched(server, upstream):
    gate = upstream.gate()
    provider = Provider(upstream, gate)
    server.deploy("going", "teller", server.add_tenant("going"), permissions=provider.permissions())
    call = server.start_call("going", "tally", app_auth=provider.token())
    provider.keys_route.wait_for_requests(1)
    server.manage("DELETE", "/v1/tenants/going").ok()
    gate.open()
    assert_refused(call.read_reply(), 404, "removed")
    assert_serving(server)


def test_a_new_key_is_fetched_a_withdrawn_one_is_dropped_and_made_up_ones_are_rationed(server, upstream):
    provider = Provider(upstream)
    server.deploy("rotating", "teller", permissions=provider.permissions({"jwks_uri": provider.keys_route.url}))
    assert call_as(server, provider.token(), "rotating").value == 1
    new = Key.p256("new")
    provider.jwks = {"keys": [new.jwk]}
    assert call_as(server, new.sign(provider.claims()), "rotating").value == 1
    assert_refused(call_as(server, provider.token(), "rotating"), 401, "kid")
    started = time.monotonic()
    for i in range(20):
        assert_refused(call_as(server, new.sign(provider.claims(), kid=str(i)), "rotating"), 401, "kid")
    assert provider.fetches <= 4 + (time.monotonic() - started) // 10
    assert not provider.discovery_route.requests


def test_one_tenants_keys_are_of_no_use_to_another(server, upstream):
    provider, impostor = Provider(upstream), Provider(upstream, realm="impostor")
    theirs = provider.permissions({"jwks_uri": impostor.keys_route.url})
    server.deploy("theirs", "teller", server.add_tenant("rival"), permissions=theirs)
    server.deploy("ours", "teller", permissions=provider.permissions())
    forged = impostor.ec.sign(provider.claims())
    assert call_as(server, forged, "theirs").value == 1
    assert_refused(call_as(server, forged, "ours"), 401, "signature")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (lambda key: [key.jwk, {"padding": "x" * 64 * KIB}], "65536"),
        (lambda key: [key.jwk] * 33, "limit of 32"),
        (lambda key: [{**key.jwk, "use": "enc"}, {**key.jwk, "alg": "RS256"}, {"kty": "oct"}, 7], "no signing key"),
        (lambda key: [{**key.jwk, "y": key.jwk["x"]}, Key.rsa("ec", 1024).jwk], "no signing key"),
    ],
)
def test_a_bad_key_set_admits_nobody_and_a_mended_one_is_taken(server, upstream, keys, words):
    provider = Provider(upstream)
    server.deploy("keyless", "teller", permissions=provider.permissions())
    provider.jwks = {"keys": keys(provider.ec)}
    assert_refused(call_as(server, provider.token(), "keyless"), 503, words)
    provider.jwks = {"keys": [{"kty": "OKP"}, provider.ec.jwk]}
    assert call_as(server, provider.token(), "keyless").value == 1


def test_a_permissions_file_may_be_saved_in_any_way(server, shop, tmp_path):
    file = tmp_path / "permissions.json"
    text = json.dumps(json.loads(shop.permissions(functions={"open": {"policy": "role", "roles": ["é&="]}})), indent=2)
    for encoding in ("utf-8-sig", "utf-16"):
        file.write_bytes((text + "\n").replace("\n", "\r\n").encode(encoding))
        said = printed(server.cli("deploy", TELLER, "--permissions", file))
        assert "open: you, and those with a role among: é&=" in said
        assert f"{shop.issuer}, for the audience shop" in said
    assert call_as(server, shop.token(roles=["é&="]), "teller", OPEN).value == "opened"


def test_staff_tokens_manage_and_monitor_but_grant_nothing_in_an_app(start_server, upstream):
    staff, customers = Provider(upstream), Provider(upstream, realm="customers")
    server = start_server(oidc_issuer=staff.issuer, oidc_audience=AUDIENCE, allow_private_egress=False)
    manager, monitor = staff.token(roles=[MANAGER]), staff.token(realm_access={"roles": [MONITORING]})
    tokens = (manager, monitor, staff.token(), customers.token(roles=[MANAGER]), server.admin_token)
    for target, statuses in [
        ("/v1/metrics", [200, 200, 403, 401, 200]),
        ("/v1/metrics?reset=1", [200, 403, 403, 401, 200]),
        ("/v1/tenants", [200, 403, 403, 401, 200]),
        ("/v1/apps", [200, 403, 403, 401, 200]),
    ]:
        assert [get_as(server, token, target).status for token in tokens] == statuses
    deploy = http.request("PUT", "/v1/apps/theirs?access=private", TELLER.read_bytes(), bearer(manager))
    assert server.exchange(deploy).ok()["tenant"] == "operator"
    assert call_as(server, manager, "theirs").status == 401

    # An app's provider is on a private address only with the operator's leave.
    server.deploy("shop", "teller", permissions=customers.permissions())
    assert_refused(call_as(server, customers.token(), "shop"), 503, "private")
    server.manage("PUT", "/v1/tenants/operator/limits", {"private_hosts": [f"127.0.0.1:{upstream.port}"]}).ok()
    assert call_as(server, manager, "shop").status == 401
    assert call_as(server, manager, "shop", padding="x" * MIB, app_auth=customers.token()).value == 1


def test_without_a_platform_issuer_no_jwt_manages(server, shop, tmp_path):
    assert get_as(server, shop.token(roles=[MANAGER]), "/v1/tenants").status == 401
    assert "both" in server.cli("serve", "--data", tmp_path, "--oidc-issuer", shop.issuer).stderr
