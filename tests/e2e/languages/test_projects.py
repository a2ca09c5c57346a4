"""What `cloister new` makes, in each language, and what the tutorial makes of it."""

import pytest

from harness import http, manual, paths, projects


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


def test_the_tutorial_works_as_it_is_written(upstream, authority, tmp_path):
    route = upstream.route(http.response(b'{"stargazers_count":42}'), path="/repos/octocat/hello-world")
    host = route.url.removesuffix(route.path).removeprefix("https://")
    shown = manual.follow(
        (paths.ROOT / "docs/tutorial.md").read_text().replace("api.github.com", host),
        tmp_path,
        files={"wit": "stars/world.wit", "python": "stars/main.py"},
        typed="ghp_secret\n",
        variables={"CLOISTER_EGRESS_CA": str(authority.pem_file), "CLOISTER_ALLOW_PRIVATE_EGRESS": "true"},
    )
    assert shown.count('{"ok":42}') == 2
    assert [request.head.get("Authorization") for request in route.requests] == ["Bearer ghp_secret"] * 2
