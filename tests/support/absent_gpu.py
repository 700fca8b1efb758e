"""A Triton driver for a GPU that is not there: `kernel.warmup(...)` compiles as a launch would."""

import functools
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget


class Driver:
    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)


def install():
    triton.runtime.driver.set_active(Driver())


class _StaticLauncher:
    """In place of the C class by which Inductor loads and launches a cubin."""

    @staticmethod
    def _load_kernel(cubin, name, shared, device):
        return 0, Path(cubin).read_bytes(), 32, 0

    @staticmethod
    def _unload_kernel(module):
        pass

    @staticmethod
    def _launch_kernel(cubin, *arguments):
        launched.append(cubin)


launched = []
"""The cubin of each launch by Inductor."""


@functools.cache
def install_for_inductor():
    """`torch.compile` of CPU tensors makes sm90 cubins, and caches and loads them as on a GPU."""
    import torch
    from torch._dynamo.device_interface import CpuInterface
    from torch._inductor import config
    from torch._inductor.codegen.triton import TritonKernel
    from torch._inductor.runtime import triton_helpers, triton_heuristics
    from torch._inductor.runtime.hints import DeviceProperties

    install()
    config.cpu_backend = "triton"
    triton_helpers.set_driver_to_cpu = triton_helpers.set_driver_to_gpu = lambda: None
    DeviceProperties.create = lambda device: DeviceProperties(
        "cuda", 0, 132, 90, 9, 65536, 2048, 1024, 32
    )
    CpuInterface.exchange_device = CpuInterface.maybe_exchange_device = lambda device: 0
    autotuner = triton_heuristics.CachingAutotuner
    autotuner.get_device_interface = lambda self: CpuInterface
    autotuner.bench = lambda self, launcher, *args, **kwargs: timed.append(launcher) or 1.0
    torch._C._StaticCudaLauncher = _StaticLauncher
    # Compile workers need all this too, and all that they run of ours is the kernel's source.
    imports = TritonKernel.gen_common_triton_imports()
    imports += "\nimport absent_gpu\nabsent_gpu.install_for_inductor()\n"
    TritonKernel.gen_common_triton_imports = staticmethod(lambda: imports)


timed = []
"""Each configuration that Inductor's autotuner has timed."""
