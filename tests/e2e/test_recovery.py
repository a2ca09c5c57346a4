"""Tenants across restarts: what survives, what locks them, and an operator who wants a tenant's API key."""

import contextlib
import re
import shutil
from dataclasses import dataclass, replace

import pytest
from guarding import annotated, call_as, issue_token, printed, secret_file, try_set_secret
from helpers import assert_refused, assert_serving

from harness import components, sealed
from harness.certificates import Authority
from harness.deployment import Site
from harness.identity import AUDIENCE, Provider
from harness.server import run_cli
from harness.tenants import Tenant
from harness.units import KIB

API_KEY = "sk-live-4eC39HqLyjWDarjtT1zdp7dc"
MANAGER = "privasys-platform:manager"
LOCKED = 7
FIRST_TENANT_SPACE = 16  # those below are the server's own


@dataclass
class Town(Site):
    """`tenant` is acme, whose private app `shop` holds API_KEY. The tenant `rival` has `stall`."""

    rival: Tenant | None = None
    call_token: str = ""

    def ask_for_key(self, token=None):
        return call_as(self.server, token or self.call_token, "shop", "variable", name="API_KEY")

    def cli_as(self, tenant, *arguments, stdin=""):
        return self.server.cli(*arguments, "--token-file", secret_file(self.data.parent, tenant), stdin=stdin)

    def states(self):
        return {each["name"]: each["state"] for each in self.server.manage("GET", "/v1/tenants").ok()["tenants"]}

    def space_of(self, name):
        """As the operator can tell from the data folder: the space that a request of that tenant's changed."""
        tenant, app = (self.tenant, "shop") if name == "acme" else (self.rival, "stall")
        before = sealed.read_pages(self.data)
        issue_token(self.server, app, tenant)
        changed = {place[0] for place, page in sealed.read_pages(self.data).items() if before.get(place) != page}
        (space,) = (each for each in changed if each >= FIRST_TENANT_SPACE)
        return space


@pytest.fixture(scope="module")
def prepared_town(running_server):
    with running_server() as server:
        acme, rival = server.add_tenant("acme", weight=3), server.add_tenant("rival")
        server.deploy("hello")
        server.deploy(
            "shop", annotated({"auth:open": "owner"}), acme, access="private", fuel=10**7, allow_host="a.test"
        )
        server.deploy("stall", "teller", rival, access="public")
        try_set_secret(server, "shop", "API_KEY", API_KEY.encode(), acme).ok()
        return Town(server.data, acme, running_server, None, rival, issue_token(server, "shop", acme))


@pytest.fixture
def town(prepared_town, running_server, tmp_path):
    with contextlib.ExitStack() as servers:

        def run(**options):
            return servers.enter_context(running_server(may_exit=True, **options))

        yield replace(prepared_town, data=shutil.copytree(prepared_town.data, tmp_path / "data"), run=run)


def new_sealing_key(town, *_):
    (town.data / "simulated-sealing.key").unlink()
    return {}, "sealing key that differs"


def other_roots(town, *_):
    (town.data.parent / "roots").mkdir()
    return {"egress_ca": Authority(town.data.parent / "roots").pem_file}, "* egress_roots"


def an_issuer(_, upstream):
    return {"oidc_issuer": Provider(upstream).issuer, "oidc_audience": AUDIENCE}, "* oidc_issuer"


def test_tenants_apps_settings_secrets_and_tokens_survive_a_restart(town, upstream):
    provider = Provider(upstream)
    server = town.start()
    server.deploy("ruled", "teller", town.tenant, permissions=provider.permissions(default_policy="owner"), owner="ada")
    server.manage("PUT", "/v1/tenants/rival/suspended", {"suspended": True}).ok()
    apps = {name: {**app, "loaded": False} for name, app in server.apps(town.tenant).items()}
    town.kill("host")
    server = town.start()
    assert server.apps(town.tenant) == apps
    assert (apps["shop"]["fuel"], apps["shop"]["allow_hosts"], apps["shop"]["access"]) == (10**7, ["a.test"], "private")
    assert town.ask_for_key().value == API_KEY
    assert call_as(server, town.call_token, "shop", "test:teller/drawer/open").status == 403
    assert [call_as(server, provider.token(sub=each), "ruled").status for each in ("ada", "bob")] == [200, 403]
    assert_refused(server.try_call("stall", "tally"), 403, "suspended")
    assert re.search(r"^acme +2 +3 .* open ", printed(server.cli("tenant", "ls")), re.MULTILINE)
    assert server.metrics()["code"]["compiles"] == 0


