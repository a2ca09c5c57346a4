"""Importing a module of edges adds them to the list."""

import importlib
from pathlib import Path

from edges import EDGES

for module in sorted(Path(__file__).parent.glob("edges_*.py")):
    importlib.import_module(module.stem)

__all__ = ["EDGES"]
