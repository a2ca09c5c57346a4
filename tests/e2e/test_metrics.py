"""/metrics for Prometheus, /v1/activity, and the tokens for both."""

import json
import re
import subprocess
import urllib.request

import pytest
from guarding import bearer, secret_file
from helpers import AMPLE_FUEL, FOREVER, assert_refused, start_fetches, statuses_fetched
from running import Exit, assert_fails, document, output

from harness import http, paths
from harness.polling import wait_until
from harness.units import MIB

APPS = ["hello", "fetcher", "neighbour"]
PROMETHEUS = paths.PRODUCT / "deps/prometheus/usr/bin"


def get(server, path, token, accept=None):
    with server.connect() as connection:
        fields = bearer(token) | ({"Accept": accept} if accept else {})
        return connection.send(http.request("GET", path, fields=fields)).read_whole_reply()


def exposition(server, token=None):
    reply = get(server, "/metrics", token or server.admin_token, "text/plain")
    assert reply.status == 200, reply
    return reply.body.decode()


def samples(server, token=None):
    lines = (line.rpartition(" ") for line in exposition(server, token).splitlines() if not line.startswith("#"))
    return {series: float(value) for series, _, value in lines}


def of_app(found, app, metric, more=""):
    return found[f'cloister_app_{metric}{{tenant="operator",app="{app}"{more}}}']


def waiting(server, app):
    [found] = (each for each in get(server, "/v1/activity", server.admin_token).ok()["apps"] if each["name"] == app)
    return {cause: count for cause, count in found["waiting"].items() if count}


@pytest.fixture(scope="module")
def acme(module_server):
    tenant = module_server.add_tenant("acme")
    module_server.deploy("acme-secret-plan", "hello", tenant)
    module_server.call("acme-secret-plan", "hello", name="you")
    return tenant


def test_promtool_finds_no_fault_and_the_manual_has_every_metric(server, acme):
    for token in (server.admin_token, acme.token):
        text = exposition(server, token)
        subprocess.run([PROMETHEUS / "promtool", "check", "metrics"], input=text, text=True, check=True)
    manual = (paths.ROOT / "docs/monitoring.md").read_text()
    names = re.findall(r"^# TYPE cloister_(?:app_|tenant_)?(\w+)", exposition(server), re.MULTILINE)
    assert {name for name in names if f"`{name}`" not in manual} == set()


@pytest.mark.parametrize(
    ("accept", "is_text"),
    [
        (None, False),
        ("*/*", False),
        ("application/json", False),
        ("application/json, text/plain, */*", False),
        ("text/html, image/gif, *; q=.2, */*; q=.2", False),
        ("text/plain;q=0, */*", False),
        ("image/png", False),
        ("TEXT/Plain", True),
        ("text/*", True),
        ("application/json;q=0.4, text/plain; version=0.0.4; q=0.45", True),
        ("application/openmetrics-text;version=1.0.0;q=0.5,text/plain;version=0.0.4;q=0.3,*/*;q=0.2", True),
    ],
)
def test_accept_chooses_between_prometheus_and_the_json_of_enclave_os(server, accept, is_text):
    reply = get(server, "/metrics", server.admin_token, accept)
    expected = "text/plain; version=0.0.4; charset=utf-8" if is_text else "application/json"
    assert (reply.head.get("Content-Type"), reply.head.get("Vary")) == (expected, "Accept")
    assert reply.body.startswith(b"# HELP" if is_text else b'{"connections_total"')


def test_an_apps_calls_errors_latency_and_egress_are_counted(server, upstream):
    server.deploy("counted", "neighbour")
    server.deploy("caller", "fetcher")
    server.call("counted", "sleep", millis=60)
    server.call("counted", "hold", bytes=4 * MIB, millis=0)
    assert server.try_call("counted", "trap").status == 500
    for _ in range(2):
        server.call("caller", "get", url=upstream.route(http.response(b"x" * 1000)).url)
    server.call("hello", "hello", name="you")
    found = samples(server)
    assert of_app(found, "hello", "call_duration_seconds_sum") > 0
    counts = [of_app(found, "counted", name) for name in ("calls_total", "errors_total", "call_duration_seconds_count")]
    assert counts == [3, 1, 3]
    assert of_app(found, "counted", "call_duration_seconds_bucket", ',le="0.05"') <= 2
    assert of_app(found, "counted", "call_duration_seconds_bucket", ',le="+Inf"') == 3
    assert of_app(found, "counted", "call_duration_seconds_sum") >= 0.06
    assert of_app(found, "counted", "memory_used_bytes") < 4 * MIB <= of_app(found, "counted", "memory_peak_bytes")
    assert [of_app(found, "caller", name) for name in ("egress_requests_total", "egress_bytes_total")] == [2, 2000]
    tenant_cpu = found['cloister_tenant_cpu_seconds_total{tenant="operator"}']
    assert 0 < of_app(found, "counted", "cpu_seconds_total") < tenant_cpu
    assert 0 < found["cloister_longest_stall_seconds"] <= found["cloister_cpu_seconds_total"]
    assert 0 < found["cloister_memory_used_bytes"] <= found["cloister_memory_budget_bytes"] == 256 * MIB


