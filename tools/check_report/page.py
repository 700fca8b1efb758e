"""One web page for a whole check. It has no script and loads nothing."""

import html
from collections.abc import Iterator, Mapping, Sequence

from .results import FileResult, FindingResult, KernelResult, Moment, counted, summary_of

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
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
:root { color-scheme: light dark; --line: #8884; --error: #d1242f; --warning: #b07800; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 78rem; margin: auto; padding: 1rem; }
h1 { margin-bottom: 0; }
h2 { font-size: 1.15rem; border-top: 1px solid var(--line); padding-top: 1rem; margin-top: 2rem; }
h2, h3, td { overflow-wrap: anywhere; }
h3 { font-size: 1rem; }
pre { font-size: 13px; overflow-x: auto; padding: .6rem; background: #8881; }
summary { cursor: pointer; }
table { border-collapse: collapse; }
th, td { text-align: left; vertical-align: top; padding: .1rem .6rem; }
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
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>warploom check</title><style>{_STYLE}</style></head><body>",
        f'<h1>warploom check</h1><p id="summary">{_text(summary_of(results))}</p><table>',
        *(
            f'<tr><td><a href="#file-{number}">{_text(result.name)}</a></td>'
            f'<td class="{_status(result)}">{_text(result.verdict)}</td></tr>'
            for number, result in enumerate(ranked)
        ),
        "</table><p>A timeline is one order in which the steps can happen, from the top down, with "
        f'a column for each partition.</p><p class="legend">{legend}</p>',
    ]
    for number, result in enumerate(ranked):
        parts.append(f'<h2 id="file-{number}">{_text(result.name)}</h2>')
        parts += (f"<pre>{_text(str(failure))}</pre>" for failure in result.failures)
        for position, kernel in enumerate(result.kernels):
            parts += _kernel(kernel, f"step-{number}-{position}")
    return "\n".join([*parts, "</body></html>\n"])


def _text(text: str) -> str:
    """Whatever bytes the IR holds stay text, in an element or in an attribute."""
    return html.escape(text.encode("utf-8", "replace").decode())


def _status(result: FileResult) -> str:
    if result.failures or result.count("error"):
        return "error"
    return "warning" if result.count("warning") else "clean"


def _kernel(kernel: KernelResult, anchor: str) -> Iterator[str]:
    outcome = counted(len(kernel.findings), "finding") if kernel.findings else "clean"
    yield (
        f"<p>Kernel <code>{_text(kernel.name)}</code>, at stage {kernel.stage}, "
        f"{counted(kernel.runs, 'run')}: {outcome}.</p>"
    )
    for number, finding in enumerate(kernel.findings):
        yield from _finding(finding, f"{anchor}-{number}")
    if kernel.timeline and not any(finding.timeline for finding in kernel.findings):
        yield "<details><summary>Timeline of one run</summary>"
        yield from _timeline(kernel.timeline, {}, anchor)
        yield "</details>"


def _finding(finding: FindingResult, anchor: str) -> Iterator[str]:
    diagnostic = finding.diagnostic
    yield f'<section class="finding {diagnostic.severity}">'
    yield f"<h3>{diagnostic.severity}: {_text(diagnostic.message)}</h3>"
    yield f"<pre>{_text(str(diagnostic))}</pre>"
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
    headings = "".join(f'<th scope="col">{_text(lane)}</th>' for lane in lanes)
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
    body = f"{_text(moment.text)} <small>{_text(where)}</small>"
    if mark is None:
        return f'<td class="{moment.category}" title="{_text(tooltip)}">{body}</td>'
    opening = f'<td class="{moment.category} marked" id="{anchor}" title="{_text(tooltip)}">'
    return f"{opening}<b>{mark}:</b> {body}</td>"
