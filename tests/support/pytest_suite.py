"""A user's tests, for test_pytest_plugin.py to run. Each one's name says how it must end."""

import contextlib
import multiprocessing
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from racy_kernels import increment, incremented, tuned, waits


def hidden_race():
    with contextlib.suppress(Exception):
        incremented(64)


def test_passes_first():
    assert incremented(128).all()


@pytest.mark.parametrize("time", [1, 2])
def test_fails_with_a_race(time):
    incremented(64)


@pytest.mark.parametrize("time", [1, 2])
def test_fails_with_a_hidden_deadlock(time):
    with contextlib.suppress(Exception):
        waits[(1,)](1)


def test_fails_with_a_race_and_its_own_error():
    hidden_race()
    raise ValueError("its own")


def test_fails_with_a_race_that_it_skips():
    hidden_race()
    pytest.skip()


class TestCase(unittest.TestCase):
    def test_fails_with_a_race_that_it_skips_too(self):
        hidden_race()
        self.skipTest("")


@pytest.mark.xfail(strict=True)
def test_xfails():
    hidden_race()


@pytest.fixture(scope="module")
def racy():
    hidden_race()


@pytest.mark.parametrize("time", [1, 2])
def test_errs_with_a_race_in_a_fixture(racy, time):
    pass


class TestOverriding:
    @pytest.fixture
    def racy(self):
        pass

    def test_passes_with_a_fixture_of_that_name(self, racy):
        pass


class TestExtending:
    @pytest.fixture
    def racy(self, racy):
        pass

    def test_errs_with_a_fixture_that_builds_on_it(self, racy):
        pass


def test_fails_when_it_asks_for_that_fixture(request):
    request.getfixturevalue("racy")


@pytest.mark.skip
def test_skips_that_fixture(racy):
    pass


@pytest.fixture(scope="module")
def raising():
    incremented(64)


@pytest.mark.parametrize("time", [1, 2])
def test_errs_with_a_fixture_that_raises(raising, time):
    pass


def test_passes_beside_that_fixture():
    waits[(1,)](0)


@pytest.mark.parametrize("kind", [threading.Thread, multiprocessing.get_context("fork").Process])
def test_fails_with_a_race_beside_it(kind):
    (worker := kind(target=hidden_race)).start()
    worker.join()


def test_fails_with_a_race_in_a_child():
    program = "import racy_kernels; racy_kernels.incremented(64)"
    subprocess.run([sys.executable, "-c", program], capture_output=True)


POOL = ThreadPoolExecutor(1)


def test_passes_and_starts_a_pool():
    POOL.submit(incremented, 128).result()


def test_fails_with_a_race_in_that_pool():
    POOL.submit(hidden_race).result()


def test_passes_without_a_racy_configuration():
    tuned(increment, "STEP", [32, 128])[(2,)](x := np.zeros(256, np.int32))
    assert (x == 1).all()


def test_fails_with_a_race_in_each_configuration():
    tuned(increment, "STEP", [8, 16])[(2,)](np.zeros(256, np.int32))


def test_passes_last():
    assert incremented(128).all()
