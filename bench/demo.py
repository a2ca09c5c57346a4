"""A tour: deploys and calls the examples, then measures what an app's neighbours cost it."""

import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from bench.latency import measure_rows
from bench.neighbours import EVERYDAY_ROWS
from bench.report import COLUMNS, table
from harness import http, paths
from harness.certificates import Authority
from harness.server import AS_USERS_RUN_IT, Server
from harness.upstream import Upstream

BUDGET_MIB = 256
SECONDS_PER_ROW = 2.5
EGRESS_DEADLINE = "2s"
CLOISTER = paths.CLOISTER.relative_to(paths.ROOT)

OWN_SERVER = f"""\
    {CLOISTER} serve --data cloister-data

and in another terminal:

    export CLOISTER_DATA=cloister-data
    {CLOISTER} deploy build/examples/hello.wasm
    {CLOISTER} call hello hello '{{"name":"you"}}'

The examples' sources are in examples/. `make bench-latency` measures ten worse neighbours."""


def heading(text: str) -> None:
    print(f"\n== {text}\n", flush=True)


def show(server: Server, *words: object) -> None:
    command = list(map(str, words))
    print(f"$ {shlex.join(command)}", flush=True)
    environment = os.environ | {"CLOISTER_DATA": str(server.data), "no_proxy": "*"}
    output = subprocess.check_output(command, cwd=paths.ROOT, env=environment, text=True)
    print(output.rstrip("\n"), flush=True)


def tour(server: Server, upstream: Upstream) -> None:
    heading("Deploy three apps written in C")
    for name in ["hello", "compute", "fetcher"]:
        show(server, CLOISTER, "deploy", paths.guest(name).relative_to(paths.ROOT))
    show(server, CLOISTER, "apps")

    heading("Call them")
    page = upstream.route(http.response(b"A page from the local upstream"), path="/page")
    show(server, CLOISTER, "call", "hello", "hello", json.dumps({"name": "world"}))
    show(server, CLOISTER, "call", "compute", "count-primes", json.dumps({"limit": 100_000}))
    show(server, CLOISTER, "call", "fetcher", "get", json.dumps({"url": page.url}))
    show(server, "curl", "-sS", "--cacert", server.ca_file, f"{server.url}/rpc/hello/hello", "-d", '{"name":"curl"}')


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="cloister-demo-") as name:
        folder = Path(name)
        authority = Authority(folder / "upstream")
        heading("Start a server, and a local HTTPS upstream for apps to fetch from")
        with (
            Upstream(authority.issue()) as upstream,
            Server(
                folder, egress_ca=authority.pem_file, allow_private_egress=True, log_format="text", **AS_USERS_RUN_IT
            ) as server,
        ):
            print(f"$ {shlex.join([str(CLOISTER), *server.arguments])}\n{server.log}listening on {server.url}")
            tour(server, upstream)

    heading(f"Call hello every 20 ms while another app is busy (--egress-deadline {EGRESS_DEADLINE})")
    results = measure_rows(EVERYDAY_ROWS, BUDGET_MIB, SECONDS_PER_ROW, egress_deadline=EGRESS_DEADLINE)
    print("\nThe first row is the whole round trip. The others are what is added to it.\n")
    print(table(results, COLUMNS.index("Peak memory")))

    heading("Run your own server")
    print(OWN_SERVER)


if __name__ == "__main__":
    main()
