"""Seeded kernels that mix shared-memory accesses, rings, copies and control flow.

`generate` leaves a mark wherever a barrier or a fence could stand, and `synchronise` fills any
share of the marks. Some programs race whatever the marks hold, as when a wait is too weak:
`check-sync` sorts those out.
"""

import random
import re

from .gpu_writer import GpuWriter
from .triton_writer import TritonWriter
from .writer import MARK

FAMILIES = {"triton": TritonWriter, "gpu": GpuWriter}


def generate(family, seed):
    return FAMILIES[family](seed).text()


def synchronise(family, text, seed, barriers, fences):
    """Gives each mark a fence, then a barrier, then seldom a second fence, with these chances."""
    writer, chance = FAMILIES[family], random.Random(seed).random

    def fill(mark):
        lines = [writer.fence] * (chance() < fences)
        if not mark[1]:
            lines += [writer.barrier] * (chance() < barriers)
            lines += [writer.fence] * (chance() < fences / 4)
        return "\n".join(lines)

    return re.sub(f"{MARK}( FENCE)?", fill, text)
