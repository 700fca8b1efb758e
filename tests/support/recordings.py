"""Launches with what a GPU computed, as one `.npz` file. Reading one needs no Triton and no GPU."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401 (NumPy learns the names of its types)
import numpy as np

VERSION = 1


class Described(NamedTuple):
    """An array that is passed as a tensor descriptor."""

    base: Any


@dataclass
class Launch:
    name: str
    ttgir: str
    grid: list[int]
    arguments: list[Any]
    """As they were before it."""
    results: dict[int, Any]
    """The arrays that it wrote, by their positions among the arguments."""

    @property
    def is_kernel(self):
        """Otherwise it is a single op."""
        return self.name.startswith("kernel ")

    def arrays(self):
        given = (each.base if isinstance(each, Described) else each for each in self.arguments)
        return [each for each in given if isinstance(each, np.ndarray)]

    def first_programs(self, count):
        """Of a launch in which each array has one row for each program."""
        arguments = [each[:count] for each in self.arguments]
        results = {position: each[:count] for position, each in self.results.items()}
        return replace(self, grid=[count], arguments=arguments, results=results)


def save(path, launches, **origin):
    """All arrays share one block of bytes, in which equal ones stand once."""
    block, starts = bytearray(), {}

    def stored(value):
        if isinstance(value, Described):
            return {**stored(value.base), "described": True}
        if not isinstance(value, np.ndarray):
            return value
        data = value.tobytes()
        if (key := hashlib.sha256(data).digest()) not in starts:
            starts[key] = len(block)
            block.extend(data)
        return {"start": starts[key], "dtype": value.dtype.name, "shape": value.shape}

    entries = [
        {
            **vars(launch),
            "arguments": list(map(stored, launch.arguments)),
            "results": [[position, stored(each)] for position, each in launch.results.items()],
        }
        for launch in launches
    ]
    index = json.dumps({"version": VERSION, "origin": origin, "launches": entries}).encode()
    with open(path, "wb") as file:
        np.savez_compressed(file, index=np.frombuffer(index, "u1"), data=np.frombuffer(block, "u1"))


def load(path):
    """Its launches, and where they were recorded."""
    with np.load(path) as file:
        index, block = json.loads(file["index"].tobytes()), file["data"]
    if index["version"] != VERSION:
        raise ValueError(f"{path} has version {index['version']}, and only {VERSION} is known")

    def value(entry):
        if not isinstance(entry, dict):
            return entry
        array = np.ndarray(entry["shape"], entry["dtype"], block, entry["start"]).copy()
        return Described(array) if entry.get("described") else array

    for entry in index["launches"]:
        entry["arguments"] = list(map(value, entry["arguments"]))
        entry["results"] = {position: value(each) for position, each in entry["results"]}
    return [Launch(**entry) for entry in index["launches"]], index["origin"]
