"""A kernel's report as plain data, so that the IR of a whole cache is never held at once."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...analysis.cost.findings import Finding, findings_of
from ...analysis.cost.findings.finding import tile_text, variable_of
from ...analysis.cost.profile import Profile, warps_at
from ...analysis.cost.register_budget import RegisterBudgets
from ...analysis.cost.resources import Buffer, Resources, buffers_of
from ...analysis.scalars.axis_info import hints_of
from ...dialects.arith import constant_number
from ...ir import effects as fx
from ...ir.interfaces import Function
from ...ir.structure import is_kernel, is_triton, name_of
from ...ir.target import compute_capability, has_layouts
from ...syntax.diagnostics import DiagnosticError, warning
from ...syntax.locations import SourceLine, source_lines_of
from ...syntax.source import position_of
from . import compiling

_SMALL, _SMALL_IN_ALL = 0.01, 0.05
"""Of a CTA's time."""
_MOST_FINDINGS = 20
_LIBRARY = re.compile(r"(?:^|/)(?:triton/(?:language|experimental)|torch/_inductor/runtime)/")


class Settings(NamedTuple):
    estimates: bool = False
    """Leave Triton alone, even if it is installed."""
    everything: bool = False
    """The small findings too."""
    listing: bool = False
    """What the web page needs."""
    counts_loops: bool = False
    """Count the instructions in loops, for which the kernel is compiled twice."""


class Place(NamedTuple):
    ir: SourceLine | None
    source: SourceLine | None

    def __str__(self) -> str:
        return str(self.source or self.ir or "")


class Advice(NamedTuple):
    kind: str
    place: Place
    message: str
    cure: str
    notes: Sequence[tuple[Place, str]]
    cycles: float
    share: float


class Holding(NamedTuple):
    """A buffer, or an op's scratch."""

    name: str
    place: Place
    size: int
    is_exact: bool


class Step(NamedTuple):
    """An op, for the chart."""

    place: Place
    live: int
    available: int
    depth: int
    """Of the loops around it."""


class Listing(NamedTuple):
    first_line: int
    text: str
    steps: Sequence[Step]


class KernelReport(NamedTuple):
    name: str
    file: str
    arch: int
    triton: str | None
    """The release that has compiled it; None for estimates."""
    resources: Resources
    limits: Mapping[str, int]
    """The CTAs on a multiprocessor that each resource allows."""
    most_warps: int
    shared: Sequence[Holding]
    tensor_memory: Sequence[Holding]
    instructions: Mapping[str, int]
    """By mnemonic; for estimates, the ops by name."""
    in_loops: int
    findings: Sequence[Advice]
    left_out: int
    """The findings that are too small."""
    listing: Listing | None
    traits: frozenset[str]
    """What tells it from other specialisations of its source."""

    @property
    def ctas(self) -> int:
        return min(self.limits.values())

    @property
    def limited_by(self) -> list[str]:
        return [name for name, ctas in self.limits.items() if ctas == self.ctas]

    @property
    def occupancy(self) -> float:
        return self.ctas * self.resources.warps / self.most_warps


def why_no_report(module: ModuleOp) -> str | None:
    kernels = _kernels(module)
    if not kernels:
        return "there is no Triton kernel in it"
    if not has_layouts(kernels[0]):
        return "this is TTIR, which has no layouts yet: give the kernel's .ttgir"
    return None if compute_capability(kernels[0]) else 'it has no ttg.target = "cuda:NN"'


def reports_on(
    module: ModuleOp, settings: Settings, options: Mapping[str, Any], *, synced: bool = False
) -> list[KernelReport]:
    """`options` are those with which Triton compiles it. It may warn."""
    compiled = release = None
    kernels = _kernels(module)
    if not settings.estimates and compiling.has_triton():
        try:
            compiled, release = compiling.compiled(
                module, options, synced=synced, attributes=settings.counts_loops
            )
        except DiagnosticError as error:
            warning(kernels[0], f"its figures are estimates: {error.diagnostics[0].message}")
    written = options.get("triton_version")
    if release and written and str(written).split(".")[:2] != release.split(".")[:2]:
        warning(kernels[0], f"its figures are those of Triton {release}, not of {written}")
    return [_report(Profile(kernel, compiled), release, settings) for kernel in kernels]


