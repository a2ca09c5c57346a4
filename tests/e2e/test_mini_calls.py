"""Calls, schemas and tools, as Enclave OS's clients ask for them. See docs/enclave-os-clients.md."""

import json

import pytest
from commanding import command, load, message, post, value
from guarding import annotated, bearer
from helpers import assert_refused

from harness import http, paths
from harness.units import KIB, MIB

APPS = ["values", "shop"]
TOOLS = "/api/v1/mcp/tools"


def tag(kind, content):
    return {"type": kind, "value": content}


def call_tagged(server, function, *params):
    return command(server, "wasm_call", app="values", function=function, params=params)


def tools(server, host, **fields):
    return server.exchange(http.request("GET", TOOLS, None, {"Host": host, **fields}))


def test_both_forms_of_a_call_give_the_same_bytes(server):
    named = b'{"sku":"A7","discount":{"percent":5}}'
    tagged = (
        b'{"wasm_call":{"app":"shop","function":"quote","params":[{"type":"string","value":"A7"},\n'
        b'{"type":"variant","value":["percent",{"type":"u32","value":5}]}]}}'
    )
    connect = b'{"later":1,"connect_call":{"body":' + named + b',"function":"quote","app":"shop","x":0}}'
    for target, body in (("/rpc/shop/quote", named), ("/data", tagged), ("/data", connect)):
        reply = post(server, target, body)
        assert reply.body == b'{"status":"ok","returns":[{"type":"record","value":{"ok":{"net-cents":950}}}]}'
        assert reply.head.content_length == len(reply.body)


ITEM = [["sku", tag("string", "é")], ["count", tag("u32", 2)], ["net-cents", tag("s64", -3)]]
TAGGED = [
    ("bool", tag("bool", True), True),
    ("u8", tag("u32", 255), 255),
    ("s16", {"value": -7, "type": "s32"}, -7),
    ("u64", tag("u64", 2**64 - 1), 2**64 - 1),
    ("f32", tag("f32", 1.5), 1.5),
    ("char", tag("string", "€"), "€"),
    ("bytes", tag("bytes", [0, 255]), [0, 255]),
    ("bytes", tag("list", [tag("u32", 1)]), [1]),
    ("strings", tag("list", [tag("string", "a"), tag("string", "")]), ["a", ""]),
    ("strings", tag("bytes", []), []),
    ("enum", tag("enum", "dark-blue"), "dark-blue"),
    ("flags", tag("flags", ["write"]), ["write"]),
    (
        "record",
        tag("record", [*ITEM, ["note", tag("option", None)]]),
        {"sku": "é", "count": 2, "net-cents": -3, "note": None},
    ),
    ("tuple", tag("tuple", [tag("u32", 1), tag("string", "b"), tag("f64", 2.5)]), [1, "b", 2.5]),
    ("variant", tag("variant", ["empty", None]), {"empty": None}),
    ("option", tag("option", tag("u32", 4)), 4),
    ("result", tag("variant", ["err", tag("string", "no")]), {"err": "no"}),
    ("bare-result", tag("variant", ["ok", None]), {"ok": None}),
]
MISTAGGED = [
    ("u8", tag("u32", 256), "out of range"),
    ("u32", tag("string", "1"), "expected the type 'u32', found 'string'"),
    ("u32", 1, "'type' and 'value'"),
    ("u32", {"type": "u32"}, "missing"),
    ("strings", tag("list", ["a"]), "value[0]"),
    ("strings", tag("list", {}), "expected an array"),
    ("record", tag("record", ITEM), "length 4"),
    ("record", tag("record", [["note", tag("option", None)], *ITEM]), "WIT's order"),
    ("variant", tag("variant", ["round", None]), "unknown case 'round'"),
    ("variant", tag("variant", ["small", None]), "value.small"),
    ("variant", tag("variant", ["empty", tag("u32", 1)]), "no payload"),
]


def test_every_type_has_a_tagged_form(server):
    for function, given, expected in TAGGED:
        assert value(call_tagged(server, f"echo-{function}", given)) == expected
    assert value(call_tagged(server, "echo-option")) is None
    assert value(call_tagged(server, "test:values/versioned@1.2.3/double", tag("u32", 4), "extra")) == 8
    assert command(server, "wasm_call", app="values", function="nothing") == {"status": "ok", "returns": []}
    assert command(server, "connect_call", app="values", function="nothing")["returns"] == []


