"""Large data segments, which the compiler cuts up or moves to a module of their own, still fill memory rightly."""

import random

import pytest
from test_bulk import STEP, assert_passes, checksum, quoted

PAGES = 24
PADDING = "(func " + "nop " * STEP + ")"


def component(segments, extra="", start=""):
    """Its `run` returns `checksum` of the memory. A segment is the text of its offset, and its bytes."""
    data = "\n".join(f"(data (offset {offset}) {quoted(contents)})" for offset, contents in segments)
    return f"""(component
      (core module $other (global (export "base") i32 (i32.const 100)))
      (core instance $other (instantiate $other))
      (core module $main
        (import "other" "base" (global $base i32))
        (memory {PAGES})
        {data} {extra}
        (func $start {start})
        (start $start)
        (func (export "run") (result i64) (local $at i32) (local $sum i64)
          (loop $next
            (local.set $sum (i64.add (i64.mul (local.get $sum) (i64.const 31)) (i64.load (local.get $at))))
            (br_if $next (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const {PAGES * STEP}))))
          (local.get $sum)))
      (core instance $main (instantiate $main (with "other" (instance $other))))
      (func (export "run") (result u64) (canon lift (core func $main "run"))))"""


def expected(writes):
    memory = bytearray(PAGES * STEP)
    for offset, contents in writes:
        memory[offset : offset + len(contents)] = contents
    return f'(assert_return (invoke "run") (u64.const {checksum(memory)}))'


def constant(writes):
    return [(f"i32.const {offset}", contents) for offset, contents in writes]


@pytest.mark.parametrize("extra", ["", PADDING], ids=["whole", "split"])
def test_later_segments_overwrite_earlier_ones_before_the_start_function_runs(tmp_path, extra):
    rng = random.Random(1)
    sizes = [17 * STEP + 5, 0, STEP, STEP + 1, 9, 2 * STEP]
    writes = [(rng.randrange(PAGES * STEP - size), rng.randbytes(size)) for size in sizes]
    writes += [((PAGES - 2) * STEP, rng.randbytes(2 * STEP)), (4, b"four")]
    copy = "(i32.store (i32.const 0) (i32.load (i32.const 4)))"
    assert_passes(tmp_path, [component(constant(writes), extra, copy), expected([*writes, (0, b"four")])])


@pytest.mark.parametrize("order", [1, -1], ids=["ascending", "descending"])
def test_many_small_segments_keep_their_gaps(tmp_path, order):
    rng, writes, offset = random.Random(4), [], 0
    for _ in range(500):
        offset += rng.choice([0, 1, 7, 300, 5000])
        writes.append((offset, rng.randbytes(rng.choice([0, 1, 50, 2000]))))
        offset += len(writes[-1][1])
    assert_passes(tmp_path, [component(constant(writes[::order])), expected(writes)])


def test_an_offset_may_be_a_global(tmp_path):
    contents = random.Random(2).randbytes(17 * STEP)
    assert_passes(tmp_path, [component([("global.get $base", contents)], PADDING), expected([(100, contents)])])


def test_passive_segments_keep_their_numbers_and_active_ones_are_dropped(tmp_path):
    writes = [(8, random.Random(3).randbytes(17 * STEP))]
    extra = f'(data "passive") {PADDING}'
    init = "(memory.init {} (i32.const 0) (i32.const 0) (i32.const 7))"
    commands = [component(constant(writes), extra, init.format(1)), expected([*writes, (0, b"passive")])]
    commands.append(f'(assert_trap {component(constant(writes), extra, init.format(0))} "out of bounds")')
    assert_passes(tmp_path, commands)


@pytest.mark.parametrize("offset", [(PAGES - 2) * STEP + 1, 2**32 - STEP])
def test_a_segment_past_the_end_traps(tmp_path, offset):
    assert_passes(tmp_path, [f'(assert_trap {component(constant([(offset, bytes(2 * STEP))]))} "out of bounds")'])
