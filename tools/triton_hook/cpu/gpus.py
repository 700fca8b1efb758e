"""The GPUs that the interpreter can stand in for."""

from typing import NamedTuple

MOST_THREADS, REGISTERS, LANES = 1024, 65536, 32
MOST_PROGRAMS = (2**31 - 1, 65535, 65535)
CLOCK_RATE, MEMORY_CLOCK_RATE, BUS_WIDTH = 1_500_000, 2_000_000, 5120
"""In kHz and bits. They are made up."""


class Gpu(NamedTuple):
    arch: int
    name: str
    multiprocessors: int
    shared_memory: int
    """The bytes that one CTA can have."""
    memory: int
    l2_cache: int


GPUS = {
    gpu.arch: gpu
    for gpu in (
        Gpu(80, "NVIDIA A100 (warploom)", 108, 166912, 80 << 30, 40 << 20),
        Gpu(90, "NVIDIA H100 (warploom)", 132, 232448, 80 << 30, 50 << 20),
        Gpu(100, "NVIDIA B200 (warploom)", 148, 232448, 180 << 30, 126 << 20),
    )
}
