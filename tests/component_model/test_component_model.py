"""The Component Model layer by itself, driven by .wast scripts."""

import os
from pathlib import Path

import pytest
import wast

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.wast"))
# The `test` folder of a checkout of WebAssembly/component-model.
REFERENCE = os.environ.get("COMPONENT_MODEL_TESTS")
NOTHING = '(core module $m (func (export "f"))) (core instance $m (instantiate $m))'
LIFTED = '(func $f (canon lift (core func $m "f")))'


def unpassed(outcomes):
    return [outcome for outcome in outcomes if outcome.verdict != "passed"]


@pytest.fixture
def run_text(tmp_path):
    def run(text):
        script = tmp_path / "script.wast"
        script.write_text(text)
        return wast.run(script)

    return run


@pytest.mark.parametrize("traps", ["signals", "checks"])
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_script(script, traps):
    assert unpassed(wast.run(script, traps)) == []


@pytest.mark.skipif(not REFERENCE, reason="COMPONENT_MODEL_TESTS names no folder of the specification's tests")
def test_the_specifications_tests_pass_or_are_refused_by_name():
    assert wast.main([Path(REFERENCE)]) == 0


def test_the_runner_notices_a_wrong_result_and_a_missing_trap(run_text):
    outcomes = run_text(f"""(component {NOTHING} {LIFTED} (export "f" (func $f)))
        (assert_return (invoke "f") (u8.const 1))
        (assert_trap (invoke "f") "")""")
    assert [outcome.verdict for outcome in outcomes] == ["passed", "failed", "failed"]


def test_a_function_that_an_exports_type_hides_cannot_be_called(run_text):
    outcomes = run_text(f"""(component {NOTHING} {LIFTED}
          (instance $both (export "shown" (func $f)) (export "hidden" (func $f)))
          (export "some" (instance $both) (instance (export "shown" (func)))))
        (invoke "some/shown")
        (invoke "some/hidden")""")
    assert [outcome.reason for outcome in outcomes] == ["", "", "no such function"]


def nested(count):
    return "(component " * count + ") (instance (instantiate 0))" * count


def deep_type(count):
    """The parameters make one level, and the u8 another."""
    lists = "(list " * (count - 2) + "u8" + ")" * (count - 2)
    return f'(import "wasi:a/b" (instance (export "f" (func (param "p" {lists})))))'


LIMITS = {
    "core modules": (
        64,
        lambda count: "".join(f"(core module) (core instance (instantiate {i}))" for i in range(count)),
    ),
    "core instances": (256, lambda count: "(core module)" + "(core instance (instantiate 0))" * count),
    "component instances": (128, lambda count: "(component)" + "(instance (instantiate 0))" * (count - 1)),
    "levels deep": (16, nested),
    "types nest": (32, deep_type),
    "exports": (4096, lambda count: NOTHING + LIFTED + "".join(f'(export "f{i}" (func $f))' for i in range(count))),
    "lowered": (2048, lambda count: "(type (resource (rep i32)))" + "(core func (canon resource.new 0))" * count),
}


@pytest.mark.parametrize("words", LIMITS)
def test_a_component_may_reach_a_limit_but_not_pass_it(run_text, words):
    limit, make = LIMITS[words]
    at, past = run_text(f'(component {make(limit)}) (assert_unlinkable (component {make(limit + 1)}) "{words}")')
    assert unpassed([at, past]) == []


def test_a_plan_above_the_limit_is_refused(run_text):
    names = "".join(f'(export "{"a" * 90_000}{i}" (func $f))' for i in range(6))
    twice = (
        f'(component {NOTHING} {LIFTED} (instance $i {names}) (export "x" (instance $i)) (export "y" (instance $i)))'
    )
    assert unpassed(run_text(f'(assert_unlinkable {twice} "plan")')) == []


def repeated(rounds, work):
    return f"""(local.set 0 (i32.const {rounds}))
        (loop $again {work} (br_if $again (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))"""


