"""Launches the single ops and the kernels on a GPU, and keeps what goes in and comes out."""

import multiprocessing
import re
import tempfile
import time
from pathlib import Path

import _support  # noqa: F401
import launchers
import numpy as np
import single_ops
import triton
from recordings import Described, Launch
from triton.backends.compiler import GPUTarget

# For `launchers.case`. The first is about the least that the kernel takes.
SIZES = {
    "attention_backward": (256, 768),
    "attention_forward": (256, 768),
    "gluon_ping_pong": (16,),
    "gluon_smem_views": (256,),
    "histogram_equalize": (4, 64),
    "layernorm": (2, 16),
    "matmul_cluster": (512,),
    "matmul_core_matrices": (1024,),
    "matmul_persistent": (512,),
    "matmul_tma_device": (512,),
    "power_iteration": (2, 32),
    "softmax": (8, 256),
    "transpose": (64, 256),
}


def names(arch):
    sized = ((name, SIZES.get(name, (128, 512))) for name in launchers.names(arch))
    return [f"kernel {name} {size}" for name, sizes in sized for size in sizes] + [
        *single_ops.ops()
    ]


def _on_host(tensor):
    import torch

    dtype = np.dtype(str(tensor.dtype).removeprefix("torch."))
    return tensor.cpu().view(torch.uint8).numpy().view(dtype).copy()


def _ttgir(compiled):
    """Less its locations, which name files."""
    text = re.sub(r"(?m)^#loc.*\n", "", compiled.asm["ttgir"])
    return re.sub(r" loc\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)", "", text)


def _kernel(name, size):
    case = launchers.case(name, size)
    tensors = [each.base if hasattr(each, "block_shape") else each for each in case.arguments]
    arguments = [_on_host(each) if hasattr(each, "cpu") else each for each in tensors]
    arguments = [
        Described(own) if hasattr(given, "block_shape") else own
        for own, given in zip(arguments, case.arguments, strict=True)
    ]
    compiled = case.launch()
    written = [i for i, each in enumerate(tensors) if any(each is out for out in case.outputs)]
    return compiled, case.grid, arguments, {i: _on_host(tensors[i]) for i in written}


def _compiled(op, arch):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "op.ttir")).write_text(op.ttir())
        return triton.compile(str(path), GPUTarget("cuda", arch, 32), {"num_warps": op.warps})


def _op(op, arch):
    import torch

    compiled, arguments = _compiled(op, arch), op.arguments()
    tensors = [torch.tensor(each.view("u1"), device="cuda") for each in arguments]
    compiled[len(arguments[0]), 1, 1](*tensors)
    result = _on_host(tensors[-1]).view(arguments[-1].dtype)
    return compiled, [len(result)], arguments, {len(arguments) - 1: result}


def launch(name, arch):
    if name.startswith("kernel "):
        compiled, grid, *arrays = _kernel(name.split()[1], int(name.split()[2]))
    else:
        compiled, grid, *arrays = _op(single_ops.ops()[name], arch)
    return Launch(name, _ttgir(compiled), list(grid), *arrays)


def compile_only(name, arch):
    if name.startswith("kernel "):
        launchers.compile_kernel(name.split()[1], arch)
    else:
        _compiled(single_ops.ops()[name], arch)


def _attempt(function, name, arch):
    try:
        return function(name, arch)
    except Exception as error:  # Triton's errors do not all survive pickling
        return f"{type(error).__name__}: {error}"


def each_in_a_worker(function, names, arch, jobs, seconds):
    """Each name with its result, or with why it has none. A compiler's crash loses only one."""
    deadline = time.monotonic() + seconds
    with multiprocessing.get_context("spawn").Pool(jobs) as pool:
        pending = [pool.apply_async(_attempt, (function, name, arch)) for name in names]
        for name, result in zip(names, pending, strict=True):
            result.wait(max(deadline - time.monotonic(), 0))
            yield name, result.get() if result.ready() else "it crashed, or time ran out"


def origin():
    import torch

    ptxas = triton.knobs.nvidia.ptxas.version
    return {"gpu": torch.cuda.get_device_name(), "triton": triton.__version__, "ptxas": ptxas}
