"""The limits of what the command line reads on its own machine."""

import hashlib
import os
import pty
import subprocess

from edges import edge

from harness import paths
from harness.polling import PATIENCE_S
from harness.server import run_cli


@edge("A login's profile", "1 MiB", None, "larger than the limit of 1048576")
def profile_bytes(rig, size):
    folder = rig.folder / str(size)
    rig.fixture("monkeypatch").setenv("XDG_CONFIG_HOME", str(folder))
    pins = ["--mrenclave", hashlib.sha256(paths.ENCLAVE.read_bytes()).hexdigest(), "--allow-simulated"]
    run_cli("login", rig.server.url, *pins, "--token-file", rig.server.data / "admin.token").check_returncode()
    (profile,) = folder.glob("cloister/*.json")
    profile.write_bytes(profile.read_bytes().ljust(size))
    return run_cli("apps", "--url", rig.server.url)


@edge("A secret typed", "4,093", None, "a terminal takes at most")
def typed_secret(rig, size):
    rig.deploy(access="private").ok()
    keyboard, terminal = pty.openpty()
    for end in (keyboard, terminal):
        rig.cleanup.callback(os.close, end)
    command = [paths.CLOISTER, "secret", "set", rig.name, "TYPED", "--data", rig.server.data]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        prompt = b""
        while not prompt.endswith(b": "):
            prompt += process.stderr.read1() or b": "
        os.write(keyboard, b"x" * size + b"\n")
        errors = process.communicate(timeout=PATIENCE_S)[1]
    return (prompt + errors).decode() if process.returncode else None
