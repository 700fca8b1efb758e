"""Writes what the installed Triton prints between its passes, down to final TTGIR.

    pass_dumps.py [PATTERN...] FOLDER

Each distinct text is `KERNEL.smNN/POSITION.PASS.mlir`, where PASS made it; the first is the front
end's. A step inside a pass is `step-NAME`. A pattern such as `matmul_*.sm90` picks kernels.
Where a pass runs other passes, the text at its end has the name of the last of those.
"""

import fnmatch
import os
import re
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

import kernel_sources
import partitioned_kernels
import unusual_kernels
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

_HEADER = re.compile(r"(?m)^// -----// (.*?) ?(?://----- //)?$\n")
_MODULE = re.compile(r"(?ms).*?^\}[^\n]*(\n#loc[^\n]*)*")
"""Without the diagnostics that may follow it."""


def kernels():
    """Each kernel's name, source, compute capability and options."""
    for arch in (80, 90, 100):
        for name in kernel_sources.names(arch):
            yield (
                name,
                kernel_sources.source_of(name),
                arch,
                kernel_sources.load(name).SPEC["options"],
            )
    for kernel, signature, archs, options in partitioned_kernels.CASES + unusual_kernels.CASES:
        aligned = {(i,): [["tt.divisibility", 16]] for i, t in enumerate(signature) if t[0] == "*"}
        kinds = dict(zip(kernel.arg_names, signature, strict=True))
        source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, kinds, {}, aligned)
        yield from ((kernel.__name__, source, arch, options) for arch in archs if arch <= 100)


def _compile(source, arch, options, log):
    os.environ["MLIR_ENABLE_DUMP"] = "1"
    os.dup2(log.fileno(), 2)
    *_, (_, module) = kernel_sources.early_stages(source, arch, options)
    os.write(2, f"// -----// IR Dump Before the end\n{module}".encode())


def _log_of(source, arch, options):
    """A pass may give up or abort. The dumps before it are still Triton's."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        child = get_context("fork").Process(target=_compile, args=(source, arch, options, log))
        child.start()
        child.join()
        log.seek(0)
        return log.read()


def dumps(source, arch, options):
    """The name of each pass or step that changed the text, and the text after it."""
    _, *parts = _HEADER.split(_log_of(source, arch, options))
    running, seen = "front-end", set()
    for header, text in zip(parts[::2], parts[1::2], strict=True):
        text = _MODULE.match(text)[0].strip() + "\n"
        starts = header.startswith("IR Dump Before")
        if text not in seen and " Failed" not in header:
            seen.add(text)
            yield running if starts else "step-" + header.rpartition(" ")[2], text
        if starts:
            running = (re.search(r"(?:: | \()([a-z][a-z\d-]+)", header) or [0, running])[1]


def main(folder, patterns):
    for name, source, arch, options in kernels():
        if any(fnmatch.fnmatch(f"{name}.sm{arch}", pattern) for pattern in patterns):
            (place := folder / f"{name}.sm{arch}").mkdir(parents=True, exist_ok=True)
            for position, (step, text) in enumerate(dumps(source, arch, options)):
                (place / f"{position:02}.{step}.mlir").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[-1]), sys.argv[1:-1] or ["*"])
