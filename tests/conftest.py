import gc
import os
import re

import corpus
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


# The suite starts hundreds of Pythons, and each would compile its imports anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


SLOW = re.compile(
    r"""test_each_run_gets_its_own_kernel\[(subprocess|fork|spawn)\]
    | test_(rewrites_check_clean|triton_hook|run_on_cpu|triton_passes)\.py::\w+\[(triton-)?3\.[78]\b
    | test_rewrites_keep_what_each_kernel_computes\[(triton-3\.6|libraries)
    | test_rewrites_check_clean\.py::\w+\[(upstream-triton|triton-3\.6)
    | test_a_library_kernel_runs_on_its_recorded_launch\[libraries/(fla|inductor)""",
    re.VERBOSE,
)
"""More of what other cases do: another release, start method or suite."""


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the slow variants of tests")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if SLOW.search(item.nodeid)])
        items[:] = [item for item in items if not SLOW.search(item.nodeid)]


def pytest_collection_finish():
    """IR is full of cycles. By default, a good part of the time goes to looking for dead ones."""
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_unconfigure():
    gc.unfreeze()  # or Triton's bindings report leaks at exit


def _forbid_skip_in_ci(report):
    """CI installs every judge, so a skip there hides a test that never runs."""
    if report.skipped and os.environ.get("CI"):
        is_optional = corpus.ABSENT in str(report.longrepr) and not corpus.OUTSIDE.parent.exists()
        if not is_optional:
            report.outcome = "failed"
            report.longrepr = f"no test may skip in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip_in_ci((yield))
