"""What several test files say in the same way."""

import contextlib
import ssl

from harness import sanitizers
from harness.client import Connection, client_context
from harness.memory import PeakMemory, image_bytes
from harness.units import MIB

NOT_SENT = "(the request was not sent)"
MAYBE_PROCESSED = "(the request may have been processed)"

# More rounds of the neighbour's `spin` than any test lives to see, and enough fuel for them.
FOREVER = 2**62
AMPLE_FUEL = 10**13


def assert_serving(server):
    """Makes a new connection, so a handshake must get through as well as a call."""
    assert server.call("hello", "hello", name="you") == "Hello, you!"


def assert_refused(reply, status, words=""):
    assert reply.status == status, reply
    assert words in reply.error


def fetch_request(url, method="get", headers=(), **fields):
    """The argument of the relay guest's `fetch`. Underscores in further fields stand for hyphens."""
    return {"method": method, "url": url, "headers": headers} | {k.replace("_", "-"): v for k, v in fields.items()}


def fetch(server, url, *, app="relay", **request):
    """The WIT result of a fetch: {"ok": response} or {"err": text}."""
    return server.call(app, "fetch", request=fetch_request(url, **request))


def body_of(outcome):
    assert "ok" in outcome, outcome
    return bytes(outcome["ok"]["body"])


def assert_fetch_failed(outcome, words, ending):
    assert "err" in outcome, outcome
    assert words in outcome["err"]
    assert outcome["err"].endswith(ending)


def start_fetches(server, apps, route, count):
    """Returns once `count` calls, dealt in turn to these fetcher apps, have all reached the upstream."""
    reached = len(route.requests)
    calls = [server.start_call(apps[i % len(apps)], "get", url=route.url) for i in range(count)]
    route.wait_for_requests(reached + count)
    return calls


def deploy_copies(server, guest, count, tenant=None, **settings):
    names = [f"{guest}-{tenant.name if tenant else 'copy'}-{i}" for i in range(count)]
    for name in names:
        server.deploy(name, guest, tenant, **settings)
    return names


def statuses_fetched(calls):
    """Waits for calls of the fetcher, and gives the upstream's status, or the error, for each."""
    outcomes = [call.read_reply().value for call in calls]
    return [outcome["ok"]["status"] if "ok" in outcome else outcome["err"] for outcome in outcomes]


def tenant_metric(server, name):
    return {tenant["name"]: tenant[name] for tenant in server.metrics()["tenants"]}


@contextlib.contextmanager
def within_budget(server):
    """Asserts that, seen from outside, the enclave's memory stays within its budget."""
    with PeakMemory(server.enclave_pid) as peak:
        yield
    memory = server.metrics()["memory"]
    # Gramine copies the image, the C library and itself into anonymous memory, where `sim` maps files.
    code_bytes = 0 if server.platform == "sim" else image_bytes() + 5 * MIB
    # The sanitizer has memory of its own, so there only the ledger can be checked.
    assert sanitizers.ARE_ON or 0 < peak.bytes <= memory["budget_bytes"] + code_bytes
    assert 0 < memory["peak_bytes"] <= memory["budget_bytes"]


def connect_strictly(server):
    """A connection on which reading raises if the stream ends without close_notify."""
    context = client_context(server.ca_file)
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    connection = Connection(server.port, context)
    connection.socket.suppress_ragged_eofs = False
    return connection
