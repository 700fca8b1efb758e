"""Says what a text that did not parse is, when it is something that users mistake for our input."""

import re

from .lexer import SPACE

_NOT_MLIR = (
    (r"^\.(?:version \d|target sm_)", "PTX, not MLIR: use the .ttgir that Triton keeps beside it"),
    (
        r"^(?:; ModuleID|source_filename =|target triple =|define \w)",
        "LLVM IR, not MLIR: use the .ttgir that Triton keeps beside it",
    ),
    (r"^[ \t]*\.(?:amdgcn_target|amdhsa_kernel)", "AMD GPU assembly, not MLIR"),
    (
        r"^(?:import \w|from [\w.]+ import |def \w+\(|@triton\.|@gluon\.)",
        "Python source, not MLIR: `warploom run` rewrites the kernels that a script compiles",
    ),
    (r'\A\s*+\{\s*+"', "JSON, not MLIR"),
)
_AMD_ONLY = r"#ttg\.amd_|#(?:amdg|rocdl)\.|\b(?:amdg|amdgpu|rocdl)\.\w"


def diagnose(text: str, offset: int, message: str) -> str:
    """A better message than `message` for the error at `offset`, if there is one."""
    preamble = re.compile(SPACE).match(text)
    if preamble is not None and text.count("\n", preamble.end(), offset) <= 1:
        for pattern, description in _NOT_MLIR:
            if re.search(pattern, text[:1_000_000], re.MULTILINE):
                return f"this file is {description}"
    if message.startswith("unknown") and re.search(_AMD_ONLY, message) and "ttg." in text:
        what = message.partition(":")[0]
        return f"this is Triton IR for AMD GPUs, and warploom reads only NVIDIA's: {what}"
    if offset >= len(text.rstrip()):
        return f"the input ends too early: {message}"
    return message
