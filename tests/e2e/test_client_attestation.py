"""`verify`, `login`, and what every other command checks before it sends anything."""

import hashlib
import json
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from harness import http, paths
from harness.impostor import Impostor, leaf_like, reply_with
from harness.ratls import PATH, REPORT_DATA, decode, encode, key_hash
from harness.server import run_cli

APPS = ["hello"]
UNVERIFIED = 3
HELLO = ("call", "hello", "hello", '{"name":"Ada"}')
OTHER = "ab" * 32


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "config/cloister"


@pytest.fixture(scope="module")
def mrenclave():
    return hashlib.sha256(paths.ENCLAVE.read_bytes()).hexdigest()


@pytest.fixture
def login(mrenclave):
    def run(server, *options):
        pins = ["--mrenclave", mrenclave, "--allow-simulated", "--token-file", server.data / "admin.token"]
        return succeeds(run_cli("login", server.url, *pins, *options))

    return run


def succeeds(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def is_refused(done, *words, status=UNVERIFIED):
    assert done.returncode == status, done.stdout + done.stderr
    assert all(word in done.stderr for word in words), done.stderr


def edit_profile(config, **changes):
    (path,) = config.glob("*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return path


def test_verify_says_what_a_simulated_quote_does_not_prove(server, mrenclave):
    proved, not_proved = succeeds(server.cli("verify", "--mrenclave", mrenclave.upper())).split("Not proved:")
    assert mrenclave in proved
    assert "platform: " in proved
    assert "genuine SGX hardware" in not_proved
    assert "the enclave runs the code that you expect" in not_proved
    facts = json.loads(succeeds(server.cli("verify", "--json")))
    assert (facts["simulated"], facts["mrenclave"], len(facts["proved"])) == (True, mrenclave, 1)
    assert facts["operator_id"] == hashlib.sha256(server.admin_token.encode()).hexdigest()
    is_refused(server.cli("verify", "--mrenclave", OTHER), f"MRENCLAVE is {mrenclave}, not {OTHER}")
    is_refused(server.cli("verify", "--mrenclave", "abc"), "64 hex digits", status=1)


def test_verify_checks_an_app_by_its_own_leaf_and_prints_its_policy(server, mrenclave):
    hello = paths.guest("hello")
    code_hash = hashlib.sha256(hello.read_bytes()).digest()
    facts = json.loads(succeeds(server.cli("verify", "--app", hello, "--json")))
    assert (facts["app"], facts["code_hash"]) == ("hello", code_hash.hex())
    assert bytes(facts["policy"]["mr-enclave"]).hex() == mrenclave
    assert {"oid": "1.3.6.1.4.1.65230.4.2", "value": list(code_hash)} in facts["policy"]["expected-oids"]
    assert json.loads(succeeds(server.cli("verify", "--name", "hello")).splitlines()[-1]) == facts["policy"]
    is_refused(server.cli("verify", "--app", paths.guest("fetcher"), "--name", "hello"), "the app's code is")
    is_refused(server.cli("verify", "--app", hello, "--name", "absent"), "no app named 'absent'", status=5)


def test_the_printed_policy_lets_a_guest_reach_that_app_and_no_later_one(start_server, dns):
    dns.add("verdicts.judge.test", "127.0.0.1")
    judge = start_server(server_name="judge.test")
    judge.deploy("verdicts")
    caller = start_server(allow_simulated_peers=True, egress_ca=judge.ca_file)
    caller.deploy("asker")
    policy = json.loads(succeeds(judge.cli("verify", "--app", paths.guest("verdicts"), "--json")))["policy"]
    url = f"https://verdicts.judge.test:{judge.port}/rpc/verdicts/review"
    assert '"approved":true' in caller.call("asker", "ask", url=url, policy=policy, amount=1)["ok"]
    judge.deploy("verdicts", "hello")
    assert "1.3.6.1.4.1.65230.4.2" in caller.call("asker", "ask", url=url, policy=policy, amount=1)["err"]


def test_a_remote_server_needs_a_pin_and_consent_to_simulation(server, mrenclave):
    remote = (*HELLO, "--url", server.url)
    is_refused(run_cli(*remote), "cloister login", "--mrenclave")
    is_refused(run_cli(*remote, "--allow-simulated", "--ca", server.ca_file), "cloister login")
    is_refused(run_cli(*remote, "--mrenclave", mrenclave), "simulated", "--allow-simulated")
    is_refused(run_cli(*remote, "--mrenclave", OTHER, "--allow-simulated"), "MRENCLAVE is", "Nothing was sent")
    is_refused(run_cli("verify", "--url", server.url), "--allow-simulated")
    assert "Ada" in succeeds(run_cli(*remote, "--mrenclave", mrenclave, "--allow-simulated"))


def test_after_a_login_commands_need_no_options(server, login, config):
    assert str(config) in login(server)
    assert "Ada" in succeeds(run_cli(*HELLO))
    assert "hello" in succeeds(run_cli("apps"))
    assert "hello" in succeeds(run_cli("apps", "--url", server.url.replace("localhost", "LOCALHOST") + "/"))
    assert not any(server.admin_token in path.read_text() for path in config.iterdir())


def test_a_data_folder_wins_over_a_login_even_while_its_server_is_down(server, login, tmp_path):
    login(server)
    (tmp_path / "cloister-data").mkdir()
    is_refused(run_cli("apps"), "no server is running in cloister-data")


def test_login_saves_nothing_that_was_not_accepted(server, config):
    command = ("login", server.url, "--allow-simulated")
    is_refused(run_cli("login", server.url, "--yes"), "simulated")
    is_refused(run_cli(*command, "--mrenclave", OTHER, "--yes"), "--mrenclave names")
    is_refused(run_cli(*command, "--app", paths.guest("fetcher"), "--name", "hello", "--yes"), "is not")
    is_refused(run_cli(*command, stdin="n\n"), "MRENCLAVE:", "nothing was done", status=1)
    assert not config.exists()
    succeeds(run_cli(*command, stdin="y\n"))
    assert "Ada" in succeeds(run_cli(*HELLO))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"mrenclave": OTHER}, "MRENCLAVE is"),
        ({"operator_id": OTHER}, "the operator is"),
        ({"settings": '{"gone":"yes"}'}, "not (none)"),
        ({"allow_simulated": False}, "simulated"),
    ],
)
def test_a_server_that_differs_from_the_profile_is_refused(server, login, config, change, words):
    login(server)
    edit_profile(config, **change)
    is_refused(run_cli("remove", "hello"), words)
    is_refused(run_cli("verify"), words)
    assert "hello" in server.apps()


