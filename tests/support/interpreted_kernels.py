"""Interprets Triton's dumps of `benchmarks/kernels`, and compares the results with PyTorch's.

It needs PyTorch, so tests run it as a script, on the dumps that it is given. For each dump and
schedule it prints the error in units of the kernel's tolerance, or the fault.
"""

import sys
from itertools import groupby
from pathlib import Path

import torch
from triton.runtime.jit import mangle_type

from warploom.interpreter.arguments import Descriptor
from warploom.tools import api
from warploom.tools.triton_hook.cpu.launching import in_place
from warploom.tools.triton_hook.launches import Pointer

sys.path.append(str(Path(__file__).resolve().parents[2] / "benchmarks"))
import launchers

# These need more than one tile of 256 to turn their rings, or to give a program several.
LARGER = ("attention", "matmul_persistent", "gluon_tcgen05", "matmul_tma_device", "tiled_scales")


def array(x):
    if hasattr(x, "block_shape"):
        return Descriptor(array(x.base), x.shape, x.strides)
    return in_place(Pointer(x, mangle_type(x)[1:])) if isinstance(x, torch.Tensor) else x


def main(paths):
    torch.set_num_threads(1)
    for name, dumps in groupby(map(Path, paths), lambda path: path.name.partition(".")[0]):
        case = launchers.case(name, 512 if any(part in name for part in LARGER) else 256, "cpu")
        arguments = list(map(array, case.arguments))
        for path in dumps:
            module = api.parse(path.read_text(), name=path.name)
            for schedule in ("eager", "lazy"):
                for output in case.outputs:
                    output.view(torch.uint8).zero_()
                try:
                    api.interpret(module, case.grid, arguments, schedule=schedule)
                    outcome = f"{case.error(case.outputs) / case.tolerance:.3f}"
                except api.Fault as fault:
                    outcome = str(fault).splitlines()[0]
                print(path.name, schedule, outcome, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
