"""Guests in Rust, JavaScript and Python. `make test-languages` runs these tests, and `make test` leaves them out."""

import pytest


@pytest.fixture(scope="session")
def shared_server(running_server):
    """One for all modules, so that Python's interpreter is compiled once. Its limits are the defaults."""
    with running_server() as started:
        yield started


@pytest.fixture
def server(shared_server):
    yield shared_server
    shared_server.disconnect_all()
