"""The limits of a server, its requests, its tenants, and apps' calls."""

from dataclasses import replace

from cryptography import x509
from edges import TINY, edge, sized
from guarding import with_section

from harness import components, http
from harness.relay import Relay
from harness.tenants import Tenant
from harness.units import KIB, MIB

ENVELOPE = b'{"status":"ok","returns":[{"type":"string","value":""}]}'


def greet(rig, body):
    return rig.send("POST", "/rpc/hello/hello", body)


@edge("Memory budget", "16 MiB", None, "the least is 16 MiB", step=-1)
def least_budget(rig, size):
    return rig.try_start(memory=size)


@edge("Memory budget", "64 GiB", None, "the most is 64 GiB", is_costly=True)
def largest_budget(rig, size):
    return rig.try_start(memory=size)


@edge("An app's claims", "4 KiB", None, "larger than the limit of 4096")
def server_names(rig, size):
    leaf = rig.fixture("attesting")(rig.server).leaf
    usual = leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    room = size - sum(len(f"{name.value}\n") for name in usual)
    names = [f"{i:02}.test".rjust(49, "n") for i in range(room // 50 - 1)]
    names.append("last".ljust(49 + room % 50 - 41, "t") + "." + "x" * 40)
    return rig.try_start(server_name=names)


@edge("The server's durations", "24 hours", None, "86400001ms is too large; the most is 86400 s")
def client_timeout(rig, millis):
    return rig.try_start(client_timeout=f"{millis}ms")


@edge("Tenants", "1,024", 413, "there are 1024 tenants", is_costly=True)
def tenants(rig, count):
    server = rig.start_server(memory="256M")
    for i in range(count - 2):  # the operator is one
        server.add_tenant(f"tenant-{i}")
    return server.manage("PUT", "/v1/tenants/last", {"id": Tenant("last", bytes(32)).id})


@edge("Head", "32 KiB", 431, "the head is larger than the limit")
def head_bytes(rig, size):
    return rig.server.exchange(sized(size, lambda n: http.request("GET", "/healthz", None, {"Note": "x" * n})))


@edge("Head", "128", 431, "more headers than the limit")
def headers(rig, count):
    return rig.server.exchange(http.request("GET", "/healthz", None, {f"h{i}": 1 for i in range(count - 1)}))


def _greet_in_chunks(rig, chunks):
    return rig.server.exchange(
        http.request("POST", "/rpc/hello/hello", None, {"Transfer-Encoding": "chunked"}) + chunks
    )


@edge("Chunk extensions", "32 KiB", 431, "chunk extensions or trailers are larger than the limit of 32768")
def chunk_extension(rig, size):
    between = b"\r\n1;".ljust(size - 2, b"x") + b"\r\n"
    return _greet_in_chunks(rig, b'd\r\n{"name":"you"' + between + b"}\r\n0\r\n\r\n")


@edge("Chunk extensions", "32 KiB", 431, "chunk extensions or trailers are larger than the limit of 32768")
def trailers(rig, size):
    return _greet_in_chunks(rig, b'e\r\n{"name":"you"}' + b"\r\n0\r\nNote: ".ljust(size - 4, b"x") + b"\r\n\r\n")


@edge("Body of a call", "16 MiB", 413, "larger than the limit of 16777216")
def call_body(rig, size):
    return greet(rig, b'{"name":"you"}'.ljust(size))


@edge("Body of a management request", "32 KiB", 413, "larger than the limit of 32768")
def management_body(rig, size):
    return rig.send("PUT", "/v1/tenants/operator/limits", b"{}".ljust(size))


@edge("Name of an app", "63", 400, "63")
def app_name(rig, size):
    return rig.server.try_deploy("a" * size, TINY)


@edge("Name of an app", "63", 400, "63")
def tenant_name(rig, size):
    return rig.server.manage("PUT", f"/v1/tenants/{'t' * size}", {"id": f"{size:064x}"})


@edge("Name of an app", "63", 400, "63")
def collection_name(rig, size):
    return rig.send("PUT", f"/v1/docs/{'c' * size}")


@edge("Name of a function", "1,023", 404, "1023")
def function_name(rig, size):
    rig.deploy(components.exporting(["f" * size])).ok()
    return rig.server.try_call(rig.name, "f" * size)


@edge("A value in a query", "8 KiB", 400, "longer than 8192 bytes")
def query_value(rig, size):
    return rig.deploy(permissions='{"version":1}'.ljust(size))


@edge("Nesting of JSON", "64", 400, "nests more than 64 deep")
def json_depth(rig, depth):
    return greet(rig, b'{"name":"you","extra":%b}' % (b"[" * (depth - 1) + b"]" * (depth - 1)))


@edge("A JSON number", "512", 400, "more than 512 characters")
def json_number(rig, size):
    return greet(rig, b'{"name":"you","extra":%b}' % (b"1" * size))


@edge("A result as JSON", "64 MiB", 500, "the result is larger than the limit", is_costly=True)
def result_bytes(rig, size):
    server = rig.start_server(memory="512M")
    server.deploy("neighbour")
    return server.try_call("neighbour", "produce", bytes=size - len(ENVELOPE))


def _set_limit(rig, name, value):
    return rig.server.manage("PUT", f"/v1/tenants/{rig.tenant.name}/limits", {name: value})


@edge("Share of time", "100", 400, "from 1 to 100")
def weight(rig, value):
    return _set_limit(rig, "weight", value)


@edge("The highest ceilings", "1,000,000", 400, "from 1 to 1000000")
def highest_ceiling(rig, value):
    return _set_limit(rig, "max_calls", value)


@edge("Apps, `--max-apps`", "1,024", 413, "already has 1024 apps", adds_one=True, is_costly=True)
def apps(rig, number):
    return rig.server.try_deploy(f"app-{number}", TINY, rig.tenant)


def _ceiling(row, stated, setting):
    def attempt(rig, value):
        return rig.deploy(**{setting: value})

    attempt.__name__ = f"ceiling_of_{setting}"
    edge(row, stated, 400, f"ceiling of {stated.replace(',', '')}")(attempt)


_ceiling("Calls at once", "4,096", "max_calls")
_ceiling("Outbound connections", "4,096", "max_connections")
_ceiling("Handles of a call", "65,536", "max_handles")
_ceiling("Table elements of a call", "200,000", "max_table_elements")


@edge("Handles of a call", "16,384", 500, "too many handles")
def handles(rig, count):
    return rig.server.try_call("hoarder", "make-handles", count=count)


@edge("Table elements of a call", "100,000", None, "-1")
def table_elements(rig, count):
    before = rig.server.call("hoarder", "grow-table", entries=count - 1)
    return None if before == 1 else str(before)


@edge("Pollables in one", "16,384", 500, "the limit is 16384")
def pollables(rig, count):
    return rig.server.try_call("poller", "poll-many", count=count)


@edge("Patterns in an allow-list", "64", 413, "more hosts than the limit of 64")
def allowed_hosts(rig, count):
    return rig.deploy(allow_host=[f"host-{i}.test" for i in range(count)])


@edge("Upload", "64 MiB", 413, f"larger than the limit of {64 * MIB}", is_costly=True)
def upload(rig, size):
    component = rig.folder / "tiny.wasm"
    component.write_bytes(TINY)
    return rig.deploy(sized(size, lambda n: with_section(b"\1" + bytes(n), component)))


@edge("A component's plan", "1 MiB", 400, "plan is larger than the limit of 1048576", step=KIB)
def plan_bytes(rig, size):
    """The names are all of the plan but for less than 1 KiB."""
    share, rest = divmod(size - KIB, 16)
    return rig.deploy(components.exporting(f"f{i}".ljust(share + rest * (i == 0), "x") for i in range(16)))


@edge("A quote: its size", "16 KiB", 503, "larger than the limit of 16384")
def own_quote_bytes(rig, size):
    """Zeros may follow a quote."""
    with (
        Relay(rig.new_folder(), rig.server.platform) as relay,
        rig.fixture("running_server")(**relay.server_options) as server,
    ):
        asked = set()
        relay.hooks["QUOTE"] = lambda _, message: asked.add(message.id) or message
        relay.hooks["DONE"] = lambda _, done: replace(
            done, payload=done.payload.ljust(size * (done.id in asked), b"\0")
        )
        client = rig.fixture("attesting")(server)
        client.ask("challenge")
        return client.read_reply()
