"""One trial: a seed gives a kernel and some passes, and `compare` and `check-sync` judge them."""

import re
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from judges import ROOT
from structures import structure

from warploom.analysis.checker import check
from warploom.tools import api

from .schedules import pipeline_loops

PLUG_INS = ("hoist_loads", "invariant_division", "sink_conversion", "reciprocal")
EXAMPLES = [ROOT / "examples" / f"{name}.py" for name in PLUG_INS]
PIPELINER = "software_pipeline"
ROUNDING = {"invariant-division", "reciprocal"}
OPTIONS = {
    "peel-loops": ["{trip=first}", "{trip=last}"],
    "unroll-loops": ["", "{factor=3}", "{factor=4}"],
    "insert-proxy-fences": ["", "{replace=true}"],
    "propagate-swizzle0": [""] * 5 + ["{deepen=false}"],
    "narrow-tmem-messages": ["", "", *(f"{{max-registers={n}}}" for n in (4, 8, 16, 16, 32))],
    "prefetch-loads": [f"{{depth={n} batch={m}}}" for n in (1, 2, 3) for m in (1, 1, 2, 3)],
    "spread-loads": ["", "{least=2}"],
    "merge-conversions": [""],
    "merge-reductions": [""],
}
ANYWHERE = ["licm", "cse", "canonicalize", "peel-loops", "unroll-loops", PIPELINER, PIPELINER]
ANYWHERE += ["hoist-loads", "invariant-division", "reciprocal"]
ON_LAYOUTS = ["sink-conversion", "insert-barriers", "insert-proxy-fences", "minimize-sync"]
PASSES = sorted({*ANYWHERE, *ON_LAYOUTS, *OPTIONS})
MOST_OPS = 1500


@dataclass
class Subject:
    origin: str
    text: str
    overlap: list[str]
    suited: list[str] = field(default_factory=list)
    """The steps that it was made for, which come early."""


@dataclass
class Trial:
    subject: Subject
    texts: list[str]
    """The kernel at first, and after each step."""
    steps: list[str] = field(default_factory=list)
    """Those that changed it."""
    verdict: str = "unchanged"
    """Or one of `compare`, `race` or `crash`. It is `partly` the same if some inputs agreed, but
    a store was not reached or the budget ran out."""
    detail: str = ""

    @property
    def is_finding(self):
        return self.verdict in ("different", "race", "crash")


def name_of(step):
    return step.partition("{")[0]


def _apply(step, module):
    if name_of(step) == PIPELINER:
        pipeline_loops(module, Random(step))
    else:
        api.run_pipeline(module, step, load=EXAMPLES)


def fires(step, module):
    """A crash counts, so that the trial sees it."""
    old = structure(copy := module.clone())
    with api.collect_diagnostics(), suppress(Exception):
        _apply(step, copy)
        return structure(copy) != old
    return True


def with_options(name, random):
    if name == PIPELINER:
        return f"{name}{{seed={random.randrange(1000)}}}"
    return name + random.choice(OPTIONS.get(name, [""]))


def _steps(subject, random):
    names = ANYWHERE + ON_LAYOUTS * ("ttg.num-warps" in subject.text)
    steps = [with_options(name, random) for name in random.sample(names, len(names))]
    for step in subject.suited:
        steps.insert(random.choice((0, 0, 0, 1, 2)), step)
    return steps


def _is_guess(finding):
    """The checker also tries a branch that it finds no input for, as around a peeled trip."""
    return finding.kind == "undecided" or any("value assumed" in text for _, text in finding.notes)


def _may_round(trial, first, last):
    names = set(map(name_of, trial.steps[first:last]))
    joins_dots = "propagate-swizzle0" in names and "tt.split" in trial.texts[first]
    return joins_dots or bool(names & ROUNDING)


def _new_race(before, after):
    """Nothing is asked of a pass on a kernel that races already."""
    reports = check(before)
    findings = [finding for report in reports for finding in report.findings]
    if len(reports) != 1 or any(each.is_certain or each.kind == "undecided" for each in findings):
        return None
    known = {finding.message for finding in findings}
    found = (finding for report in check(after, reports[0].stage) for finding in report.findings)
    return next((f for f in found if f.message not in known and not _is_guess(f)), None)


def _judge(trial, first, last, budget):
    before, after = (api.parse(trial.texts[n], name=f"{n}.mlir") for n in (first, last))
    exact = not _may_round(trial, first, last)
    found = api.compare(before, after, exact=exact, overlap=trial.subject.overlap, budget=budget)
    may_race = found.verdict != "different" and "memdesc" in trial.texts[first]
    if may_race and (race := _new_race(before, after)) is not None:
        return "race", race.message
    has_agreed = found.verdict == "unknown" and re.search(r"[1-9][\d,]* inputs?,", found.summary)
    verdict = "partly" if has_agreed else found.verdict
    return verdict, f"{found.diagnostic.message if found.diagnostic else ''}\n{found.summary}"


def run(subject, random, budget):
    """A finding keeps the steps up to the first that shows it alone."""
    trial, wanted = Trial(subject, [subject.text]), random.choice((1, 1, 2, 3, 4, 6))
    try:
        with api.collect_diagnostics():
            module = api.parse(subject.text)
            for step in _steps(subject, random):
                old = structure(module)
                if (len(trial.steps) >= wanted and step not in subject.suited) or len(
                    old
                ) > MOST_OPS:
                    continue
                trial.steps.append(step)
                _apply(step, module)
                if structure(module) != old:
                    trial.texts.append(api.to_text(module))
                else:
                    trial.steps.pop()
            if trial.steps:
                trial.verdict, trial.detail = _judge(trial, 0, len(trial.steps), budget)
            for last in range(1, len(trial.texts)) if trial.is_finding and trial.steps[1:] else ():
                verdict, detail = _judge(trial, last - 1, last, budget)
                if verdict == trial.verdict:
                    trial.detail = detail
                    del trial.steps[last:], trial.texts[last + 1 :]
                    break
    except Exception:
        trial.verdict, trial.detail = "crash", traceback.format_exc()
    return trial