HOST_CALL = "(drop (call $live))"
RECURSION = "(if (i32.lt_u (local.get 0) (i32.const 4000)) (then (call $run (i32.add (local.get 0) (i32.const 1)))))"
STORES = "(i32.store (local.get 0) (local.get 0))" * 600
# None of these would get ten slices if only Wasmtime's own fuel, at its own checks, made a guest yield.
LONG_WORK = {
    "cheap host calls": repeated(100_000, HOST_CALL),
    "host calls with no loop": HOST_CALL * 60_000,
    "host calls that branch over the checks": f"(block {HOST_CALL * 1500} (br 0) {'(nop)' * 1000})" * 40,
    "growth by nothing": repeated(50_000, "(drop (memory.grow (i32.const 0)))"),
    "refused growth": repeated(50_000, "(drop (memory.grow (i32.const 60000)))"),
    "refused table growth": repeated(50_000, "(drop (table.grow (ref.null func) (i32.const 1)))"),
    "moving 32 MiB": "(drop (memory.grow (i32.const 500)))",
    "unwinding": RECURSION + STORES,
    "unwinding by a branch": RECURSION + STORES + "(br_table 0 (local.get 0))",
    "unwinding by a tail call of the host": "(drop (call $leave (local.get 0)))",
    "unwinding through a table": RECURSION.replace("call $run", "call_indirect (param i32)")[:-3]
    + "(i32.const 0))))"
    + STORES,
    "unwinding through two functions": RECURSION.replace("$run", "$back") + STORES,
}


@pytest.mark.parametrize("work", LONG_WORK)
def test_long_work_is_cut_into_slices_whatever_its_shape(run_text, work):
    _, call = run_text(f"""(component
          (import "test:host/boxes@0.2.1" (instance $host (export "count-live" (func (result u32)))))
          (core func $live (canon lower (func $host "count-live")))
          (core module $m (import "" "live" (func $live (result i32))) (memory 512) (table 1000 funcref)
            (elem (i32.const 0) $run)
            (func $back (param i32) (call $run (local.get 0)))
            (func $leave (param i32) (result i32)
              {RECURSION.replace("(call $run", "(drop (call $leave")}) {STORES} (return_call $live))
            (func $run (export "run") (param i32) {LONG_WORK[work]}))
          (core instance $m (instantiate $m (with "" (instance (export "live" (func $live))))))
          (func (export "run") (param "zero" u32) (canon lift (core func $m "run"))))
        (invoke "run" (u32.const 0))""")
    assert call.verdict == "passed"
    assert call.slices >= 10


def core_export(functions):
    return f"""(component (core module $m (memory 16) {functions}) (core instance $m (instantiate $m))
          (func (export "run") (canon lift (core func $m "run"))))"""


def test_unwinding_a_chain_of_different_functions_is_cut_into_slices(run_text):
    # Fills this short are not checked by Wasmtime, and make the chain 5,000,000 fuel long with little code.
    fills = "(memory.fill (i32.const 0) (i32.const 0) (i32.const 128))" * 40
    chain = "".join(f"(func (call {i + 1}) {fills})" for i in range(1000))
    _, call = run_text(core_export(f'{chain} (func) (export "run" (func 0))') + '(invoke "run")')
    assert call.verdict == "passed"
    assert call.slices >= 5


@pytest.mark.parametrize(("rounds", "is_enough"), [(49, True), (51, False)])
def test_growing_between_computations_neither_gains_nor_loses_fuel(run_text, rounds, is_enough):
    # A round takes 400,000 of the 20,000,000 fuel.
    spin = "(local.set 1 (i32.const 80000)) (loop (br_if 0 (local.tee 1 (i32.sub (local.get 1) (i32.const 1)))))"
    work = repeated(rounds, spin + "(drop (memory.grow (i32.const 1)))")
    call = '(invoke "run")' if is_enough else '(assert_trap (invoke "run") "out of fuel")'
    _, outcome = run_text(core_export(f'(func (export "run") (local i32 i32) {work})') + call)
    assert outcome.verdict == "passed"