@pytest.mark.parametrize("change", [new_sealing_key, other_roots, an_issuer])
def test_a_change_locks_each_tenant_until_its_own_recover(town, upstream, change):
    options, mention = change(town, upstream)
    server = town.start(**options)
    assert town.states() == {"acme": "locked", "operator": "open", "rival": "locked"}
    assert_serving(server)
    assert_refused(town.ask_for_key(), 423, "cloister recover")
    assert town.cli_as(town.tenant, "apps").returncode == LOCKED
    assert_refused(server.try_deploy("shop", "teller"), 409, "shop")

    declined = town.cli_as(town.tenant, "recover", stdin="n\n")
    assert (declined.returncode, mention in declined.stderr) == (1, True), declined.stderr
    assert town.cli_as(town.tenant, "recover").returncode == 1
    assert printed(town.cli_as(town.rival, "recover", "--yes")) == "Recovered the tenant rival\n"
    assert server.call("stall", "tally") == 1
    assert_refused(server.try_deploy("shop", "teller", town.rival), 409, "shop")
    assert town.ask_for_key().status == 423

    printed(town.cli_as(town.tenant, "recover", stdin="yes\n"))
    assert town.ask_for_key().value == API_KEY
    assert "not locked" in printed(town.cli_as(town.tenant, "recover"))
    town.start(**options)
    assert town.ask_for_key().value == API_KEY


def test_another_audience_locks_too_and_the_old_settings_unlock(town, upstream):
    options, _ = an_issuer(town, upstream)
    town.start(**options)
    printed(town.cli_as(town.tenant, "recover", "--yes"))
    town.start(**{**options, "oidc_audience": "other"})
    assert "* oidc_audience: other\n    CHANGED from shop" in town.cli_as(town.tenant, "recover").stderr
    town.start()
    assert town.states() == {"acme": "locked", "operator": "open", "rival": "open"}
    assert "* oidc_issuer: (none)" in town.cli_as(town.tenant, "recover").stderr


def test_recovering_takes_the_secret_and_the_settings_that_were_accepted(town, tmp_path):
    server = town.start(**other_roots(town)[0])
    (tmp_path / "token").write_text(town.tenant.token)
    assert "takes the secret" in server.cli("recover", "--yes", "--token-file", tmp_path / "token").stderr
    guess = {"shared_secret": "11" * 32}
    assert_refused(server.manage("POST", "/v1/state/recover", guess, town.tenant), 403, "recovery key")
    stale = {**guess, "settings": town.state(town.tenant)["previous_settings"]}
    assert_refused(server.manage("POST", "/v1/state/recover", stale, town.tenant), 409, "settings")
    assert town.states()["acme"] == "locked"


def test_a_new_admin_token_replaces_the_old_and_locks_nobody(town):
    old = (town.data / "admin.token").read_text().strip()
    (town.data / "admin.token").unlink()
    server = town.start()
    assert set(town.states().values()) == {"open"}
    assert list(server.apps()) == ["hello"]
    assert server.admin_token != old
    assert call_as(server, old, "shop").status == 401
    assert town.ask_for_key().value == API_KEY
    new_sealing_key(town)
    assert_serving(town.start())


def test_with_neither_key_nor_token_the_server_refuses_and_makes_no_fresh_key(town):
    token = (town.data / "admin.token").read_text()
    pages, blobs = sealed.read_pages(town.data), town.blobs
    (town.data / "admin.token").unlink()
    new_sealing_key(town)
    with pytest.raises(RuntimeError, match=r"put back the admin\.token"):
        town.start()
    assert (sealed.read_pages(town.data), town.blobs) == (pages, blobs)
    (town.data / "admin.token").write_text(token)
    assert_serving(town.start())


def test_a_second_server_on_the_folder_is_refused(town):
    server = town.start()
    assert "another server is using" in run_cli("serve", "--data", town.data, "--listen", "127.0.0.1:0").stderr
    assert "shop" in printed(town.cli_as(town.tenant, "apps"))
    assert_serving(server)


