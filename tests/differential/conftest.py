import pytest

from harness.server import Server

# Lets pytest explain the assertions in this helper.
pytest.register_assert_rewrite("twins")


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        first, _, last = metafunc.config.getoption("seeds").partition("-")
        seeds = range(int(first), int(last or first) + 1)
        metafunc.parametrize("seed", seeds, ids=lambda seed: f"seed={seed}", scope="module")


@pytest.fixture(scope="module")
def server(pytestconfig, tmp_path_factory):
    options = {name: pytestconfig.getoption(name) for name in ("platform", "sgx_profile")}
    with Server(tmp_path_factory.mktemp("server"), **options) as started:
        yield started
