"""Runs commands that compile with Triton, apart from each other."""

import os
import subprocess
import sys
from pathlib import Path

WARPLOOM = Path(sys.executable).with_name("warploom")


def call_in(command, folder):
    """With Triton's cache and all temporary files in `folder`."""
    environment = {
        **os.environ,
        "TMPDIR": str(folder),
        "TRITON_CACHE_DIR": str(folder / "cache"),
        "TRITON_DEFAULT_FP_FUSION": "1",
    }
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )
