"""Writes IREE's dumps of `tests/corpus/iree-programs` into the folder that it is given.

Each is `PROGRAM_TARGET.WHEN-STEP.mlir`, from before or after one step of `iree-compile`.
"""

import subprocess
import sys
from pathlib import Path

from iree_programs import dumps
from judges import IREE_COMPILE, IREE_OPT, ROOT

PROGRAMS = ROOT / "tests" / "corpus" / "iree-programs"
# No pass of IREE's lowers a barrier region, so a script does. These three go through it.
LOWERED = [("conv_f16", "gfx942"), ("matmul_f16", "gfx942"), ("matmul_f16", "sm_80")]
OTHERS = [("attention_f16", "gfx942"), ("matmul_ragged", "gfx942"), ("scores_f16", "gfx942")]


def lowered(text):
    script = f"library-file-name={PROGRAMS.name}/lower_barrier_region.transform.mlir"
    command = [IREE_OPT, f"--iree-transform-dialect-interpreter={script}"]
    return subprocess.check_output(command, input=text, text=True, cwd=PROGRAMS.parent)


def main(folder):
    for program, target in LOWERED + OTHERS:
        found = dumps(IREE_COMPILE, (PROGRAMS / f"{program}.mlir").read_text(), target)
        if not found:
            sys.exit(f"IREE does not compile {program} for {target}")
        if (program, target) in LOWERED:
            found["before-lower"] = found["after-combine"]
            found["after-lower"] = lowered(found["after-combine"])
        for stage, text in found.items():
            (folder / f"{program}_{target}.{stage}.mlir").write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
