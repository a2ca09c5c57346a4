"""Random operations on the sealed file system give what Wasmtime gives on a real folder."""

import random
from pathlib import Path

from twins import Twins

from harness import paths
from harness.units import KIB

STEPS = 400
NAMES = ["a", "b", "caf\xe9"]
SIZES = [0, 1, 100, 4 * KIB - 1, 4 * KIB, 64 * KIB - 1, 64 * KIB + 1, 200 * KIB]
OPENINGS = [[], ["append"], ["truncate"], ["create", "exclusive"], ["create", "append"], *[["create"]] * 3]
FUNCTIONS = ["resize", "size", "names", "remove-folder", "remove-file", *["write", "read", "make-folder", "rename"] * 2]


def random_path(rng, folder):
    """Half of them exist. None lies in a missing folder, since Cloister creates such a folder on purpose."""
    existing = sorted(path.relative_to(folder) for path in folder.rglob("*"))
    if existing and rng.random() < 0.5:
        return f"/{rng.choice(existing)}"
    return f"/{rng.choice([Path(), *existing]) / rng.choice(NAMES)}"


def random_arguments(rng, function, path, folder):
    match function:
        case "write":
            text = rng.randbytes(rng.choice(SIZES[1:])).hex()[::2]
            return {"how": rng.choice(OPENINGS), "offset": rng.choice(SIZES), "text": text}
        case "read":
            return {"offset": max(0, rng.choice(SIZES) - 50), "len": 200}
        case "resize":
            return {"size": rng.choice(SIZES)}
        case "rename":
            # Two errors fit a move onto a folder above, and POSIX allows either.
            to = random_path(rng, folder)
            return {"to": path if Path(to) in Path(path).parents else to}
        case _:
            return {}


def test_random_file_operations_end_alike(server, tmp_path, seed):
    rng = random.Random(f"files {seed}")
    twins = Twins(server, f"tinkerer-{seed}", paths.guest("tinkerer"), tmp_path)
    for function in rng.choices(FUNCTIONS, k=STEPS):
        path = random_path(rng, tmp_path)
        twins.compare(function, path=path, **random_arguments(rng, function, path, tmp_path))

    for path in [tmp_path, *tmp_path.rglob("*")]:
        name = str("/" / path.relative_to(tmp_path))
        if path.is_dir():
            assert "ok" in twins.compare("names", path=name)
        else:
            stored = server.call(f"tinkerer-{seed}", "read", path=name, offset=0, len=path.stat().st_size + 1)
            assert bytes(stored["ok"]) == path.read_bytes(), name
