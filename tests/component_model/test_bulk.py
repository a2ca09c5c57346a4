"""Bulk memory instructions, which the compiler cuts into steps, still do what the specification says."""

import random
import struct

import pytest
import wast

STEP = 65536
MEMORY = random.Random(1).randbytes(5 * STEP)
SEGMENT = random.Random(2).randbytes(3 * STEP + 7)
LENGTHS = [0, 1, STEP - 1, STEP, STEP + 1, 2 * STEP, 3 * STEP + 7]
INSTRUCTIONS = {"fill": "memory.fill", "copy": "memory.copy", "init": "memory.init $segment"}


def quoted(data):
    return '"\\' + data.hex("\\") + '"' if data else '""'


def component(operation, more_locals=0):
    """Its `run` resets the memory, does the operation, and returns `checksum` of the memory."""
    return f"""(component
      (core module $other (func (export "nothing")))
      (core instance $other (instantiate $other))
      (core module $main
        (import "other" "nothing" (func))
        (memory {len(MEMORY) // STEP})
        (data $start {quoted(MEMORY)})
        (data $segment {quoted(SEGMENT)})
        (func (export "run") (param i32 i32 i32) (result i64) (local $at i32) (local $sum i64)
          (local {"i32 " * more_locals})
          (memory.init $start (i32.const 0) (i32.const 0) (i32.const {len(MEMORY)}))
          ({INSTRUCTIONS[operation]} (local.get 0) (local.get 1) (local.get 2))
          (loop $next
            (local.set $sum (i64.add (i64.mul (local.get $sum) (i64.const 31)) (i64.load (local.get $at))))
            (br_if $next (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const {len(MEMORY)}))))
          (local.get $sum)))
      (core instance $main (instantiate $main (with "other" (instance $other))))
      (func (export "run") (param "to" u32) (param "from" u32) (param "len" u32) (result u64)
        (canon lift (core func $main "run"))))"""


def checksum(memory):
    total = 0
    for (word,) in struct.iter_unpack("<Q", memory):
        total = (total * 31 + word) % 2**64
    return total


def invocation(*arguments):
    return '(invoke "run" ' + " ".join(f"(u32.const {argument})" for argument in arguments) + ")"


def assert_passes(tmp_path, commands):
    script = tmp_path / "script.wast"
    script.write_text("\n".join(commands))
    outcomes = wast.run(script)
    assert len(outcomes) == len(commands)
    assert [outcome for outcome in outcomes if outcome.verdict != "passed"] == []


@pytest.mark.parametrize("operation", INSTRUCTIONS)
def test_any_length_and_overlap_gives_the_same_bytes(tmp_path, operation):
    commands = []
    source = SEGMENT if operation == "init" else MEMORY
    for length in LENGTHS:
        commands.append(component(operation))  # with fresh fuel
        last = len(source) - length
        for to, origin in [(0, 0), (1, 0), (0, min(1, last)), (STEP + 3, min(5, last)), (len(MEMORY) - length, last)]:
            memory = bytearray(MEMORY)
            memory[to : to + length] = [origin % 256] * length if operation == "fill" else source[origin:][:length]
            commands.append(f"(assert_return {invocation(to, origin, length)} (u64.const {checksum(memory)}))")
    assert_passes(tmp_path, commands)


@pytest.mark.parametrize("operation", INSTRUCTIONS)
def test_a_range_past_the_end_traps(tmp_path, operation):
    cases = [(3 * STEP + 1, 0, 2 * STEP), (2**32 - STEP, 0, 2 * STEP), (1, 0, 2**32 - 1)]
    if operation != "fill":
        cases += [(0, 3 * STEP + 1, 2 * STEP), (0, 2**32 - STEP, 2 * STEP)]
    traps = [f'(assert_trap {invocation(*case)} "out of bounds")' for case in cases]
    assert_passes(tmp_path, [command for trap in traps for command in (component(operation), trap)])


def test_a_function_with_no_room_for_another_local_still_copies(tmp_path):
    copied = checksum(MEMORY[:1] + MEMORY[: 2 * STEP] + MEMORY[2 * STEP + 1 :])
    call = f"(assert_return {invocation(1, 0, 2 * STEP)} (u64.const {copied}))"
    assert_passes(tmp_path, [component("copy", more_locals=50_000 - 5), call])