def _kernels(module: ModuleOp) -> list[Function]:
    found = (op for op in module.walk() if isinstance(op, Function) and is_triton(op))
    return [op for op in found if is_kernel(op) and op.regions[0].first_block]


def _report(profile: Profile, release: str | None, settings: Settings) -> KernelReport:
    kernel, compiled, findings = profile.kernel, profile.compiled, findings_of(profile)
    assert isinstance(kernel, Function)
    total = profile.busy + sum(each.cycles for each in findings)
    shown = findings if settings.everything else _worth_showing(findings, total)
    buffers = sorted(buffers_of(profile.ops, compiled), key=lambda each: -each.size)
    issued = compiled.instructions if compiled else [(op, name_of(op)) for op in profile.ops]
    loops = ([op] if op in profile.bodies else profile.loops_around(op) for op, _ in issued if op)
    position = position_of(kernel)
    return KernelReport(
        kernel.symbol or "",
        position.source.name if position else "",
        profile.arch,
        release,
        profile.resources,
        profile.limits,
        profile.multiprocessor.warps,
        [_holding(each) for each in buffers if each.space is fx.Space.SHARED],
        [_holding(each) for each in buffers if each.space is fx.Space.TENSOR],
        dict(Counter(compiled.mnemonics if compiled else map(name_of, profile.ops)).most_common()),
        sum(bool(around) and around[-1] not in profile.leftovers for around in loops),
        [_advice(each, total) for each in shown],
        len(findings) - len(shown),
        Listing(position.source.first_line, position.source.text, list(_steps(profile)))
        if settings.listing and position
        else None,
        frozenset(_traits(profile)),
    )


def _worth_showing(findings: Sequence[Finding], total: float) -> Sequence[Finding]:
    """Many small ones may add up to a slow kernel."""
    count, left_out = len(findings), 0.0
    for each in reversed(findings):
        left_out += each.cycles
        if each.cycles >= _SMALL * total or left_out >= _SMALL_IN_ALL * total:
            break
        count -= 1
    return findings[: min(count, _MOST_FINDINGS)]


def _traits(profile: Profile) -> Iterator[str]:
    yield f"{warps_at(profile.kernel)} warps"
    for each in profile.kernel.regions[0].blocks[0].args:
        yield f"argument {each.index} {tile_text(each)} {hints_of(each)}"
    for op in profile.ops:
        for each in op.results[:1]:
            yield f"{op.name} {tile_text(each)} {constant_number(each)}"


def _place(op: Operation) -> Place:
    """In the source, the innermost line that is not of a library such as `tl.sum`."""
    position, lines = position_of(op), list(source_lines_of(op.location))
    own = [each for each in lines if not _LIBRARY.search(each.file)] or lines or [None]
    ir = position and SourceLine(position.source.name, position.line, position.column)
    return Place(ir, own[0])


def _advice(finding: Finding, total: float) -> Advice:
    message, cure, notes = finding.explain()
    placed = [(_place(op), text) for op, text in notes]
    placed = list({(str(place), text): (place, text) for place, text in placed}.values())
    share = finding.cycles / total
    return Advice(finding.kind, _place(finding.op), message, cure, placed, finding.cycles, share)


def _holding(buffer: Buffer) -> Holding:
    op = buffer.op
    if buffer.is_scratch:
        name = f"scratch of {name_of(op)}"
    else:
        name = f"{variable_of(op.results[0]) or 'a buffer'} ({tile_text(op.results[0])})"
    return Holding(name, _place(op), buffer.size, buffer.is_exact)


def _steps(profile: Profile) -> Iterator[Step]:
    budgets = RegisterBudgets(profile.kernel)
    for op in profile.ops:
        live = profile.live(op)
        held = live.before(op) if op.regions else live.after(op)
        yield Step(_place(op), held, budgets.available(op), len(profile.loops_around(op)))
