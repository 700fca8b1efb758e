"""One page for all reports: each kernel's source beside its IR, with findings on their lines."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from ...syntax.locations import SourceLine
from ...syntax.render import kernel_lines
from ...syntax.words import counted
from ..pages import escaped, page
from .changes import Change
from .results import Advice, Holding, KernelReport, Listing, Place
from .text import headline_of, resources_of, size_of, title_of

_CONTEXT, _LONGEST_GAP = 2, 12
"""The lines of source that are shown around those that the IR names, and between two of them."""
_WIDTH, _HEIGHT, _MARGIN = 1000, 150, 36
_STYLE = """
body { max-width: 110rem; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.panes { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: .6rem; }
@media (max-width: 50rem) { .panes { grid-template-columns: minmax(0, 1fr); } }
.pane { height: 36rem; overflow: auto; border: 1px solid var(--line); container-type: inline-size; }
.pane h4 { margin: 0; padding: .3rem .6rem; background: #8882; overflow-wrap: anywhere; }
.row { font: 13px/1.4 ui-monospace, monospace; white-space: pre; scroll-margin: 8rem 0; }
.row > :first-child { display: inline-block; width: 6ch; margin-right: 1ch; text-align: right; }
.row > span:first-child { opacity: .6; }
.row.slow { background: #f59e0b33; }
.row:target { background: #3b82f640; }
.advice { margin: .2rem .6rem; padding: .3rem .6rem; border-left: 3px solid var(--warning);
  width: calc(100cqw - 3rem); font-size: 13px; background: #8881; overflow-wrap: anywhere; }
li { margin-bottom: .4rem; overflow-wrap: anywhere; }
svg { width: 100%; max-height: 16rem; font-size: 11px; }
svg text { fill: currentColor; }
.live { fill: #3b82f655; stroke: #3b82f6; }
.available { fill: none; stroke: var(--error); stroke-dasharray: 4 3; }
.loop { fill: #8882; }
circle { fill: var(--warning); }
"""


def to_html(
    reports: Sequence[KernelReport], changes: Sequence[Change], failures: Sequence[str]
) -> str:
    body = [f"<pre>{escaped(failure)}</pre>" for failure in failures]
    for change in changes:
        body += _change(change)
    reports = [*(side for change in changes for side in change), *reports]
    if len(reports) > 1:
        rows = (
            f'<tr><td><a href="#k{number}">{escaped(title_of(each))}</a></td>'
            f"<td>{_verdict(each)}</td></tr>"
            for number, each in enumerate(reports)
        )
        body += ["<h2>Kernels</h2><table>", *rows, "</table>"]
    for number, report in enumerate(reports):
        body += _Section(report, f"k{number}").parts()
    return page("warploom report", _STYLE, body)


def _verdict(report: KernelReport) -> str:
    return counted(len(report.findings), "finding") if report.findings else "nothing to mend"


def _change(change: Change) -> Iterator[str]:
    yield f"<h2>{escaped(title_of(change.before))} &rarr; {escaped(change.after.file)}</h2>"
    yield '<table class="change"><tr><th></th><th>before</th><th>after</th><th>change</th></tr>'
    for what, *figures in (row.cells() for row in change.rows(everything=False)):
        cells = "".join(f'<td class="number">{each}</td>' for each in figures)
        yield f"<tr><td>{escaped(what).replace('  ', '&emsp;')}</td>{cells}</tr>"
    yield "</table><ul>"
    for fate, each in change.findings():
        yield f"<li><b>{fate}:</b> {escaped(each.place)}: {escaped(headline_of(each))}</li>"
    yield "</ul>"


class _Section:
    def __init__(self, report: KernelReport, anchor: str) -> None:
        self._report, self._anchor = report, anchor
        self._listing = report.listing or Listing(1, "", ())
        wanted: dict[str, set[int]] = defaultdict(set)
        for source in filter(None, (step.place.source for step in self._listing.steps)):
            wanted[source.file].add(source.line)
        folder = os.path.dirname(report.file)
        self._files = {
            file: (number, _excerpts(kernel_lines(file, folder), lines))
            for number, (file, lines) in enumerate(wanted.items())
        }

    def parts(self) -> Iterator[str]:
        report = self._report
        yield f'<section class="kernel"><h2 id="{self._anchor}">{escaped(title_of(report))}</h2>'
        yield f'<p class="resources">{escaped(resources_of(report))}: {_verdict(report)}.</p>'
        yield '<ol class="findings">'
        for each in report.findings:
            notes = "".join(f"<br>{self._links(at)}: {escaped(text)}" for at, text in each.notes)
            yield f"<li>{self._links(each.place)}: {_advice(each)}<small>{notes}</small></li>"
        yield "</ol>"
        yield from self._buffers("Shared memory, in bytes", report.shared)
        yield from self._buffers("Tensor memory, in columns", report.tensor_memory)
        yield from self._chart()
        yield '<div class="panes"><div class="pane source" tabindex="0">'
        yield from self._source()
        yield f'</div><div class="pane ir" tabindex="0"><h4>{escaped(report.file)}</h4>'
        yield from self._ir()
        yield "</div></div></section>"

    def _source_id(self, source: SourceLine | None) -> str | None:
        if source is None or source.file not in self._files:
            return None
        number, shown = self._files[source.file]
        return f"{self._anchor}-s{number}-{source.line}" if source.line in shown else None

    def _ir_id(self, place: Place) -> str | None:
        return place.ir and f"{self._anchor}-i{place.ir.line}"

    def _links(self, place: Place) -> str:
        parts = [_link(self._source_id(place.source), place.source)] if place.source else []
        parts += [_link(self._ir_id(place), f"IR line {place.ir.line}")] if place.ir else []
        return ", ".join(parts)

    def _buffers(self, title: str, buffers: Sequence[Holding]) -> Iterator[str]:
        if buffers:
            yield f"<details><summary>{title}</summary><table>"
            for each in buffers:
                cells = f"<td>{escaped(each.name)}</td><td>{self._links(each.place)}</td>"
                yield f'<tr><td class="number">{size_of(each)}</td>{cells}</tr>'
            yield "</table></details>"

    def _chart(self) -> Iterator[str]:
        if not (steps := self._listing.steps):
            return
        peak = max(step.live for step in steps)
        top = max(min(max(step.available for step in steps), 2 * peak), peak, 8)

        def x(index: float) -> str:
            return f"{_MARGIN + index * (_WIDTH - _MARGIN) / len(steps):.1f}"

        def y(registers: int) -> str:
            return f"{_HEIGHT - (_HEIGHT - 10) * registers / top:.1f}"

        def path(heights: Sequence[int]) -> str:
            return "".join(f"V{y(each)}H{x(index)}" for index, each in enumerate(heights, 1))

        yield (
            "<h3>Registers that a thread's live tensors take, op by op (estimated)</h3>"
            f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT + 20}" role="group" '
            f'aria-label="Live registers along the kernel; at most {peak}">'
        )
        for depth in range(max(step.depth for step in steps)):
            for is_in, run in groupby(range(len(steps)), lambda i: steps[i].depth > depth):  # noqa: B023
                if is_in and (span := list(run)):
                    outline = f"M{x(span[0])} 0H{x(span[-1] + 1)}V{_HEIGHT}H{x(span[0])}Z"
                    yield f'<path class="loop" d="{outline}"/>'
        yield f'<path class="live" d="M{x(0)} {y(0)}{path([s.live for s in steps])}V{y(0)}Z"/>'
        limits = path([step.available for step in steps])
        yield f'<path class="available" d="M{x(0)} {y(steps[0].available)}{limits}"/>'
        for level in {0, peak, top} if top > 1.15 * peak else {0, peak}:
            yield f'<text x="{_MARGIN - 4}" y="{y(level)}" dy="4" text-anchor="end">{level}</text>'
        index_of = {step.place: index for index, step in enumerate(steps)}
        for each in self._report.findings:
            if (index := index_of.get(each.place)) is not None:
                dot = f'<circle cx="{x(index + 0.5)}" cy="{y(steps[index].live)}" r="5"/>'
                title = f"<title>{escaped(headline_of(each))}</title>"
                yield f'<a href="#{self._ir_id(each.place)}">{title}{dot}</a>'
        legend = (
            "Grey: loops. Dots: findings. Dashed, if in sight: the most that a thread may have."
        )
        yield f'<text x="{_MARGIN}" y="{_HEIGHT + 16}">{legend}</text></svg>'

    def _source(self) -> Iterator[str]:
        if not self._files:
            yield "<h4>The IR has no source locations.</h4>"
        first_op = {
            s.place.source[:2]: s.place for s in self._listing.steps[::-1] if s.place.source
        }
        for file, (_, shown) in self._files.items():
            yield f"<h4>{escaped(file)}{'' if shown else ': the file is not here'}</h4>"
            for line, text in shown.items():
                if line - 1 not in shown and line != min(shown):
                    yield '<div class="row"><span></span>&hellip;</div>'
                own = [
                    e for e in self._report.findings if (e.place.source or ())[:2] == (file, line)
                ]
                place = own[0].place if own else first_op.get((file, line))
                target = place and self._ir_id(place)
                yield from _row(self._source_id(SourceLine(file, line, 0)), line, target, text, own)

    def _ir(self) -> Iterator[str]:
        sources = {s.place.ir.line: s.place.source for s in self._listing.steps if s.place.ir}
        for line, text in enumerate(self._listing.text.split("\n"), self._listing.first_line):
            own = [e for e in self._report.findings if e.place.ir and e.place.ir.line == line]
            if own or not text.startswith("#loc"):
                target = self._source_id(sources.get(line))
                yield from _row(f"{self._anchor}-i{line}", line, target, text, own)


def _excerpts(lines: Sequence[str], wanted: set[int]) -> dict[int, str]:
    """A location is input too, so no more of a file is shown than the kernel stands in."""
    shown: dict[int, str] = {}
    last = 0
    for line in sorted(each for each in wanted if 0 < each <= len(lines)):
        first = last + 1 if last and line - last <= _LONGEST_GAP else max(line - _CONTEXT, 1)
        last = min(line + _CONTEXT, len(lines))
        shown |= {number: lines[number - 1] for number in range(first, last + 1)}
    return shown


def _link(target: str | None, text: object) -> str:
    return f'<a href="#{target}">{escaped(text)}</a>' if target else f"<span>{escaped(text)}</span>"


def _advice(finding: Advice) -> str:
    return f"{escaped(headline_of(finding))}<br><b>Cure:</b> {escaped(finding.cure)}"


def _row(
    anchor: str | None, line: int, target: str | None, text: str, findings: Sequence[Advice]
) -> Iterator[str]:
    kind = "row slow" if findings else "row"
    yield f'<div class="{kind}" id="{anchor}">{_link(target, line)}{escaped(text)}</div>'
    yield from (f'<div class="advice">{_advice(each)}</div>' for each in findings)
