"""WIT values to and from JSON, schemas, and the kinds of component that toolchains make. See docs/values.md."""

import json
import random
import struct
import subprocess

import pytest

from harness import http, paths
from harness.client import call_request
from harness.units import MIB

APPS = ["values", "encodings", "neighbour", "notebook"]

INTEGERS = {
    **{f"u{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
    **{f"s{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
}
TEXT = 'plain "quoted" \\ / \0\b\t\n\x7f é € 😀 \U0010ffff'
ITEM = {"sku": "A7", "count": 3, "net-cents": -950, "note": "fragile"}
ORDER = {
    "items": [ITEM, {**ITEM, "note": None}],
    "first": ITEM,
    "shapes": [{"empty": None}, {"pair": [0.5, 2**64 - 1]}, {"text": TEXT}],
    "outcome": {"err": "dark-blue"},
    "rights": ["write"],
    "grid": [[], [-1, 2], [3]],
    "mark": ["😀", True, -2.5],
}


def post(server, function, body, app="values"):
    """Sends a body exactly as it is."""
    return server.exchange(http.request("POST", f"/rpc/{app}/{function}", body))


def wasm_tools(*arguments, stdin=b""):
    done = subprocess.run([paths.WASM_TOOLS, *arguments], input=stdin, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def echo_component(folder, declarations, types):
    """Exports echo0, echo1 and so on, each taking `value` of one of the types and returning [value, 7].

    The padding makes the arguments pass through memory, where they already have the layout of the result.
    """
    padding = ", ".join(["u8"] * 17)
    exports = [
        f"export echo{i}: func(value: {wit}, padding: tuple<{padding}>) -> tuple<{wit}, u8>;"
        for i, wit in enumerate(types)
    ]
    world = folder / "echo.wit"
    world.write_text("\n".join(["package test:echo;", "world echo {", *declarations, *exports, "}"]))
    module = f"""(module
      (memory (export "memory") 64)
      (global $free (mut i32) (i32.const 8))
      (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
        (global.get $free)
        (global.set $free (i32.and (i32.add (i32.add (global.get $free) (local.get 3)) (i32.const 7)) (i32.const -8))))
      (func {" ".join(f'(export "echo{i}")' for i in range(len(types)))} (param i32) (result i32) (local.get 0)))"""
    return wasm_tools("component", "new", stdin=wasm_tools("component", "embed", world, stdin=module.encode()))


def try_echo(server, app, index, value):
    return server.try_call(app, f"echo{index}", value=value, padding=[7] * 17)


@pytest.mark.parametrize(
    ("name", "tag", "values"),
    [
        ("bool", "bool", [True, False]),
        *[(name, name[0] + ("64" if "64" in name else "32"), [low, 1, high]) for name, (low, high) in INTEGERS.items()],
        ("f32", "f32", [0.1, -1.5, 3.4028235e38, 1e-45]),
        ("f64", "f64", [0.1, 0.1 + 0.2, 1.7976931348623157e308, 5e-324]),
        ("char", "string", ["a", "\0", '"', "é", "\U0010ffff"]),
        ("string", "string", ["", TEXT, TEXT * 5000]),
        ("bytes", "bytes", [[], list(range(256)) * 9]),
        ("strings", "list", [[""], ["a", TEXT]]),
        ("strings", "bytes", [[]]),
        ("enum", "record", ["red", "dark-blue"]),
        ("flags", "record", [[], ["read", "run-as-owner"]]),
        ("record", "record", [ITEM]),
        ("tuple", "record", [[255, TEXT, 0.25]]),
        ("variant", "record", [{"empty": None}, {"small": 255}, {"single": -0.1}, {"wide": -(2**63)}]),
        ("variant", "record", [{"double": 1e300}, {"text": TEXT}, {"pair": [1.5, 2**64 - 1]}]),
        ("option", "record", [None, 0, 2**32 - 1]),
        ("result", "record", [{"ok": 1}, {"err": "no"}]),
        ("bare-result", "record", [{"ok": None}, {"err": None}]),
        ("order", "record", [ORDER]),
    ],
)
def test_every_type_comes_back_with_its_tag(server, name, tag, values):
    for value in values:
        reply = server.try_call("values", f"echo-{name}", value=value)
        assert reply.ok() == {"status": "ok", "returns": [{"type": tag, "value": value}]}


@pytest.mark.parametrize(
    ("function", "body", "returned"),
    [
        ("echo-bytes", '{"value":"hé\\n\\ud83d\\ude00"}', "[104,195,169,10,240,159,152,128]"),
        ("echo-bytes", '{"value":""}', "[]"),
        ("echo-string", '{"value":"é\\u00e9\\/\\u001b"}', '"éé/\\u001b"'),
        ("echo-variant", '{"value":"empty"}', '{"empty":null}'),
        ("echo-flags", '{"value":["write","read","write"]}', '["read","write"]'),
        ("echo-option", "{}", "null"),
        ("echo-u8", '{"value":-0}', "0"),
        ("echo-f64", '{"value":3}', "3.0"),
        ("echo-f64", '{"value":-0}', "-0.0"),
        ("echo-f32", '{"value":16777217}', "16777216.0"),
        ("echo-enum", '{"v\\u0061lue":"r\\u0065d"}', '"red"'),
        ("subtract", '{"right":2,"other":[{"left":0}],"left":7}', "5"),
        ("subtract", '\ufeff{\r\n  "left" : 7 ,\r\n  "right" : 2\r\n}\r\n', "5"),
        ("divide", '{"left":1,"right":0}', "null"),
        ("divide", '{"left":0,"right":0}', "null"),
        (
            "echo-record",
            '{"value":{"sku":"A7","extra":1,"net-cents":2,"count":3}}',
            '{"count":3,"net-cents":2,"note":null,"sku":"A7"}',
        ),
    ],
)
def test_other_spellings_give_the_one_written_form(server, function, body, returned):
    reply = post(server, function, body.encode())
    assert reply.body.decode().endswith(f'"value":{returned}}}]}}'), reply


@pytest.mark.parametrize("body", [b"", b"\n", b"{}", b'{"extra":1}'])
def test_a_function_without_a_result_returns_an_empty_array(server, body):
    assert post(server, "nothing", body).body == b'{"status":"ok","returns":[]}'


def assert_refused(reply, message):
    assert (reply.status, reply.json) == (400, {"status": "error", "message": message})


@pytest.mark.parametrize("name", INTEGERS)
def test_an_integer_out_of_range_is_refused(server, name):
    low, high = INTEGERS[name]
    for value in (low - 1, high + 1, 2**64 + 1, -(10**30)):
        reply = server.try_call("values", f"echo-{name}", value=value)
        assert_refused(reply, f"param 'value': out of range for {name} ({low} to {high})")


@pytest.mark.parametrize(
    ("name", "value", "path", "cause"),
    [
        ("bool", 1, "", "expected a boolean, found a number"),
        ("u64", "1", "", "expected an integer, found a string"),
        ("s32", 1.0, "", "expected an integer, found a fraction or an exponent"),
        ("s32", 1e30, "", "expected an integer, found a fraction or an exponent"),
        ("f64", None, "", "expected a number, found null"),
        ("f32", 1e39, "", "out of range for f32"),
        ("char", "", "", "expected exactly one character"),
        ("char", "ab", "", "expected exactly one character"),
        ("char", "😀😀", "", "expected exactly one character"),
        ("string", [], "", "expected a string, found an array"),
        ("bytes", {}, "", "expected an array or a string, found an object"),
        ("bytes", [0, 256], "[1]", "out of range for u8 (0 to 255)"),
        ("strings", "a", "", "expected an array, found a string"),
        ("enum", "Red", "", "unknown case 'Red'"),
        ("enum", 0, "", "expected a case's name, found a number"),
        ("flags", ["read", "fly"], "", "unknown flag 'fly'"),
        ("flags", ["read", True], "[1]", "expected a flag's name, found a boolean"),
        ("record", {"sku": "A7"}, ".count", "missing, expected a value of type u8"),
        ("tuple", [1, "a"], "", "expected an array of length 3, found a shorter one"),
        ("tuple", [1, "a", 2, 3], "", "expected an array of length 3, found a longer one"),
        ("variant", {}, "", "expected an object with one case, found an empty one"),
        ("variant", {"small": 1, "wide": 2}, "", "expected an object with one case, found more keys"),
        ("variant", {"round": 1}, "", "unknown case 'round'"),
        ("variant", "small", ".small", "missing, expected a value of type u8"),
        ("variant", {"empty": 1}, ".empty", "expected null, as this case has no payload, found a number"),
        ("option", False, "", "expected an integer, found a boolean"),
        ("result", {"error": "no"}, "", "unknown case 'error': expected 'ok' or 'err'"),
        ("result", "ok", "", "expected an object with 'ok' or 'err', found a string"),
        ("result", {"err": 1}, ".err", "expected a string, found a number"),
        ("order", {**ORDER, "items": [ITEM, {**ITEM, "sku": None}]}, ".items[1].sku", "expected a string, found null"),
    ],
)
def test_a_wrong_value_is_refused_with_its_path_and_cause(server, name, value, path, cause):
    assert_refused(server.try_call("values", f"echo-{name}", value=value), f"param 'value{path}': {cause}")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b'{"left":1}', "param 'right': missing, expected a value of type s32"),
        (b'{"left":1,"right":2,"l\\u0065ft":3}', "param 'left': duplicate key"),
        (b"[1,2]", "expected an object of arguments by name, found an array"),
    ],
)
def test_wrong_arguments_are_refused(server, body, message):
    assert_refused(post(server, "subtract", body), message)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"value":"a",}', "expected a key in double quotes at byte 13"),
        (b'{"value":1,"later":tru}', "expected a value at byte 19"),
        (b'{"value":"\xff"}', "a string is not valid UTF-8 at byte 10"),
        (b'{"value":"\\ud800"}', "a string holds a bad escape or half a surrogate pair at byte 10"),
        (b"[" * 100_000, "it nests more than 64 deep at byte 64"),
        (b"1" * 100_000, "a number has more than 512 characters at byte 512"),
    ],
    ids=lambda parameter: parameter if isinstance(parameter, str) else "",
)
def test_broken_json_is_reported_before_any_wrong_type(server, body, cause):
    reply = post(server, "echo-string", body)
    assert (reply.status, reply.json) == (400, {"error": f"the body is not valid JSON: {cause}"})


