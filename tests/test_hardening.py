"""What the compiler and the linker have done to make a bug in the shipped programs harder to exploit."""

import re
import subprocess

import pytest

from harness import paths

pytestmark = pytest.mark.unsanitized("it is about the product's build")

each_program = pytest.mark.parametrize("program", [paths.ENCLAVE, paths.CLOISTER, paths.LIBRARY], ids=lambda p: p.name)


def readelf(program, *options):
    return subprocess.check_output(["readelf", "--wide", *options, program], text=True)


@each_program
def test_it_loads_at_any_address_and_its_relocations_are_then_read_only(program):
    text = readelf(program, "--file-header", "--program-headers", "--dynamic")
    assert re.search(r"Type: +DYN", text)
    assert "GNU_RELRO" in text
    assert "BIND_NOW" in text
    assert not re.search("TEXTREL|RPATH|RUNPATH", text)


@each_program
def test_nothing_is_both_writable_and_executable(program):
    segments = re.findall(r"^ +(LOAD|GNU_STACK) .* ([R ][W ][E ]) 0x", readelf(program, "--segments"), re.MULTILINE)
    assert ("GNU_STACK", "RW ") in segments
    assert not [flags for _, flags in segments if flags.endswith("WE")]


@each_program
def test_it_has_stack_canaries_and_fortified_calls(program):
    symbols = readelf(program, "--dyn-syms")
    assert "__stack_chk_fail" in symbols
    assert "__explicit_bzero_chk" in symbols


def test_the_enclave_does_not_claim_a_shadow_stack_which_its_first_task_switch_would_violate():
    assert "SHSTK" not in readelf(paths.ENCLAVE, "--notes")
