import pytest


@pytest.fixture(scope="session", autouse=True)
def _client_state(tmp_path_factory):
    """Keeps what the command line remembers out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("client-state")))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("client-config")))
        yield


def pytest_addoption(parser):
    parser.addoption("--platform", default="sim", help="what every server runs on: sim, gramine-direct or sgx")
    parser.addoption("--sgx-profile", help="the profile of every server that names none: sgx1 or sgx2")
