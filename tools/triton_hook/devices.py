"""The names of this machine's GPUs."""

import functools
import subprocess
import sys

_ASK_THE_DRIVER = """
from ctypes import CDLL, byref, c_int, create_string_buffer
driver, count, name = CDLL("libcuda.so.1"), c_int(), create_string_buffer(256)
driver.cuInit(0), driver.cuDeviceGetCount(byref(count))
for device in range(count.value):
    driver.cuDeviceGetName(name, len(name), device), print(name.value.decode())
"""


@functools.cache
def gpu_names() -> list[str]:
    """A child asks, since a process that has started CUDA cannot fork."""
    command = [sys.executable, "-I", "-S", "-c", _ASK_THE_DRIVER]
    return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
