"""Every route, and every command of /data, is tried by everyone against one tenant's things."""

import base64
import json
import re
from dataclasses import dataclass

import credentials
import pytest
from commanding import dependency_set, encoded
from guarding import bearer, try_set_secret

from harness import http, paths
from harness.documents import Collection, batch, read_chunks
from harness.identity import AUDIENCE, Provider
from harness.server import Server
from harness.tenants import Tenant
from harness.upstream import Upstream


def table(file, pattern):
    """The entries of the one table in a source file. An entry that the pattern cannot read is an error."""
    source = (paths.ROOT / "src/enclave" / file).read_text()
    [body] = re.findall(r"^static const struct (?:route|command) \w+\[\] = \{\n(.*?)^\};", source, re.M | re.S)
    entries = re.findall(pattern, body.replace("RATLS_PATH", '"/__privasys/attest"'))
    assert len(entries) == body.count("ACCESS_") > 0
    return entries


ROUTES = [" ".join(route) for route in table("routes.c", r'\{"([A-Z*]+)", "(/[^"]*)"') if route[1] != "/data"]
ROUTES[ROUTES.index("GET /metrics")] += " text/plain"  # the first of the two rows, which `Accept` chooses
ROUTES += [f"POST /data {command}" for command in table("mini/data.c", r'\{"(\w+)", ACCESS_')]

STAFF = {"operator", "manager"}
TENANTS = STAFF | {"rival"}
READERS = {"read token", "write token"}
SCRAPERS = {"metrics token", "another tenant's metrics token"}
CALLERS = sorted(
    TENANTS
    | READERS
    | SCRAPERS
    | {"nobody", "made-up token", "monitor", "call token", "another app's token", "another shelf's"}
)

# Who is admitted besides the owner, by the first pattern that matches. This repeats docs/http-api.md on purpose: it
# must not follow the source. Where a route names no tenant's thing, those who are admitted act on their own.
ADMITTED = {
    r"GET /healthz|POST /__privasys/attest": set(CALLERS),
    r"\S+ /(rpc|apps|api/v1/mcp)/.*|POST /data (wasm_call|connect_call|wasm_schema|mcp_tools)": {"call token"},
    r"GET /v1/(state|apps|docs)|POST /v1/state/recover|(PUT|DELETE) /v1/docs/\*": TENANTS,
    r"(GET|POST) /v1/metrics/tokens": TENANTS,
    r"DELETE /v1/metrics/tokens/\*": set(),
    r"GET /(v1/activity|metrics text/plain)": TENANTS | SCRAPERS | {"monitor"},
    r"POST /data wasm_list": TENANTS | {"monitor"},
    r"\S+ /v1/apps/.*|POST /data (wasm_(load|unload|freeze|set_dependencies)|app_roles)": set(),
    r"GET /v1/docs/\*/documents.*|POST /v1/docs/\*/search": READERS,
    r"\S+ /v1/docs/\*/documents.*": {"write token"},
    r"\S+ /v1/docs/\*/(tokens|grants).*": set(),
    r"GET /metrics": STAFF | SCRAPERS | {"monitor"},
    r"GET /(v1/metrics|status|readyz)": STAFF | {"monitor"},
    r"\S+ /(v1/tenants.*|attestation-servers|shutdown)": STAFF,
}

APP, SHELF = "private-app", "private-shelf"
SECRET, HOST, DOCUMENT = "PRIVATE_NAME", "private-host.example.com", "private-document"
# Each of the owner's names and values holds this. `private_hosts` is a limit that the operator sets.
PRIVATE = re.compile(rb"private[-_](?!hosts)\w+", re.I)


def admitted(route):
    matches = [callers for pattern, callers in ADMITTED.items() if re.fullmatch(pattern, route)]
    assert matches, f"say in ADMITTED who may use {route}"
    return matches[0]


