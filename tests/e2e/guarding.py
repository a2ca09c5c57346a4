"""What the tests of access, secrets and recovery say in the same way."""

import json

from harness import http, paths

TELLER = paths.guest("teller")
OPEN = "test:teller/drawer@1.2.0/open"


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def call_as(server, token, app, function="tally", **arguments):
    return server.exchange(
        http.request("POST", f"/rpc/{app}/{function}", json.dumps(arguments).encode(), bearer(token))
    )


def get_as(server, token, target):
    return server.exchange(http.request("GET", target, None, bearer(token)))


def issue_token(server, app, tenant=None):
    return server.manage("POST", f"/v1/apps/{app}/tokens", {}, tenant).ok()["token"]


def try_set_secret(server, app, name, value, tenant=None):
    return server.exchange(http.request("PUT", f"/v1/apps/{app}/secrets/{name}", value, server.authorization(tenant)))


def secret_file(folder, tenant):
    file = folder / f"{tenant.name}.secret"
    file.write_text(tenant.secret_text)
    return file


def printed(run):
    assert run.returncode == 0, run.stderr
    return run.stdout


def with_section(content, component=TELLER):
    section = b"\x0cpackage-docs" + content
    size = bytes(len(section) >> shift & 0x7F | (0x80 if shift < 21 else 0) for shift in (0, 7, 14, 21))
    return component.read_bytes() + b"\0" + size + section


def annotated(annotations, component=TELLER):
    return with_section(json.dumps(annotations).encode(), component)
