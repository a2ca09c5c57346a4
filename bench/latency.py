"""Measures how much each kind of neighbour delays a small call. Exits with 1 if a goal is missed."""

import argparse
import sys
from collections.abc import Sequence

from bench.measure import measure
from bench.neighbours import EVERYDAY_ROWS, HOSTILE_ROWS, IDLE, MIXED, MIXED_BUDGET_MIB, Row
from bench.report import Result, table

ROWS = {row.key: row for row in [*EVERYDAY_ROWS, *HOSTILE_ROWS, MIXED]}


def measure_rows(rows: Sequence[Row], budget_mib: int, seconds: float, **server_options: object) -> list[Result]:
    """The idle row, then each of `rows`."""
    measurements = []
    for row in [IDLE, *rows]:
        print(f"measuring at {budget_mib}M: {row.title}", file=sys.stderr)
        measurements.append(measure(row, budget_mib, seconds, **server_options))
    return [Result(measured, idle=measurements[0]) for measured in measurements]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.latency", description=__doc__)
    parser.add_argument(
        "--rows", "--only", nargs="+", choices=ROWS, default=list(ROWS), help="the idle row always runs"
    )
    parser.add_argument("--memory", nargs="+", type=int, default=[512, 40], metavar="MIB", help="default: 512 40")
    parser.add_argument(
        "--mixed-memory", type=int, default=MIXED_BUDGET_MIB, metavar="MIB", help="for that row; default: %(default)s"
    )
    parser.add_argument("--seconds", type=float, default=10, help="for each row; default: 10")
    parser.add_argument("--platform", default="sim", help="default: sim")
    parser.add_argument(
        "--write-docs", action="store_true", help="rewrite the figures in the README and docs/performance.md"
    )
    return parser.parse_args()


def main() -> int:
    arguments = _parse_arguments()

    def measure_at(budget: int, rows: Sequence[Row]) -> list[Result]:
        results = measure_rows(rows, budget, arguments.seconds, platform=arguments.platform)
        print(f"\n--memory {budget}M\n\n{table(results)}\n", flush=True)
        return results

    rows = [ROWS[key] for key in arguments.rows if key != MIXED.key]
    run = {budget: measure_at(budget, rows) for budget in arguments.memory if rows}
    mixed = measure_at(arguments.mixed_memory, [MIXED]) if MIXED.key in arguments.rows else []
    if arguments.write_docs:
        # Matplotlib takes seconds to import, and the demo uses this module too.
        from bench.publish import publish

        publish(run, mixed, arguments.platform, arguments.seconds)
    return 0 if all(result.is_met for results in [*run.values(), mixed] for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