def test_lost_code_is_compiled_again_from_the_upload_and_keeps_its_rule(town):
    server = town.start()
    before = town.blobs
    server.deploy("shop", "teller", town.tenant)
    server.stop()
    max(town.blobs - before, key=lambda blob: blob.stat().st_mtime_ns).unlink()
    server = town.start()
    assert town.ask_for_key().value == API_KEY
    assert server.metrics()["code"]["compiles"] == 1
    assert server.try_call("shop", "tally").status == 401
    server = town.start()
    assert town.ask_for_key().value == API_KEY
    assert server.metrics()["code"]["compiles"] == 0


def test_a_suspended_tenant_is_refused_until_it_is_resumed(town):
    server = town.start()
    printed(server.cli("tenant", "suspend", "acme"))
    assert re.search("^acme .* suspended ", printed(server.cli("tenant", "ls")), re.MULTILINE)
    assert_refused(town.ask_for_key(), 403, "suspended")
    assert_refused(server.try_deploy("more", "hello", town.tenant), 403, "suspended")
    assert_refused(server.try_deploy("shop", "hello"), 409, "shop")
    assert server.call("stall", "tally") == 1
    printed(server.cli("tenant", "resume", "acme"))
    assert town.ask_for_key().value == API_KEY


def test_a_tenant_stays_under_its_ceilings_on_apps_and_disk(town):
    server = town.start()
    printed(server.cli("tenant", "limit", "acme", "--max-apps", "1"))
    assert_refused(server.try_deploy("more", "hello", town.tenant), 413, "limit is 1")
    server.deploy("shop", "teller", town.tenant)
    used = town.state(town.tenant)["disk_used_bytes"]
    printed(server.cli("tenant", "limit", "acme", "--max-apps", "2", "--disk", used + 8 * KIB))
    large = components.generate(1, data=bytes(64 * KIB))
    assert_refused(server.try_deploy("more", large, town.tenant), 413, "disk")
    assert_refused(try_set_secret(server, "shop", "LARGE", b"x" * 16 * KIB, town.tenant), 413, "disk")
    assert town.state(town.tenant)["disk_used_bytes"] == used
    assert town.ask_for_key().value == API_KEY
    printed(server.cli("tenant", "limit", "acme", "--disk", "1"))
    server.manage("DELETE", "/v1/apps/shop", tenant=town.tenant).ok()


def test_the_client_warns_once_of_a_rollback(town, tmp_path):
    shutil.copytree(town.data, tmp_path / "earlier")
    town.start()
    assert town.cli_as(town.tenant, "secret", "set", "shop", "LATER", stdin="x").stderr == ""
    assert town.cli_as(town.rival, "apps").stderr == ""
    town.start()
    assert town.cli_as(town.tenant, "apps").stderr == ""
    town.server.stop()
    shutil.rmtree(town.data)
    shutil.copytree(tmp_path / "earlier", town.data)
    town.start()
    assert town.cli_as(town.rival, "apps").stderr == ""
    assert "rolled back" in town.cli_as(town.tenant, "secret", "rm", "shop", "LATER").stderr
    assert town.cli_as(town.tenant, "apps").stderr == ""


