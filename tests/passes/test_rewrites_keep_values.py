"""The interpreter judges every rewrite of Triton's IR, on the corpus.

To be quick, all rewrites run on a file in turn and the last result is compared, on one input: the
one that turns each ring twice, or else the next that writes. If it differs, `validate` says why.
"""

import pytest
from corpus import dumps
from structures import structure

from warploom.interpreter.comparison.cases import Choices
from warploom.passes.registry import PassRegistry
from warploom.tools import api, comparing

LAST = ["licm", "peel-loops", "unroll-loops", "canonicalize", "cse"]
"""These would hide the patterns that the others look for."""
LEFT_OUT = ("check-", "print-", "optimize", "keep-rounding")
"""They change nothing, or compile each kernel."""
NAMES = [name for name in PassRegistry().names() if not name.startswith(LEFT_OUT)]
REWRITES = [
    *(name for name in NAMES if name not in LAST),
    "insert-proxy-fences{replace=true}",
    *LAST,
]


@pytest.mark.parametrize(
    ("pattern", "firing"),
    [
        ("triton-3.9/*.ttir.mlir", LAST[1:]),
        ("triton-3.9/*.sm[89]0.ttgir.mlir", [*LAST, "propagate-swizzle0", "insert-barriers"]),
        ("triton-3.9/*.sm100.ttgir.mlir", [*LAST, "narrow-tmem-messages", "propagate-swizzle0"]),
        ("triton-3.9/*.sm90.synced.mlir", ["minimize-sync", "insert-proxy-fences{replace=true}"]),
        ("triton-3.6/*.sm90.ttgir.mlir", [*LAST, "insert-proxy-fences"]),
        ("libraries/liger/*.ttgir.mlir", LAST[1:]),
    ],
)
def test_rewrites_keep_what_each_kernel_computes(pattern, firing):
    fired = set()
    for path in dumps(pattern):
        original = api.parse(text := path.read_text(), name=path.name)
        module = original.clone()
        for name in REWRITES:
            before = structure(module)
            api.run_pipeline(module, name)
            fired |= {name} if structure(module) != before else set()
        for number in range(1, 12):
            found = comparing.compare(
                original, module, choices=Choices(number=number, programs=[0])
            )
            if found.verdict == "different":
                api.rewrite(text, ",".join(REWRITES), name=path.name, validate=True)
                pytest.fail(str(found.diagnostic))
            if " 0 elements" not in found.summary:
                break
        else:
            pytest.fail(f"{path.name}: {found.diagnostic}")
    assert set(firing) <= fired