def test_a_result_that_is_not_utf8_fails_the_call(server):
    assert server.call("values", "as-string", bytes=[195, 169]) == "é"
    reply = server.try_call("values", "as-string", bytes=[195, 40])
    assert reply.status == 500
    assert reply.error.startswith("call failed:")
    assert "UTF-8" in reply.error


def test_large_values_pass_both_ways(server):
    assert server.call("neighbour", "swallow", text="x" * 8 * MIB) == 8 * MIB
    assert server.call("neighbour", "sum", numbers=list(range(MIB))) == sum(range(MIB))
    assert server.call("neighbour", "produce", bytes=8 * MIB) == "x" * 8 * MIB
    text = TEXT * 30_000
    assert bytes(server.call("values", "echo-bytes", value=text)) == text.encode()


def test_a_result_above_the_limit_is_refused(server):
    # JSON takes six bytes for each NUL.
    zeros = f"""(component
      (core module $main (memory (export "memory") 192)
        (func (export "zeros") (result i32) (i64.store (i32.const 0) (i64.const {11 * MIB << 32 | 8})) (i32.const 0)))
      (core instance $main (instantiate $main))
      (func (export "zeros") (result string) (canon lift (core func $main "zeros") (memory $main "memory"))))"""
    server.deploy("zeros", wasm_tools("parse", "-", stdin=zeros.encode()))
    reply = server.try_call("zeros", "zeros")
    assert reply.status != 200
    assert "the result is larger than the limit" in reply.error


