"""The host sees only ciphertext."""

import contextlib
import random
import select
import socket
import threading
from collections import defaultdict

from helpers import body_of, fetch_request

from harness import components, http, paths
from harness.client import Connection, call_request, dial
from harness.units import KIB

SECRETS = {
    name: f"{name}-{random.Random(name).randbytes(8).hex()}"
    for name in ["app", "argument", "path", "header", "upload", "download", "module", "output"]
}


@contextlib.contextmanager
def tapped(port, recordings):
    """Gives a port that forwards one connection to `port`, and adds a recording of each direction."""

    def forward():
        with listener.accept()[0] as near, dial(port) as far, contextlib.suppress(ConnectionError):
            directions = {near: (far, bytearray()), far: (near, bytearray())}
            recordings.extend(recording for _, recording in directions.values())
            while data := (source := select.select(directions, [], [])[0][0]).recv(64 * KIB):
                target, recording = directions[source]
                recording += data
                target.sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=forward, daemon=True).start()
        yield listener.getsockname()[1]


def ring_recordings(relay):
    """Each stream is joined up, so that nothing hides by being split over two messages."""
    streams = defaultdict(bytearray)
    for link in relay.links:
        for sender, message in link.messages:
            streams[link, sender, message.kind, message.id] += message.payload
    return list(streams.values())


def pieces(module):
    """Samples from all over a module that are too varied to turn up by chance."""
    samples = (module[at : at + 24] for at in range(0, len(module), 512))
    return [sample for sample in samples if len(set(sample)) >= 12]


def test_nothing_that_the_host_handles_holds_plaintext(relayed, upstream):
    server, relay = relayed()
    tenant, sockets = server.add_tenant("acme"), []
    route = upstream.route(http.response(SECRETS["download"].encode() * 5000), path=f"/{SECRETS['path']}")
    modules = {name: paths.guest(name).read_bytes() for name in ["hello", "relay", "printer"]}
    modules[SECRETS["app"]] = components.generate(7, code_bytes=8 * KIB, data=SECRETS["module"].encode() * 5000)

    with tapped(server.port, sockets) as inbound, tapped(upstream.port, sockets) as outbound:
        client = Connection(inbound, server.tls)
        for name, module in modules.items():
            client.exchange(server.deploy_request(name, module, tenant)).ok()
        assert client.exchange(call_request(SECRETS["app"], "answer")).value == 7
        assert SECRETS["argument"] in client.exchange(call_request("hello", "hello", name=SECRETS["argument"])).value
        client.exchange(call_request("printer", "print", text=SECRETS["output"], times=10)).ok()
        url = f"https://upstream.test:{outbound}{route.path}"
        request = fetch_request(url, "post", [("Note", SECRETS["header"])], body=SECRETS["upload"] * 5000)
        assert SECRETS["download"].encode() in body_of(
            client.exchange(call_request("relay", "fetch", request=request)).value
        )
        client.close()

    places = {
        "sockets": sockets,
        "rings": ring_recordings(relay),
        "slots": [content for link in relay.links for content in link.slot_contents],
        "shared memory": [bytes(link.enclave.memory) for link in relay.links],
        "files": [path.read_bytes() for path in server.data.rglob("*") if path.is_file()],
    }
    seen = {place: b"".join(recordings) for place, recordings in places.items()}

    # The recordings are real: they are large enough to hold the modules, and show what a host is meant to know.
    assert len(relay.links) == 1 + len(modules)
    assert all(len(recorded) > sum(map(len, modules.values())) for recorded in seen.values())
    assert b"upstream.test" in seen["rings"]

    needles = [text.encode() for text in [*SECRETS.values(), tenant.token, "/rpc/", "/v1/apps", "HTTP/1.1"]]
    needles += [
        b"\0asm\x0d\0\x01\0",
        b"\x7fELF\x02\x01",
        *(piece for module in modules.values() for piece in pieces(module)),
    ]
    seen["log"] = server.log.encode()
    # Trimming the runs of zeros in unused shared memory only makes the search quicker.
    seen = {place: recorded.replace(bytes(KIB), b"") for place, recorded in seen.items()}
    assert [(place, needle) for place, recorded in seen.items() for needle in needles if needle in recorded] == []
