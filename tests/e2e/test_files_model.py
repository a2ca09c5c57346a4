"""Seeded random steps have the same outcomes on the sealed store as in a real folder."""

import os
import random

import pytest

from harness import filer
from harness.filer import Folder, Step
from harness.units import KIB

APPS = []
SEEDS = range(int(os.environ.get("FILE_MODEL_SEEDS", "3")))
CALLS, STEPS, SLOTS = 6, 250, 4
BLOCK = 16 * KIB
ON_PATHS = {"open": 14, "mkdir": 4, "rmdir": 3, "unlink": 5, "rename": 6, "link": 2, "symlink": 1}
ON_PATHS |= {"readlink": 1, "stat": 2, "lstat": 2, "list": 3}
ON_SLOTS = {"write": 9, "pwrite": 6, "read": 6, "pread": 8, "seek": 4, "resize": 4, "fstat": 2, "sync": 1, "close": 1}
OPEN_MODES = ["r", "rw", "rwc", "rwc", "rwc", "rwct", "rwcx", "wc", "rwca"]


def random_path(rng):
    path = "/".join(rng.choices("abcd", k=rng.choice([1, 1, 1, 2, 2, 3])))
    return rng.choice(["{}"] * 12 + ["./{}", "a/../{}", "b//{}"]).format(path)


def random_size(rng):
    return max(
        1, rng.choice([rng.randrange(100), rng.randrange(6 * BLOCK), rng.randrange(4) * BLOCK + rng.randint(-1, 1)])
    )


def random_step(rng):
    weights = ON_PATHS | ON_SLOTS
    (action,) = rng.choices(list(weights), list(weights.values()))
    texts = {"open": rng.choice(OPEN_MODES), "symlink": rng.choice(["a", "b", "c/d"]), "link": random_path(rng)}
    text = (texts | {"rename": random_path(rng)}).get(action, f"{rng.randrange(10**6)}.")
    return Step(action, random_path(rng), text, random_size(rng), random_size(rng) - 1, rng.randrange(SLOTS))


def is_allowed(step, mode):
    """Leaves out what the C library or the adapter answers by itself, and where Linux departs from POSIX."""
    needs = {"read": "r", "pread": "r", "write": "w", "pwrite": "w", "resize": "w"}.get(step.action, "")
    return mode and needs in mode and not (step.action == "pwrite" and "a" in mode)


def plan_call(rng, folder):
    """Takes steps in the folder, and gives them with their outcomes."""
    modes, directions, taken = {}, {}, []
    while len(taken) < STEPS:
        step = random_step(rng)
        if step.action in ON_SLOTS and not is_allowed(step, modes.get(step.slot)):
            continue
        # The adapter keeps a stream for each direction, so as with stdio a seek must come between the two.
        if step.action in ("read", "write") and directions.setdefault(step.slot, step.action) != step.action:
            step = step._replace(action="seek")
        if step.action in ("open", "seek"):
            directions.pop(step.slot, None)
        outcome = folder.take(step)
        if step.action in ("open", "close"):
            is_file = folder.take(step._replace(action="fstat")).startswith("file")
            modes[step.slot] = step.text if is_file else None
        # Here the missing directories would be made.
        if not (step.action == "open" and "c" in step.text and outcome == "ENOENT"):
            taken.append((step, outcome))
    for slot in range(SLOTS):
        folder.close(slot)
    return taken


def plainly(step, outcome):
    """Where both errors apply, POSIX allows either."""
    return "EISDIR" if (step.action, outcome) == ("rename", "ENOTEMPTY") else outcome


@pytest.mark.parametrize("seed", SEEDS)
def test_random_steps_end_as_they_do_on_linux(server, tmp_path, seed):
    rng, folder, app = random.Random(seed), Folder(tmp_path), f"model-{seed}"
    server.deploy(app, "filer")
    for _ in range(CALLS):
        taken = plan_call(rng, folder)
        outcomes = filer.run(server, app, *(step for step, _ in taken))
        for (step, expected), outcome in zip(taken, outcomes, strict=True):
            assert plainly(step, outcome) == plainly(step, expected), step