def test_types_at_the_limits_of_depth_and_width(server, tmp_path):
    def record(name, count):
        return f"record {name} {{ {', '.join(f'field{i}: option<u16>' for i in range(count))} }}"

    lists, long_name = 29, "a" * 300
    types = ["list<" * lists + "u8" + ">" * lists, "wide", "wider", "named"]
    declarations = [record("wide", 1024), record("wider", 1025), f"record named {{ {long_name}: u8 }}"]
    server.deploy("extremes", echo_component(tmp_path, declarations, types))

    deep = json.loads("[" * lists + "1,2" + "]" * lists)
    wide = {f"field{i}": i for i in reversed(range(1024))}
    assert try_echo(server, "extremes", 0, deep).value == [deep, 7]
    assert try_echo(server, "extremes", 1, wide).value == [wide, 7]
    assert "a record of 1025 fields cannot be passed as JSON" in try_echo(server, "extremes", 2, wide).error
    assert try_echo(server, "extremes", 3, {long_name: -1}).error.endswith("aaa...': out of range for u8 (0 to 255)")


class RandomTypes:
    """Each method gives a type's WIT, and a function that makes a value of it in the form that replies have."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.declarations = []

    def any(self, depth):
        leaves = [self.integer, self.number, self.text, self.enum, self.flags]
        branches = [self.list, self.tuple, self.record, self.variant, self.option, self.result]
        return self.random.choice(leaves + branches * 2 if depth else leaves)(depth - 1)

    def declare(self, kind, members):
        name = f"t{len(self.declarations)}"
        self.declarations.append(f"{kind} {name} {{ {', '.join(members)} }}")
        return name

    def names(self, *counts):
        return [f"n{number}" for number in self.random.sample(range(1000), self.random.choice(counts))]

    def maybe(self, depth):
        return self.any(depth) if self.random.random() < 0.7 else (None, lambda: None)

    def integer(self, _):
        name, (low, high) = self.random.choice(list(INTEGERS.items()))
        return name, lambda: self.random.choice([low, high, self.random.randint(low, high)])

    def number(self, _):
        return self.random.choice(
            [
                ("bool", lambda: self.random.random() < 0.5),
                ("f32", lambda: self.random.randint(-99999, 99999) / 100),
                ("f64", lambda: struct.unpack("d", struct.pack("Q", self.random.randrange(0x7FF << 52)))[0]),
            ]
        )

    def text(self, _):
        return self.random.choice(
            [
                ("char", lambda: self.random.choice(TEXT)),
                ("string", lambda: "".join(self.random.choices(TEXT, k=self.random.randrange(20)))),
            ]
        )

    def enum(self, _):
        names = self.names(1, 3, 256, 257)
        return self.declare("enum", names), lambda: self.random.choice(names)

    def flags(self, _):
        names = self.names(1, 8, 9, 16, 17, 32)
        return self.declare("flags", names), lambda: [name for name in names if self.random.random() < 0.5]

    def list(self, depth):
        wit, make = self.any(depth)
        return f"list<{wit}>", lambda: [make() for _ in range(self.random.randrange(4))]

    def option(self, depth):
        wit, make = self.any(depth)
        return f"option<{wit}>", lambda: make() if self.random.random() < 0.7 else None

    def tuple(self, depth):
        parts = [self.any(depth) for _ in self.names(1, 2, 4)]
        return f"tuple<{', '.join(wit for wit, _ in parts)}>", lambda: [make() for _, make in parts]

    def record(self, depth):
        fields = {name: self.any(depth) for name in self.names(1, 2, 5)}
        wit = self.declare("record", [f"{name}: {wit}" for name, (wit, _) in fields.items()])
        return wit, lambda: {name: fields[name][1]() for name in self.random.sample(list(fields), len(fields))}

    def one_of(self, cases):
        name = self.random.choice(list(cases))
        return {name: cases[name][1]()}

    def variant(self, depth):
        cases = {name: self.maybe(depth) for name in self.names(1, 2, 5)}
        wit = self.declare("variant", [f"{name}({wit})" if wit else name for name, (wit, _) in cases.items()])
        return wit, lambda: self.one_of(cases)

    def result(self, depth):
        cases = {"ok": self.maybe(depth), "err": self.maybe(depth)}
        ok, err = cases["ok"][0], cases["err"][0]
        wit = f"result<{ok or '_'}, {err}>" if err else f"result<{ok}>" if ok else "result"
        return wit, lambda: self.one_of(cases)


@pytest.mark.parametrize("seed", range(4))
def test_random_values_of_random_types_come_back(server, tmp_path, seed):
    generator = RandomTypes(seed)
    types = [generator.any(depth=4) for _ in range(25)]
    server.deploy("random", echo_component(tmp_path, generator.declarations, [wit for wit, _ in types]))
    with server.connect() as connection:
        for index, (wit, make) in enumerate(types):
            for _ in range(10):
                value = make()
                reply = connection.exchange(call_request("random", f"echo{index}", value=value, padding=[7] * 17))
                assert reply.value == [value, 7], wit


def schema_of(server, app):
    document = server.exchange(http.request("GET", f"/rpc/{app}/schema")).ok()
    assert document["status"] == "schema"
    return document["schema"]


def kind(name, **parts):
    return {"kind": name, **parts}


def members(**types):
    return [{"name": name.replace("_", "-"), **({"type": wit} if wit else {})} for name, wit in types.items()]


def unary(name, wit):
    return {"name": name, "params": members(value=wit), "results": members(ret0=wit)}


def test_the_schema_describes_every_type(server):
    string, pair = kind("string"), kind("tuple", elements=[kind("f32"), kind("u64")])
    fields = members(sku=string, count=kind("u8"), net_cents=kind("s64"), note=kind("option", inner=string))
    numbers = members(small=kind("u8"), single=kind("f32"), wide=kind("s64"), double=kind("f64"))
    expected = {
        **{name: kind(name) for name in [*INTEGERS, "bool", "f32", "f64", "char", "string"]},
        "bytes": kind("list", element=kind("u8")),
        "enum": kind("enum", names=["red", "green", "dark-blue"]),
        "flags": kind("flags", names=["read", "write", "run-as-owner"]),
        "record": kind("record", fields=fields),
        "variant": kind("variant", cases=members(empty=None) + numbers + members(text=string, pair=pair)),
        "result": kind("result", ok=kind("u32"), err=string),
        "bare-result": kind("result"),
    }
    schema = schema_of(server, "values")
    functions = {function["name"]: function for function in schema["functions"]}
    for name, wit in expected.items():
        assert functions[f"echo-{name}"] == unary(f"echo-{name}", wit)
    assert functions["nothing"] == {"name": "nothing", "params": [], "results": []}
    assert (schema["name"], schema["hostname"]) == ("values", "values")
    assert schema["interfaces"] == [
        {"name": "test:values/versioned@1.2.3", "functions": [unary("double", kind("u32"))]},
        {"name": "plain", "functions": [unary("negate", kind("s32"))]},
    ]


def test_the_schema_leaves_out_empty_arrays_and_functions_with_resources(server):
    assert "interfaces" not in schema_of(server, "neighbour")
    schema = schema_of(server, "notebook")
    assert "functions" not in schema
    assert [function["name"] for function in schema["interfaces"][0]["functions"]] == ["count"]


def test_a_function_with_resources_is_refused(server):
    assert server.call("notebook", "test:notebook/pages@0.3.1/count") == 0
    reply = server.try_call("notebook", "test:notebook/pages@0.3.1/[constructor]page", title="a")
    assert reply.status == 400
    assert "resource" in reply.error


def test_a_composed_component_passes_strings_and_resources_inside(server):
    assert "test:notebook/pages" in server.try_deploy("diarist").error
    server.deploy("diarist", wasm_tools("compose", paths.guest("diarist"), "-d", paths.guest("notebook")))
    assert server.call("diarist", "write", title="Día 1:", words=["😀", "", TEXT]) == [f"Día 1: 😀  {TEXT}", 1, 0]


UTF16_TAG = 1 << 31
ENCODED_TEXTS = ["", "plain", "café ÿ\n", "é then € later", TEXT, "é\n" * 50_000, "é\n" * 50_000 + "😀"]


def as_utf16(text):
    data = text.encode("utf-16-le")
    return list(data), len(data) // 2


def as_latin1_or_utf16(text):
    if max(text, default="") <= "ÿ":
        return list(text.encode("latin-1")), len(text)
    data, length = as_utf16(text)
    return data, length | UTF16_TAG


@pytest.mark.parametrize(("encoding", "encode"), [("utf16", as_utf16), ("latin1", as_latin1_or_utf16)])
def test_strings_are_transcoded_for_the_guest(server, encoding, encode):
    for text in ENCODED_TEXTS:
        data, length = encode(text)
        assert server.call("encodings", f"outside-{encoding}", bytes=data, length=length) == text
        for ensure_ascii in (True, False):
            body = json.dumps({"text": text}, ensure_ascii=ensure_ascii).encode()
            assert post(server, f"inside-{encoding}", body, app="encodings").value == [data, length]


@pytest.mark.parametrize(("data", "length"), [([0x3D, 0xD8], 1), ([0, 0xDE, 0x41, 0], 2), ([], 2**30)])
def test_a_broken_utf16_result_fails_the_call(server, data, length):
    reply = server.try_call("encodings", "outside-utf16", bytes=data, length=length)
    assert reply.status == 500
    assert reply.error.startswith("call failed:")


@pytest.mark.parametrize("version", ["@1.2.3", "@1.0.0", ""])
def test_an_exported_interface_answers_to_compatible_versions(server, version):
    assert server.call("values", f"test:values/versioned{version}/double", value=21) == 42


@pytest.mark.parametrize("path", ["test:values/versioned@2.0.0/double", "double", "plain/double", "negate"])
def test_other_names_find_no_function(server, path):
    assert server.call("values", "plain/negate", value=21) == -21
    assert server.try_call("values", path, value=21).status == 404


def test_imports_link_by_semver(server):
    def fetcher_importing(version):
        return paths.guest("fetcher").read_bytes().replace(b"/https@0.1.0", b"/https@" + version)

    server.deploy("patched", fetcher_importing(b"0.1.7"))
    assert "https://" in server.call("patched", "get", url="ftp://upstream.test/")["err"]
    refusal = server.try_deploy("patched", fetcher_importing(b"0.2.0"))
    assert refusal.status == 400
    assert "privasys:enclave-os/https@0.2.0" in refusal.error
