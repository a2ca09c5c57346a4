"""Compares Cloister with nginx, `wasmtime serve` and workerd. Exits with 1 if a goal is missed."""

import argparse
import sys

from bench.peers.measure import measure, measure_computation, measure_idle
from bench.peers.report import Run
from bench.peers.rows import ROWS
from bench.peers.systems import WASMTIME

KEYS = [*(row.key for row in ROWS), "compute", "idle"]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
    parser.add_argument("--only", "--rows", nargs="+", choices=KEYS, default=KEYS, help="default: all")
    parser.add_argument("--seconds", type=float, default=1, help="for each system in each round; default: 1")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument(
        "--write-docs", action="store_true", help="rewrite the figures in the README and docs/performance.md"
    )
    arguments = parser.parse_args()
    if arguments.seconds <= 0 or arguments.rounds <= 0:
        parser.error("--seconds and --rounds must be above 0")
    if arguments.write_docs and (set(arguments.only) != set(KEYS) or not WASMTIME.exists()):
        parser.error("--write-docs replaces every figure, so it needs every row, and all of `scripts/deps peers`")
    return arguments


def main() -> int:
    arguments = _parse_arguments()
    run = Run()
    for row in ROWS:
        if row.key in arguments.only:
            print(f"measuring: {row.title}", file=sys.stderr)
            run.results.append(measure(row, arguments.seconds, arguments.rounds))
    if "compute" in arguments.only:
        print("measuring: guest computation", file=sys.stderr)
        run.computations = measure_computation(arguments.rounds)
    if "idle" in arguments.only:
        run.idle_us = measure_idle(arguments.seconds * arguments.rounds)
    print("", *run.sections(), sep="\n\n")
    if not WASMTIME.exists():
        print("\nNothing was compared with `wasmtime serve`, which `scripts/deps peers` builds.")
    if arguments.write_docs:
        # Matplotlib takes seconds to import.
        from bench.peers.publish import publish

        publish(run, arguments.seconds, arguments.rounds)
    return 0 if run.is_met else 1


if __name__ == "__main__":
    sys.exit(main())
