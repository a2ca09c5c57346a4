"""What the good tenants of the soak do. Each function prepares a chore, and returns one round of it.

A round takes its number, and raises unless every answer is the right one.
"""

import random
import re
from collections.abc import Callable

from bench.stage import Stage
from harness import components, filer, http
from harness.client import call_request
from harness.documents import Collection
from harness.filer import Step
from harness.keeper import Bucket, Value, summaries
from harness.tenants import Tenant
from harness.units import KIB

Round = Callable[[int], None]

# Data is overwritten in so many places, so that what is stored stops growing.
PLACES = 16
SIZES = [10, 300, 3 * KIB, 20 * KIB, 150 * KIB]
WORDS = ["amber", "basalt", "cedar", "dune", "ember", "fjord", "gorse", "heath"]
PATTERNS = ["fjord gorse", r"^amber .*heath$", r"(cedar|dune) ember \w+ dune"]


def _expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise AssertionError(f"expected {wanted!r:.200}, got {found!r:.200}")


def _value(number: int) -> Value:
    return Value(f"{number} ", SIZES[number % len(SIZES)])


def calls(stage: Stage, tenant: Tenant) -> Round:
    stage.server.deploy("hello", tenant=tenant)
    connection = stage.server.connect()
    return lambda n: _expect(connection.exchange(call_request("hello", "hello", name=str(n))).value, f"Hello, {n}!")


def new_connections(stage: Stage, tenant: Tenant) -> Round:
    stage.server.deploy("greeter", "hello", tenant)
    return lambda n: _expect(stage.server.call("greeter", "hello", name=str(n)), f"Hello, {n}!")


def web_requests(stage: Stage, tenant: Tenant) -> Round:
    stage.server.deploy("web", tenant=tenant)
    connection = stage.server.connect()

    def visit(number: int) -> None:
        reply = connection.send(http.request("GET", f"/apps/web/{number}")).read_whole_reply()
        _expect((reply.status, reply.body), (200, b"Hello from the enclave!\n"))

    return visit


def fetches(stage: Stage, tenant: Tenant) -> Round:
    stage.server.deploy("fetcher", tenant=tenant)
    connection = stage.server.connect()
    pages = [_value(i).contents for i in range(len(SIZES))]
    # Every other page ends its connection, so that some fetches reuse one and some dial.
    fields = [{}, {"Connection": "close"}]
    routes = [stage.upstream.route(http.response(page, fields=fields[i % 2])) for i, page in enumerate(pages)]

    def fetch(number: int) -> None:
        page, route = pages[number % len(pages)], routes[number % len(pages)]
        found = connection.exchange(call_request("fetcher", "get", url=route.url)).value
        route.requests.clear()
        _expect(found, {"ok": {"status": 200, "size": len(page), "preview": page[:200].decode()}})

    return fetch


def key_values(stage: Stage, tenant: Tenant) -> Round:
    stage.server.deploy("keeper", tenant=tenant)
    bucket, model = Bucket(stage.server), dict[str, Value]()

    def write_and_read(number: int) -> None:
        values = {f"{(number + i) % PLACES}": _value(number + i) for i in range(2)}
        bucket.set_many(values)
        model.update(values)
        doomed, older = f"{(number + 5) % PLACES}", f"{(number + 9) % PLACES}"
        bucket.call("delete", key=doomed)
        model.pop(doomed, None)
        keys = [*values, doomed, older]
        _expect(bucket.get_many(keys), summaries({key: model[key] for key in keys if key in model}))

    return write_and_read


def files(stage: Stage, tenant: Tenant) -> Round:
    stage.server.deploy("filer", tenant=tenant)

    def replace_and_read(number: int) -> None:
        value, path = _value(number), f"file-{number % PLACES}"
        write = [Step("open", "draft", "wct"), Step("write", text=value.seed, size=value.size), Step("close")]
        _expect(filer.run(stage.server, "filer", *write, Step("rename", "draft", path)), [""] * 4)
        read = [Step("open", path, "r"), Step("read", size=value.size + 1)]
        _expect(filer.run(stage.server, "filer", *read), ["", filer.summary(value.contents)])

    return replace_and_read


def documents(stage: Stage, tenant: Tenant) -> Round:
    collection = Collection(stage.server, "papers", tenant.token).create()
    counts: dict[str, dict[str, int]] = {pattern: {} for pattern in PATTERNS}

    def upload_and_search(number: int) -> None:
        rng, name = random.Random(number), f"paper-{number % PLACES}"
        text = "".join(" ".join(rng.choices(WORDS, k=8)) + "\n" for _ in range(100)) * rng.choice([1, 30])
        collection.put(name, text.encode())
        _expect(collection.get(name), text.encode())
        for pattern in PATTERNS:
            counts[pattern][name] = sum(bool(re.search(pattern, line)) for line in text.splitlines())
        pattern = PATTERNS[number % len(PATTERNS)]
        found = [document for document, *_ in collection.search(pattern).lines]
        _expect({each: found.count(each) for each in counts[pattern]}, counts[pattern])

    return upload_and_search


def redeploys(stage: Stage, tenant: Tenant) -> Round:
    def deploy_and_call(number: int) -> None:
        stage.server.deploy("changing", components.generate(number, code_bytes=2 * KIB), tenant)
        _expect(stage.server.call("changing", "answer"), number)

    return deploy_and_call


CHORES = {
    "shop": [calls, new_connections, web_requests, fetches],
    "ledger": [key_values, files],
    "archive": [documents, redeploys],
}
