"""A search sizes its batches by the memory that there is. Paging is emulated, and counted in faults."""

import pytest

from harness import epc
from harness.documents import Collection
from harness.polling import wait_until
from harness.units import KIB, MIB

LINE = b"nothing to see on this line of sixty-four bytes, so move along.\n"
SIZE = 48 * MIB
PAGES = SIZE // epc.PAGE_BYTES

on_the_emulator = pytest.mark.unsanitized("the emulator pages the arena, and there the heap lies outside it")


def filled(server, size=SIZE, token=None):
    collection = Collection(server, "logs", token).create()
    collection.put("log", LINE * (size // len(LINE) - 1) + b"needle".ljust(len(LINE)))
    return collection


def search(collection, **options):
    found = collection.search("needle", report="counts", **options)
    assert found.counts == {"log": 1}
    return found.statistics


@pytest.fixture
def paged(pytestconfig, start_server, tmp_path):
    if pytestconfig.getoption("platform") != "sim" or not epc.is_available():
        pytest.skip("the emulator needs the sim platform and userfaultfd")

    def start(resident_bytes):
        emulator = epc.Epc(tmp_path, resident_bytes)
        server = start_server(enclave_path=emulator.program)
        collection = filled(server)

        def used_bytes():
            return server.metrics()["memory"]["used_bytes"]

        def count_faults(**options):
            idle_bytes, before = used_bytes(), emulator.faults
            search(collection, **options)
            # A batch is wiped after the reply, and those faults would count against the next search.
            wait_until(lambda: used_bytes() < idle_bytes + MIB, "the batch has been wiped")
            return emulator.faults - before

        return count_faults

    return start


@on_the_emulator
def test_fixed_batches_fall_off_a_cliff_that_governed_ones_never_reach(paged):
    faults = paged(8 * MIB)
    assert faults(batch_bytes=16 * MIB) > PAGES
    assert faults(batch_bytes=2 * MIB) < PAGES / 10
    assert faults() < PAGES / 10


@on_the_emulator
def test_batches_shrink_when_paging_sets_in_though_the_budget_has_room(paged):
    faults = paged(448 * KIB)
    largest = faults(batch_bytes=512 * KIB)
    assert largest > PAGES
    assert faults() < largest / 3


def test_batches_shrink_while_memory_is_short_and_grow_back(start_server):
    server = start_server(memory="40M")
    tenant = server.add_tenant("tight", memory_bytes=8 * MIB)
    collection = filled(server, token=tenant.token)
    roomy = search(collection)
    server.deploy("holder", "neighbour", tenant)
    used = server.metrics()["memory"]["tenants_bytes"]
    with server.start_call("holder", "hold", bytes=6 * MIB, millis=10**9):
        wait_until(lambda: server.metrics()["memory"]["tenants_bytes"] > used + 6 * MIB, "the call holds its memory")
        tight = search(collection)
    server.wait_for_calls(running=0)
    assert tight["peak_footprint_bytes"] < roomy["peak_footprint_bytes"] / 2
    assert search(collection)["peak_footprint_bytes"] > 2 * tight["peak_footprint_bytes"]


def test_a_fixed_batch_is_charged_and_refused_if_it_cannot_fit(start_server):
    collection = filled(start_server(memory="40M"))
    statistics = search(collection, batch_bytes=4 * MIB)
    assert statistics["batches"] == SIZE // (4 * MIB)
    assert 4 * MIB < statistics["peak_footprint_bytes"] < 5 * MIB
    refused = collection.try_search("needle", batch_bytes=SIZE)
    assert (refused.status, "batch" in refused.error) == (503, True)
