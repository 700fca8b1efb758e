"""`check-sync` judges the ordering passes on a few of the kernels of `sync_trials.py`."""

from collections import Counter

import pytest
from judges import needs_triton
from ordering_trials import TrialFailure, as_blocks, trial
from sync_programs import FAMILIES

from warploom.analysis.ordering import barriers, fences
from warploom.analysis.ordering.rules import Verdict


@pytest.mark.parametrize("family", FAMILIES)
def test_clean_kernels_stay_clean(family):
    tally = sum((trial(family, seed) for seed in range(10)), Counter())
    assert tally["minimize-sync"] >= 12
    assert tally["added"] and tally["removed"]


@needs_triton
def test_clean_kernels_stay_clean_in_cf():
    tally = sum((trial("triton", seed, as_blocks) for seed in range(14, 22)), Counter())
    assert tally["minimize-sync"] >= 12


@pytest.mark.parametrize("rules", [barriers, fences])
def test_the_trials_catch_a_blind_analysis(rules, monkeypatch):
    monkeypatch.setattr(rules, "overlap", lambda first, second: Verdict.UNRELATED)
    with pytest.raises(TrialFailure, match="missing"):
        for seed in range(14):
            trial("triton", seed)