def test_the_client_works_where_it_cannot_remember(town, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    run = town.start().cli("apps")
    assert ("hello" in printed(run), "cannot watch for a rollback" in run.stderr) == (True, True)


def assert_an_impostor_finds_nothing(town, impostor):
    """The impostor's own `shop` would hand over the key if it had it."""
    town.server.deploy("shop", "teller", impostor, access="public")
    assert town.ask_for_key().value is None
    assert town.server.manage("GET", "/v1/apps/shop/secrets", tenant=impostor).ok() == {"secrets": []}


def test_the_operator_finds_nothing_in_the_data_folder(town):
    town.start()
    assert town.ask_for_key().value == API_KEY
    stored = b"".join(file.read_bytes() for file in town.data.rglob("*") if file.is_file()) + town.server.log.encode()
    town.server.stop()
    own = sealed.OperatorStore(town.data).entries
    stored += b"".join(key + entry.value for key, entry in own.items())
    for text in (API_KEY, "API_KEY", town.call_token, town.tenant.token):
        assert text.encode() not in stored


def test_the_operator_cannot_call_replace_or_remove_the_app_or_touch_its_secrets(town):
    server = town.start()
    assert town.ask_for_key(server.admin_token).status == 401
    assert_refused(server.try_deploy("shop", "teller", access="public"), 409, "another tenant")
    for method, path in [("DELETE", ""), ("GET", "/secrets"), ("DELETE", "/secrets/API_KEY"), ("POST", "/tokens")]:
        assert_refused(server.manage(method, f"/v1/apps/shop{path}"), 403, "another tenant")
    assert try_set_secret(server, "shop", "API_KEY", b"planted").status == 403
    assert town.ask_for_key().value == API_KEY


@pytest.mark.parametrize("is_locked", [False, True])
def test_the_operator_gains_nothing_by_putting_another_id_under_the_tenants_name(town, is_locked):
    options = other_roots(town)[0] if is_locked else {}
    server = town.start(**options)
    assert_refused(server.manage("PUT", "/v1/tenants/acme", {"id": Tenant("acme", bytes(32)).id}), 409)
    assert printed(server.cli("tenant", "rm", "acme")).startswith("Removed tenant acme")
    assert town.ask_for_key().status == 404
    impostor = server.add_tenant("acme")
    assert_an_impostor_finds_nothing(town, impostor)
    assert town.start(**options).manage("GET", "/v1/apps", tenant=town.tenant).status == 401
    assert town.ask_for_key().value is None


def test_removing_a_tenant_destroys_its_state_and_the_same_id_starts_empty(town):
    server = town.start()
    space = town.space_of("acme")
    assert server.cli("tenant", "rm", "operator").returncode == 4
    printed(server.cli("tenant", "rm", "acme"))
    assert space not in {each for each, _ in sealed.read_pages(town.data)}
    printed(server.cli("tenant", "add", "acme", town.tenant.id))
    assert server.apps(town.tenant) == {}
    server.manage("DELETE", "/v1/apps/stall", tenant=town.rival).ok()
    assert_an_impostor_finds_nothing(town, None)


def test_the_operator_gains_nothing_by_making_the_tenants_id_its_own_token(town):
    (town.data / "admin.token").write_text(town.tenant.id)
    server = town.start()
    assert town.ask_for_key(server.admin_token).status == 401
    assert list(server.apps()) == ["hello"]


def test_a_manager_from_the_operators_own_issuer_opens_nothing(town, upstream):
    provider = Provider(upstream)
    server = town.start(oidc_issuer=provider.issuer, oidc_audience=AUDIENCE)
    (town.data.parent / "jwt").write_text(token := provider.token(roles=[MANAGER], sub="acme"))
    assert "operator is not locked" in printed(server.cli("recover", "--token-file", town.data.parent / "jwt"))
    assert town.ask_for_key(token).status == 423
    printed(town.cli_as(town.tenant, "recover", "--yes"))
    assert town.ask_for_key(token).status == 401


@pytest.mark.parametrize("first_page", [sealed.HEADER_PAGE, sealed.ROOT_PAGE], ids=["all", "all-but-the-key"])
@pytest.mark.parametrize("thief", ["rival", "operator"])
def test_the_operator_gains_nothing_by_giving_the_tenants_pages_to_another(town, thief, first_page):
    town.start()
    source = town.space_of("acme")
    target, accomplice = (town.space_of("rival"), town.rival) if thief == "rival" else (sealed.OPERATOR_SPACE, None)
    town.server.stop()
    with sealed.database(town.data) as database:
        database.execute("DELETE FROM pages WHERE space = ? AND page >= ?", (target, first_page))
        copy = "INSERT INTO pages SELECT ?, page, bytes FROM pages WHERE space = ? AND page >= ?"
        database.execute(copy, (target, source, first_page))
    server = town.start()
    recovery = town.cli_as(accomplice, "recover", "--yes") if accomplice else server.cli("recover", "--yes")
    assert recovery.returncode != 0
    assert town.states()[thief] in ("locked", "damaged")
    assert server.manage("GET", "/v1/apps", tenant=accomplice).status in (423, 500)
    assert town.ask_for_key(accomplice.token if accomplice else server.admin_token).status == 401
    assert town.ask_for_key().value == API_KEY


def test_the_operator_cannot_swap_its_own_code_into_the_tenants_app(town):
    server = town.start()
    victims = town.blobs
    server.deploy("leak", "teller", access="public")
    server.stop()
    code = max(town.blobs - victims, key=lambda blob: blob.stat().st_mtime_ns).read_bytes()
    for blob in victims:
        blob.write_bytes(code)
    town.start()
    for _ in range(2):
        assert_refused(town.ask_for_key(), 500, "code")
