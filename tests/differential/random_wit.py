"""Random WIT types, and random values of them as Cloister's JSON has them."""

import math
import struct
from dataclasses import dataclass

INTEGERS = ["u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"]
PRIMITIVES = [*INTEGERS, "bool", "f32", "f64", "char", "string"]
COMPOUNDS = ["list", "record", "tuple", "variant", "enum", "flags", "option", "result"]
FLOAT_FORMATS = {"f32": "<f", "f64": "<d"}
# Where a discriminant or a set of flags changes its size.
CASE_COUNTS = [1, 2, 3, 256, 257]
FLAG_COUNTS = [1, 8, 9, 16, 17, 32]
# Where UTF-8, UTF-16 and Latin-1 change their lengths, and what JSON must escape.
EDGE_CHARACTERS = '\0\n\x1f"\\a\x7f\x80\xff\u0100\u07ff\u0800\ud7ff\ue000\ufeff\uffff\U00010000\U0010ffff'
WEIGHT_MAX = 60


@dataclass(frozen=True, eq=False)
class Type:
    kind: str
    name: str
    # Fields, cases or flags, each with its type or None. A list has one, an option `none` and `some`.
    members: tuple[tuple[str, "Type | None"], ...] = ()

    @property
    def parts(self):
        return [part for _, part in self.members if part]

    @property
    def weight(self):
        """Roughly how many scalars a value has."""
        weights = [part.weight for part in self.parts]
        if self.kind in ("record", "tuple"):
            return sum(weights)
        return 3 * weights[0] if self.kind == "list" else 1 + max(weights, default=0)

    @property
    def declaration(self):
        if self.kind in ("record", "variant", "enum", "flags"):
            form = "{}: {}" if self.kind == "record" else "{}({})"
            members = [form.format(name, part.name) if part else name for name, part in self.members]
            return f"{self.kind} {self.name} {{ {', '.join(members)} }}"
        arguments = [part.name for part in self.parts]
        if self.kind == "result" and arguments and not self.members[0][1]:
            arguments.insert(0, "_")
        return f"type {self.name} = {self.kind}{'<' + ', '.join(arguments) + '>' if arguments else ''};"


def _random_members(rng, kind, pick):
    def maybe():
        return pick() if rng.random() < 0.75 else None

    def named(parts):
        # Not in alphabetical order, in which results are written.
        return [(f"{rng.choice('abcxyz')}{i}", part) for i, part in enumerate(parts)]

    match kind:
        case "list":
            return [("element", pick())]
        case "record" | "tuple":
            return named(pick() for _ in range(rng.choice([1, 2, 2, 3, 4, 6, 17])))
        case "variant":
            count = rng.choice([1, 2, 2, 3, 4, 6, rng.choice(CASE_COUNTS)])
            # Of many cases, the last ones have payloads: their discriminants are the largest.
            return named(maybe() if count - i <= 6 else None for i in range(count))
        case "enum" | "flags":
            return named([None] * rng.choice(CASE_COUNTS if kind == "enum" else FLAG_COUNTS))
        case "option":
            return [("none", None), ("some", pick())]
        case _:
            return [("ok", maybe()), ("err", maybe())]


def random_types(rng, count):
    """Every primitive, then `count` types of all the other kinds, each made of earlier ones."""
    primitives = [Type(kind, kind) for kind in PRIMITIVES]
    made = []

    def pick():
        return rng.choice(made if made and rng.random() < 0.45 else primitives)

    while len(made) < count:
        kind = COMPOUNDS[len(made) % len(COMPOUNDS)] if len(made) < 2 * len(COMPOUNDS) else rng.choice(COMPOUNDS)
        candidate = Type(kind, f"t{len(made)}", tuple(_random_members(rng, kind, pick)))
        if candidate.weight <= WEIGHT_MAX:
            made.append(candidate)
    return primitives + made


def random_parameters(rng, types):
    """Lists of parameters: short and long ones, and ones with just about the 16 core values that can go flat."""
    scalars = [each for each in types if each.kind in PRIMITIVES and each.kind != "string"]
    return [
        *(rng.choices(scalars, k=count) for count in (15, 16, 17)),
        *(rng.choices(types, k=count) for count in (2, 2, 3, 3, 4, 5, 8, 20)),
    ]


def _random_character(rng):
    code = rng.randrange(rng.choice([0x80, 0x100, 0xD800, 0x110000]))
    return rng.choice(EDGE_CHARACTERS) if rng.random() < 0.4 or 0xD800 <= code < 0xE000 else chr(code)


def _random_integer(rng, kind):
    bits = int(kind[1:])
    low = -(2 ** (bits - 1)) if kind[0] == "s" else 0
    return rng.choice([low, low + 2**bits - 1, 0, low + 2 ** (bits - 1) - 1, *[low + rng.getrandbits(bits)] * 4])


def _random_float(rng, kind):
    """JSON has no NaN or infinity for arguments. Guests make those themselves."""
    size = struct.calcsize(FLOAT_FORMATS[kind])
    bits = rng.choice([0, 1, 1 << (8 * size - 1), *[rng.getrandbits(8 * size)] * 5])
    [number] = struct.unpack(FLOAT_FORMATS[kind], bits.to_bytes(size, "little"))
    return number if math.isfinite(number) else 1.5


def _random_primitive(rng, kind):
    match kind:
        case "bool":
            return rng.random() < 0.5
        case "char":
            return _random_character(rng)
        case "string":
            return "".join(_random_character(rng) for _ in range(rng.choice([0, 1, 3, 20])))
        case "f32" | "f64":
            return _random_float(rng, kind)
        case _:
            return _random_integer(rng, kind)


def random_value(rng, of):
    match of.kind:
        case "list":
            return [random_value(rng, of.parts[0]) for _ in range(rng.choice([0, 1, 2, 5]))]
        case "record":
            return {name: random_value(rng, part) for name, part in rng.sample(of.members, len(of.members))}
        case "tuple":
            return [random_value(rng, part) for part in of.parts]
        case "flags":
            return [name for name, _ in of.members if rng.random() < 0.5]
        case "enum" | "variant" | "option" | "result":
            name, part = rng.choice(rng.choice([of.members, of.members[-6:]]))
            payload = random_value(rng, part) if part else None
            return {"enum": name, "option": payload}.get(of.kind, {name: payload})
        case _:
            return _random_primitive(rng, of.kind)
