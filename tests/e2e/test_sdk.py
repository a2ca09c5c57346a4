"""sdk/build-c-app, used as docs/apps.md says."""

import re
import subprocess

import pytest

from harness import paths


def documented(language):
    return re.search(f"```{language}\n(.*?)```", (paths.ROOT / "docs/apps.md").read_text(), re.DOTALL)[1]


@pytest.fixture
def app(tmp_path):
    folder = tmp_path / "my apps/adder"
    folder.mkdir(parents=True)
    (folder / "world.wit").write_text(documented("wit"))
    (folder / "main.c").write_text(documented("c"))
    return folder


def build(app):
    command = [paths.ROOT / "sdk/build-c-app", f"{app.name}/"]
    return subprocess.run(command, cwd=app.parent, capture_output=True, text=True, check=False)


def test_the_documented_app_builds_deploys_and_answers(server, app):
    assert build(app).returncode == 0
    assert server.cli("deploy", app.with_suffix(".wasm")).returncode == 0
    assert server.cli("call", "adder", "add", '{"left":2,"right":3}').stdout.strip() == "5"


def test_a_byte_order_mark_and_crlf_change_nothing(app):
    assert build(app).returncode == 0
    clean = app.with_suffix(".wasm").read_bytes()
    for source in app.iterdir():
        source.write_text(source.read_text(), encoding="utf-8-sig", newline="\r\n")
    done = build(app)
    assert done.returncode == 0, done.stderr
    assert app.with_suffix(".wasm").read_bytes() == clean


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("world.wit", None, "has no .wit file"),
        ("main.c", None, "has no .c file"),
        ("world.wit", "package a:b;\nworld adder { export add: fn(); }\n", "expected ';', found '('"),
        ("main.c", '#include "adder.h"\nint broken\n', "main.c:2:"),
        ("main.c", '#include "adder.h"\n', "undefined symbol: exports_adder_add"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(app, name, text, words):
    if text is None:
        (app / name).unlink()
    else:
        (app / name).write_text(text)
    done = build(app)
    assert done.returncode != 0
    assert words in done.stderr
    assert not app.with_suffix(".wasm").exists()
