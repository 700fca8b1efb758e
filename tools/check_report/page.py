"""One web page for a whole check."""

from collections.abc import Iterator, Mapping, Sequence

from ...syntax.words import counted
from ..pages import escaped, page
from .results import FileResult, FindingResult, KernelResult, Moment, summary_of

_LONGEST_TOOLTIP = 160
_CATEGORIES = {
    "access": "access",
    "async": "asynchronous access",
    "wait": "wait",
    "signal": "signal or commit",
    "fence": "fence",
    "barrier": "barrier",
}
_STYLE = """
.error > h3, td.error { color: var(--error); }
.warning > h3, td.warning { color: var(--warning); }
.timeline { max-height: 34rem; overflow: auto; border: 1px solid var(--line); margin: .5rem 0; }
.timeline table { width: 100%; font-size: 13px; }
.timeline th { position: sticky; top: 0; background: Canvas; border-bottom: 1px solid var(--line); }
.timeline td { border-left: 1px solid var(--line); min-width: 11rem; }
.timeline small { opacity: .75; }
.legend span { padding: .1rem .5rem; margin-right: .3rem; white-space: nowrap; }
.access { background: #3b82f62e; }
.async { background: #a855f733; }
.wait { background: #f59e0b33; }
.signal { background: #14b8a62e; }
.fence { background: #84cc1640; }
.barrier { background: #8883; }
.marked { outline: 2px solid var(--error); outline-offset: -2px; scroll-margin: 6rem; }
.marked b { color: var(--error); }
"""


def to_html(results: Sequence[FileResult]) -> str:
    legend = "".join(f'<span class="{name}">{text}</span> ' for name, text in _CATEGORIES.items())
    ranked = sorted(results, key=lambda r: (_status(r) != "error", _status(r) != "warning"))
    parts = [
        f'<p id="summary">{escaped(summary_of(results))}</p><table>',
        *(
            f'<tr><td><a href="#file-{number}">{escaped(result.name)}</a></td>'
            f'<td class="{_status(result)}">{escaped(result.verdict)}</td></tr>'
            for number, result in enumerate(ranked)
        ),
        "</table><p>A timeline is one order in which the steps can happen, from the top down, with "
        f'a column for each partition.</p><p class="legend">{legend}</p>',
    ]
    for number, result in enumerate(ranked):
        parts.append(f'<h2 id="file-{number}">{escaped(result.name)}</h2>')
        parts += (f"<pre>{escaped(str(failure))}</pre>" for failure in result.failures)
        for position, kernel in enumerate(result.kernels):
            parts += _kernel(kernel, f"step-{number}-{position}")
    return page("warploom check", _STYLE, parts)


def _status(result: FileResult) -> str:
    if result.failures or result.count("error"):
        return "error"
    return "warning" if result.count("warning") else "clean"


def _kernel(kernel: KernelResult, anchor: str) -> Iterator[str]:
    outcome = counted(len(kernel.findings), "finding") if kernel.findings else "clean"
    if kernel.silenced:
        outcome = f"{counted(len(kernel.findings), 'finding')}, {len(kernel.silenced)} silenced"
    yield (
        f"<p>Kernel <code>{escaped(kernel.name)}</code>, at stage {kernel.stage}, "
        f"{counted(kernel.runs, 'run')}: {outcome}.</p>"
    )
    for number, finding in enumerate(kernel.findings):
        yield from _finding(finding, f"{anchor}-{number}")
    for finding in kernel.silenced:
        assert finding.silence is not None
        title = ": ".join(filter(None, finding.silence))
        yield f"<details><summary>Silenced by a {escaped(title)}</summary>"
        yield f"<pre>{escaped(str(finding.diagnostic))}</pre></details>"
    if kernel.timeline and not any(finding.timeline for finding in kernel.findings):
        yield "<details><summary>Timeline of one run</summary>"
        yield from _timeline(kernel.timeline, {}, anchor)
        yield "</details>"


def _finding(finding: FindingResult, anchor: str) -> Iterator[str]:
    diagnostic = finding.diagnostic
    yield f'<section class="finding {diagnostic.severity}">'
    yield f"<h3>{diagnostic.severity}: {escaped(diagnostic.message)}</h3>"
    yield f"<pre>{escaped(str(diagnostic))}</pre>"
    if finding.timeline:
        marks = dict(
            reversed(list(zip(finding.marked, (diagnostic.severity, "note"), strict=False)))
        )
        links = (f'<a href="#{anchor}-{row}">the {label}</a>' for row, label in marks.items())
        yield f"<p>Timeline of the witness. Go to {' or '.join(links)}.</p>"
        yield from _timeline(finding.timeline, marks, anchor)
    yield "</section>"


def _timeline(moments: Sequence[Moment], marks: Mapping[int, str], anchor: str) -> Iterator[str]:
    lanes = list(dict.fromkeys(moment.lane for moment in moments))
    headings = "".join(f'<th scope="col">{escaped(lane)}</th>' for lane in lanes)
    yield f'<div class="timeline" tabindex="0"><table><thead><tr>{headings}</tr></thead><tbody>'
    for row, moment in enumerate(moments):
        cell = _cell(moment, marks.get(row), f"{anchor}-{row}")
        yield f"<tr>{''.join(cell if lane == moment.lane else '<td></td>' for lane in lanes)}</tr>"
    yield "</tbody></table></div>"


def _cell(moment: Moment, mark: str | None, anchor: str) -> str:
    where, tooltip = moment.op, ""
    if moment.position is not None:
        where += f", line {moment.position.line}"
        tooltip = moment.position.line_text.strip()[:_LONGEST_TOOLTIP]
    body = f"{escaped(moment.text)} <small>{escaped(where)}</small>"
    if mark is None:
        return f'<td class="{moment.category}" title="{escaped(tooltip)}">{body}</td>'
    opening = f'<td class="{moment.category} marked" id="{anchor}" title="{escaped(tooltip)}">'
    return f"{opening}<b>{mark}:</b> {body}</td>"
