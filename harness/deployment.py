"""A data folder, and the servers that run on it one after another."""

import os
import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness.polling import PATIENCE_S
from harness.server import Server
from harness.tenants import Tenant


@dataclass
class Site:
    data: Path
    tenant: Tenant  # one besides the operator
    run: Callable[..., Server]
    _server: Server | None = None

    @property
    def server(self) -> Server:
        assert self._server
        return self._server

    def start(self, **options: object) -> Server:
        """Stops the one before. The budget is small unless `options` say otherwise."""
        if self._server:
            self._server.stop()
        self._server = self.run(data=self.data, **{"memory": "40M", **options})
        return self._server

    def kill(self, victim: Literal["host", "enclave"]) -> None:
        os.kill(self.server.process.pid if victim == "host" else self.server.enclave_pid, signal.SIGKILL)
        self.server.process.wait(PATIENCE_S)

    def state(self, tenant: Tenant | None = None) -> Any:
        return self.server.manage("GET", "/v1/state", tenant=tenant).ok()

    @property
    def blobs(self) -> set[Path]:
        return set((self.data / "blobs").iterdir())

    @property
    def database_bytes(self) -> int:
        return (self.data / "store.db").stat().st_size