def test_waiting_tasks_are_counted_by_cause_and_return_to_zero(server, upstream):
    server.deploy("narrow", "fetcher", max_calls=3)
    server.deploy("spinner", "neighbour", fuel=AMPLE_FUEL)
    gate = upstream.gate()
    route = upstream.route(gate, http.response())
    fetches = start_fetches(server, ["narrow"], route, 3)
    fetches += [server.start_call("narrow", "get", url=route.url) for _ in range(2)]
    endless = [server.start_call("spinner", "spin", rounds=FOREVER) for _ in range(2)]
    endless.append(server.start_call("spinner", "sleep", millis=80_000))
    wait_until(lambda: waiting(server, "narrow") == {"upstream": 3, "room": 2}, "three fetch and two queue")
    wait_until(lambda: waiting(server, "spinner") == {"cpu": 2, "poll": 1}, "two compute and one sleeps")
    found = samples(server)
    assert of_app(found, "narrow", "tasks_waiting", ',cause="upstream"') == 3
    assert found['cloister_tenant_tasks_waiting{tenant="operator",cause="room"}'] == found["cloister_calls_queued"] == 2
    assert found['cloister_tasks_waiting{cause="poll"}'] == 1
    gate.open()
    assert statuses_fetched(fetches) == [200] * 5
    for call in endless:
        call.close()
    wait_until(lambda: waiting(server, "narrow") == waiting(server, "spinner") == {}, "nobody waits")


def test_the_operator_sees_no_tenants_apps_and_a_tenant_nobody_else(server, acme):
    for_operator, for_acme = samples(server), samples(server, acme.token)
    assert for_operator['cloister_tenant_calls_total{tenant="acme"}'] == 1
    assert for_acme['cloister_app_calls_total{tenant="acme",app="acme-secret-plan"}'] == 1
    assert "secret-plan" not in f"{for_operator} {get(server, '/v1/activity', server.admin_token).body}"
    assert all('{tenant="acme"' in series or series.startswith("cloister_info") for series in for_acme)
    activity = get(server, "/v1/activity", acme.token).ok()
    assert "server" not in activity
    times = [
        value
        for each in [activity, *activity["tenants"], *activity["apps"]]
        for key, value in each.items()
        if "micro" in key
    ]
    assert [time % 1000 for time in times] == [0] * 4
    assert [each["name"] for each in activity["tenants"] + activity["apps"]] == ["acme", "acme-secret-plan"]
    assert_refused(get(server, "/metrics", None, "text/plain"), 401)


def test_a_metrics_token_reads_until_it_is_revoked_and_outlasts_a_restart(site, tmp_path):
    def cli(*arguments):
        return site.server.cli("metrics", *arguments, "--token-file", secret_file(tmp_path, site.tenant))

    site.start()
    token = output(cli("token", "our scraper")).strip()
    server = site.start()
    reply = get(server, "/metrics", token)
    assert b'app="theirs"' in reply.body
    assert reply.head.get("Cloister-State-Version") is None
    assert_refused(get(server, "/v1/apps", token), 403, "only /metrics")
    assert_refused(get(server, "/metrics", token.replace("other.", "operator.")), 401)
    [listed] = document(cli("ls", "--json"))["tokens"]
    assert listed["label"] == "our scraper"
    assert_fails(server.cli("metrics", "revoke", listed["id"]), Exit.NOT_FOUND)
    output(cli("revoke", listed["id"]))
    assert_refused(get(server, "/metrics", token), 401, "revoked")


def test_metrics_tokens_have_a_limit(server):
    tenant = server.add_tenant("hoarder")
    for _ in range(64):
        server.manage("POST", "/v1/metrics/tokens", {}, tenant).ok()
    assert_refused(server.manage("POST", "/v1/metrics/tokens", {}, tenant), 413, "64 metrics tokens")


def test_a_reply_of_many_pieces_is_whole(start_server):
    server = start_server(memory="40M")
    names = sorted(["operator", *(server.add_tenant(f"{number:063}").name for number in range(150))])
    assert [each["name"] for each in get(server, "/v1/activity", server.admin_token).ok()["tenants"]] == names
    subprocess.run([PROMETHEUS / "promtool", "check", "metrics"], input=exposition(server), text=True, check=True)


def test_prometheus_scrapes_with_the_manuals_configuration(server, tmp_path):
    [configuration] = re.findall(r"```yaml\n(.*?)```", (paths.ROOT / "docs/monitoring.md").read_text(), re.DOTALL)
    configuration = configuration.replace(":8443", f":{server.port}")
    (tmp_path / "prometheus.yml").write_text("global: {scrape_interval: 1s}\n" + configuration)
    (tmp_path / "metrics.token").write_text(output(server.cli("metrics", "token")))
    (tmp_path / "ca.pem").write_text(server.ca_file.read_text())
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.listen-address=127.0.0.1:0"]
    log = tmp_path / "log"
    with (
        log.open("w") as out,
        subprocess.Popen([PROMETHEUS / "prometheus", *flags], cwd=tmp_path, stderr=out) as scraper,
    ):
        try:
            wait_until(lambda: "Server is ready" in log.read_text(), "Prometheus is ready")
            address = re.search(r'"Listening on" address=(\S+)', log.read_text())[1]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def stored():
                with direct.open(f"http://{address}/api/v1/query?query=cloister_memory_budget_bytes") as reply:
                    return json.load(reply)["data"]["result"]

            assert float(wait_until(stored, "it has scraped")[0]["value"][1]) == 256 * MIB
        finally:
            scraper.kill()
