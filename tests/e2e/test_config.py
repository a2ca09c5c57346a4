"""wasi:config: an app's plain settings, and its secrets."""

import hashlib
import json
import subprocess

import pytest
from guarding import printed, try_set_secret
from helpers import assert_refused

from harness import paths, ratls
from harness.components import assemble


def test_a_guest_reads_settings_and_secrets_and_a_secret_hides_a_setting(server):
    settings = {"api.url": "https://a.test/?x=1&y=+ é", "empty": "", "KEY": "plain"}
    flags = [f"--set={name}={value}" for name, value in settings.items()]
    assert "api.url, empty, KEY" in printed(server.cli("deploy", paths.guest("configured"), "--public", *flags))
    assert server.call("configured", "get-all") == [list(pair) for pair in settings.items()]
    try_set_secret(server, "configured", "KEY", b"sealed").ok()
    seen = {key: server.call("configured", "get", key=key) for key in [*settings, "other", "", "k" * 2000]}
    assert seen == settings | {"KEY": "sealed", "other": None, "": None, "k" * 2000: None}
    assert server.call("configured", "get-all") == [["KEY", "sealed"], ["api.url", settings["api.url"]], ["empty", ""]]
    assert server.apps()["configured"]["config"] == settings
    server.deploy("configured")
    assert server.call("configured", "get-all") == [["KEY", "sealed"]]


def test_the_draft_version_links_too(server):
    text = subprocess.check_output([paths.WASM_TOOLS, "print", paths.guest("configured")])
    draft = assemble(text.replace(b"0.2.0-rc.1", b"0.2.0-draft"))
    server.deploy("draft", draft, set="a=b")
    assert server.call("draft", "get", key="a") == "b"


def test_settings_are_variables_too_and_outlast_a_restart(site):
    site.start().deploy("teller", set="MODE=live")
    assert site.start().call("teller", "variable", name="MODE") == "live"


def test_the_leaf_has_the_hash_of_the_settings(server, attesting):
    server.deploy("hashed", "configured", set=["b=1", "a=2"])
    claimed = json.loads(attesting(server, "hashed").claims[f"{ratls.OURS}.5"])
    assert claimed["config_hash"] == hashlib.sha256(b'{"b":"1","a":"2"}').hexdigest()


def test_a_call_from_when_the_app_was_public_by_default_sees_no_later_secret(server):
    server.deploy("late", "configured", set="KEY=plain")
    call = server.start_call("late", "get", key="KEY", **{"after-millis": 1500})
    server.wait_for_calls(1)
    server.deploy("late", "configured", access="private")
    try_set_secret(server, "late", "KEY", b"x").ok()
    assert call.read_reply().value == "plain"


@pytest.mark.parametrize(
    ("given", "status", "words"),
    [
        ("plain", 400, "KEY=VALUE"),
        ("=x", 400, "name"),
        ("a b=x", 400, "name"),
        (b"a=\xff", 400, "UTF-8"),
        (["a=1", "a=2"], 400, "twice"),
        ([f"k{i}=" for i in range(65)], 413, "64"),
        ("a=" + "x" * 4096, 413, "4096"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_setting_is_refused(server, given, status, words):
    assert_refused(server.try_deploy("bad", "hello", set=given), status, words)
