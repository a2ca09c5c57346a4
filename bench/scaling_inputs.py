"""Each kind of input whose size a user chooses. Preparing one gives the work to measure."""

import itertools
import json
import random
import string
from collections.abc import Callable
from dataclasses import dataclass

from harness import components, filer, http
from harness.client import Connection, call_request
from harness.documents import Collection
from harness.filer import Step
from harness.keeper import Bucket, Value
from harness.server import Server
from harness.units import KIB, MIB
from harness.upstream import Upstream

GUESTS = ["hello", "neighbour", "values", "hoarder", "poller", "printer", "fetcher", "gateway", "filer", "keeper"]
NUMBERS = itertools.count(1)

Work = Callable[[], object]


@dataclass(frozen=True)
class Stage:
    server: Server
    upstream: Upstream
    connection: Connection

    def sending(self, request: bytes) -> Work:
        def work() -> None:
            reply = self.connection.send(request).read_whole_reply()
            assert reply.status == 200, reply
            assert b'"value":{"err"' not in reply.body[:100], reply

        return work

    def calling(self, app: str, function: str, /, **arguments: object) -> Work:
        return self.sending(call_request(app, function, **arguments))

    def ignoring(self, value: object) -> Work:
        return self.calling("hello", "hello", extra=value, name="you")

    def fetching(self, response: bytes) -> Work:
        return self.calling("fetcher", "get", url=self.upstream.route(response).url)

    def collection(self, documents: dict[str, bytes]) -> Collection:
        collection = Collection(self.server, f"shelf-{next(NUMBERS)}").create()
        collection.put_many(documents)
        return collection

    def deploying(self, make: Callable[[int], bytes]) -> Work:
        """Each time with another number, so that the code cache has nothing to give."""
        return lambda: self.server.deploy("compiled", make(next(NUMBERS)))


@dataclass(frozen=True)
class Input:
    name: str
    size: int
    prepare: Callable[[Stage, int], Work]
    compiles: bool = False


def chunks(stage: Stage, count: int) -> Work:
    head = http.request("POST", "/rpc/hello/hello", None, {"Transfer-Encoding": "chunked"})
    return stage.sending(head + http.chunked([b'{"name":"you"}', *[b" "] * count]))


def pipelined(stage: Stage, count: int) -> Work:
    def work() -> None:
        stage.connection.send(http.request("GET", "/healthz") * count)
        for _ in range(count):
            stage.connection.read_reply().ok()

    return work


def headers(stage: Stage, count: int) -> Work:
    return stage.sending(http.request("GET", "/apps/gateway/", None, {f"h{i}": "x" * 20 for i in range(count)}))


def control_members(stage: Stage, count: int) -> Work:
    body = json.dumps({f"m{i}": 0 for i in range(count)}, separators=(",", ":")).encode()
    request = http.request("POST", "/v1/state/recover", body, stage.server.authorization())
    return lambda: stage.connection.exchange(request).json


def files(stage: Stage, *steps: Step) -> Work:
    def work() -> None:
        assert not any(line.startswith("E") for line in filer.run(stage.server, "filer", *steps))

    return work


def making_files(stage: Stage, count: int) -> Work:
    def work() -> None:
        files(stage, *_puts(f"made-{next(NUMBERS)}", count))()

    return work


def _puts(folder: str, count: int) -> list[Step]:
    return [Step("put", f"{folder}/{i}") for i in range(count)]


def listing_files(stage: Stage, count: int) -> Work:
    files(stage, *_puts(f"listed-{count}", count))()
    return files(stage, Step("list", f"listed-{count}"))


def deep_path(stage: Stage, depth: int) -> Work:
    files(stage, Step("put", "d/" * depth + "file"))()
    return files(stage, Step("stat", "d/" * depth + "file"))


def _filled_bucket(stage: Stage, count: int) -> Bucket:
    bucket = Bucket(stage.server, name=str(next(NUMBERS)))
    bucket.fill({str(i): Value("x", 20) for i in range(count)}, batch=256)
    return bucket


def _documents(count: int) -> dict[str, bytes]:
    return {str(i): b"some text\n" for i in range(count)}


def searching(stage: Stage, documents: dict[str, bytes], pattern: str) -> Work:
    collection = stage.collection(documents)
    collection.search(pattern)
    return lambda: collection.try_search(pattern).whole()


def compiling_patterns(stage: Stage, count: int) -> Work:
    collection = stage.collection(_documents(1))

    def work() -> None:
        chance = random.Random(next(NUMBERS))
        collection.search(*("".join(chance.choices(string.ascii_lowercase, k=9)) for _ in range(count)))

    return work


def listing_apps(stage: Stage, count: int) -> Work:
    tenant = stage.server.add_tenant(f"owner-{count}")
    for i in range(count):
        stage.server.deploy(f"app-{count}-{i}", components.generate(1), tenant)
    return stage.sending(http.request("GET", "/v1/apps", None, stage.server.authorization(tenant)))


