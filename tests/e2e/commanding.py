"""Enclave OS's commands, as its clients send them."""

import base64
import json

from guarding import bearer

from harness import http, paths


def post(server, target, document, token=None, **fields):
    body = document if isinstance(document, bytes) else json.dumps(document).encode()
    return server.exchange(http.request("POST", target, body, bearer(token) | fields))


def command(server, key, token=None, /, **fields):
    """The reply's JSON, which must come with 200."""
    return post(server, "/data", {key: fields}, token).ok()


def manage(server, key, /, **fields):
    return command(server, key, server.admin_token, **fields)


def encoded(component):
    content = component if isinstance(component, bytes) else paths.guest(component).read_bytes()
    return base64.b64encode(content).decode()


def load(server, name, component, **fields):
    reply = manage(server, "wasm_load", name=name, bytes=encoded(component), **fields)
    assert reply["status"] == "loaded", reply
    return reply["app"]


def call(server, app, function, token=None, /, **body):
    return command(server, "connect_call", app=app, function=function, body=body, app_auth=token)


def value(reply):
    assert reply["status"] == "ok", reply
    return reply["returns"][0]["value"]


def message(reply):
    assert reply["status"] == "error", reply
    return reply["message"]


def dependency_set(*entries):
    """Each entry is an app id, measurements, and pairs of an OID and a value. Their order is kept."""

    def counted(items):
        return len(items).to_bytes(4, "big") + b"".join(items)

    def string(text):
        content = text if isinstance(text, bytes) else text.encode()
        return len(content).to_bytes(4, "big") + content

    def entry(app_id, measurements, claims):
        pairs = [string(oid) + string(content) for oid, content in claims]
        return string(app_id) + counted([string(each) for each in measurements]) + counted(pairs) + string("")

    return counted([entry(*each) for each in entries])