@dataclass
class Scene:
    server: Server
    owner: Tenant
    tokens: dict
    ids: dict

    def target(self, path):
        things = {"apps": APP, "rpc": APP, "docs": SHELF, "tenants": "owner", "grants": APP, "secrets": SECRET}
        things |= {"hosts": HOST, "client-certs": HOST, "documents": DOCUMENT, "tools": "ping", "*": "ping"}
        things["tokens"] = self.ids[{"/v1/docs": "shelf", "/v1/metr": "metrics"}.get(path[:8], "app")]
        parts = path.split("/")
        return "/".join(things[parts[i - 1]] if part.startswith("*") else part for i, part in enumerate(parts))

    def body(self, route):
        """One that would succeed for whoever is admitted."""
        command = {"name": APP, "app": APP, "function": "ping", "frozen": True, "action": "list_users"}
        command["dependencies"] = base64.b64encode(dependency_set(("peer", [], []))).decode()
        command |= {"bytes": encoded("hello")} if route.endswith("wasm_load") else {}
        bodies = {
            r"POST /data .*": {route.rpartition(" ")[2]: command},
            r"POST /__privasys/attest": {},
            r"PUT /v1/apps/\*": paths.guest("hello").read_bytes(),
            r"PUT .*/client-certs/\*": credentials.issue("client").bundle,
            r"PUT .*/hosts/\*": b"",
            r"PUT .*/grants/\*": {"access": "write", "tenant": "owner"},
            r"POST .*/documents": batch([("new", b"text")]),
            r"POST .*/search": {"patterns": ["text"], "fixed": True},
            r"PUT /v1/tenants/\*": {"id": "11" * 32},
            r"PUT .*/limits": {"weight": 7},
            r"PUT .*/suspended": {"suspended": True},
            r"PUT /attestation-servers": {"servers": []},
            r"(POST|PUT) .*": {},
        }
        body = next((body for pattern, body in bodies.items() if re.fullmatch(pattern, route)), None)
        return json.dumps(body).encode() if isinstance(body, dict) else body

    def request(self, route, token):
        method, path, *_ = route.split()
        query = "?prefix=" if route == "DELETE /v1/docs/*/documents" else ""
        fields = bearer(token) | ({"Host": APP} if path.startswith("/api/") else {})
        fields |= {"Accept": "text/plain"} if route.endswith(" text/plain") else {}
        return http.request(method.replace("*", "GET"), self.target(path) + query, self.body(route), fields)

    def send(self, request):
        with self.server.connect() as connection:
            return read_chunks(connection, connection.exchange(request))

    def snapshot(self):
        """All that the owner can see. Its state's version grows with any commit."""
        reads = [route for route in ROUTES if route.startswith("GET /v1/") and admitted(route) <= TENANTS | READERS]
        reads = [route for route in reads if admitted(route) != STAFF]
        seen = {route: self.send(self.request(route, self.owner.token)).whole() for route in reads}
        [terms] = [each for each in self.server.manage("GET", "/v1/tenants").ok()["tenants"] if each["name"] == "owner"]
        ping = self.send(self.request("POST /rpc/*/**", self.owner.token)).value
        return seen, terms | {"memory_used_bytes": None}, ping


def furnish(server, owner):
    """Gives the owner one of everything, and returns the tokens for them and their ids."""
    rule = json.dumps({"version": 1, "default_policy": "authenticated", "schema_policy": "authenticated"})
    server.deploy(APP, "gateway", owner, permissions=rule, set="private_setting=private_value")
    try_set_secret(server, APP, SECRET, b"private_secret", owner).ok()
    credentials.put(server, APP, f"hosts/{HOST}", tenant=owner).ok()
    credentials.put(server, APP, f"client-certs/{HOST}", credentials.issue("private-client").bundle, owner).ok()
    shelf = Collection(server, SHELF, owner.token).create()
    shelf.put(DOCUMENT, b"private_text\n")
    shelf.ask("PUT", f"/grants/{APP}").ok()
    call = server.manage("POST", f"/v1/apps/{APP}/tokens", {"label": "private_label"}, owner).ok()
    read = shelf.ask("POST", "/tokens", {"access": "read", "label": "private_label"}).ok()
    tokens = {"call token": call["token"], "read token": read["token"], "write token": shelf.with_token("write").token}
    metrics = server.manage("POST", "/v1/metrics/tokens", {"label": "private_label"}, owner).ok()
    return tokens | {"metrics token": metrics["token"]}, {
        "app": call["id"],
        "shelf": read["id"],
        "metrics": metrics["id"],
    }


