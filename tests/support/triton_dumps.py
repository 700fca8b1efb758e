"""Writes the installed Triton's dumps of `benchmarks/kernels` into the folder that it is given.

Each is `KERNEL.smNN.STAGE.mlir`, as Triton prints it but with relative source paths:

    ttir     after `make_ttir`; a Gluon kernel has none
    ttgir    final TTGIR, as in Triton's cache
    presync  in `make_llir`, with memory allocated and before the late fences and barriers (3.9)
    synced   after them (3.9)
"""

import sys
from pathlib import Path
from unittest import mock

import kernel_sources
import triton
from triton._C.libtriton import ir, nvidia
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend, get_ptx_version_from_options


class _Reached(Exception):
    """Carries the pass manager out of `make_llir`, with the passes that it has so far."""


def _stop(manager, *_):
    raise _Reached(manager)


def late_stages(module, arch, options):
    backend, passes = CUDABackend(GPUTarget("cuda", arch, 32)), nvidia.passes
    options = backend.parse_options(dict(options))
    with mock.patch.object(passes.ttnvgpuir, "add_proxy_fence_insertion", _stop):
        try:
            backend.make_llir(module, {}, options, arch)
        except _Reached as reached:
            reached.args[0].run(module, "presync")
    yield "presync", module
    manager = ir.pass_manager(module.context)
    passes.ttnvgpuir.add_proxy_fence_insertion(manager, arch)
    passes.ttnvgpuir.add_tmem_barrier_insertion(manager)
    passes.ttgpuir.add_membar(manager, arch, get_ptx_version_from_options(options, arch))
    passes.ttnvgpuir.add_tmem_wait_insertion(manager)
    manager.run(module, "synced")
    yield "synced", module


def stages(name, arch):
    options = kernel_sources.load(name).SPEC["options"]
    for stage, module in kernel_sources.early_stages(kernel_sources.source_of(name), arch, options):
        yield stage, module
    if kernel_sources.TRITON_RELEASE >= (3, 9):
        yield from late_stages(module, arch, options)


def main(folder):
    for arch in (80, 90, 100, 120):
        for name in kernel_sources.names(arch):
            for stage, module in stages(name, arch):
                text = str(module)
                for root in (Path(triton.__file__).parents[1], kernel_sources.KERNELS.parents[1]):
                    text = text.replace(f'"{root}/', '"')
                (folder / f"{name}.sm{arch}.{stage}.mlir").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
