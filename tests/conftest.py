import gc
import os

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
