"""The Debian package, on a machine with a real systemd."""

import json
import re
import subprocess

import pytest

from harness import paths
from harness.polling import PATIENCE_S, wait_until

DATA = "/var/lib/cloister"
SETTINGS = "/etc/cloister/cloister.conf"
DROP_IN = "/etc/systemd/system/cloister.service.d/test.conf"
VISIT = """cloister call counter visit '{"page":"home"}'"""


def block(page, language, containing):
    """The one example of the manual that has this text."""
    text = (paths.ROOT / "docs" / page).read_text()
    [found] = [code for code in re.findall(f"```{language}\n(.*?)```", text, re.DOTALL) if containing in code]
    return found


def install(machine, built):
    machine.write("/tmp/cloister.deb", built.package.read_bytes())
    machine.run("DEBIAN_FRONTEND=noninteractive apt-get install --yes --reinstall /tmp/cloister.deb")


def restart(machine, settings="", drop_in=""):
    machine.run(f"cat >>{SETTINGS}", stdin=settings.encode())
    machine.write(DROP_IN, drop_in)
    machine.run("systemctl daemon-reload; systemctl restart cloister")


def admit_ada(machine):
    """By the manual's own commands, each run as the user whom its prompt stands for."""
    tenant_id = ""
    for line in block("install.md", "console", "tenant new").splitlines():
        user = "root" if line.startswith("#") else "ada"
        printed = machine.run(line[2:].replace(" ID", f" {tenant_id}"), user)
        tenant_id = tenant_id or printed


def visit(machine):
    return json.loads(machine.run(VISIT, "ada"))["ok"]


@pytest.fixture
def installed(machine, built):
    install(machine, built)
    return machine


@pytest.fixture
def serving(installed):
    """Ada is a tenant, is logged in, and has deployed an app."""
    admit_ada(installed)
    installed.run("cloister deploy counter.wasm", "ada")
    return installed


def test_lintian_finds_no_error_and_gives_no_warning(built):
    subprocess.run(["lintian", "--allow-root", "--fail-on=error,warning", built.package], check=True)


def test_it_depends_on_the_package_of_each_library_that_it_loads(installed):
    programs = "/usr/libexec/cloister/* /usr/lib/*/libcloister.so.0"
    needed = set(re.findall(r"NEEDED +(\S+)", installed.run(f"objdump -p {programs}")))
    owners = {installed.run(f"dpkg -S '*/x86_64-linux-gnu/{name}'").partition(":")[0] for name in needed}
    depends = {entry.split()[0] for entry in installed.run("dpkg-query -W -f '${Depends}' cloister").split(",")}
    assert {"libc6", "libssl3"} <= owners <= depends


def test_the_copyright_file_names_what_is_linked_in_and_each_text_that_it_cites_is_there(installed):
    text = installed.run("cat /usr/share/doc/cloister/copyright")
    wasmtime = re.search(r"[Ww]asmtime (\d[\d.]+)", installed.run("cloister --version"))[1]
    assert f"wasmtime v{wasmtime}: Apache-2.0 WITH LLVM-exception" in text
    cited = set(re.findall(r"licences/[\w.+-]*\w", text))
    assert {"licences/openssl", "licences/libseccomp", "licences/crates"} <= cited
    for name in cited:
        assert "Copyright" in installed.run(f"cat /usr/share/doc/cloister/{name}")


