"""The checker judges every rewrite, on every file of the corpus that checks clean."""

import functools
from collections import Counter

import pytest
from corpus import OPTIONAL, dumps
from structures import structure

from warploom.analysis.checker import check
from warploom.dialects.registry import new_context
from warploom.passes.registry import PassRegistry
from warploom.rewriting.pipeline import parse_pipeline
from warploom.syntax import chunks
from warploom.syntax.files import read_source
from warploom.syntax.text import parse

JUDGED_APART = {"optimize", "keep-rounding", "limit-registers", "spread-loads", "merge-conversions"}
JUDGED_APART |= {"scale-maxima"}
"""They compile, or find nothing in the corpus. `test_loop_rewrites_judged.py` and
`test_attention.py` have them."""


@functools.cache
def rewrites():
    """Every pass that there is, so that a new one is judged with no change here."""
    names = [name for name in PassRegistry().names() if not name.startswith(("check-", "print-"))]
    names = [name for name in names if name not in JUDGED_APART]
    return {
        text: parse_pipeline(text, PassRegistry())
        for text in [*names, "insert-proxy-fences{replace=true}"]
    }


def messages(reports):
    return [finding.message for report in reports for finding in report.findings]


def judge_rewrites(source, fired, added):
    """Returns the reports on `source`. If they have no error, `added` gets what rewrites add."""
    module = parse(source)
    reports = check(module)
    if not reports or any(
        f.is_certain or f.kind == "undecided" for r in reports for f in r.findings
    ):
        return reports
    stages = {report.stage for report in reports}
    stage = stages.pop() if len(stages) == 1 else None
    before, context = structure(module), new_context()
    for name, passes in rewrites().items():
        for rewrite in passes:
            rewrite.apply(context, module)
        if structure(module) != before:
            fired[name] += 1
            for message in set(messages(check(module, stage))) - set(messages(reports)):
                added.append(f"{source.name}:{source.first_line}: {name}: {message}")
            module = parse(source, verify=False)
            before = structure(module)
    return reports


# For each part of the corpus, on how many of its modules each rewrite fires at least.
REPLACE = "insert-proxy-fences{replace=true}"


def on_loops(least):
    return {"peel-loops": least, "unroll-loops": least}


ON_TTGIR = {"insert-barriers": 30, REPLACE: 30, "propagate-swizzle0": 2, "narrow-tmem-messages": 2}
ON_TTGIR |= {"licm": 25, **on_loops(35)}
ON_TTGIR |= {"peel-masks": 2, "overlap-mma": 1, "specialize-warps": 2}
ON_IREE = {"fuse-forall": 5, "combine-barrier-regions": 11, "lower-barrier-region": 23}
FIRINGS = {
    "triton-3.9/*.ttgir.mlir": ON_TTGIR
    | {"minimize-sync": 6, "prefetch-loads": 3, "merge-reductions": 1},
    "triton-3.9/*.presync.mlir": {REPLACE: 1},
    "triton-3.9/*.synced.mlir": {"minimize-sync": 34, REPLACE: 33},
    "triton-3.6/*.ttgir.mlir": ON_TTGIR | {"insert-proxy-fences": 5},
    "triton-3.7/*.ttgir.mlir": ON_TTGIR | {"insert-proxy-fences": 5},
    "triton-3.8/*.ttgir.mlir": ON_TTGIR | {"insert-proxy-fences": 5},
    "hazards/*.mlir": {"minimize-sync": 5, REPLACE: 5, **on_loops(7)},
    "nvgpu/*.mlir": {"insert-wgmma-fences": 8, "minimize-sync": 1, **on_loops(5)},
    "iree/*.mlir": ON_IREE | {"canonicalize": 7, "cse": 20, "licm": 7, **on_loops(35)},
    "iree-kernels/*.mlir": {"lower-value-barrier": 1},
    "upstream-iree/**/*.mlir": {
        "fuse-forall": 4,
        "combine-barrier-regions": 6,
        "lower-barrier-region": 7,
        "lower-value-barrier": 3,
        "cse": 7,
    },
    "upstream-triton/valid/*.mlir": {"canonicalize": 200, "cse": 200, "insert-barriers": 46},
}


@pytest.mark.parametrize("pattern", FIRINGS)
def test_rewrites_fire_and_leave_clean_kernels_clean(pattern):
    fired, added = Counter(), []
    for path in dumps(pattern):
        for chunk in chunks.split(read_source(path)):
            reports = judge_rewrites(chunk.source, fired, added)
            if path.match("triton-3.9/*.ttgir.mlir") or path.match("*.synced.mlir"):
                assert [(r.stage, r.findings) for r in reports] == [(path.suffixes[-2][1:], [])], (
                    path
                )
            elif path.match("triton-3.*/*.ttgir.mlir"):
                assert not any(f.is_certain for r in reports for f in r.findings), path
    assert Counter(FIRINGS[pattern]) - fired == {}
    assert not added, "\n".join(sorted(added))


def test_every_rewrite_is_seen_to_fire_without_the_optional_suites():
    own = [least for pattern, least in FIRINGS.items() if pattern.split("/")[0] not in OPTIONAL]
    assert {name for least in own for name in least} == set(rewrites())
