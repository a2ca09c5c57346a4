"""An instance that is put back and used again is as good as a new one."""

import pytest

from harness.components import assemble
from harness.units import WASM_PAGE

APPS = ["forgetful"]
START_SUM = 7 + 3


def reuses(server):
    return server.metrics()["calls"]["on_spares"]


def warm(server, function, **arguments):
    """Calls until the next call will get a spare instance."""
    before = reuses(server)
    results = [server.call("forgetful", function, **arguments) for _ in range(6)]
    assert reuses(server) >= before + 2
    return results


def test_globals_are_put_back(server):
    assert warm(server, "globals") == [7] * 6


@pytest.mark.parametrize("pages", [0, 1, 9])
def test_memory_is_put_back_and_what_had_grown_is_zero(server, pages):
    assert warm(server, "bytes", pages=pages) == [START_SUM] * 6


def test_memory_that_had_grown_is_out_of_bounds_again(server):
    for function, arguments, expected in [("pages", {}, "2"), ("load", {"at": 2 * WASM_PAGE}, "out of bounds")]:
        warm(server, "bytes", pages=4)
        before = reuses(server)
        assert expected in server.try_call("forgetful", function, **arguments).body.decode()
        assert reuses(server) == before + 1


def test_an_instance_that_trapped_is_not_used_again(server):
    warm(server, "globals")
    assert server.try_call("forgetful", "spoil").status == 500
    before = reuses(server)
    assert server.call("forgetful", "globals") == 7
    assert reuses(server) == before


def test_a_call_uses_the_same_fuel_on_a_new_and_on_a_spare_instance(server):
    server.deploy("metered", "forgetful")
    for _ in range(5):
        server.call("metered", "globals")
    [app] = [app for app in server.manage("GET", "/metrics").ok()["wasm_app_metrics"] if app["name"] == "metered"]
    assert app["functions"][0]["fuel_min"] == app["functions"][0]["fuel_max"] > 0


# Each module's `next` gives 1 only the first time that it runs in an instance.
BEYOND_PUTTING_BACK = {
    "table": """(table 1 funcref) (elem declare func 0)
        (func (export "next") (result i32)
          (ref.is_null (table.get (i32.const 0))) (table.set (i32.const 0) (ref.func 0)))""",
    "table size": """(table 1 funcref)
        (func (export "next") (result i32) (table.grow (ref.null func) (i32.const 1)))""",
    "segment": """(memory 1) (data $d "\\01")
        (func (export "next") (result i32) (memory.init $d (i32.const 0) (i32.const 0) (i32.const 1)) (data.drop $d)
          (i32.load8_u (i32.const 0)))""",
    "second memory": """(memory 1) (memory $b 1)
        (func (export "next") (result i32)
          (i32.eqz (i32.load $b (i32.const 0))) (i32.store $b (i32.const 0) (i32.const 1)))""",
}


@pytest.mark.parametrize("module", BEYOND_PUTTING_BACK.values(), ids=BEYOND_PUTTING_BACK)
def test_a_guest_with_other_state_gets_a_new_instance_each_time(server, module):
    server.deploy(
        "other",
        assemble(f"""(component (core module $m {module}) (core instance $i (instantiate $m))
        (func (export "next") (result u32) (canon lift (core func $i "next"))))"""),
    )
    before = reuses(server)
    assert [server.call("other", "next") for _ in range(5)] == [1] * 5
    assert reuses(server) == before


def test_a_start_that_asks_for_randomness_runs_for_every_call(server):
    server.deploy(
        "seeded",
        assemble("""(component
        (import "wasi:random/random@0.2.0" (instance $random (export "get-random-u64" (func (result u64)))))
        (core func $draw (canon lower (func $random "get-random-u64")))
        (core module $m (import "" "draw" (func $draw (result i64))) (global $seed (mut i64) (i64.const 0))
          (func $start (global.set $seed (call $draw))) (start $start)
          (func (export "seed") (result i64) (global.get $seed)))
        (core instance $i (instantiate $m (with "" (instance (export "draw" (func $draw))))))
        (func (export "seed") (result u64) (canon lift (core func $i "seed"))))"""),
    )
    assert len({server.call("seeded", "seed") for _ in range(5)}) == 5
