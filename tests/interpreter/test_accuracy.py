"""The interpreter against what an H200 computed. docs/interpreter-accuracy.md has the method."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import recordings
from agreement import agreement


@functools.cache
def recorded():
    launches, _ = recordings.load(Path(__file__).with_name("h200.npz"))
    return {launch.name: launch for launch in launches}


@pytest.mark.parametrize("start", ["kernel", "arith", "math", "tt", "__nv", "ptx"])
def test_computes_what_the_gpu_did(start):
    found = {name: agreement(each) for name, each in recorded().items() if name.startswith(start)}
    assert found
    assert {name: each.problem for name, each in found.items() if each.problem} == {}


@pytest.mark.parametrize(
    ("name", "at", "bits"),
    [
        ("arith.addf f32", 0, 1 << 31),  # the sign of a zero
        ("arith.muli i64", 0, 1),
        ("arith.truncf f32 f16", 1, 1 << 14),  # a number for a NaN
        ("math.exp2 f32", 3, 32),
        ("tt.dot f16 f32 on 4", 0, 1 << 12),
        ("kernel softmax 8", 0, 1 << 12),
    ],
)
def test_a_result_that_is_a_little_off_does_not_agree(name, at, bits):
    position, result = next(iter(recorded()[name].results.items()))
    changed = result.copy()
    changed.view(f"u{changed.itemsize}").flat[at] ^= bits
    assert (
        f"element {at} is"
        in agreement(replace(recorded()[name], results={position: changed})).problem
    )


def test_a_recording_reads_back_unless_it_has_another_version(tmp_path, monkeypatch):
    launch, path = recorded()["kernel transpose 64"], tmp_path / "one.npz"
    recordings.save(path, [launch], gpu="some")
    [read], origin = recordings.load(path)
    assert origin == {"gpu": "some"}
    np.testing.assert_equal(vars(read), vars(launch))
    monkeypatch.setattr(recordings, "VERSION", 2)
    with pytest.raises(ValueError, match="has version 1"):
        recordings.load(path)