def test_a_value_that_does_not_fit_names_its_parameter(server):
    for function, given, words in MISTAGGED:
        text = message(call_tagged(server, f"echo-{function}", given))
        assert text.startswith("param 'value")
        assert words in text
    assert message(call_tagged(server, "subtract", tag("s32", 1))).startswith("param 'right'")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"{", "not valid JSON"),
        (b"", "no command"),
        (b"[1]", "no command"),
        (b'{"wasm_rotate_key":{}}', "no command"),
        (b'{"wasm_call":7}', "must be an object"),
        (b'{"wasm_call":{"function":"tally"}}', "app is missing"),
        (b'{"wasm_call":{"app":"shop"}}', "function is missing"),
        (b'{"wasm_call":{"app":"shop","app":"values","function":"tally"}}', "twice"),
        (b'{"wasm_call":{"app":"shop","function":"tally\\u0000"}}', "NUL"),
        (b'{"wasm_call":{"app":"shop","function":"tally","params":{}}}', "must be an array"),
        (b'{"wasm_call":{"app":"nobody","function":"tally"}}', "no app 'nobody'"),
        (b'{"wasm_call":{"app":"shop","function":"lost"}}', "no function 'lost'"),
        (b'{"connect_call":{"app":"","function":"tally"}}', "several"),
        (b'{"connect_call":{"app":"shop","function":"configure","body":{"key":"trap"}}}', "call failed:"),
    ],
)
def test_a_failure_is_a_message_under_200(server, body, words):
    assert words in message(post(server, "/data", body).ok())


def test_a_large_body_is_read_only_for_a_caller_who_may_call(server):
    text = "x" * 2 * MIB
    assert value(call_tagged(server, "echo-string", tag("string", text))) == text
    sorted_keys = {"connect_call": {"app": "values", "body": {"value": text}, "function": "echo-string"}}
    assert value(post(server, "/data", sorted_keys).ok()) == text

    def reply_to_the_start(opening, token=None, length=MIB):
        head = http.request("POST", "/data", None, {"Content-Length": length, **bearer(token)})
        return server.exchange(head + opening + b"A" * 40 * KIB)

    for size in (10, 100 * KIB):
        body = json.dumps({"connect_call": {"app": "values", "function": "echo-string", "body": {"value": "y" * size}}})
        connection = server.connect()
        fields = {"Content-Length": len(body), "Expect": "100-continue"}
        assert connection.exchange(http.request("POST", "/data", None, fields)).status == 100
        assert connection.exchange(body.encode()).value == "y" * size

    server.deploy("closed", "shop", access="private")
    for opening, words in [
        (b'{"wasm_call":{"app":"closed","function":"tally","params":["', "authentication required:"),
        (b'{"wasm_call":{"params":["', "must name its app"),
        (b'{"wasm_load":{"bytes":"', "OIDC authentication required (manager role)"),
        (b'{"wasm_schema":{"app":"shop","x":"', "limit"),
    ]:
        assert words in message(reply_to_the_start(opening).ok())
    assert reply_to_the_start(b'{"wasm_load":{"bytes":"', server.admin_token, 16 * MIB + 1).status == 413
    fields = {"app": "closed", "app_auth": server.admin_token, "body": {"padding": text}, "function": "tally"}
    assert value(command(server, "connect_call", **fields)) == 1


def test_descriptions_come_from_the_load_and_then_from_the_component(server):
    section = {"negate": "From the section", "subtract": "Hidden", "subtract.left": "The minuend"}
    docs = {
        "w/funcs/subtract": 'Takes "away"',
        "w/interfaces/versioned": "Doubles",
        "padding": "x" * 40 * KIB,
        "double.value": "Any",
    }
    load(server, "described", annotated(section, paths.guest("values")), docs=docs)
    reply = command(server, "wasm_schema", app="described")
    assert reply == server.exchange(http.request("GET", "/rpc/described/schema")).ok()
    schema = reply["schema"]
    functions = {each["name"]: each for each in schema["functions"]}
    interfaces = {each["name"]: each for each in schema["interfaces"]}
    versioned = interfaces["test:values/versioned@1.2.3"]
    assert schema["mcp_enabled"] is True
    assert functions["subtract"]["description"] == 'Takes "away"'
    assert [each.get("description") for each in functions["subtract"]["params"]] == ["The minuend", None]
    assert "description" not in functions["divide"]
    assert (versioned["description"], versioned["functions"][0]["params"][0]["description"]) == ("Doubles", "Any")
    assert interfaces["plain"]["functions"][0]["description"] == "From the section"

    manifest = command(server, "mcp_tools", app="described")["manifest"]
    assert manifest["name"] == "described"
    assert {
        "name": "subtract",
        "description": 'Takes "away"',
        "inputSchema": {
            "type": "object",
            "properties": {"left": {"type": "integer", "description": "The minuend"}, "right": {"type": "integer"}},
            "required": ["left", "right"],
        },
    } in manifest["tools"]
    server.deploy("described", "values")
    assert "description" not in json.dumps(command(server, "wasm_schema", app="described"))
    for key in ("wasm_schema", "mcp_tools"):
        assert command(server, key, app="nobody") == {"status": "not_found", "name": "nobody"}