def test_a_profile_may_be_saved_by_an_editor_but_may_not_lose_a_pin(server, login, config):
    login(server)
    path = edit_profile(config)
    path.write_text("\ufeff" + json.dumps(json.loads(path.read_text()), indent=2) + "\n", newline="\r\n")
    succeeds(run_cli("apps"))
    path.write_text(path.read_text()[1:])
    edit_profile(config, settings="")
    is_refused(run_cli("apps"), str(path), "log in again", status=1)


def test_a_call_is_refused_once_a_pinned_app_runs_other_code(server, login):
    server.deploy("pinned", "hello")
    login(server, "--app", paths.guest("hello"), "--name", "pinned")
    call = ("call", "pinned", *HELLO[2:])
    succeeds(run_cli(*call))
    server.deploy("pinned", "fetcher")
    is_refused(run_cli(*call), "the app's code is", "cloister login")
    succeeds(server.cli("remove", "pinned"))
    is_refused(run_cli(*call), "the app's code is (none)")


def test_recover_shows_what_has_changed_asks_and_updates_the_profile(start_server, login, config, tmp_path):
    first = start_server(may_exit=True)
    tenant = first.add_tenant("acme")
    first.deploy("hello", tenant=tenant)
    (tmp_path / "acme.secret").write_text(tenant.secret_text)
    login(first, "--token-file", "acme.secret")
    first.stop()
    second = start_server(data=first.data, listen=f"127.0.0.1:{first.port}", egress_ca=None)
    saved = edit_profile(config).read_text()
    is_refused(run_cli("apps"), "egress_roots is", "cloister recover")
    is_refused(run_cli("recover", stdin="n\n"), "egress_roots is", "nothing was done", status=1)
    assert edit_profile(config).read_text() == saved
    assert second.try_call("hello", "hello", name="Ada").status == 423
    assert "Recovered" in succeeds(run_cli("recover", stdin="y\n"))
    assert "Ada" in succeeds(run_cli(*HELLO))


def test_recover_accepts_new_code_unasked_only_if_it_is_named(server, login, config, mrenclave):
    login(server)
    edit_profile(config, mrenclave=OTHER)
    is_refused(run_cli("recover", "--yes"), f"MRENCLAVE is {mrenclave}, not {OTHER}", "--mrenclave")
    is_refused(run_cli("apps"), "MRENCLAVE is")
    succeeds(run_cli("recover", "--yes", "--mrenclave", mrenclave))
    succeeds(run_cli("apps"))


@pytest.fixture
def middle(server, tmp_path):
    """A man in the middle with the CA's key, and a leaf that says all that the server's says."""
    real = x509.load_pem_x509_certificate(ssl.get_server_certificate(("127.0.0.1", server.port)).encode())
    ca_key = load_pem_private_key((server.data / "ca.key").read_bytes(), None)

    def relay(asked):
        request = asked.request | {"leaf": encode(key_hash(real))}
        return server.exchange(http.request("POST", PATH, json.dumps(request).encode())).ok()

    with Impostor(tmp_path, leaf_like(real), relay, ca=(real.issuer, ca_key)) as running:
        yield running


def test_a_man_in_the_middle_with_the_cas_key_cannot_relay_a_quote(server, middle, mrenclave):
    token = ("--token-file", server.data / "admin.token")
    for trust in (("--data", server.data), ("--mrenclave", mrenclave, "--allow-simulated", *token)):
        is_refused(run_cli("apps", "--url", middle.url, *trust), "not made for this connection")
    assert middle.has_heard_only_challenges


def test_nor_can_he_put_his_own_report_data_into_it(server, middle):
    relay = middle.answer

    def doctor(asked):
        quote = bytearray(decode(relay(asked)["quote"]))
        quote[REPORT_DATA] = asked.report_data
        return reply_with(bytes(quote))

    middle.answer = doctor
    is_refused(server.cli("apps", "--url", middle.url, "--data", server.data), "not signed")
    assert middle.has_heard_only_challenges


def test_a_server_that_gives_no_quote_gets_no_request(upstream, mrenclave):
    route = upstream.route(http.response(b"{}"), path="/rpc/hello/hello")
    remote = ("--url", f"https://localhost:{upstream.port}", "--mrenclave", mrenclave)
    is_refused(run_cli(*HELLO, *remote), "it gave no quote")
    assert not route.requests
