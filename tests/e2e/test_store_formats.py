"""A data folder from each version of the format still opens."""

import json
import shutil

import pytest

from harness import http, paths
from harness.documents import Collection
from harness.keeper import Bucket, Value
from harness.sealed import database
from harness.server import run_cli
from harness.tenants import Tenant

FIXTURES = sorted((paths.ROOT / "tests/fixtures").glob("store-v*"))


def copy_of(fixture, folder):
    data = shutil.copytree(fixture / "data", folder / "data")
    # Git keeps no modes.
    for path in [data, *data.rglob("*")]:
        path.chmod(0o700 if path.is_dir() else 0o600)
    return data


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
@pytest.mark.parametrize("has_moved", [False, True], ids=["same sealing key", "another sealing key"])
def test_a_stored_folder_opens_whole(start_server, tmp_path, monkeypatch, fixture, has_moved):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    contents = json.loads((fixture / "contents.json").read_text())
    tenant = Tenant("acme", bytes.fromhex(contents["tenant_secret"]))
    secret_file = tmp_path / "acme.secret"
    secret_file.write_text(tenant.secret_text)
    data = copy_of(fixture, tmp_path)
    if has_moved:
        (data / "simulated-sealing.key").write_bytes(bytes(range(32)))
    server = start_server(data=data)
    recovered = server.cli("recover", "--yes", "--token-file", secret_file)
    assert recovered.returncode == 0, recovered.stderr

    assert server.try_call("teller", "variable", name="API_KEY").status == 401
    holder = {"Authorization": f"Bearer {contents['call_token']}"}
    reply = server.exchange(http.request("POST", "/rpc/teller/variable", b'{"name":"API_KEY"}', holder))
    assert reply.value == "of the fixture"
    assert list(server.apps(tenant)) == ["keeper"]
    for name, expected in contents["buckets"].items():
        bucket = Bucket(server, name=name)
        assert bucket.contents() == {key: tuple(summary) for key, summary in expected.items()}
        bucket.set("new", Value("x", 1))
        assert bucket.call("drain") == len(expected) + 1
    notes = Collection(server, "notes", contents["documents_token"])
    assert notes.contents() == {name: text.encode() for name, text in contents["documents"].items()}
    (grant,) = Collection(server, "notes", tenant.token).ask("GET", "/grants").ok()["grants"]
    assert grant["app_id"] == server.apps(tenant)["keeper"]["id"]


def test_a_folder_from_a_later_version_is_refused_and_left_alone(tmp_path):
    data = copy_of(FIXTURES[-1], tmp_path)
    with database(data) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = (data / "store.db").read_bytes()
    refused = run_cli("serve", "--data", data, "--listen", "127.0.0.1:0")
    assert refused.returncode
    assert "has format 99" in refused.stderr
    assert (data / "store.db").read_bytes() == before
