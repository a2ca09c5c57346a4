"""A real `cloister serve`, and the ways to talk to it."""

import json
import os
import re
import select
import signal
import subprocess
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, cast
from urllib.parse import urlencode

from harness import http, paths, processes
from harness.client import Connection, Reply, call_request, client_context
from harness.polling import PATIENCE_S, wait_until
from harness.tenants import Tenant

Component = str | Path | bytes  # a guest's name, a file, or the bytes
AS_USERS_RUN_IT = {"no_restart": False, "drain_timeout": None}  # options that undo Server's own defaults


def plain_environment() -> dict[str, str]:
    """Ours, without the settings of whoever runs the tests."""
    for_builds = {"CLOISTER_CACHE", "CLOISTER_SKIP_APT"}
    return {name: value for name, value in os.environ.items() if name in for_builds or not name.startswith("CLOISTER_")}


def run_cli(
    *arguments: object, stdin: str = "", data: Path | None = None, variables: Mapping[str, object] | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs `cloister` to its end, whatever its status. `data` is the data folder of the server that it should use."""
    environment = plain_environment() | {name: str(value) for name, value in (variables or {}).items()}
    if data:
        environment["CLOISTER_DATA"] = str(data)
    command = [str(paths.CLOISTER), *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=environment, timeout=PATIENCE_S, check=False
    )


def _flags(options: dict[str, object]) -> list[str]:
    flags = []
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            if each is not None and each is not False:
                flags += [f"--{name.replace('_', '-')}"] + ([] if each is True else [str(each)])
    return flags


class Server:
    """Starts on a free port, with its files under `folder`.

    Options become flags: memory="40M" is `--memory 40M`, True is a bare flag, a list repeats the flag, and False or
    None is left out.
    `programs` is no flag, but a folder to put first on the server's PATH, and `variables` are added to its environment.
    Unless options say otherwise, it exits with its enclave, so that no crash goes unseen, and stops without draining.
    """

    def __init__(self, folder: Path, **options: object) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.data = Path(str(options.pop("data", folder / "data")))
        self.platform = options.get("platform") or "sim"
        programs = options.pop("programs", None)
        environment = plain_environment() | ({"PATH": f"{programs}:{os.environ['PATH']}"} if programs else {})
        environment |= cast("dict[str, str]", options.pop("variables", {}))
        self._log_file = folder / "server.log"
        self._connections: weakref.WeakSet[Connection] = weakref.WeakSet()
        defaults = {"data": self.data, "listen": "127.0.0.1:0", "no_restart": True, "drain_timeout": "0s"}
        self.arguments = ["serve", *_flags(defaults | options)]
        command = [str(paths.CLOISTER), *self.arguments]
        with self._log_file.open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, env=environment
            )
        self.port = self._read_port()
        self.url = f"https://localhost:{self.port}"
        self.ca_file = self.data / "ca.pem"
        self.admin_token = (self.data / "admin.token").read_text().strip()
        self.tls = client_context(self.ca_file)

    def _read_port(self) -> int:
        assert self.process.stdout
        is_ready = select.poll()
        is_ready.register(self.process.stdout, select.POLLIN)
        line = self.process.stdout.readline() if is_ready.poll(PATIENCE_S * 1000) else b""
        match = re.fullmatch(rb"listening on https://.*:(\d+)\n", line)
        if not match:
            self.stop()
            raise RuntimeError(f"the server did not start: {line!r}\n{self.log}")
        return int(match[1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> int:
        """Returns the exit status. May be repeated."""
        self.disconnect_all()
        with self.process:
            self.process.send_signal(signal.SIGTERM)
            try:
                return self.process.wait(PATIENCE_S)
            finally:
                self.process.kill()

    @property
    def log(self) -> str:
        """All that the server has written to standard error."""
        return self._log_file.read_text(errors="replace")

    def events(self, name: str) -> list[Any]:
        """The log's entries for this event. Every line must be JSON."""
        return [entry for entry in map(json.loads, self.log.split("\n")[:-1]) if entry["event"] == name]

    @property
    def enclave_pid(self) -> int:
        """The serving enclave."""
        return processes.children(self.process.pid)[0]

    def cli(self, *arguments: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return run_cli(*arguments, stdin=stdin, data=self.data)

    def connect(self, name: str = "localhost") -> Connection:
        connection = Connection(self.port, self.tls, name)
        self._connections.add(connection)
        return connection

    def disconnect_all(self) -> None:
        for connection in list(self._connections):
            connection.close()

    def exchange(self, request: bytes) -> Reply:
        """One request on a connection of its own."""
        with self.connect() as connection:
            return connection.exchange(request)

    def authorization(self, tenant: Tenant | None = None) -> dict[str, str]:
        """The header field that proves who `tenant` is, or the operator."""
        return {"Authorization": f"Bearer {tenant.token if tenant else self.admin_token}"}

    def manage(self, method: str, target: str, document: object = None, tenant: Tenant | None = None) -> Reply:
        body = None if document is None else json.dumps(document).encode()
        return self.exchange(http.request(method, target, body, self.authorization(tenant)))

    def deploy_request(
        self, name: str, component: Component | None = None, tenant: Tenant | None = None, **settings: object
    ) -> bytes:
        """Without a component, the guest that is called `name`. Settings are the query's, a list for a repeated one."""
        if component is None or isinstance(component, str):
            component = paths.guest(component or name)
        body = component if isinstance(component, bytes) else component.read_bytes()
        query = f"?{urlencode(settings, doseq=True)}" if settings else ""
        return http.request("PUT", f"/v1/apps/{name}{query}", body, self.authorization(tenant))

    def try_deploy(
        self, name: str, component: Component | None = None, tenant: Tenant | None = None, **settings: object
    ) -> Reply:
        return self.exchange(self.deploy_request(name, component, tenant, **settings))

    def deploy(
        self, name: str, component: Component | None = None, tenant: Tenant | None = None, **settings: object
    ) -> Any:
        """Returns the app's description, or raises."""
        return self.try_deploy(name, component, tenant, **settings).ok()

    def apps(self, tenant: Tenant | None = None) -> dict[str, Any]:
        return {app["name"]: app for app in self.manage("GET", "/v1/apps", tenant=tenant).ok()["apps"]}

    def start_call(self, app: str, function: str, /, **arguments: object) -> Connection:
        """Sends a call on a new connection, and leaves reading the reply to the caller."""
        return self.connect().send(call_request(app, function, **arguments))

    def try_call(self, app: str, function: str, /, **arguments: object) -> Reply:
        return self.exchange(call_request(app, function, **arguments))

    def call(self, app: str, function: str, /, **arguments: object) -> Any:
        """Returns the function's result, or raises."""
        return self.try_call(app, function, **arguments).value

    def add_tenant(self, name: str, **limits: object) -> Tenant:
        tenant = Tenant(name, os.urandom(32))
        self.manage("PUT", f"/v1/tenants/{name}", {"id": tenant.id}).ok()
        if limits:
            self.manage("PUT", f"/v1/tenants/{name}/limits", limits).ok()
        return tenant

    def metrics(self, *, reset: bool = False) -> Any:
        return self.manage("GET", "/v1/metrics?reset=1" if reset else "/v1/metrics").ok()

    def wait_for_calls(self, running: int, queued: int = 0) -> None:
        """Waits until exactly so many calls run, and so many are in the queue."""

        def is_reached() -> bool:
            calls = self.metrics()["calls"]
            return bool(calls["running"] == running and calls["queued"] == queued)

        wait_until(is_reached, f"{running} calls run and {queued} are queued")
