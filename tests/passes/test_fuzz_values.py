"""A slice of `benchmarks/fuzz_values.py`, and faults that it must find."""

import pytest
from judges import needs_triton
from value_fuzzing import PASSES, name_of, trial
from xdsl.traits import MemoryEffectKind

# After a change to a generator, take new seeds from the log of a short run.
SLICE = [
    ("generated", 11047),
    ("generated", 11111),
    ("generated", 11128),
    ("generated", 11142),
    ("generated", 11173),
    ("rings", 11129),
    ("tmem", 11005),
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


@pytest.mark.parametrize(
    ("seed", "guilty", "name", "fault"),
    [
        (12, "cse", "warploom.passes.cse._QUIET", set(MemoryEffectKind)),
        (2, "peel-loops", "warploom.rewriting.loops._skip_if_empty", lambda loop: None),
    ],
    ids=["cse-past-a-store", "peel-an-empty-loop"],
)
def test_a_planted_fault_is_found_and_blamed_on_its_pass(monkeypatch, seed, guilty, name, fault):
    monkeypatch.setattr(name, fault)
    found = trial("generated", seed, budget=30)
    assert (found.verdict, name_of(found.steps[-1])) == ("different", guilty)
