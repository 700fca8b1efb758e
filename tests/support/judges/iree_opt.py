"""`iree-opt` as a judge."""

import subprocess

from . import IREE_OPT

FUSE_AND_HOIST = "func.func(iree-codegen-gpu-fuse-and-hoist-parallel-loops)"
COMBINE = "iree-codegen-gpu-combine-value-semantic-barriers"
BUFFERIZE = "func.func(iree-codegen-iree-comprehensive-bufferize)"
# `iree_codegen.inner_tiled` bufferizes only once it is on vectors.
VECTORIZE = (
    "func.func(iree-codegen-generic-vectorization{enable-vector-masking=true},canonicalize,cse,"
    "iree-eliminate-empty-tensors,empty-tensor-to-alloc-tensor,iree-codegen-gpu-infer-memory-space)"
)
CLEAN_UP = "canonicalize,cse,canonicalize"
RUN_SCRIPT = "iree-transform-dialect-interpreter,iree-transform-dialect-drop-schedule"
_SEPARATOR = "\n// -----\n"


class IreeError(Exception):
    """IREE refused the input. The message is its own diagnostic."""


def run_each(texts, *passes, flags=(), tool=IREE_OPT):
    """What one process prints for each of `texts`, after `passes`."""
    command = [tool, "--split-input-file", "--mlir-print-local-scope", "--mlir-disable-threading"]
    command += [f"--pass-pipeline=builtin.module({','.join(passes)})", *flags]
    done = subprocess.run(
        command, input=_SEPARATOR.join(texts), capture_output=True, text=True, timeout=300
    )
    if done.returncode:
        raise IreeError(done.stderr[:4000])
    printed = [text.strip() for text in done.stdout.split("// -----")]
    assert len(printed) == len(texts)
    return printed


def run(text, *passes, **options):
    return run_each([text], *passes, **options)[0]
