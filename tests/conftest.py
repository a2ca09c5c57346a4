import os

import pytest

from harness import sanitizers

LONGEST_MODULES = ["test_memory", "test_store_model", "test_store_durability", "test_clock", "test_waiting"]
REPORTS = pytest.StashKey[sanitizers.Reports]()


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
    parser.addoption("--kills", type=int, default=6, help="rounds of test_crashes.py")
    parser.addoption("--seeds", default="1", help="of the differential tests: one number, or a range such as 1-100")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "unsanitized(reason): means nothing in the sanitized build, and is skipped there"
    )
    reports = config.stash[REPORTS] = sanitizers.Reports()
    config.add_cleanup(reports.close)
    os.environ.update(reports.environment)


def pytest_runtest_setup(item):
    marker = item.get_closest_marker("unsanitized")
    if marker and sanitizers.ARE_ON:
        pytest.skip(f"unsanitized: {marker.args[0]}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    """A module's server stops after its last test, so that is the one which its leaks fail."""
    try:
        return (yield)
    finally:
        if report := item.config.stash[REPORTS].take():
            pytest.fail(f"a sanitizer reported:\n{report}", pytrace=False)


def pytest_collection_modifyitems(items):
    """Workers take whole modules in this order, and a long one that started last would leave the others idle."""
    rank = {name: place for place, name in enumerate(LONGEST_MODULES)}
    items.sort(key=lambda item: rank.get(item.path.stem, len(rank)))