def test_the_service_starts_as_its_own_user_and_runs_the_image_that_was_built(installed, built):
    assert (installed.service("ActiveState"), installed.service("UnitFileState")) == ("active", "enabled")
    status = installed.run(f"cat /proc/{installed.service('MainPID')}/status")
    assert re.search(r"Uid:\t(\d+)", status)[1] == installed.run("id -u cloister") != "0"
    assert {"CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} <= set(status.splitlines())
    assert installed.run("sha256sum /usr/libexec/cloister/cloister-enclave").split()[0] == built.image_sha256
    assert built.image_sha256 in installed.run(f"cloister verify --data {DATA}")
    assert b"Permission denied" in installed.attempt(f"cat {DATA}/admin.token", "ada").stderr


def test_systemd_accepts_the_unit_and_rates_its_exposure_at_most_2(installed):
    unit = installed.service("FragmentPath")
    assert installed.run(f"systemd-analyze verify {unit} 2>&1") == ""
    assert "Overall exposure" in installed.run(f"systemd-analyze security --offline=true --threshold=20 {unit}")


# Without an error number, a system call outside the filter kills its process, so none can go unnoticed.
@pytest.mark.parametrize("drop_in", ["", "[Service]\nSystemCallErrorNumber=kill\n"], ids=["as shipped", "fatal filter"])
def test_a_user_who_is_not_root_deploys_calls_fetches_and_searches(installed, drop_in):
    restart(installed, f"egress-ca = {DATA}/ca.pem\nallow-private-egress = true\n", drop_in)
    admit_ada(installed)
    installed.write("/home/ada/fetcher.wasm", paths.guest("fetcher").read_bytes(), "ada")
    installed.run("cloister deploy counter.wasm; cloister deploy fetcher.wasm --allow-host localhost:8443", "ada")
    assert [visit(installed), visit(installed)] == [1, 2]
    page = installed.run("""cloister call fetcher get '{"url":"https://localhost:8443/healthz"}'""", "ada")
    assert json.loads(page)["ok"]["status"] == 200
    installed.run("cloister docs create manual; cloister docs put manual /usr/share/doc/cloister/docs", "ada")
    assert "docs/install.md" in installed.run("cloister docs search -l manual 'apt (pur|remo)[gv]e'", "ada")
    installed.run("cloister docs rm manual --yes; cloister remove fetcher", "ada")
    assert installed.service("NRestarts") == "0"
    installed.run("systemctl stop cloister")
    assert (installed.service("Result"), installed.service("ExecMainStatus")) == ("success", "0")
    assert not re.search("signal|not permitted|denied", installed.journal(), re.IGNORECASE)


def test_a_program_builds_against_the_library_through_pkg_config(serving):
    serving.write("/home/ada/example.c", block("library.md", "c", "main"), "ada")
    serving.run(block("library.md", "sh", "pkg-config"), "ada")
    assert serving.run("./example", "ada", b"Receipt 1\nInvoice 2\n") == "Invoice 2"


def test_a_new_project_builds_and_deploys(serving):
    # Ada gets the toolchain that this machine has built, since hers has no network.
    for name in ("wit-bindgen-cli", "wasm-component-ld", "wasi-wit"):
        tool = (paths.PRODUCT / "deps" / name).resolve()
        archive = subprocess.check_output(["tar", "-cC", tool.parent, tool.name])
        serving.run("mkdir -p .cache/cloister; tar -xC .cache/cloister", "ada", archive)
    serving.run("cloister new greeter; greeter/build; cloister deploy greeter/greeter.wasm", "ada")
    assert "Ada" in json.loads(serving.run("""cloister call greeter hello '{"name":"Ada"}'""", "ada"))


def test_a_stop_waits_for_an_upload_under_way(serving):
    serving.run("cloister docs create notes; mkfifo source", "ada")
    # More than the pipe holds, so the client has begun to send once `head` is done.
    feed = "{ head -c 1M /dev/zero; touch begun; cat source; }"
    with serving.start(f"{feed} | cloister docs put notes --name late", "ada") as upload:
        wait_until(lambda: serving.run("ls", "ada").count("begun"), "the upload has begun")
        serving.run("systemctl stop --no-block cloister")
        wait_until(lambda: not serving.run("ss -Hltn sport 8443"), "the server drains")
        serving.run("echo the end >source", "ada")
        assert upload.wait(PATIENCE_S) == 0
    serving.run("systemctl start cloister")
    assert serving.run("cloister docs get notes late", "ada") == "\0" * 2**20 + "the end"


def test_a_killed_server_is_restarted_and_one_with_bad_settings_is_not(serving):
    assert visit(serving) == 1
    serving.run(f"kill -KILL {serving.service('MainPID')}")
    wait_until(lambda: (serving.service("NRestarts"), serving.service("SubState")) == ("1", "running"), "it is back")
    assert visit(serving) == 2
    assert serving.attempt(f"echo 'memroy = 1G' >>{SETTINGS}; systemctl restart cloister").returncode != 0
    assert (serving.service("SubState"), serving.service("ExecMainStatus")) == ("failed", "2")
    assert "memroy" in serving.journal()


def test_the_examples_in_the_settings_file_work(installed):
    installed.run(f"sed -i -E '/^#platform/! s/^#([a-z])/\\1/' {SETTINGS}; systemctl restart cloister")
    names = installed.run("openssl s_client -connect 127.0.0.1:8443 </dev/null | openssl x509 -text")
    assert "apps.example.com" in names


def test_the_manuals_drop_in_opens_port_443(installed):
    installed.run(f"sed -i s/:8443/:443/ {SETTINGS}")
    restart(installed, drop_in=block("install.md", "ini", "CAP_NET_BIND_SERVICE"))
    assert (
        installed.run(f"curl -s --cacert {DATA}/ca.pem -o /dev/null -w '%{{http_code}}' https://localhost/healthz")
        == "200"
    )


def test_an_upgrade_restarts_the_service_and_keeps_settings_and_data(serving, built):
    assert visit(serving) == 1
    serving.run(f"echo 'memory = 128M' >>{SETTINGS}")
    before = serving.service("InvocationID")
    install(serving, built)
    assert serving.service("InvocationID") != before
    assert serving.run(f"tail -n 1 {SETTINGS}") == "memory = 128M"
    assert visit(serving) == 2


def test_a_purge_leaves_only_the_data_which_a_new_installation_serves(serving, built):
    assert visit(serving) == 1
    serving.run("apt-get remove --yes cloister")
    assert serving.attempt("pgrep --uid cloister").returncode == 1
    assert f"data = {DATA}" in serving.run(f"cat {SETTINGS}")
    assert f"keeping {DATA}" in serving.run("apt-get purge --yes cloister")
    assert serving.run("find /etc /usr /var/lib -iname '*cloister*' -prune -print") == DATA
    install(serving, built)
    assert visit(serving) == 2
