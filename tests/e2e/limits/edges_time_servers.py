"""The limits on time servers. A real one answers, so that the server starts, and a scripted one is asked after it."""

import contextlib
import re
import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor

import credentials
from edges import edge, wait_edge

from harness.clocks import Chrony
from harness.polling import PATIENCE_S, wait_until

NO_COOKIE = "lacks"


def _options(rig, others=()):
    authority = rig.fixture("authority")
    chrony = rig.cleanup.enter_context(Chrony(rig.new_folder(), authority.issue()))
    return {"time_server": [chrony.address, *others], "time_ca": authority.pem_file}


@edge("Time servers", "5", None, "more than the limit of 5 servers")
def time_servers(rig, count):
    refusing = [rig.bind(socket.SOCK_STREAM).getsockname()[1] for _ in range(count - 1)]
    return rig.try_start(**_options(rig, [f"127.0.0.1:{port}" for port in refusing]))


@edge("Time servers", "16", None, "more than the limit of 16 certificates")
def time_roots(rig, count):
    options = _options(rig)
    others = b"".join(credentials.self_signed(f"Root {i}").chain_bytes() for i in range(count - 1))
    (rig.folder / "roots.pem").write_bytes(others + options["time_ca"].read_bytes())
    return rig.try_start(**options | {"time_ca": rig.folder / "roots.pem"})


@edge("Time servers", "10 ms", None, "--time-interval", step=-1)
def shortest_interval(rig, millis):
    return rig.try_start(**_options(rig), time_interval=f"{millis}ms")


@edge("Time servers", "1 hour", None, "--time-interval")
def longest_interval(rig, millis):
    return shortest_interval(rig, millis)


def _record(kind, body=b""):
    return struct.pack("!HH", kind, len(body)) + body


def _response(*records):
    """With NTPv4 and AES-SIV (RFC 8915, 4.1)."""
    return b"".join([_record(0x8001, b"\0\0"), _record(0x8004, b"\0\x0f"), *records, _record(0x8000)])


def _complaint_about(rig, response, *, exchange_ms=0, round_trip_ms=None):
    """What the log says of a server whose key exchange gives response(record that names its NTP port)."""
    listener, ntp = rig.bind(socket.SOCK_STREAM), rig.bind(socket.SOCK_DGRAM)
    listener.listen()
    port = listener.getsockname()[1]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(rig.fixture("authority").issue())
    context.set_alpn_protocols(["ntske/1"])
    clock = rig.stopped_clock()

    def serve():
        plain, _ = listener.accept()
        plain.settimeout(PATIENCE_S)
        with context.wrap_socket(plain, server_side=True) as tls, contextlib.suppress(OSError):
            tls.recv(1024)
            clock.advance(exchange_ms)
            tls.sendall(response(_record(0x8007, ntp.getsockname()[1].to_bytes(2))))
            tls.recv(1)
        if round_trip_ms is not None:
            _, asker = ntp.recvfrom(2048)
            clock.advance(round_trip_ms)
            ntp.sendto(b"no packet", asker)

    with ThreadPoolExecutor() as threads:
        served = threads.submit(serve)
        server = rig.start_server(enclave_path=clock.program, **_options(rig, [f"127.0.0.1:{port}"]))
        served.result()
    wait_until(lambda: f"port {port}: " in server.log, "the log names the time server")
    return re.findall(f"port {port}: (.*)", server.log)[0]


@edge("A time server's key exchange", "64 KiB", None, "larger than the limit of 65536", then_fails=NO_COOKIE)
def key_exchange_bytes(rig, size):
    return _complaint_about(rig, lambda _: _response(_record(0x4000, bytes(size - 4 - len(_response())))))


@wait_edge("A time server's key exchange", "5 s", None, "deadline", then_fails=NO_COOKIE)
def key_exchange_time(rig, millis):
    return _complaint_about(rig, lambda _: _response(), exchange_ms=millis)


@edge("A time server's key exchange", "256", None, "from 1 to 256", then_fails="stray")
def cookie_bytes(rig, size):
    return _complaint_about(rig, lambda _: _response(_record(5, bytes(size))) + b"?")


@wait_edge("A time server's key exchange", "1 s", None, "no reply came within 1000 ms", then_fails="reply")
def round_trip(rig, millis):
    return _complaint_about(rig, lambda port: _response(_record(5, bytes(32)), port), round_trip_ms=millis)
