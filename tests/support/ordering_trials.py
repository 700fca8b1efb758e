"""One trial of the passes that place and remove barriers and fences, judged by `check-sync`."""

from collections import Counter

from strip_barriers import BARRIERS, FENCES, named
from sync_programs import generate, synchronise

from warploom.analysis.checker import check
from warploom.syntax.diagnostics import collect
from warploom.syntax.text import parse, to_text
from warploom.tools import api

INSERTIONS = "insert-proxy-fences,insert-barriers", "insert-barriers,insert-proxy-fences"


class TrialFailure(Exception):
    pass


def findings(module):
    return [finding for report in check(module, "synced") for finding in report.findings]


def rewrite(pipeline, text, tally):
    """Runs `pipeline` on a kernel that it must leave clean, and gives the result."""
    module = parse(text)
    before = len(named(module, BARRIERS + FENCES))
    with collect(remarks=False):
        api.run_pipeline(module, pipeline)
        result = to_text(module)
        if found := findings(module):
            raise TrialFailure(f"after {pipeline}: {found[0].message}\n{text}\n// -----\n{result}")
        last = pipeline.split(",")[-1]
        api.run_pipeline(module, last)
    if to_text(module) != result:
        raise TrialFailure(f"a second {last} changes\n{result}\n// -----\n{to_text(module)}")
    change = len(named(module, BARRIERS + FENCES)) - before
    tally["added" if change > 0 else "removed"] += abs(change)
    tally[pipeline] += 1
    return result


def trial(family, seed, lower=lambda text: text):
    """What was tried on this kernel. `lower` may turn it into another form first."""
    tally = Counter()
    kernel = generate(family, seed)

    def variant(barriers, fences):
        return lower(synchronise(family, kernel, seed, barriers, fences))

    if findings(parse(variant(1, 1))):
        return Counter({"kernels that race whatever is added": 1})
    placed = rewrite(INSERTIONS[seed % 2], variant(0, 0), tally)
    rewrite("minimize-sync", placed, tally)
    # The fewer there are to begin with, the more each one matters.
    for share in (0.4, 0.6, 0.8, 1):
        if not findings(parse(text := variant(share, share))):
            rewrite("minimize-sync", text, tally)
            break
    rewrite("minimize-sync", rewrite(INSERTIONS[seed % 2], variant(0.25, 0.25), tally), tally)
    return tally


def triton_judge():
    """Imported late, so that what needs no Triton runs without it."""
    from judges import triton_opt

    return triton_opt


def as_blocks(text):
    """The kernel with `cf` for `scf`, by Triton's own pass."""
    judge = triton_judge()
    module = judge.parse(text)
    judge.run_passes(module, ["convert-scf-to-cf"])
    return judge.to_text(module)
