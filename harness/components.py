"""Generates components of any size. Each exports `answer() -> u32`."""

import random
import struct
import subprocess
from collections.abc import Iterable

from harness import paths
from harness.units import WASM_PAGE

I32, U32 = b"\x7f", b"\x79"
END = b"\x0b"
BINARY_OPERATORS = b"\x6a\x6b\x6c\x71\x72\x73\x74\x76\x77"  # add, sub, mul, and, or, xor, shl, shr_u, rotl
LOCALS = 6  # the first is the parameter
STATEMENTS_PER_FUNCTION = 60


def _unsigned(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _unsigned(number >> 7)


def _constant(number: int) -> bytes:
    """i32.const, for a number below 2**20."""
    return bytes([0x41, number & 0x7F | 0x80, number >> 7 & 0x7F | 0x80, number >> 14])


def _sized(content: bytes) -> bytes:
    return _unsigned(len(content)) + content


def _section(kind: int, *items: bytes) -> bytes:
    return bytes([kind]) + _sized(_unsigned(len(items)) + b"".join(items))


def _statement(rng: random.Random, earlier_functions: int) -> bytes:
    def get() -> bytes:
        return bytes([0x20, rng.randrange(LOCALS)])

    def operator() -> bytes:
        return bytes([rng.choice(BINARY_OPERATORS)])

    address = get() + _constant(0x7FFC) + b"\x71"
    value = get() + get() + operator() + _constant(rng.randrange(1 << 20)) + operator()
    assign = bytes([0x21, rng.randrange(LOCALS)])
    match rng.randrange(12):
        case 0:  # a store, past the answer
            return address + value + b"\x36\x02\x04"
        case 1:  # a load
            return address + b"\x28\x02\x04" + assign
        case 2:  # a branch
            return get() + b"\x04\x40" + value + assign + END
        case 3 if earlier_functions:  # a rare call
            call = value + b"\x10" + _unsigned(rng.randrange(earlier_functions)) + assign
            return get() + _constant(rng.randrange(1 << 20)) + b"\x46\x04\x40" + call + END
        case _:
            return value + assign


def _functions(rng: random.Random, code_bytes: int) -> list[bytes]:
    functions: list[bytes] = []
    while code_bytes > 0:
        statements = b"".join(_statement(rng, len(functions)) for _ in range(STATEMENTS_PER_FUNCTION))
        # The result depends on every local, so that the compiler cannot drop the work.
        total = b"\x20\x00" + b"".join(bytes([0x20, local, 0x73]) for local in range(1, LOCALS))
        functions.append(_sized(bytes([1, LOCALS - 1]) + I32 + statements + total + END))
        code_bytes -= len(functions[-1])
    return functions


def _core_module(data: bytes, functions: list[bytes], pages: int) -> bytes:
    load_answer = _sized(b"\x00" + _constant(0) + b"\x28\x02\x00" + END)
    return b"".join(
        [
            b"\0asm\x01\0\0\0",
            _section(1, b"\x60\x01" + I32 + b"\x01" + I32, b"\x60\x00\x01" + I32),
            _section(3, *[b"\x00"] * len(functions), b"\x01"),
            _section(5, b"\x00" + _unsigned(pages)),
            _section(7, _sized(b"answer") + b"\x00" + _unsigned(len(functions))),
            _section(10, *functions, load_answer),
            _section(11, b"\x00" + _constant(0) + END + _sized(data)),
        ]
    )


def generate(
    answer: int, *, code_bytes: int = 0, data: bytes = b"", memory_bytes: int = 0, engine: int | None = None
) -> bytes:
    """A component that returns `answer`, with about `code_bytes` of varied functions that the compiler must compile.

    `data` is in its starting memory, which is at least `memory_bytes`. The same arguments give the same bytes.
    Components with the same `engine` have the same functions, whatever their answers.
    """
    data = struct.pack("<I", answer) + data
    pages = -(-max(len(data), memory_bytes) // WASM_PAGE)
    module = _core_module(data, _functions(random.Random(answer if engine is None else engine), code_bytes), pages)
    return b"".join(
        [
            b"\0asm\x0d\0\x01\0",
            b"\x01" + _sized(module),
            _section(2, b"\x00\x00\x00"),  # instantiate it
            _section(7, b"\x40\x00\x00" + U32),  # func() -> u32
            _section(6, b"\x00\x00\x01\x00" + _sized(b"answer")),  # alias its export
            _section(8, b"\x00\x00\x00\x00\x00"),  # lift that
            _section(11, b"\x00" + _sized(b"answer") + b"\x01\x00\x00"),
        ]
    )


def assemble(text: str | bytes) -> bytes:
    """A component or a module from the text format."""
    return subprocess.check_output([paths.WASM_TOOLS, "parse"], input=text.encode() if isinstance(text, str) else text)


def exporting(names: Iterable[str]) -> bytes:
    """A component with a function under each name, which takes, does and returns nothing."""
    exports = "".join(f'(export "{name}" (func $f))' for name in names)
    return assemble(f"""(component
        (core module $m (func (export "f"))) (core instance $i (instantiate $m))
        (func $f (canon lift (core func $i "f"))) {exports})""")
