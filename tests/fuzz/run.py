"""Builds and runs the fuzz targets: python -m tests.fuzz.run COMMAND [TARGET...]

run     fuzzes each target, from its seeds and its corpus, and prints the table
replay  runs each seed, each input in found/ and the committed corpus once
table   prints the table of a run, which may still be going on
keep    minimises a run's corpus into the committed one
"""

import argparse
import contextlib
import hashlib
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import paths
from harness.units import KIB
from tests.fuzz import seeds

HERE = Path(__file__).resolve().parent
BUILD = paths.BUILD / "fuzz"
TARGETS = sorted(path.name.removesuffix("_fuzz.c") for path in HERE.glob("*_fuzz.c"))
# CLOISTER_SANITIZE adds ASan and UBSan. Depth is left out because tasks have stacks of their own.
C_FLAGS = "-O1 -gline-tables-only -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth"
ENVIRONMENT = os.environ | {
    "OPENSSL_CONF": "/dev/null",
    "ASAN_SYMBOLIZER_PATH": shutil.which("llvm-symbolizer-19") or "",
}
# The timeout is in wall time, and must hold on a busy machine.
OPTIONS = ["-timeout=120", "-rss_limit_mb=2048"]
INPUT_MAX_BYTES = {"component": 64 * KIB, "quotes": 24 * KIB, "records": 24 * KIB, "http": 40 * KIB}
FINDINGS_MAX = 10
KEPT_MAX_BYTES = 80 * KIB

stopping = threading.Event()


@dataclass
class Figures:
    wall_seconds: float = 0
    cpu_seconds: float = 0
    runs: int = 0
    edges: int = 0
    findings: int = 0


def build(targets: list[str]) -> None:
    settings = {
        "CLOISTER_FUZZ": "ON",
        "CLOISTER_SANITIZE": "ON",
        "CMAKE_BUILD_TYPE": "Debug",
        "CMAKE_C_COMPILER": "clang-19",
    }
    defines = [f"-D{name}={value}" for name, value in (settings | {"CMAKE_C_FLAGS_DEBUG": C_FLAGS}).items()]
    configure = ["cmake", "-S", str(paths.ROOT), "-B", str(BUILD), "-G", "Ninja", "--log-level=WARNING", *defines]
    subprocess.run(configure, check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["cmake", "--build", str(BUILD), "--target", *(f"{name}_fuzz" for name in targets)], check=True)


