"""Starts Cloister and its peers, each tuned as its own documentation advises."""

import hashlib
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from bench.peers.stage import LOAD_CPUS, SYSTEM_CPUS, Stage, pinned
from harness import http, paths, processes, projects
from harness.server import Server

NGINX = paths.BUILD / "deps/nginx/usr/sbin/nginx"
WASMTIME = paths.BUILD / "deps/wasmtime-cli/bin/wasmtime"
WORKERD = paths.BUILD / "deps/workerd/bin/workerd"
KEPT = paths.BUILD / "bench/peers"  # what takes minutes to build or compile
PAGE_BYTES = {"small": 100, "large": 1_300_000}

NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 4096; }}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    keepalive_requests 1000000000;
    open_file_cache max=16;
    upstream backend {{ server 127.0.0.1:{backend_port}; keepalive 64; keepalive_requests 1000000000; }}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {identity};
        ssl_certificate_key {identity};
        ssl_protocols TLSv1.3;
        ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
        ssl_conf_command NumTickets 1;
        location / {{ {location} }}
    }}
}}
"""
WORKERD_CONFIG = """
using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "main", worker = (
      modules = [(name = "worker.js", esModule = embed "worker.js")],
      compatibilityDate = "2025-01-01",
      globalOutbound = "upstream")),
    (name = "upstream", external = (
      address = "127.0.0.1:{upstream_port}",
      https = (certificateHost = "localhost", tlsOptions = (trustedCertificates = [embed "ca.pem"])))),
  ],
  sockets = [(
    name = "https", address = "127.0.0.1:{port}", service = "main",
    https = (tlsOptions = (keypair = (privateKey = embed "identity.pem", certificateChain = embed "identity.pem"))))]
);
"""


@dataclass(frozen=True)
class System:
    port: int
    ca_file: Path
    pids: list[int]
    server: Server | None = None  # if it is Cloister

    def cpu_seconds(self) -> float:
        """Of all its processes and threads, in the kernel too."""
        return sum(time.clock_gettime(processes.cpu_clock(pid)) for pid in self.pids)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _nginx(stage: Stage, location: str, backend_port: int | None = None, cpus: set[int] = SYSTEM_CPUS) -> System:
    folder, port = stage.folder(), _free_port()
    config = folder / "nginx.conf"
    config.write_text(
        NGINX_CONFIG.format(port=port, backend_port=backend_port or port, identity=stage.identity, location=location)
    )
    pid = stage.serve(port, NGINX, "-p", folder, "-c", config, "-e", "stderr", cpus=cpus)
    return System(port, stage.authority.pem_file, [pid])


def fixed_reply(stage: Stage, text: str) -> System:
    return _nginx(stage, f"return 200 '{text}';")


def upstream(stage: Stage) -> System:
    """Serves each of PAGE_BYTES under its name, on the load's cores."""
    folder = stage.folder()
    for name, size in PAGE_BYTES.items():
        (folder / name).write_bytes(b"x" * size)
    return _nginx(stage, f"root {folder};", cpus=LOAD_CPUS)


def wasmtime(stage: Stage, component: Path) -> System:
    compiled = KEPT / f"{component.stem}-{_digest(component, WASMTIME)}.cwasm"
    if not compiled.exists():
        print(f"compiling {component.name} for Wasmtime", file=sys.stderr)
        KEPT.mkdir(parents=True, exist_ok=True)
        subprocess.run([WASMTIME, "compile", component, "-o", compiled.with_suffix(".part")], check=True)
        compiled.with_suffix(".part").rename(compiled)
    port = _free_port()
    options = ["--allow-precompiled", "-Scli", "-Opooling-allocator", "--max-instance-reuse-count=1"]
    pid = stage.serve(port, WASMTIME, "serve", *options, f"--addr=127.0.0.1:{port}", compiled)
    proxy = _nginx(stage, 'proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection "";', port)
    return System(proxy.port, proxy.ca_file, [*proxy.pids, pid])


def workerd(stage: Stage, upstream_port: int | None = None) -> System:
    folder, port = stage.folder(), _free_port()
    shutil.copy(Path(__file__).with_name("worker.js"), folder)
    shutil.copy(stage.authority.pem_file, folder / "ca.pem")
    shutil.copy(stage.identity, folder / "identity.pem")
    config = folder / "config.capnp"
    config.write_text(WORKERD_CONFIG.format(port=port, upstream_port=upstream_port or port))
    return System(port, stage.authority.pem_file, [stage.serve(port, WORKERD, "serve", config)])


def start_server(stage: Stage, cpus: set[int] = SYSTEM_CPUS, **options: object) -> Server:
    with pinned(cpus):
        return stage.enter_context(Server(stage.folder(), memory="1G", **options))


def describe(server: Server) -> System:
    return System(server.port, server.ca_file, [server.process.pid, server.enclave_pid], server)


def cloister(stage: Stage, guest: str, copies: int = 1, cpus: set[int] = SYSTEM_CPUS) -> System:
    """With an example deployed as app-0, app-1 and so on."""
    server = start_server(stage, cpus, egress_ca=stage.authority.pem_file, allow_private_egress=True)
    with server.connect() as connection:
        for number in range(copies):
            connection.exchange(server.deploy_request(f"app-{number}", guest)).ok()
    return describe(server)


def language_hello(stage: Stage, language: str) -> Path:
    """The project of `cloister new`."""
    component = KEPT / f"hello-{language}.wasm"
    template = paths.ROOT / "sdk/templates" / language
    if not component.exists() or any(file.stat().st_mtime > component.stat().st_mtime for file in template.rglob("*")):
        print(f"building {component.name}", file=sys.stderr)
        KEPT.mkdir(parents=True, exist_ok=True)
        shutil.copy(projects.build(projects.new(stage.folder() / "app", language)), component)
    return component


def kept_cloister(stage: Stage, component: Path) -> System:
    """With the component as app-0, in a data folder that later runs use again for as long as the app answers."""
    data = KEPT / f"{component.stem}-{_digest(component)}.data"
    server = start_server(stage, data=data)
    try:
        is_ready = server.exchange(http.request("GET", "/apps/app-0/")).status == 200
    except TimeoutError:
        is_ready = False
    if not is_ready:
        print(f"compiling {component.name} for Cloister", file=sys.stderr)
        server.stop()
        shutil.rmtree(data)
        server = start_server(stage, data=data)
        projects.deploy(server, component, "--name", "app-0")
    return describe(server)
