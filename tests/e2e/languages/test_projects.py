"""What `cloister new` makes, in each language, and what the tutorial makes of it."""

import re

import pytest

from harness import http, paths, projects


@pytest.fixture(scope="module", params=["rust", "js", "python"])
def app(request, shared_server, tmp_path_factory):
    project = projects.new(tmp_path_factory.mktemp("my projects") / f"new-{request.param}", request.param)
    projects.deploy(shared_server, projects.build(project))
    return project.name


def test_a_new_project_answers_a_call(server, app):
    assert server.call(app, "hello", name="Zoë 🦀") == "Hello, Zoë 🦀!"


def test_a_new_project_answers_a_web_request(server, app):
    reply = server.connect().send(http.request("GET", f"/apps/{app}/")).read_whole_reply()
    assert (reply.status, reply.body) == (200, b"Hello, web!\n")
    assert reply.head.get("Content-Type").startswith("text/plain")


def test_the_tutorials_app_calls_out_with_its_secret(server, upstream, tmp_path):
    route = upstream.route(http.response(b'{"stargazers_count":42}'), path="/repos/octocat/hello-world")
    origin = route.url.removesuffix(route.path)
    blocks = dict(re.findall(r"```(wit|python)\n(.*?)```", (paths.ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    project = projects.new(tmp_path / "stars", "python")
    (project / "world.wit").write_text(blocks["wit"])
    (project / "main.py").write_text(blocks["python"].replace("https://api.github.com", origin))
    projects.deploy(server, projects.build(project), "--public", "--allow-host", origin.removeprefix("https://"))

    assert server.call("stars", "stars", owner="octocat", repository="hello-world") == {
        "err": "GITHUB_TOKEN is not set"
    }
    assert server.cli("secret", "set", "stars", "GITHUB_TOKEN", stdin="ghp_secret\n").returncode == 0
    assert server.call("stars", "stars", owner="octocat", repository="hello-world") == {"ok": 42}
    assert route.requests[0].head.get("Authorization") == "Bearer ghp_secret"
    assert server.call("stars", "stars", owner="octocat", repository="other") == {"err": "GitHub answered 404"}
