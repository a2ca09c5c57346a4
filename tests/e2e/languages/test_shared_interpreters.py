"""A second app in Python or JavaScript compiles and loads only what is its own."""

import pytest

from harness import projects
from harness.units import MIB


@pytest.mark.parametrize(("language", "source"), [("python", "main.py"), ("js", "main.js")])
def test_another_tenants_app_shares_the_interpreter_and_runs_many_calls_at_once(server, tmp_path, language, source):
    first, second = (projects.new(tmp_path / f"{name}-{language}", language) for name in ["first", "second"])
    projects.deploy(server, projects.build(first))
    assert server.call(first.name, "hello", name="Ada") == "Hello, Ada!"
    (second / source).write_text((second / source).read_text().replace("Hello", "A very good day"))
    component = projects.build(second)

    before = server.metrics()["code"]
    app = server.deploy(second.name, component, server.add_tenant(second.name))
    after = server.metrics()["code"]
    assert after["modules_reused"] > before["modules_reused"]
    assert after["resident_bytes"] - before["resident_bytes"] < app["code_bytes"] - 20 * MIB

    greetings = {first.name: "Hello, Ada!", second.name: "A very good day, Ada!"}
    calls = [(name, server.start_call(name, "hello", name="Ada")) for name in [*greetings] * 8]
    for name, call in calls:
        assert call.read_reply().value == greetings[name]
