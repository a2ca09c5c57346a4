"""Files, sleep, hash maps, randomness and variables, through Rust's and Python's own libraries."""

import shutil
from pathlib import Path

import pytest

from harness import projects

HERE = Path(__file__).parent
SOURCES = {"rust": ("standard.rs", "src/lib.rs"), "python": ("standard.py", "main.py")}


@pytest.fixture(scope="module", params=SOURCES)
def app(request, shared_server, tmp_path_factory):
    project = projects.new(tmp_path_factory.mktemp("standard") / f"standard-{request.param}", request.param)
    source, place = SOURCES[request.param]
    shutil.copy(HERE / source, project / place)
    shutil.copy(HERE / "standard.wit", project / "world.wit")
    projects.deploy(shared_server, projects.build(project), "--public")
    return project.name


def test_files_outlive_the_call_that_wrote_them(server, app):
    text = "zwölf Boxkämpfer\n" * 20_000
    server.call(app, "save", folder="notes/2026", name="draft.txt", text=text)
    server.call(app, "save", folder="notes/2026", name="empty.txt", text="")
    server.call(app, "append", path="notes/2026/draft.txt", text="end")
    assert sorted(server.call(app, "names", folder="notes/2026")) == ["draft.txt", "empty.txt"]

    server.call(app, "move-file", old="notes/2026/draft.txt", new="notes/final.txt")
    server.call(app, "delete-file", path="notes/2026/empty.txt")
    assert server.call(app, "load", path="/notes/final.txt") == text + "end"
    assert server.call(app, "load", path="notes/2026/draft.txt") is None
    assert server.call(app, "names", folder="notes/2026") == []


def test_a_sleep_lasts_at_least_as_long_as_asked(server, app):
    assert server.call(app, "nap", millis=20) >= 20


def test_a_sleeping_call_holds_up_no_other(server, app):
    sleeper = server.start_call(app, "nap", millis=80_000)
    server.wait_for_calls(1)
    assert dict(server.call(app, "count-words", text="to be or not to be")) == {"to": 2, "be": 2, "or": 1, "not": 1}
    assert sleeper.is_pending()
    sleeper.close()
    server.wait_for_calls(0)


def test_each_call_has_its_own_random_seed(server, app):
    assert server.call(app, "seed") != server.call(app, "seed")


def test_a_secret_is_a_variable(server, app):
    assert server.call(app, "variable", name="KEY") is None
    assert server.cli("secret", "set", app, "KEY", stdin="clé").returncode == 0
    assert server.call(app, "variable", name="KEY") == "clé"
