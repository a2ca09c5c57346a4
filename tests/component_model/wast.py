"""Runs .wast scripts on Cloister's Component Model layer.

    build/deps/venv/bin/python tests/component_model/wast.py FOLDER_OR_FILE...

prints how many commands of each script passed, and the reason for each that did not.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("CLOISTER_BUILD", "build")  # as in harness/paths.py
WASM_TOOLS = BUILD / "deps/wasm-tools/bin/wasm-tools"
RUNNER = BUILD / "tests/wast-runner"
# The runner compiles as well as runs, so it needs more than a server does.
BUDGET = {"CLOISTER_ENCLAVE_MEMORY": str(1 << 30)}

# The specification's tests expect Wasmtime's words for a trap. These are ours for the same causes.
OUR_WORDS = {
    "cannot leave component instance": "cannot leave its component",
    "cannot remove owned resource while borrowed": "while it is borrowed",
    "used with the wrong type": "as the wrong type of resource",
    "utf-8": "not valid UTF-8",
    "invalid `char`": "invalid char",
    "invalid variant discriminant": "invalid discriminant",
    "beyond end of memory": "out of bounds",
    "out-of-bounds": "out of bounds",
    "out of bounds of memory": "out of bounds",
    "result not aligned": "unaligned pointer",
    "wasm trap: unaligned pointer": "unaligned pointer",
}
REFUSALS = {
    "assert_trap": {"trap"},
    "assert_uninstantiable": {"trap", "memory"},
    "assert_unlinkable": {"unsupported", "limit"},
}


@dataclass
class Outcome:
    line: int
    verdict: str  # "passed", "failed", or "left out" for a command that needs what we refuse by name
    reason: str
    slices: int  # how many turns the scheduler gave it


def our_words(text):
    text = text.replace("unknown handle index", "unknown handle")
    return next((ours for theirs, ours in OUR_WORDS.items() if theirs in text), text)


def is_as_expected(command, report):
    kind = command["type"]
    if kind in ("assert_malformed", "assert_invalid"):
        # The words are the validator's, which change between its versions.
        return report["error"] == "malformed"
    if kind in REFUSALS:
        return report["error"] in REFUSALS[kind] and our_words(command["text"]) in report["message"]
    return not report["error"] and report["results"] == command.get("expected", report["results"])


def judge(command, report):
    if is_as_expected(command, report):
        return Outcome(command["line"], "passed", "", report["slices"])
    verdict = "left out" if report["error"] == "unsupported" else "failed"
    reason = report["message"] or f"it gave {json.dumps(report['results'])}"
    return Outcome(command["line"], verdict, reason, report["slices"])


def run(script, traps="signals"):
    """The outcome of each command. `traps` is "signals" or "checks": the engine's two ways of finding a trap."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([WASM_TOOLS, "json-from-wast", script.resolve(), "-o", "script.json"], cwd=folder, check=True)
        commands = json.loads(Path(folder, "script.json").read_text())["commands"]
        reports = subprocess.check_output([RUNNER, "script.json", traps], cwd=folder, env=BUDGET).splitlines()
    return [judge(command, json.loads(report)) for command, report in zip(commands, reports, strict=True)]


def main(paths):
    total = Counter()
    for script in (script for path in paths for script in (sorted(path.rglob("*.wast")) if path.is_dir() else [path])):
        outcomes = run(script)
        counts = Counter(outcome.verdict for outcome in outcomes)
        total += counts
        print(f"{script}: {dict(counts)}")
        for outcome in outcomes:
            if outcome.verdict != "passed":
                print(f"  line {outcome.line}: {outcome.verdict}: {outcome.reason}")
    print(f"in all: {dict(total)}")
    return 1 if total["failed"] or not total else 0


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
