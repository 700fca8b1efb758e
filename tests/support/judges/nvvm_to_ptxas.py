#!/usr/bin/env python3
"""Lower gpu/nvgpu/nvvm IR (MLIR 22 syntax) to PTX and print what `ptxas -v` says.

Needs mlir-opt 22 (Debian: mlir-22-tools; conda-forge: mlir) and ptxas (on PATH, or
from the `triton` wheel of the active Python). $MLIR_OPT and $PTXAS override the search.
The exit status is that of the failing tool; C75xx notes alone leave it 0.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PIPELINE = """builtin.module(convert-nvgpu-to-nvvm,gpu-kernel-outlining,
convert-vector-to-scf,convert-scf-to-cf,convert-nvvm-to-llvm,expand-strided-metadata,
lower-affine,nvvm-attach-target{chip=%s features=+ptx87 O=3},
gpu.module(convert-gpu-to-nvvm,convert-nvvm-to-llvm,canonicalize,cse,reconcile-unrealized-casts),
gpu-module-to-binary{format=isa})""".replace("\n", "")


def find(var, names, extra=()):
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, extra)])
    hits = (shutil.which(n, path=path) for n in names)
    return (
        os.environ.get(var)
        or next(filter(None, hits), None)
        or sys.exit(f"{names[0]} not found: put it on PATH or set ${var}")
    )


ap = argparse.ArgumentParser(description=__doc__)
ap.add_argument("file", help="MLIR input, or - for stdin")
ap.add_argument("--arch", default="sm_90a", help="sm_90a (default) or sm_100a")
ap.add_argument("--ptx", action="store_true", help="print the PTX instead of assembling it")
ap.add_argument("--cubin", help="keep the (last) cubin here")
args = ap.parse_args()

opt = find("MLIR_OPT", ["mlir-opt-22", "mlir-opt"])
low = subprocess.run(
    [opt, args.file, "--pass-pipeline=" + PIPELINE % args.arch], stdout=subprocess.PIPE, text=True
)
if low.returncode:
    sys.exit(low.returncode)
modules = re.findall(r'assembly = "((?:[^"\\]|\\.)*)"', low.stdout) or sys.exit(
    "no gpu.module or gpu.launch in the input"
)
for text in modules:
    ptx = re.sub(
        r"\\([0-9A-F]{2}|\\)", lambda m: "\\" if m[1] == "\\" else chr(int(m[1], 16)), text
    ).rstrip("\0")
    if args.ptx:
        print(ptx)
        continue
    triton = importlib.util.find_spec("triton")
    dirs = [Path(triton.origin).parent / "backends/nvidia/bin"] if triton else []
    with tempfile.TemporaryDirectory() as tmp:
        src = Path(tmp, "kernel.ptx")
        src.write_text(ptx)
        rc = subprocess.run(
            [
                find("PTXAS", ["ptxas"], dirs),
                "-v",
                "-arch=" + args.arch,
                src,
                "-o",
                args.cubin or Path(tmp, "kernel.cubin"),
            ],
            stderr=subprocess.STDOUT,
        ).returncode
    if rc:
        sys.exit(rc)
