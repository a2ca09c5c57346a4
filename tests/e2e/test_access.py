"""Who may manage what: the operator, tenants and strangers."""

import pytest
from helpers import assert_refused, assert_serving

from harness import http
from harness.tenants import Tenant
from harness.units import MIB

APPS = ["hello"]
OPERATOR_ROUTES = [
    ("PUT", "/v1/tenants/other"),
    ("GET", "/v1/tenants"),
    ("PUT", "/v1/tenants/acme/limits"),
    ("PUT", "/v1/tenants/acme/suspended"),
    ("DELETE", "/v1/tenants/acme"),
    ("GET", "/v1/metrics"),
]
TENANT_ROUTES = [("PUT", "/v1/apps/hello"), ("GET", "/v1/apps"), ("DELETE", "/v1/apps/hello")]
TENANT_ROUTES += [("GET", "/v1/state"), ("POST", "/v1/state/recover")]
TENANT_ROUTES += [("GET", "/v1/apps/hello/secrets"), ("PUT", "/v1/apps/hello/secrets/KEY")]
TENANT_ROUTES += [("GET", "/v1/apps/hello/tokens"), ("POST", "/v1/apps/hello/tokens")]


@pytest.fixture(scope="module")
def acme(module_server):
    tenant = module_server.add_tenant("acme")
    module_server.deploy("shop", "hello", tenant)
    return tenant


@pytest.mark.parametrize(("method", "target"), OPERATOR_ROUTES + TENANT_ROUTES)
def test_management_needs_a_valid_token(server, acme, method, target):
    wrong = ["", server.admin_token[:-1], server.admin_token + "0", Tenant("unknown", bytes(32)).token, acme.id]
    for fields in [{}, {"Authorization": server.admin_token}, *({"Authorization": f"Bearer {t}"} for t in wrong)]:
        assert_refused(server.exchange(http.request(method, target, b"{}", fields)), 401, "token")
    assert_serving(server)


@pytest.mark.parametrize(("method", "target"), OPERATOR_ROUTES)
def test_a_tenant_is_not_the_operator(server, acme, method, target):
    assert_refused(server.manage(method, target, {}, acme), 403, "operator")


def test_each_tenant_lists_only_its_own_apps_and_anyone_calls_them(server, acme):
    assert {name: app["tenant"] for name, app in server.apps(acme).items()} == {"shop": "acme"}
    assert {name: app["tenant"] for name, app in server.apps().items()} == {"hello": "operator"}
    assert server.call("shop", "hello", name="stranger") == "Hello, stranger!"


def test_only_the_owner_replaces_or_removes_an_app(server, acme):
    for name, intruder in [("hello", acme), ("shop", None)]:
        assert_refused(server.try_deploy(name, "compute", intruder), 409, name)
        assert server.manage("DELETE", f"/v1/apps/{name}", tenant=intruder).status in (403, 404, 409)
        assert server.call(name, "hello", name="again") == "Hello, again!"


def test_the_operator_cannot_give_a_tenants_name_to_another_id_or_the_reverse(server, acme):
    other = Tenant("other", b"1" * 32)
    for name, identifier in [("acme", other.id), ("operator", other.id), ("alias", acme.id)]:
        assert_refused(server.manage("PUT", f"/v1/tenants/{name}", {"id": identifier}), 409)
    assert server.manage("GET", "/v1/apps", tenant=other).status == 401


@pytest.mark.parametrize("document", [{}, {"id": "abc"}, {"id": "z" * 64}, {"id": 7}, []])
def test_a_bad_tenant_id_is_refused(server, document):
    assert_refused(server.manage("PUT", "/v1/tenants/other", document), 400)


def test_setting_some_limits_keeps_the_others(server):
    tenant = server.add_tenant("limited", weight=7)
    server.manage("PUT", "/v1/tenants/limited/limits", {"max_calls": 3}).ok()
    tenants = server.manage("GET", "/v1/tenants").ok()["tenants"]
    assert [entry["name"] for entry in tenants] == sorted(entry["name"] for entry in tenants)
    (listed,) = (entry for entry in tenants if entry["id"] == tenant.id)
    assert (listed["limits"]["weight"], listed["limits"]["max_calls"]) == (7, 3)


@pytest.mark.parametrize(
    ("name", "value"),
    [("weight", 0), ("weight", 101), ("weight", "2"), ("max_calls", -1), ("private_hosts", ["db"]), ("wieght", 2)],
)
def test_a_bad_limit_is_refused_and_changes_nothing(server, acme, name, value):
    before = server.manage("GET", "/v1/tenants").ok()
    assert_refused(server.manage("PUT", "/v1/tenants/acme/limits", {"fuel": 10**9, name: value}), 400, name)
    assert server.manage("GET", "/v1/tenants").ok() == before


@pytest.mark.parametrize(
    ("ceiling", "setting", "value"),
    [
        ("app_memory_bytes", "memory_bytes", 2 * MIB),
        ("fuel", "fuel", 1_000_000),
        ("timeout_ms", "timeout_ms", 5000),
        ("max_calls", "max_calls", 12),
        ("max_connections", "max_connections", 12),
    ],
)
def test_an_apps_settings_stay_under_its_tenants_ceilings(server, ceiling, setting, value):
    tenant = server.add_tenant(ceiling, **{ceiling: value})
    assert_refused(server.try_deploy(ceiling, "hello", tenant, **{setting: value + 1}), 400, str(value))
    assert server.deploy(ceiling, "hello", tenant)[setting] == value


def test_a_tenant_made_with_the_command_line_has_the_documented_token(server, tmp_path):
    file = tmp_path / "secret"
    identifier = server.cli("tenant", "new", file).stdout.strip()
    tenant = Tenant("typed", bytes.fromhex(file.read_text().strip().removeprefix("cloister-secret-")))
    assert identifier == tenant.id
    assert server.cli("tenant", "add", "typed", identifier).returncode == 0
    assert server.apps(tenant) == {}
