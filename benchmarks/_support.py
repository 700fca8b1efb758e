"""Importing this lets a benchmark import the judges and generators of tests/support."""

import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "tests" / "support"
sys.path.append(str(FOLDER))
