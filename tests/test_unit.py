"""Runs the C unit tests. They are found by their sources, so a program left over from an old build is not run."""

import subprocess

import pytest

from harness.paths import BUILD, ROOT

SOURCES = sorted((ROOT / "tests/unit").glob("*/*_test.c"))
MARKS = {"lockdown_test": pytest.mark.unsanitized("the sanitizers make system calls that seccomp forbids")}


@pytest.mark.parametrize(
    "source",
    [pytest.param(each, marks=MARKS.get(each.stem, ())) for each in SOURCES],
    ids=lambda source: f"{source.parent.name}/{source.stem}",
)
def test_unit(source):
    run = subprocess.run(
        [BUILD / "tests/unit" / source.stem], cwd=ROOT, capture_output=True, text=True, errors="replace", check=False
    )
    assert run.returncode == 0, run.stdout + run.stderr
