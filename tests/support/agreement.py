"""Runs a recorded launch in the interpreter, and holds its results to the GPU's."""

from typing import NamedTuple

import numpy as np
from recordings import Described

from warploom.interpreter.arguments import Descriptor
from warploom.tools import api


class Agreement(NamedTuple):
    bound: float | None
    example: str


def interpreted(launch):
    """What it leaves in the arrays that the GPU wrote."""
    arrays = [each.base if isinstance(each, Described) else each for each in launch.arguments]
    arrays = [each.copy() if isinstance(each, np.ndarray) else each for each in arrays]
    arguments = [
        Descriptor(own) if isinstance(given, Described) else own
        for own, given in zip(arrays, launch.arguments, strict=True)
    ]
    module = api.parse(launch.ttgir, name=launch.name)
    api.interpret(module, launch.grid, arguments, checks=launch.name.startswith("kernel "))
    return {position: arrays[position] for position in launch.results}


def agreement(launch):
    for position, ours in interpreted(launch).items():
        if ours.tobytes() != launch.results[position].tobytes():
            return Agreement(None, f"argument {position} differs")
    return Agreement(None, "")
