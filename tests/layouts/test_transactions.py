"""Sectors and wavefronts of one warp's request."""

from math import gcd

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warploom.layouts.transactions import fewest_sectors, sectors, wavefronts

LANES = range(32)


@given(st.integers(1, 200), st.integers(0, 100))
def test_words_a_stride_apart_conflict_as_often_as_it_shares_factors_with_32(stride, first):
    addresses = [4 * (first + lane * stride) for lane in LANES]
    assert wavefronts(addresses, 4, is_load=False) == [gcd(stride, 32)]


@pytest.mark.parametrize(
    ("addresses", "size", "is_load", "phases"),
    [
        ([0] * 32, 4, True, [1]),
        ([lane * 2 for lane in LANES], 2, False, [1]),
        ([lane * 16 for lane in LANES], 16, True, [1, 1, 1, 1]),
        ([lane * 128 for lane in LANES], 16, True, [8, 8, 8, 8]),
        ([lane * 8 for lane in LANES], 8, True, [1, 1]),
        ([lane // 2 * 8 for lane in LANES], 8, True, [1]),
        ([lane // 2 * 8 for lane in LANES], 8, False, [1, 1]),
    ],
)
def test_wide_accesses_go_in_phases(addresses, size, is_load, phases):
    assert wavefronts(addresses, size, is_load=is_load) == phases


@given(st.sampled_from([1, 2, 4, 8, 16]), st.lists(st.integers(0, 500), min_size=32, max_size=32))
def test_sectors_are_those_of_all_the_bytes(size, indices):
    addresses = [index * size for index in indices]
    touched = {(each + byte) // 32 for each in addresses for byte in range(size)}
    assert fewest_sectors(addresses, size) <= sectors(addresses, size) == len(touched)