def write_inputs(folder: Path, inputs: list[bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for data in inputs:
        (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)


def committed_inputs(target: str) -> list[bytes]:
    inputs = [path.read_bytes() for path in HERE.glob(f"found/{target}-*")]
    for path in HERE.glob(f"corpus/{target}.tar.xz"):
        with tarfile.open(path) as archive:
            inputs += [file.read() for member in archive if (file := archive.extractfile(member))]
    return inputs


def prepare(folder: Path, targets: list[str]) -> None:
    """Leaves all that a run needs in `folder`, so that another build does not disturb it."""
    build(targets)
    for target in targets:
        shutil.rmtree(folder / target / "seeds", ignore_errors=True)
        write_inputs(folder / target / "seeds", [*seeds.MAKERS[target](), *committed_inputs(target)])
        (folder / target / "program").unlink(missing_ok=True)
        shutil.copy(BUILD / f"bin/{target}_fuzz", folder / target / "program")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(home: Path, seconds: float) -> None:
    """Starts the program again after each finding, until it has had `seconds` of CPU time."""
    for name in ("corpus", "findings"):
        (home / name).mkdir(exist_ok=True)
    command = ["./program", *OPTIONS, f"-max_len={INPUT_MAX_BYTES.get(home.name, 4 * KIB)}"]
    command += ["-entropic_scale_per_exec_time=1", "-artifact_prefix=findings/", "corpus", "seeds"]
    figures, started = Figures(), time.monotonic()
    (home / "log").write_text("")
    while figures.cpu_seconds < seconds and figures.findings < FINDINGS_MAX and not stopping.is_set():
        before = Figures(**asdict(figures))
        with (home / "log").open("a") as log, (home / "log").open(errors="replace") as reader:
            reader.seek(0, os.SEEK_END)
            program = subprocess.Popen(command, cwd=home, env=ENVIRONMENT, stdout=log, stderr=log, process_group=0)
            is_running, is_stopped = True, False
            while is_running:
                time.sleep(0.5)
                figures.cpu_seconds = before.cpu_seconds + cpu_seconds(program.pid)
                is_running = program.poll() is None
                if is_running and not is_stopped and (figures.cpu_seconds >= seconds or stopping.is_set()):
                    program.send_signal(signal.SIGUSR1)
                    is_stopped = True
                for runs, edges in re.findall(r"^#(\d+)\s.* cov: (\d+) ", reader.read(), re.MULTILINE):
                    figures.runs, figures.edges = before.runs + int(runs), max(figures.edges, int(edges))
                figures.findings += program.returncode not in (None, 0, -signal.SIGUSR1)
                figures.wall_seconds = time.monotonic() - started
                (home / "figures.new").write_text(json.dumps(asdict(figures)))
                (home / "figures.new").replace(home / "figures.json")


def print_table(folder: Path, targets: list[str]) -> bool:
    """False if there were findings."""
    print("| Target | Wall seconds | CPU seconds | Runs | Edges | Findings |\n|---|--:|--:|--:|--:|--:|")
    faulty = []
    for target in targets:
        with contextlib.suppress(FileNotFoundError):
            figures = json.loads((folder / target / "figures.json").read_text())
            print(f"| `{target}` | {' | '.join(f'{value:,.0f}' for value in figures.values())} |")
            faulty += [target] if figures["findings"] else []
    for target in faulty:
        print(f"{target}: the reports are in {folder / target / 'log'}, and the inputs in findings/ beside it")
    return not faulty


def replay(home: Path) -> bool:
    command = ["./program", *OPTIONS, "-runs=0", "seeds"]
    done = subprocess.run(
        command, cwd=home, env=ENVIRONMENT, capture_output=True, text=True, errors="replace", check=False
    )
    edges = re.findall(r"DONE .*?cov: (\d+)", done.stderr)
    if done.returncode or not edges:
        print(f"{home.name}: FAILED\n{done.stderr}")
        return False
    print(f"{home.name}: {len(list((home / 'seeds').iterdir()))} inputs, {edges[0]} edges")
    return True


def pack(inputs: list[bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz", format=tarfile.USTAR_FORMAT) as archive:
        for number, data in enumerate(sorted(inputs)):
            member = tarfile.TarInfo(str(number))
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def keep(home: Path) -> None:
    """Keeps few inputs that reach all that the run did, without the largest if there is no room for them."""
    write_inputs(home / "corpus", committed_inputs(home.name))
    with tempfile.TemporaryDirectory() as merged:
        command = ["./program", *OPTIONS, "-set_cover_merge=1", merged, "corpus", "seeds"]
        subprocess.run(command, cwd=home, env=ENVIRONMENT, check=True, capture_output=True)
        inputs = sorted((path.read_bytes() for path in Path(merged).iterdir()), key=len)
    while len(packed := pack(inputs)) > KEPT_MAX_BYTES:
        inputs = inputs[: len(inputs) * 9 // 10]
    (HERE / "corpus").mkdir(exist_ok=True)
    (HERE / f"corpus/{home.name}.tar.xz").write_bytes(packed)
    print(f"{home.name}: {len(inputs)} inputs in {len(packed)} bytes")


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["run", "replay", "table", "keep"])
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"any of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="targets at once")
    parser.add_argument("--folder", type=Path, default=BUILD / "runs", help="for programs, corpora, logs and findings")
    parser.add_argument("--prepared", action="store_true", help="use the folder's programs and seeds as they are")
    options = parser.parse_intermixed_args()
    targets, folder = options.targets or TARGETS, options.folder.resolve()
    if unknown := set(targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}; choose from {', '.join(TARGETS)}")
    if options.command in ("run", "replay") and not options.prepared:
        prepare(folder, targets)
    homes = [folder / target for target in targets]
    with ThreadPoolExecutor(options.jobs) as pool:
        if options.command == "replay":
            return list(pool.map(replay, homes)).count(False) == 0
        if options.command == "keep":
            list(pool.map(keep, homes))
            return True
        if options.command == "run":
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: stopping.set())
            list(pool.map(lambda home: fuzz(home, options.seconds), homes))
    return print_table(folder, targets)


if __name__ == "__main__":
    sys.exit(not main())
