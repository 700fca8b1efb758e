"""A Triton driver for a GPU that is not there: `kernel.warmup(...)` compiles as a launch would."""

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
