"""One build for all of these tests, in a clone of the committed tree that is gone before any of them runs."""

import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from machine import booted

from harness import paths


@dataclass
class Built:
    package: Path
    image_sha256: str
    prefix: Path  # where `make install` has put it, and no DESTDIR
    stage: Path  # a DESTDIR, with the default prefix


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built", numbered=False)
    clone, prefix, stage = folder / "a clone", folder / "my 100% & prefix", folder / "a stage"
    subprocess.run(["git", "clone", "--quiet", "--depth=1", paths.ROOT.as_uri(), clone], check=True)
    environment = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "PREFIX", "DESTDIR")}
    for arguments in (["deb"], ["install", f"PREFIX={prefix}"], ["install", f"DESTDIR={stage}"]):
        subprocess.run(["make", "-C", clone, *arguments], env=environment, umask=0o077, check=True)
    assert subprocess.check_output(["git", "-C", clone, "status", "--porcelain"]) == b""
    [package] = (clone / "build/deb").iterdir()
    image_sha256 = hashlib.sha256((clone / "build/bin/cloister-enclave").read_bytes()).hexdigest()
    package = package.rename(folder / package.name)
    shutil.rmtree(clone)
    return Built(package, image_sha256, prefix, stage)


@pytest.fixture
def machine(tmp_path):
    """It has no Cloister, even if this one has, and has the user `ada`."""
    if os.geteuid() != 0:
        pytest.fail("the container needs root: run `make test-package` as root", pytrace=False)
    with booted(tmp_path) as fresh:
        fresh.run("dpkg --purge cloister; for name in cloister ada; do ! id $name || userdel $name; done")
        fresh.run("useradd --create-home ada")
        fresh.write("/home/ada/counter.wasm", paths.guest("counter").read_bytes(), "ada")
        yield fresh
