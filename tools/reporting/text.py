"""Reports for a terminal. A finding starts with `file:line:col:`, which editors follow."""

import os
from collections.abc import Iterator, Sequence

from ...syntax.render import kernel_excerpt, printable
from ...syntax.words import counted, listed
from ..tables import aligned
from .changes import Change
from .results import Advice, Holding, KernelReport

_MOST_BUFFERS = 6


def title_of(report: KernelReport, details: Sequence[str] = ()) -> str:
    return f"{report.name} ({', '.join([f'sm{report.arch}', report.file, *details])})"


def resources_of(report: KernelReport) -> str:
    own = report.resources
    parts = [
        counted(own.registers, "register"),
        f"{own.spill_store_bytes} bytes spilled" if own.spill_store_bytes else "no spills",
        f"{own.shared_bytes} bytes of shared memory" if own.shared_bytes else "no shared memory",
    ]
    if own.tensor_memory_columns:
        parts.append(f"{own.tensor_memory_columns} columns of tensor memory")
    held = (
        f"a multiprocessor holds {counted(report.ctas, 'CTA')} of {counted(own.warps, 'warp')} "
        f"({report.occupancy:.0%}), limited by {listed(report.limited_by)}"
        if report.ctas
        else f"it cannot be launched, for lack of {listed(report.limited_by)}: "
        "take smaller blocks or fewer stages"
    )
    return f"{'' if report.triton else 'estimated: '}{', '.join(parts)}; {held}"


def to_text(report: KernelReport, *, everything: bool, details: Sequence[str] = ()) -> str:
    title = title_of(report, details)
    if not report.findings and not everything and report.ctas:
        return _joined([f"{title}: nothing to mend; {resources_of(report)}"])
    lines = [f"{title}: {counted(len(report.findings), 'finding')}"]
    lines.append(f"  {resources_of(report)}")
    lines += _buffers("shared memory, bytes", report.shared, everything)
    lines += _buffers("tensor memory, columns", report.tensor_memory, everything)
    if everything:
        counts = (f"{count} {name}" for name, count in report.instructions.items())
        lines.append(f"  {'instructions' if report.triton else 'ops'}: {', '.join(counts)}")
    for each in report.findings:
        lines += _finding(each, os.path.dirname(report.file))
    if report.left_out:
        lines.append(f"  --all shows {counted(report.left_out, 'smaller finding')}")
    return _joined([*lines, ""])


def size_of(buffer: Holding) -> str:
    return f"{'' if buffer.is_exact else 'up to '}{buffer.size}"


def _buffers(title: str, buffers: Sequence[Holding], everything: bool) -> Iterator[str]:
    shown = buffers if everything else buffers[:_MOST_BUFFERS]
    if shown:
        yield f"  {title}:"
    width = max((len(size_of(each)) for each in shown), default=0)
    yield from (f"    {size_of(each):>{width}}  {each.name}, {each.place}" for each in shown)
    if rest := buffers[len(shown) :]:
        yield f"    and {len(rest)} more, of {rest[0].size} or less"


def headline_of(finding: Advice) -> str:
    return f"{finding.kind} ({finding.share:.0%}): {finding.message}"


def _finding(finding: Advice, folder: str) -> Iterator[str]:
    yield f"{finding.place}: {headline_of(finding)}"
    yield from kernel_excerpt(finding.place.source, folder)
    yield f"  cure: {finding.cure}"
    yield from (f"  {place}: note: {text}" for place, text in finding.notes)


def change_to_text(change: Change, *, everything: bool) -> str:
    marks = ["" if each.triton else ", estimated" for each in change]
    rows = [["", f"before{marks[0]}", f"after{marks[1]}", "change"]]
    rows += (row.cells() for row in change.rows(everything=everything))
    lines = [f"{title_of(change.before)} -> {change.after.file}"]
    lines += (f"  {line}".rstrip() for line in aligned(rows))
    for fate, each in change.findings():
        lines.append(f"{each.place}: {fate}: {headline_of(each)}")
        lines += [f"  cure: {each.cure}"] * (fate == "new")
    return _joined([*lines, ""])


def _joined(lines: Sequence[str]) -> str:
    return "".join(f"{printable(line)}\n" for line in lines)
