"""`cloister new`. languages/test_projects.py builds the projects that need more than the C toolchain."""

import json
import os
import shutil
import subprocess

import pytest

from harness import http, paths, projects
from harness.server import run_cli


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_printed_commands_work_with_a_program_that_has_left_the_checkout(server, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "my apps").mkdir()
    shutil.copy(paths.CLOISTER, tmp_path / "bin")
    environment = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "CLOISTER_DATA": str(server.data)}

    def run(script):
        done = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    _, *commands = run("cloister new 'my apps/first'")
    assert run("\n".join(commands))[-1] == '"Hello, Ada!"'
    assert server.connect().send(http.request("GET", "/apps/first/")).read_whole_reply().body == b"Hello, web!\n"


@pytest.mark.parametrize("language", projects.LANGUAGES)
def test_a_project_holds_its_template_and_only_its_own_builder(tmp_path, language):
    assert json.loads(run_cli("new", "--lang", language, "shop", "--json").stdout) == {"name": "shop", "folder": "shop"}
    for source in (paths.ROOT / "sdk/templates" / language).glob("*.*"):
        assert (tmp_path / "shop" / source.name).read_bytes() == source.read_bytes()
    assert [each.name for each in tmp_path.glob("shop/.cloister/sdk/build-*-app")] == [f"build-{language}-app"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        *(([name], "cannot be the name of an app") for name in ["Shop", "my shop", "_shop", "a.b", ".", "a" * 64]),
        (["--lang", "go", "shop"], "'go' is not c, rust, js or python"),
        (["missing/shop"], "cannot make missing/shop: No such file or directory"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_made(tmp_path, arguments, words):
    done = run_cli("new", *arguments)
    assert done.returncode != 0
    assert words in done.stderr
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/main.c").write_text("mine")
    done = run_cli("new", "shop")
    assert done.returncode != 0
    assert "shop already exists" in done.stderr
    assert [(each.name, each.read_text()) for each in (tmp_path / "shop").iterdir()] == [("main.c", "mine")]
