"""Where the build leaves its programs and guests."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CLOISTER = BUILD / "bin/cloister"
ENCLAVE = BUILD / "bin/cloister-enclave"
WASM_TOOLS = BUILD / "deps/wasm-tools/bin/wasm-tools"


def guest(name: str) -> Path:
    """The component NAME.wasm, from the examples or the tests' guests."""
    for folder in (BUILD / "examples", BUILD / "tests/guests"):
        path = folder / f"{name}.wasm"
        if path.exists():
            return path
    raise FileNotFoundError(f"no guest named {name} has been built: run `make test`")