def listing_tenants(stage: Stage, count: int) -> Work:
    for _ in range(count - len(stage.server.metrics()["tenants"])):
        stage.server.add_tenant(f"tenant-{next(NUMBERS)}")
    return stage.sending(http.request("GET", "/v1/tenants", None, stage.server.authorization()))


def exports(stage: Stage, count: int) -> Work:
    return stage.deploying(lambda number: components.exporting(f"f{number}x{i}" for i in range(count)))


def schema(stage: Stage, count: int) -> Work:
    stage.server.deploy("wide", components.exporting(f"f{i}" for i in range(count)))
    return stage.sending(http.request("GET", "/rpc/wide/schema"))


ITEM = {"sku": "a", "count": 1, "net-cents": 2, "note": None}
ORDER: dict[str, object] = {
    "first": ITEM,
    "shapes": [],
    "outcome": {"ok": []},
    "rights": None,
    "grid": [],
    "mark": ["a", True, 1],
}
CHUNKED = http.head("HTTP/1.1 200 OK", {"Transfer-Encoding": "chunked"})

INPUTS = [
    Input("JSON: bytes of a string", MIB, lambda s, n: s.calling("neighbour", "swallow", text="x" * n)),
    Input("JSON: escapes", 100_000, lambda s, n: s.calling("values", "echo-string", value="é\n" * (n // 2))),
    Input("JSON: numbers", 50_000, lambda s, n: s.calling("neighbour", "sum", numbers=list(range(n)))),
    Input("JSON: strings, both ways", 10_000, lambda s, n: s.calling("values", "echo-strings", value=["a"] * n)),
    Input(
        "JSON: records, both ways",
        2000,
        lambda s, n: s.calling("values", "echo-order", value=ORDER | {"items": [ITEM] * n}),
    ),
    Input(
        "JSON: unknown members",
        10_000,
        lambda s, n: s.calling("hello", "hello", **{f"m{i}": i for i in range(n)}, name="you"),
    ),
    Input("JSON: values 60 deep", 1000, lambda s, n: s.ignoring([json.loads("[" * 60 + "]" * 60)] * n)),
    Input("JSON: members for management", 300, control_members),
    Input("Headers, to a web app", 12, headers),
    Input("Chunks of a request", 10_000, chunks),
    Input("Pipelined requests", 100, pipelined),
    Input("Bytes of a result", MIB, lambda s, n: s.calling("neighbour", "produce", bytes=n)),
    Input("Bytes of a fetch", MIB, lambda s, n: s.fetching(http.response(bytes(n)))),
    Input("Chunks of a fetch", 10_000, lambda s, n: s.fetching(CHUNKED + http.chunked([b"x"] * n))),
    Input("Handles", 6000, lambda s, n: s.calling("hoarder", "make-handles", count=n)),
    Input("Pollables", 1600, lambda s, n: s.calling("poller", "race", nanos=[0] + [10**12] * (n - 1))),
    Input("Lines of output", 5000, lambda s, n: s.calling("printer", "print", text="line", times=n)),
    Input("Files made in a directory", 300, making_files),
    Input("Directory entries listed", 300, listing_files),
    Input("Directories in a path", 100, deep_path),
    Input("Bytes of a file", MIB, lambda s, n: files(s, Step("put", "large", size=n))),
    Input("Keys written", 1000, lambda s, n: lambda: _filled_bucket(s, n)),
    Input("Keys listed", 1000, lambda s, n: _filled_bucket(s, n).pages),
    Input("Documents stored", 500, lambda s, n: lambda: s.collection(_documents(n))),
    Input("Documents listed", 1000, lambda s, n: s.collection(_documents(n)).sizes),
    Input("Documents searched", 1000, lambda s, n: searching(s, _documents(n), "text")),
    Input("Matching lines", 20_000, lambda s, n: searching(s, {"a": b"some text\n" * n}, "te+xt")),
    Input("Bytes of a line that matches all over", 200 * KIB, lambda s, n: searching(s, {"a": b"a" * n}, "a+")),
    Input("Tenants listed", 30, listing_tenants),
    Input("Apps listed", 20, listing_apps),
    Input("Exports in a schema", 400, schema),
    Input("Compiling: patterns", 500, compiling_patterns, compiles=True),
    Input("Compiling: exports", 400, exports, compiles=True),
    Input(
        "Compiling: bytes of code",
        30 * KIB,
        lambda s, n: s.deploying(lambda number: components.generate(number, code_bytes=n)),
        compiles=True,
    ),
    Input(
        "Compiling: bytes of data",
        MIB,
        lambda s, n: s.deploying(lambda number: components.generate(number, data=b"\xa5" * n)),
        compiles=True,
    ),
]
