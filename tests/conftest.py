import pytest

LONGEST_MODULES = ["test_memory", "test_store_model", "test_store_durability", "test_clock", "test_waiting"]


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
    parser.addoption("--seeds", default="1", help="of the differential tests: one number, or a range such as 1-100")


def pytest_collection_modifyitems(items):
    """Workers take whole modules in this order, and a long one that started last would leave the others idle."""
    rank = {name: place for place, name in enumerate(LONGEST_MODULES)}
    items.sort(key=lambda item: rank.get(item.path.stem, len(rank)))
