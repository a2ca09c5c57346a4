"""Builds components for random types with wit-bindgen and clang, whose view of the canonical ABI is not ours.

For each type T they export `echo-T`, `make-T`, which makes a value from a seed, and `see-T`, which hashes a value as C
sees it. A mistake that lifting and lowering share would pass the first, but not the others. `see-N` hashes the Nth list
of parameters.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from random_wit import INTEGERS, PRIMITIVES, Type

from harness import paths

INTERFACE = "test:random/calls"
IMPORTED, EXPORTED = "test_random_calls_", "exports_test_random_calls_"
WIT_BINDGEN = paths.BUILD / "deps/wit-bindgen-cli/bin/wit-bindgen"
LINKER = paths.BUILD / "deps/wasm-component-ld/bin/wasm-component-ld"
U64 = Type("u64", "u64")
C_PRIMITIVES = {"bool": "bool", "f32": "float", "f64": "double", "char": "uint32_t", "string": "text_t"} | {
    kind: f"{'u' if kind[0] == 'u' else ''}int{kind[1:]}_t" for kind in INTEGERS
}


@dataclass(frozen=True)
class Function:
    name: str
    parameters: list[Type]  # p0, p1 and so on
    result: Type

    @property
    def declaration(self):
        parameters = ", ".join(f"p{i}: {each.name}" for i, each in enumerate(self.parameters))
        return f"{self.name}: func({parameters}) -> {self.result.name};"

    @property
    def c_name(self):
        return self.name.replace("-", "_")


def functions_for(types, parameter_lists):
    return [
        *(Function(f"echo-{each.name}", [each], each) for each in types),
        *(Function(f"make-{each.name}", [U64], each) for each in types),
        *(Function(f"see-{each.name}", [each], U64) for each in types),
        *(Function(f"see-n{i}", parameters, U64) for i, parameters in enumerate(parameter_lists)),
    ]


def wit_package(types, functions):
    declarations = [each.declaration for each in [*types[len(PRIMITIVES) :], *functions]]
    lines = ["package test:random;", "interface calls {", *declarations, "}"]
    return "\n".join([*lines, "world callee { export calls; }", "world relay { import calls; export calls; }", ""])


def _c_type(of):
    return C_PRIMITIVES.get(of.kind, f"{EXPORTED}{of.name}_t")


def _is_scalar(of):
    return of.kind in (*PRIMITIVES, "enum", "flags") and of.kind != "string"


def _on_parts(verb, of):
    """Statements that pass each part of `*v` to see_T or make_T, once its length or case is known."""
    match of.kind:
        case "list":
            return f"for (size_t i = 0; i < v->len; i++) {verb}_{of.parts[0].name}(&v->ptr[i]);"
        case "record":
            return " ".join(f"{verb}_{part.name}(&v->{name});" for name, part in of.members)
        case "tuple":
            return " ".join(f"{verb}_{part.name}(&v->f{i});" for i, part in enumerate(of.parts))
        case "option":
            return f"if (v->is_some) {verb}_{of.parts[0].name}(&v->val);"
        case "variant" | "result":
            tag = "v->tag" if of.kind == "variant" else "v->is_err"
            cases = [(i, name, part) for i, (name, part) in enumerate(of.members) if part]
            return " ".join(f"if ({tag} == {i}) {verb}_{part.name}(&v->val.{name});" for i, name, part in cases)
        case _:
            return ""


def _walkers(of):
    """see_T and make_T."""
    count = len(of.members)
    bytewise = "see_bytes(v, sizeof *v);", "memcpy(v, &(uint64_t){draw()}, sizeof *v);"
    see, make = {
        "f32": bytewise,
        "f64": bytewise,
        "bool": ("see(*v);", "*v = draw() % 2;"),
        "char": ("see(*v);", "*v = draw_character();"),
        "string": ("see_bytes(v->ptr, v->len * sizeof *v->ptr);", "draw_text(v);"),
        "list": ("see(v->len);", "v->len = draw() % 4; v->ptr = malloc(v->len * sizeof *v->ptr + 1);"),
        "record": ("", ""),
        "tuple": ("", ""),
        "variant": ("see(v->tag);", f"v->tag = draw_case({count});"),
        "enum": ("see(*v);", f"*v = draw_case({count});"),
        "flags": ("see(*v);", f"*v = draw() % (1ull << {count});"),
        "option": ("see(v->is_some);", "v->is_some = draw() % 4;"),
        "result": ("see(v->is_err);", "v->is_err = draw() % 2;"),
    }.get(of.kind, ("see(*v);", "*v = draw();"))
    return [
        f"static void {verb}_{of.name}({_c_type(of)} *v) {{ {own} {_on_parts(verb, of)} }}"
        for verb, own in (("see", see), ("make", make))
    ]


def _export(function, body):
    """`body` reads the parameters and fills `*ret`."""
    result = _c_type(function.result)
    parameters = [f"{_c_type(of)} {'' if _is_scalar(of) else '*'}p{i}" for i, of in enumerate(function.parameters)]
    if _is_scalar(function.result):
        body = f"{result} value, *ret = &value; {body} return value;"
    else:
        parameters, result = [*parameters, f"{result} *ret"], "void"
    return f"{result} {EXPORTED}{function.c_name}({', '.join(parameters)}) {{ {body} }}"


def _callee_body(function):
    pointers = [f"{'&' if _is_scalar(of) else ''}p{i}" for i, of in enumerate(function.parameters)]
    match function.name.partition("-")[0]:
        case "echo":
            return f"*ret = *{pointers[0]};"
        case "make":
            # Padding and unused payloads hold rubbish, which must not show.
            return f"memset(ret, 0xA5, sizeof *ret); state = p0; make_{function.result.name}(ret);"
        case _:
            sights = [f"see_{of.name}({pointer});" for of, pointer in zip(function.parameters, pointers, strict=True)]
            return f"{' '.join(sights)} *ret = hash;"


def _relay_body(function):
    # The imported types are the exported ones under other names.
    arguments = ", ".join(f"{'' if _is_scalar(of) else '(void *)'}p{i}" for i, of in enumerate(function.parameters))
    if _is_scalar(function.result):
        return f"*ret = {IMPORTED}{function.c_name}({arguments});"
    return f"{IMPORTED}{function.c_name}({arguments}, (void *)ret);"


def run_tool(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def _build(wit, world, encoding, lines):
    folder = wit.parent
    options = ["--world", world, "--string-encoding", encoding, "--no-sig-flattening"]
    run_tool(WIT_BINDGEN, "c", *options, "--out-dir", folder, wit)
    source, output = folder / f"{world}_main.c", folder / f"{world}.wasm"
    # One file with the bindings, since starting the compiler takes as long as running it.
    source.write_text("\n".join([f'#include "{world}.c"', f"typedef {world}_string_t text_t;", *lines, ""]))
    clang = ["clang-19", "--target=wasm32-wasi", "-mexec-model=reactor", f"-fuse-ld={LINKER}", "-Wl,--strip-debug"]
    inputs = [f"-I{Path(__file__).parent}", source, folder / f"{world}_component_type.o"]
    run_tool(*clang, "-Werror=incompatible-pointer-types", *inputs, "-o", output)
    return output


def build_callee(wit, types, functions, encoding):
    walkers = [line for of in types for line in _walkers(of)]
    exports = [_export(function, _callee_body(function)) for function in functions]
    return _build(wit, "callee", encoding, ['#include "support.h"', *walkers, *exports])


def build_relayed(wit, callee, functions, encoding):
    """The callee behind a second component that passes each call on, so that values also cross between two guests."""
    relay = _build(wit, "relay", encoding, [_export(function, _relay_body(function)) for function in functions])
    output = wit.with_name("relayed.wasm")
    run_tool(paths.WASM_TOOLS, "compose", relay, "--definitions", callee, "--output", output)
    return output
