"""A Debian machine to install on: this one's files, in a container with its own systemd."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness.polling import PATIENCE_S, wait_until

ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", "HOME": "/root"}


class Machine:
    def __init__(self, init_pid):
        self.init_pid = init_pid

    def command(self, script, user):
        shell = ["bash", "-euo", "pipefail", "-c", f"cd; {script}"]
        switch = ["setpriv", "--reuid", user, "--regid", user, "--init-groups", "--reset-env"]
        return ["nsenter", "--all", f"--target={self.init_pid}", *switch, "env", "LANG=C.UTF-8", *shell]

    def attempt(self, script, user="root", stdin=b""):
        return subprocess.run(
            self.command(script, user), input=stdin, env=ENVIRONMENT, capture_output=True, check=False
        )

    def run(self, script, user="root", stdin=b""):
        """What a shell script prints when run in the user's home. It must succeed."""
        done = self.attempt(script, user, stdin)
        assert done.returncode == 0, f"{script}\n{done.stdout.decode()}{done.stderr.decode()}{self.journal()}"
        return done.stdout.decode().strip()

    def start(self, script, user="root"):
        return subprocess.Popen(self.command(script, user), env=ENVIRONMENT, stdout=subprocess.PIPE, text=True)

    def write(self, path, contents, user="root"):
        self.run(
            f"install -D -m 644 <(cat) '{path}'", user, contents.encode() if isinstance(contents, str) else contents
        )

    def service(self, name):
        """A property of cloister.service."""
        return self.run(f"systemctl show --value --property={name} cloister")

    def journal(self):
        return self.attempt("journalctl --sync; journalctl --unit=cloister --output=cat").stdout.decode()


def own_cgroup():
    mounts = subprocess.check_output(["findmnt", "--types=cgroup2", "--noheadings", "--output=TARGET"], text=True)
    [path] = [line[4:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line.startswith("0::")]
    return Path(mounts.splitlines()[0], path)


def find_init(process, cgroup, log):
    assert process.poll() is None, f"the container did not boot:\n{log.read_text()}"
    # Once it runs, systemd moves itself there.
    pids = [pid for procs in cgroup.glob("*/init.scope/cgroup.procs") for pid in procs.read_text().split()]
    return next((pid for pid in pids if Path(f"/proc/{pid}/root/run/systemd/private").exists()), None)


@contextmanager
def booted(folder):
    cgroup = Path(tempfile.mkdtemp(prefix="cloister-test-", dir=own_cgroup()))
    cgroup.chmod(0o755)
    (folder / "mounts").mkdir()
    log = folder / "console"
    command = ["setpriv", "--pdeathsig", "KILL", Path(__file__).with_name("boot"), folder / "mounts", cgroup]
    with log.open("w") as console:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=console, stderr=console, env=ENVIRONMENT)
    try:
        machine = Machine(wait_until(lambda: find_init(process, cgroup, log), "systemd runs"))
        machine.run("systemctl start basic.target")
        yield machine
    finally:
        process.kill()
        process.wait(PATIENCE_S)
        wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(), "the container is gone")
        for inner in sorted(cgroup.glob("**/"), reverse=True):
            inner.rmdir()