def test_each_type_has_a_json_schema(server):
    inputs = {tool["name"]: tool["input_schema"] for tool in tools(server, "VALUES.example.com:443").ok()["tools"]}
    integer, string, null = {"type": "integer"}, {"type": "string"}, {"type": "null"}
    expected = {
        "bool": {"type": "boolean"},
        "char": string,
        "bytes": {"type": "array", "items": integer},
        "enum": string | {"enum": ["red", "green", "dark-blue"]},
        "flags": {"type": "array", "items": string | {"enum": ["read", "write", "run-as-owner"]}, "uniqueItems": True},
        "tuple": {"type": "array", "prefixItems": [integer, string, {"type": "number"}], "items": False},
        "option": {"anyOf": [integer, null]},
        "result": {"type": "object", "properties": {"ok": integer, "err": string}},
        "record": {
            "type": "object",
            "properties": {"sku": string, "count": integer, "net-cents": integer, "note": {"anyOf": [string, null]}},
            "required": ["sku", "count", "net-cents", "note"],
        },
    }
    assert {name: inputs[f"echo-{name}"]["properties"]["value"] for name in expected} == expected
    assert inputs["echo-option"]["required"] == []
    assert inputs["echo-variant"]["properties"]["value"]["oneOf"][:2] == [
        {"type": "object", "properties": {case: kind}, "required": [case], "additionalProperties": False}
        for case, kind in (("empty", null), ("small", integer))
    ]


def test_a_tool_gives_its_bare_value_and_any_failure_is_400(server):
    def use(function, body):
        return post(server, f"{TOOLS}/{function}", body, Host="values.localhost")

    assert use("subtract", {"left": 5, "right": 7}).body == b"-2"
    assert use("nothing", b"").body == b"{}"
    assert use("plain%2Fnegate", {"value": 1}).body == b"-1"
    for function, body, words in [
        ("plain/negate", {}, "%2F"),
        ("lost", {}, "no function"),
        ("subtract", b"{", "not valid JSON"),
        ("subtract", {}, "param 'left'"),
    ]:
        reply = use(function, body)
        assert reply.status == 400
        assert words in reply.json["error"]
    for host, words in (("nobody.test", "no app 'nobody'"), ("localhost", "several"), ("127.0.0.1:1", "several")):
        assert_refused(tools(server, host), 400, words)
    assert server.exchange(http.request("GET", f"{TOOLS}/", None, {"Host": "shop"})).status == 200
    assert post(server, TOOLS, {}).status == 405


def test_tools_follow_the_rule_and_can_be_turned_off(server):
    token = server.admin_token
    load(
        server,
        "guarded",
        "shop",
        permissions={"version": 1, "default_policy": "owner", "schema_policy": "authenticated"},
    )
    assert_refused(tools(server, "guarded"), 400, "authentication required:")
    assert tools(server, "guarded", **{"X-App-Auth": token}).status == 200
    assert message(command(server, "mcp_tools", app="guarded")).startswith("authentication required:")
    assert command(server, "wasm_schema", app="guarded", app_auth=token)["status"] == "schema"
    assert post(server, f"{TOOLS}/tally", {"app_auth": token}, Host="guarded", **{"X-App-Auth": "no"}).body == b"1"
    assert post(server, f"{TOOLS}/tally", {"app_auth": "no"}, Host="guarded", **{"X-App-Auth": token}).status == 400

    load(server, "quiet", "shop", mcp_enabled=False)
    assert_refused(tools(server, "quiet"), 400, "mcp_enabled")
    assert command(server, "wasm_schema", app="quiet")["schema"]["mcp_enabled"] is False
    assert post(server, f"{TOOLS}/tally", {}, Host="quiet").body == b"1"


def test_a_call_through_a_gateway_that_ends_tls_is_refused(server):
    edge = {"X-Privasys-Edge": "terminate"}
    for target in ("/data", "/rpc/shop/tally", f"{TOOLS}/tally"):
        reply = post(server, target, {}, **edge)
        assert (reply.status, reply.json) == (403, {"error": "sealed-transport-required"})
    assert server.exchange(http.request("GET", "/healthz", None, edge)).status == 200


def test_a_connection_attested_for_one_app_reaches_no_other(server, attesting):
    client = attesting(server, "shop")

    def send(key, **fields):
        body = json.dumps({key: fields}).encode()
        return client.exchange(http.request("POST", "/data", body, server.authorization())).ok()

    assert value(send("connect_call", app="", function="tally")) == 1
    for key in ("wasm_call", "wasm_schema", "mcp_tools", "app_roles", "wasm_unload", "wasm_load"):
        assert "shop" in message(send(key, app="values", name="values", function="nothing"))
    assert client.exchange(http.request("POST", f"{TOOLS}/nothing", b"", {"Host": "values"})).status == 400
