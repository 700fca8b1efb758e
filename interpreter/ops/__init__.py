"""What each op computes. Importing a module here registers its ops."""

from . import (
    arith,
    buffers,
    descriptors,
    dots,
    handshakes,
    inline_asm,
    libdevice,
    math,
    pointers,
    program,
    reductions,
    shapes,
)

__all__ = [
    "arith",
    "buffers",
    "descriptors",
    "dots",
    "handshakes",
    "inline_asm",
    "libdevice",
    "math",
    "pointers",
    "program",
    "reductions",
    "shapes",
]
