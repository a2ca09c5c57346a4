"""Values of random WIT types give the same results as on stock Wasmtime. `--seeds 7` repeats a failure."""

import random
from dataclasses import dataclass
from pathlib import Path

import c_guests
import pytest
from random_wit import random_parameters, random_types, random_value
from stock import Trap
from twins import Twins

TYPE_COUNT = 32
CALLS_PER_FUNCTION = 4
ENCODINGS = ["utf8", "utf16"]


@dataclass(frozen=True)
class Guest:
    functions: list[c_guests.Function]
    wit: Path
    callee: Path


@pytest.fixture(scope="module")
def guest(seed, tmp_path_factory):
    rng = random.Random(seed)
    types = random_types(rng, TYPE_COUNT)
    functions = c_guests.functions_for(types, random_parameters(rng, types))
    wit = tmp_path_factory.mktemp(f"seed-{seed}-") / "random.wit"
    wit.write_text(c_guests.wit_package(types, functions))
    return Guest(functions, wit, c_guests.build_callee(wit, types, functions, ENCODINGS[seed // 2 % 2]))


def compare_all(twins, functions, rng):
    for function in functions:
        for _ in range(CALLS_PER_FUNCTION):
            arguments = {f"p{i}": random_value(rng, of) for i, of in enumerate(function.parameters)}
            result = twins.compare(f"{c_guests.INTERFACE}/{function.name}", **arguments)
            assert not isinstance(result, Trap)
            if function.name.startswith("echo"):
                assert result == arguments["p0"]


def test_values_cross_between_the_caller_and_a_guest(server, guest, seed):
    compare_all(Twins(server, "callee", guest.callee), guest.functions, random.Random(f"direct {seed}"))


def test_values_cross_between_two_guests(server, guest, seed):
    relayed = c_guests.build_relayed(guest.wit, guest.callee, guest.functions, ENCODINGS[seed % 2])
    compare_all(Twins(server, "relayed", relayed), guest.functions, random.Random(f"relayed {seed}"))
