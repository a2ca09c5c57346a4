"""Projects of `cloister new` and the examples in other languages than C, built and deployed as their users do it."""

import os
import subprocess
from pathlib import Path

from harness import paths
from harness.server import Server

LANGUAGES = ["c", "rust", "js", "python"]


def _run(*command: object, **variables: str) -> None:
    """Without a deadline of its own: installing a toolchain or compiling an interpreter takes minutes."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | variables, check=False)
    if done.returncode:
        raise AssertionError(f"{' '.join(words)} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")


def _build(*command: object, **variables: str) -> None:
    # All crates share one folder, so that wit-bindgen is compiled once.
    _run(*command, CARGO_TARGET_DIR=str((paths.BUILD / "cargo").resolve()), CARGO_ARGS="--locked", **variables)


def new(folder: Path, language: str) -> Path:
    _run(paths.CLOISTER, "new", "--lang", language, folder)
    return folder


def build(project: Path) -> Path:
    _build(project / "build")
    return project / f"{project.name}.wasm"


def build_example(name: str, folder: Path) -> Path:
    """Leaves the component in `folder`, and its bindings in bindings/ there."""
    component = folder / f"{name}.wasm"
    _build(paths.ROOT / "sdk/build-app", paths.ROOT / "examples" / name, component, BINDINGS_DIR=f"{folder}/bindings")
    return component


def deploy(server: Server, component: Path, *options: str) -> None:
    _run(paths.CLOISTER, "deploy", component, "--data", server.data, *options)
