"""Where the build leaves its programs and guests."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PRODUCT = ROOT / "build"
BUILD = ROOT / os.environ.get("CLOISTER_BUILD", PRODUCT)  # whose programs are tested
CLOISTER = BUILD / "bin/cloister"
ENCLAVE = BUILD / "bin/cloister-enclave"
LIBRARY = PRODUCT / "lib/libcloister.so"  # the product's; test_library.py takes BUILD's
WASM_TOOLS = PRODUCT / "deps/wasm-tools/bin/wasm-tools"


def guest(name: str) -> Path:
    """The component NAME.wasm, from the examples or the tests' guests."""
    for folder in (PRODUCT / "examples", PRODUCT / "tests/guests"):
        path = folder / f"{name}.wasm"
        if path.exists():
            return path
    raise FileNotFoundError(f"no guest named {name} has been built: run `make test`")
