"""A slice of `benchmarks/fuzz_values.py`, and faults that it must find."""

import pytest
from judges import needs_triton
from value_fuzzing import PASSES, name_of, trial
from xdsl.dialects.builtin import i1
from xdsl.traits import MemoryEffectKind

from warploom.rewriting import Builder

# After a change to a generator, take new seeds from the log of a short run.
SLICE = [
    ("generated", 11047),
    ("generated", 11111),
    ("generated", 11128),
    ("generated", 11142),
    ("generated", 11173),
    ("rings", 11129),
    ("tmem", 11005),
    ("loads", 1576),
    ("loads", 67),
]


@needs_triton
def test_every_pass_fires_and_keeps_the_values(monkeypatch):
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")  # Triton warns where it is unset
    fired = set()
    for family, seed in SLICE:
        found = trial(family, seed)
        assert found.verdict in ("same", "partly"), (family, seed, found.detail)
        fired |= set(map(name_of, found.steps))
    assert fired == set(PASSES)


def always_apart(loop, *_, **__):
    return Builder.before(loop).constant(1, i1)


FAULTS = {
    "cse": ("warploom.passes.cse._QUIET", set(MemoryEffectKind)),
    "peel-loops": ("warploom.rewriting.loops._skip_if_empty", lambda loop: None),
    "prefetch-loads": ("warploom.passes.prefetch_loads.emit_guard", always_apart),
}


@pytest.mark.parametrize(
    ("family", "seed", "guilty"),
    [
        pytest.param("generated", 12, "cse", id="cse-past-a-store"),
        pytest.param("generated", 2, "peel-loops", id="peel-an-empty-loop"),
        pytest.param("loads", 28, "prefetch-loads", id="load-past-a-store", marks=needs_triton),
    ],
)
def test_a_planted_fault_is_found_and_blamed_on_its_pass(monkeypatch, family, seed, guilty):
    monkeypatch.setattr(*FAULTS[guilty])
    found = trial(family, seed, budget=30)
    assert (found.verdict, name_of(found.steps[-1])) == ("different", guilty)
