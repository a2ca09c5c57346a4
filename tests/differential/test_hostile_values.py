"""A guest returns random bytes as a value of a random type. Both runtimes must refuse them, or read the same value."""

import random
import struct

from c_guests import run_tool
from random_wit import PRIMITIVES, random_types
from stock import Trap
from twins import Twins

from harness import paths

TYPE_COUNT = 32
CALLS_PER_TYPE = 10
WORD_COUNT = 96
# Small numbers make valid cases, pointers and lengths. No length is both long and within the guest's one page.
WORDS = [*[0] * 12, 1, 1, 1, 2, 3, 4, 8, 8, 0x101, 0x10000, 0x10001, 0x10FFFF, 0x110000, 0x7FC00001, 0xFFFFFFFF]


def build(folder, types):
    """`cast-T` returns its argument's bytes, which lie at address 0. As a pair, any result travels through memory."""
    declarations = [each.declaration for each in types[len(PRIMITIVES) :]]
    exports = [f"export cast-{each.name}: func(bytes: list<u8>) -> tuple<{each.name}, u8>;" for each in types]
    names = " ".join(f'(export "cast-{each.name}")' for each in types)
    wit, core, component = folder / "caster.wit", folder / "caster.wat", folder / "caster.wasm"
    wit.write_text("\n".join(["package test:hostile;", "world caster {", *declarations, *exports, "}"]))
    core.write_text(f"""(module (memory (export "memory") 1)
        (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (i32.const 0))
        (func {names} (param i32 i32) (result i32) (local.get 0)))""")
    run_tool(paths.WASM_TOOLS, "component", "embed", wit, core, "--output", component)
    run_tool(paths.WASM_TOOLS, "component", "new", component, "--output", component)
    return component


def random_bytes(rng):
    words = [rng.choice(WORDS) if rng.random() < 0.95 else rng.getrandbits(32) | 1 << 31 for _ in range(WORD_COUNT)]
    return list(struct.pack(f"<{WORD_COUNT}I", *words))


def test_random_bytes_are_refused_or_read_alike(server, tmp_path, seed):
    rng = random.Random(f"hostile {seed}")
    types = random_types(rng, TYPE_COUNT)
    twins = Twins(server, "caster", build(tmp_path, types))
    outcomes = [twins.compare(f"cast-{of.name}", bytes=random_bytes(rng)) for of in types * CALLS_PER_TYPE]
    assert {isinstance(outcome, Trap) for outcome in outcomes} == {True, False}
