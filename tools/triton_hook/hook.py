"""What one `rewriting` block does to a kernel's text. Nothing here touches Triton."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...rewriting.pipeline import Observer
from ...syntax.diagnostics import DiagnosticError, collect
from ...syntax.garbage import collector_paused
from ...syntax.source import Source
from ...syntax.text import to_text
from ..toolchain import Toolchain
from .blame import as_fault, call_site
from .fingerprint import fingerprint
from .following import Followed
from .mailbox import Mailbox
from .user_code import UserCode

if TYPE_CHECKING:
    from ..validation import Change

Stage = str
"""`ttir`, `ttgir`, `synced`, or the pass of Triton's that has just run, as the user named it."""


class HookError(Exception):
    """A kernel could not be rewritten, or this Triton cannot do what was asked."""


class SyncError(HookError):
    """`check-sync` has found a fault in a kernel."""


class LaunchError(HookError):
    """A launch on the CPU has met a fault, or does not fit its kernel."""

    kind: str | None = None
    """Of the fault, such as "race"."""


trial = ContextVar["list[tuple[Hook, str]] | None"]("trial", default=None)
"""While the autotuner tries a configuration: the failures that it may yet forgive."""


class Cpu(NamedTuple):
    """How the interpreter takes the place of a GPU."""

    arch: int = 90
    checks: bool = True
    budget: int | None = None
    configs: int | None = None
    """After how many good configurations an autotuner stops."""


TIME_LIMIT = 60.0


class Tuning(NamedTuple):
    plan: str = ""
    candidates: Sequence[str] = ()
    """Beside warploom's own."""
    limit: float = TIME_LIMIT
    """The seconds that one may take to compile."""


class Options(NamedTuple):
    """What a block does. Each field survives JSON, so that a child can open the same block."""

    pipeline: str = ""
    synced: str = ""
    check: bool = False
    remarks: bool = False
    earlier: Mapping[Stage, str] = {}
    """The pipelines of the stages before the final TTGIR."""
    records: bool = False
    """Whether to note the source and the launches of each kernel."""
    validates: bool = False
    optimizes: bool = False
    cpu: Cpu | None = None
    dump: str | None = None
    plan: str | None = None
    gpus: Sequence[str] | None = None
    """Those whose entries of the plan count; None for all."""
    tuning: Tuning | None = None
    reports: bool = False
    """Whether to say why each kernel is slow."""
    blames: bool = False
    """Whether failures and warnings become records, for pytest to give to its tests."""
    assume: str = ""
    baseline: str = ""

    @staticmethod
    def from_json(fields: Sequence[Any]) -> Options:
        found: Any = Options(*fields)
        return found._replace(
            cpu=found.cpu and Cpu(*found.cpu), tuning=found.tuning and Tuning(*found.tuning)
        )

    @property
    def wants_reports(self) -> bool:
        return self.check or self.remarks or self.records or self.validates or self.reports

    @property
    def chooses(self) -> bool:
        """Whether a plan, the tuner or the cost model picks passes for each kernel."""
        return bool(self.plan or self.tuning or self.optimizes)

    @property
    def watches_launches(self) -> bool:
        return bool(self.dump or self.records or self.validates or self.tuning)


class Kernel(NamedTuple):
    """A kernel's IR at one stage, before and after the passes."""

    name: str
    stage: Stage
    before: str
    after: str


