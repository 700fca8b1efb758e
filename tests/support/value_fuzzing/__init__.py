"""Seeded trials of the passes on generated kernels and on mutants of real ones."""

from random import Random

from .subjects import FAMILIES, SHARES
from .trials import PASSES, name_of, run

__all__ = ["FAMILIES", "PASSES", "SHARES", "name_of", "trial"]


def trial(family, seed, budget=5):
    random = Random(f"{family} {seed}")
    return run(FAMILIES[family](random), random, budget)
