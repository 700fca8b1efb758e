"""lit configuration. `--param filecheck=llvm` or `=both` uses the FileCheck of Triton's wheel."""
# ruff: noqa: F821 (lit defines `config` and `lit_config`)

import importlib.util
import os
import sys
from pathlib import Path

import lit.formats

here = Path(__file__).parent
config.name = "warploom"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(here.parent / "build" / "lit")
config.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

filecheck, choice = "filecheck", lit_config.params.get("filecheck")
if choice in ("llvm", "both"):
    triton = importlib.util.find_spec("triton")
    if triton is None:
        lit_config.fatal("LLVM's FileCheck comes with Triton, which is not installed")
    filecheck = str(Path(triton.origin).parent / "FileCheck")
    if choice == "both":
        filecheck = f"{here / 'both-filechecks'} {filecheck}"
config.substitutions.append((r"\bFileCheck\b", filecheck))
if importlib.util.find_spec("triton") is not None:
    config.available_features.add("triton")