class Hook:
    """`kernels` lists what has passed through, here or in a child process, but not from a cache."""

    def __init__(
        self,
        toolchain: Toolchain,
        pipeline: str,
        synced: str,
        *,
        check: bool,
        remarks: bool,
        **others: Any,
    ) -> None:
        self.options = options = Options(pipeline, synced, check, remarks, **others)
        self._kernels: list[Kernel] = []
        self._failures: list[str] = []
        self._unseen_failures: list[str] = []
        self.mailbox: Mailbox | None = None
        self.outer_mailbox: Mailbox | None = None
        """That of the inherited block whose place this one takes."""
        self.is_alone = False
        """Whether no process will sum up its failures."""
        self.toolchain = toolchain
        self.check = check
        self.remarks = remarks
        self.validated: set[str] = set()
        """The hashes of the kernels that have passed on a launch."""
        self._records: list[tuple[str, str, Any]] = []
        self.passes: dict[Stage, list[ModulePass]] = {
            "ttgir": toolchain.pattern_passes() + self.passes_of(pipeline),
            "synced": self.passes_of(synced),
        }
        self._checks = {stage: [_checker(stage, options)] for stage in self.passes if check}
        self.passes |= {at: self.passes_of(p) for at, p in options.earlier.items()}
        self.plan = Followed(toolchain, options.plan, options.gpus)
        self.code = UserCode(toolchain.plugins.modules)
        # What acts only on launches leaves the compiled kernels as they are.
        compiling = options._replace(
            cpu=options.cpu and Cpu(options.cpu.arch),
            dump=None,
            plan=self.plan.digest,
            gpus=None,
            tuning=options.tuning and Tuning(),
            blames=False,
        )
        key = fingerprint(toolchain, [json.dumps(compiling)], self.code)
        launching = [options.cpu, options.dump, options.tuning, options.blames]
        self.digest = f"{key} {json.dumps(launching)}"
        # Code that the digest may have missed can differ next time, so no later block reuses this.
        self.key = key if self.code.is_complete else f"{key}-{os.urandom(8).hex()}"

    @property
    def kernels(self) -> list[Kernel]:
        self._read_mail()
        return self._kernels

    @property
    def failures(self) -> list[str]:
        self._read_mail()
        return self._failures

    def take_child_failures(self) -> list[str]:
        """Each once. The user may not have seen them: a worker's output often goes nowhere."""
        self._read_mail()
        taken, self._unseen_failures = self._unseen_failures, []
        return list(dict.fromkeys(taken))

    def record(self, key: str, kind: str, content: object) -> None:
        self._records.append((key, kind, content))
        self._tell_parent("record", self._records[-1])

    def take_records(self, *kinds: str) -> list[tuple[str, str, Any]]:
        self._read_mail()
        seen = self._records[:]  # another thread may add more
        self._records[: len(seen)] = [each for each in seen if each[1] not in kinds]
        return [each for each in seen if each[1] in kinds]

    def note_planned(self, name: str, digest: str) -> None:
        if name in self.plan.names:
            self.record(digest, "planned", (name, digest))

    def warn_of_unused_facts(self) -> None:
        """Only the first process has seen every kernel."""
        if self.options.assume and self._parent() is None and not self.is_alone:
            from .assuming import unused

            for warning in unused(
                self.options.assume, [s for *_, s in self.take_records("signature")]
            ):
                self.warn(warning)

    def close(self) -> None:
        self.warn_of_unused_facts()
        for warning in self.plan.outdated(each[2] for each in self.take_records("planned")):
            self.warn(warning)
        for failure in self.take_child_failures():
            sys.stderr.write(f"warploom: error in a child process: {failure}\n")
        if self.mailbox is not None:
            self.mailbox.remove()

    def passes_of(self, pipeline: str) -> list[ModulePass]:
        return for_hook(self.toolchain.passes(pipeline))

    def rewrite(
        self, name: str, stage: Stage, text: str, passes: Sequence[ModulePass], noted: list[Change]
    ) -> str:
        """If this block validates, `noted` gets what each pass changed."""
        observers: list[Observer] = []
        if self.options.validates:
            from ..validation import changes

            observers.append(partial(changes, noted.append))
        after = self._run(name, stage, text, passes, observers) if passes else text
        if (edited := self.code.edited_before_its_import()) is not None:
            details = f"'{edited}' was edited between the start of the block and its import."
            raise self.failure(name, "in a plug-in", details, text)
        self._kernels.append(kernel := Kernel(name, stage, text, after))
        self._tell_parent("kernel", kernel)
        return after

    def check_sync(self, name: str, stage: Stage, text: str) -> None:
        try:
            self._run(name, stage, text, self._checks[stage])
        finally:
            if self.options.assume:
                from .assuming import signatures_in

                with collect(), suppress(DiagnosticError):  # which has been told
                    for signature in signatures_in(self.parse(name, text)):
                        self.record("", "signature", signature)

    def report(
        self, name: str, stage: Stage, text: str, metadata: Mapping[str, Any], details: list[str]
    ) -> None:
        """`details` tell this kernel from others of its name."""
        from ..reporting.results import Settings, reports_on
        from ..reporting.text import to_text as report_text

        with collect(remarks=False) as warnings:
            try:
                module = self.parse(f"{name}.{stage}", text)
            except DiagnosticError as error:
                return self.warn(f"no report on kernel '{name}': {error}")
            reports = reports_on(module, Settings(), metadata, synced=stage == "synced")
        texts = (report_text(each, everything=False, details=details) for each in reports)
        self._show("".join([*(f"{each}\n" for each in warnings), *texts]))

    def validate(self, name: str, noted: Sequence[Change], launch: Any = None) -> None:
        with collect(remarks=self.remarks) as diagnostics:
            try:
                for change in noted:
                    self.toolchain.validator().check(change, launch=launch)
            except DiagnosticError as error:
                self.record_failure(message := f"kernel '{name}' failed its validation:\n{error}")
                raise HookError(message) from None
            finally:
                named = (d._replace(message=f"kernel '{name}': {d.message}") for d in diagnostics)
                self._show("".join(f"{diagnostic}\n" for diagnostic in named))

    def validate_the_rest(self) -> None:
        """The kernels that were compiled and never launched, on made-up inputs."""
        records = [] if self.failures else self.take_records("validated", "changes")
        launched = {key for key, kind, _ in records if kind == "validated"}
        for key, kind, content in records:
            if kind == "changes" and key not in launched:
                from ..validation import Change

                self.validate(content[0], [Change(*each) for each in content[1]])

    def failure(
        self, name: str, step: str, details: str, ir: str, kind: type[HookError] = HookError
    ) -> HookError:
        """Keeps `ir` in a file, since the line numbers in `details` are its own."""
        message = f"kernel '{name}' failed {step}:\n{details}"
        with suppress(OSError):
            message += f"\nThe IR is kept in {temporary_file(ir)}"
        self.record_failure(message)
        return kind(message)

    def warn(self, message: str) -> None:
        self._show(f"warploom: warning: {message}\n")

    def record_failure(self, message: str) -> None:
        if (held := trial.get()) is not None:
            held.append((self, message))
        elif self.options.blames:
            self.record(*as_fault(message))
        else:
            self._failures.append(message)
            self._tell_parent("failure", message)
            if self.is_alone:
                self._show(f"warploom: error: {message}\n")

    def parse(self, name: str, text: str) -> ModuleOp:
        return self.toolchain.parse(Source(name, text), verify=False)

    def _parent(self) -> Mailbox | None:
        return self.outer_mailbox if self.mailbox is None or self.mailbox.is_ours else self.mailbox

    def _tell_parent(self, kind: str, content: object) -> None:
        if (parent := self._parent()) is not None:
            parent.post(kind, content)

    def _read_mail(self) -> None:
        reports: list[tuple[str, Any]] = self.mailbox.take() if self.mailbox else []
        for kind, content in reports:
            if kind == "diagnostics":
                self._show(content)
                continue
            if kind == "kernel":
                self._kernels.append(Kernel(*content))
            elif kind == "record":
                self._records.append(content)
            else:
                self._failures.append(content)
                self._unseen_failures.append(content)
            self._tell_parent(kind, content)

    def _show(self, diagnostics: str) -> None:
        if diagnostics and self.options.blames:
            self.record("", "shown", diagnostics)
        elif diagnostics:
            # One write, so that the reports on kernels compiled side by side do not interleave.
            sys.stderr.write(diagnostics)
            if (parent := self._parent()) is not None and not parent.shares_stderr:
                parent.post("diagnostics", diagnostics)

    @collector_paused()  # the IR then dies young, in one cheap collection
    def _run(
        self,
        name: str,
        stage: Stage,
        text: str,
        passes: Sequence[ModulePass],
        observers: Sequence[Observer] = (),
    ) -> str:
        """Triton has just verified `text`, and will verify the result. So to save time, our own
        verifier runs only after a user's pass, where it can name the culprit."""
        step = f"while its {stage} IR was read"
        with collect(remarks=self.remarks) as diagnostics:
            try:
                module = self.parse(f"{name}.{stage}", text)
                for module_pass in passes:
                    step = f"in pass '{module_pass.name}'"
                    self.toolchain.run([module_pass], module, verify_own=False, observers=observers)
                return to_text(module)
            except DiagnosticError as error:
                if step == "in pass 'check-sync'":
                    raise self.failure(
                        name, step, f"{error}{call_site()}", text, SyncError
                    ) from None
                raise self.failure(name, step, str(error), text) from error.__cause__
            except Exception as error:
                details = f"internal error: {error}\nThis is a fault in warploom: please report it."
                raise self.failure(name, step, details, text) from error
            finally:
                self._show("".join(f"{diagnostic}\n" for diagnostic in diagnostics))


def _checker(stage: Any, options: Options) -> ModulePass:
    """A fault in a fact or in the baseline is told now, before any kernel is compiled."""
    from ...passes.check_sync import CheckSyncPass

    if options.assume:
        from .assuming import check_facts

        check_facts(options.assume)
    if options.baseline:
        from ...analysis.checker.known import Baseline

        Baseline.read(options.baseline)
    return CheckSyncPass(stage, options.assume, unused_facts="ignore", baseline=options.baseline)


def for_hook(passes: Sequence[ModulePass]) -> list[ModulePass]:
    """Tells the passes that ask that their output goes straight to Triton."""
    return [replace(each, in_hook=True) if hasattr(each, "in_hook") else each for each in passes]


def temporary_file(ir: str) -> str:
    handle, path = tempfile.mkstemp(prefix="warploom-", suffix=".mlir")
    with open(handle, "w", encoding="utf-8") as file:
        file.write(ir)
    return path
