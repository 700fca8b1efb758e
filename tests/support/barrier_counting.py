"""Counts the barriers and fences that our passes leave in a dump of Triton 3.9, and the faults."""

from collections import Counter

from ordering_trials import findings, triton_judge
from strip_barriers import BARRIERS, FENCES, named, strip

from warploom.syntax.text import parse, to_text
from warploom.tools import api


def rewritten(path, pipeline, without=(), release=None):
    module = parse(path.read_text(), str(path), triton_release=release)
    strip(module, without)
    api.run_pipeline(module, pipeline)
    return module


def count_barriers(synced, compiles=False):
    stock = parse(synced.read_text(), triton_release="3.9")
    minimized = rewritten(synced, "minimize-sync", release="3.9")
    rebuilt = rewritten(synced, "insert-barriers", BARRIERS, "3.9")
    for module in (minimized, rebuilt) if compiles else ():
        judge = triton_judge()
        judge.compile_onward(judge.parse(to_text(module)), "cubin", "synced")
    # The checker has its doubts about a few of Triton's own dumps.
    doubts = {finding.message for finding in findings(stock) if finding.severity == "warning"}
    faults = [
        f for module in (minimized, rebuilt) for f in findings(module) if f.message not in doubts
    ]
    return Counter(
        {
            "barriers": len(named(stock, BARRIERS)),
            "minimized": len(named(minimized, BARRIERS)),
            "rebuilt": len(named(rebuilt, BARRIERS)),
            "fences": len(named(stock, FENCES)),
            "fences minimized": len(named(minimized, FENCES)),
            "faults": len(faults),
        }
    )


def count_fences(synced):
    presync = synced.with_name(synced.name.replace(".synced", ".presync"))
    module = rewritten(presync, "insert-proxy-fences", FENCES, "3.9")
    placed, judge = len(named(module, FENCES)), triton_judge()
    theirs = judge.parse(to_text(module))
    judge.run_passes(theirs, ["triton-nvidia-gpu-proxy-fence-insertion"])
    added = judge.to_text(theirs).count(FENCES[0]) - placed
    return Counter({"fences placed": placed, "faults": added})