@pytest.fixture(scope="module")
def scene(running_server, authority):
    with Upstream(authority.issue()) as upstream:
        staff = Provider(upstream)
        with running_server(oidc_issuer=staff.issuer, oidc_audience=AUDIENCE) as server:
            owner = server.add_tenant("owner")
            server.deploy("other-app", "hello", owner, access="private")
            tokens, ids = furnish(server, owner)
            tokens |= {
                "nobody": None,
                "made-up token": Tenant("none", bytes(32)).token,
                "rival": server.add_tenant("rival").token,
                "operator": server.admin_token,
                "manager": staff.token(roles=["privasys-platform:manager"]),
                "monitor": staff.token(roles=["privasys-platform:monitoring"]),
                "another app's token": server.manage("POST", "/v1/apps/other-app/tokens", {}, owner).ok()["token"],
                "another tenant's metrics token": server.manage("POST", "/v1/metrics/tokens", {}).ok()["token"],
                "another shelf's": Collection(server, "other-shelf", owner.token).create().with_token("write").token,
            }
            yield Scene(server, owner, tokens, ids)


DENIAL = re.compile(r"auth|token|role required|admin|another tenant|only the operator|already loaded|no collection")


def is_denial(reply):
    """For want of the right, and not for another fault of the request. Enclave OS's routes say so with 200 or 400."""
    is_failure = reply.status in (400, 401, 403, 404, 409) or reply.body.startswith(b'{"status":"error"')
    return is_failure and bool(DENIAL.search(reply.error))


def would_change_the_scene(route, caller):
    return caller in admitted(route) and not route.startswith("GET") and admitted(route) in (STAFF, {"write token"})


@pytest.mark.parametrize("caller", CALLERS)
def test_a_caller_gets_only_what_is_meant_for_it(scene, caller):
    before = scene.snapshot()
    wrong = {}
    for route in (route for route in ROUTES if not would_change_the_scene(route, caller)):
        request = scene.request(route, scene.tokens[caller])
        reply = scene.send(request)
        is_admitted = caller in admitted(route)
        is_shared = is_admitted and caller in READERS | {"call token", "metrics token"}
        leaked = set(PRIVATE.findall(repr(reply.head).encode() + reply.body)) - set(PRIVATE.findall(request))
        leaked -= set() if is_admitted or caller not in READERS else {SHELF.encode()}  # a token's own collection
        if is_denial(reply) == is_admitted or (leaked and not is_shared):
            wrong[route] = reply
    assert not wrong
    assert scene.snapshot() == before
    assert not PRIVATE.search(scene.server.log.encode())


def test_each_request_that_is_refused_to_others_works_for_the_owner(scene):
    """So the refusals above were for want of the right. This takes the scene apart, and must come last."""
    routes = [route for route in ROUTES if not admitted(route) & STAFF and "wasm_load" not in route]
    last = ["PUT /v1/apps/*", "POST /data wasm_freeze", "DELETE /v1/apps/*", "POST /data wasm_unload"]
    routes.sort(key=lambda route: last.index(route) + 2 if route in last else route.startswith("DELETE"))
    routes.append(routes.pop(routes.index("DELETE /v1/docs/*/documents")))
    replies = {route: scene.send(scene.request(route, scene.owner.token)) for route in routes}
    assert not {route: reply for route, reply in replies.items() if reply.status != 200 or b'"error"' in reply.body}
