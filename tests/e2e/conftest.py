"""Fixtures of the end-to-end tests. docs/testing.md describes them."""

import contextlib
import functools
import shutil

import pytest

from harness.certificates import Authority
from harness.deployment import Site
from harness.dns import Dns
from harness.ratls import AttestingClient, context_for
from harness.relay import Relay
from harness.server import Server
from harness.upstream import Upstream


@pytest.fixture(scope="session")
def platform(pytestconfig):
    return pytestconfig.getoption("platform")


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def dns():
    with Dns() as mock:
        mock.add("upstream.test", "127.0.0.1")
        yield mock


@pytest.fixture
def upstream(authority):
    with Upstream(authority.issue()) as running:
        yield running


@pytest.fixture(scope="session")
def running_server(pytestconfig, platform, tmp_path_factory, authority, dns):
    """running_server(**options) is a context with a server that trusts `authority`, asks `dns` and may use loopback."""
    defaults = {
        "platform": platform,
        "sgx_profile": pytestconfig.getoption("sgx_profile"),
        "egress_ca": authority.pem_file,
        "dns_server": dns.address,
        "allow_private_egress": True,
    }

    @contextlib.contextmanager
    def run(*, may_exit=False, **options):
        with Server(tmp_path_factory.mktemp("server"), **{**defaults, **options}) as started:
            yield started
            assert may_exit or started.process.poll() is None, f"the server has exited:\n{started.log}"

    return run


@pytest.fixture
def start_server(running_server):
    """start_server(**options) gives a server that lasts for this test."""
    with contextlib.ExitStack() as servers:
        yield lambda **options: servers.enter_context(running_server(**options))


@pytest.fixture(scope="module")
def module_server(request, running_server):
    """The module's SERVER_OPTIONS are its options, and the guests named in its APPS are deployed."""
    with running_server(**getattr(request.module, "SERVER_OPTIONS", {})) as started:
        for name in getattr(request.module, "APPS", []):
            started.deploy(name)
        yield started


@pytest.fixture
def server(module_server):
    """One server for all tests of a module. Each test's connections are closed after it."""
    yield module_server
    module_server.disconnect_all()
    assert module_server.process.poll() is None, f"the server has exited:\n{module_server.log}"


@pytest.fixture
def relayed(running_server, tmp_path_factory, platform):
    """relayed(**options) gives a server, and the relay that stands between its host and its enclaves."""
    with Relay(tmp_path_factory.mktemp("relay"), platform) as relay, contextlib.ExitStack() as servers:
        yield lambda **options: (servers.enter_context(running_server(**relay.server_options, **options)), relay)


@pytest.fixture(scope="session")
def prepared_site(running_server):
    with running_server() as started:
        tenant = started.add_tenant("other")
        started.deploy("hello")
        started.deploy("keeper")
        started.deploy("theirs", "keeper", tenant)
    return started.data, tenant


@pytest.fixture
def site(prepared_site, running_server, tmp_path):
    """A data folder in which the operator has `hello` and `keeper`, and the tenant `other` a keeper named `theirs`."""
    data, tenant = prepared_site
    with contextlib.ExitStack() as servers:

        def run(**options):
            return servers.enter_context(running_server(may_exit=True, **options))

        yield Site(shutil.copytree(data, tmp_path / "data"), tenant, run)


@pytest.fixture
def attesting():
    """attesting(server, name) gives an RA-TLS client that has connected under that server name."""
    context_of = functools.cache(context_for)
    with contextlib.ExitStack() as clients:

        def connect(server, name=None, *, context=None, session=None):
            client = AttestingClient(server.port, context or context_of(server.ca_file), name, session)
            return clients.enter_context(contextlib.closing(client))

        yield connect
