"""Keeps a block open for a pytest session, and gives each fault to the test that caused it.

Each process of pytest-xdist opens its own. A fault, from any thread or child, is a record of the
hook. A test claims those that have come in by the end of each of its phases. Records travel on to
the first process, which ends with the warnings and with the faults that no test has claimed.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Generator
from contextlib import ExitStack
from typing import Any

import pytest

from ...rewriting.pipeline import PipelineError
from ...syntax.diagnostics import DiagnosticError
from ..patching import Patches
from ..toolchain import Toolchain
from .blame import CURRENT_TEST, STARTED_IN, origin
from .blocks import opened
from .cpu import refuse_tritons_interpreter
from .hook import Cpu, Hook, HookError, LaunchError, SyncError
from .knob import import_triton


def start(config: pytest.Config) -> None:
    args = config.known_args_namespace
    if args.help or args.version:
        return
    if pytest.version_tuple < (8,):
        raise pytest.UsageError(f"warploom needs pytest 8 or later, not {pytest.__version__}")
    if not args.warploom_cpu and (
        args.warploom_arch or args.warploom_budget or args.warploom_configs
    ):
        raise pytest.UsageError("--warploom-arch, -budget and -configs need --warploom-cpu")
    if not args.warploom_check and (args.warploom_assume or args.warploom_baseline):
        raise pytest.UsageError("--warploom-assume and --warploom-baseline need --warploom-check")
    cpu = Cpu(args.warploom_arch or 90, True, args.warploom_budget, args.warploom_configs)
    os.environ.pop(CURRENT_TEST, None)  # that of a pytest which has started this one
    stack = ExitStack()
    config.add_cleanup(stack.close)
    try:
        block = opened(
            Toolchain(),
            check=args.warploom_check,
            cpu=cpu if args.warploom_cpu else None,
            blames=True,
            assume=args.warploom_assume or (),
            baseline=args.warploom_baseline,
        )
        hook = stack.enter_context(block)
    except (HookError, DiagnosticError, PipelineError) as error:
        raise pytest.UsageError(f"warploom: {error}") from None
    stack.enter_context(Patches()).wrap(threading.Thread, "start", _start_thread)
    config.pluginmanager.register(_Session(hook), "warploom-session")


def _start_thread(stock: Callable[..., None], thread: threading.Thread) -> None:
    setattr(thread, STARTED_IN, origin())
    stock(thread)


class _Session:
    def __init__(self, hook: Hook) -> None:
        self._hook = hook
        self._faults: dict[str, tuple[str, str]] = {}
        """The origin and the report of each that is unclaimed, by its id."""
        self._seen: set[str] = set()
        self._ended: set[str] = set()
        """The origins of the tests that are over."""
        self._of_fixtures: dict[pytest.FixtureDef[Any], list[str]] = {}
        """The reports from setting up each fixture that is still in use."""
        self._summary: list[str] = []

    def _new_faults(self) -> list[str]:
        """The ids of those that came in since the last call, but for an earlier test's."""
        for key, kind, content in self._hook.take_records("fault", "claim"):
            if kind == "fault":
                self._faults[key] = content
            else:
                self._faults.pop(key, None)
        new = [key for key in self._faults if key not in self._seen]
        self._seen.update(new)
        return [key for key in new if self._faults[key][0] not in self._ended]

    def _claim(self) -> list[str]:
        keys = self._new_faults()
        for key in keys:
            self._hook.record(key, "claim", None)
        return [self._faults[key][1] for key in keys]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._new_faults()  # from before this test, such as from an import
        self._ended.discard(body := f"{item.nodeid} (call)")
        try:
            return (yield)
        finally:
            self._ended.add(body)

    def pytest_runtest_setup(self) -> None:
        """Else a conftest.py for machines with no GPU would have every test pass unchecked."""
        try:
            refuse_tritons_interpreter(import_triton())
        except HookError as error:
            raise pytest.fail.Exception(f"warploom: {error}", pytrace=False) from None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, object, object]:
        result = yield
        self.pytest_runtest_setup()  # The test itself may have set the variable.
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any]
    ) -> Generator[None, object, object]:
        earlier = self._new_faults()
        try:
            return (yield)
        finally:
            new = self._new_faults()
            self._of_fixtures[fixturedef] = [self._faults[key][1] for key in new]
            self._seen.difference_update(earlier, new)  # for the test to claim

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        self._of_fixtures.pop(fixturedef, None)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        reports = self._claim()
        if call.when != "teardown":
            reports += [r for f, rs in self._of_fixtures.items() if _uses(item, f) for r in rs]
        if not reports and call.excinfo and call.excinfo.errisinstance((LaunchError, SyncError)):
            reports = [str(call.excinfo.value)]  # which pytest raises again for a failed fixture
        if not reports:
            return (yield)
        text = _joined(reports)
        failure = pytest.CallInfo[None].from_call(lambda: pytest.fail(text, False), call.when)
        if call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception):
            call.excinfo = failure.excinfo  # so that a mark can expect it
        report = yield
        if report.skipped and hasattr(report, "wasxfail"):
            return report
        add_section = getattr(report.longrepr, "addsection", None)
        raised = None if call.excinfo in (None, failure.excinfo) else call.excinfo
        if add_section and raised and not raised.errisinstance(HookError):
            add_section("warploom", text)
        elif failure.excinfo is not None:
            report.longrepr = item.repr_failure(failure.excinfo)
        report.outcome = "failed"
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._new_faults()
        self._hook.warn_of_unused_facts()
        warnings = self._hook.take_records("shown")
        if hasattr(session.config, "workerinput"):
            return
        self._summary = list(dict.fromkeys(content.rstrip() for _, _, content in warnings))
        for started_in, report in dict.fromkeys(map(tuple, self._faults.values())):
            cause = f"by a thread or child of {started_in}" if started_in else "outside the tests"
            self._summary.append(f"warploom: error: a kernel was launched {cause}:\n{report}")
        if self._faults and session.exitstatus in (0, pytest.ExitCode.NO_TESTS_COLLECTED):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if self._hook.check and not self._hook.kernels and not session.config.option.collectonly:
            self._summary.append("warploom: warning: Triton compiled no kernel")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("warploom")
            terminalreporter.write_line("\n".join(self._summary))


def _uses(item: pytest.Item, fixture: pytest.FixtureDef[Any]) -> bool:
    """Its name alone may be that of a parameter, or of a fixture that overrides it."""
    used = getattr(getattr(item, "_request", None), "_fixture_defs", {}).get(fixture.argname)
    return used is not None and (used is fixture or fixture.argname in used.argnames)


def _joined(reports: list[str]) -> str:
    """A loop may meet one fault many times, each with its IR in another file."""
    return "\n\n".join({each.partition("\nThe IR is kept")[0]: each for each in reports}.values())
