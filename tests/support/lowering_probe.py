"""Tells, for each op of a TTGIR file, what it declares and what Triton's lowering makes of it.

Both are words over W and R (a write and a read of shared memory) and w, B and C (a barrier for a
warp, a group and a cluster), with repeats dropped.
"""

import re
from collections import defaultdict
from itertools import groupby

import triton
from judges import triton_opt

from warploom.dialects import effects, tt
from warploom.syntax.locations import source_line_of
from warploom.syntax.text import parse

RELEASE = tt.Release.nearest(triton.__version__)
LETTERS = {
    "B": r"nvvm\.barrier0?\b|\bbar\.sync",
    "C": r"nvvm\.cluster\.wait",
    "w": r"nvvm\.bar\.warp\.sync",
    "W": r"llvm\.(store|atomicrmw).*ptr<3>|\b(st|atom|red)\.(weak\.)?shared|stmatrix",
    "R": r"llvm\.load.*ptr<3>|\bld\.shared|ldmatrix",
}
SCOPES = {effects.Scope.WARP: "w", effects.Scope.GROUP: "B", effects.Scope.CLUSTER: "C"}


def _word(letters):
    return "".join(letter for letter, _ in groupby(letters))


def _declared(op):
    for effect in effects.effects_of(op) or ():
        if isinstance(effect, effects.Barrier):
            yield SCOPES[effect.scope]
        elif isinstance(effect, effects.Access) and isinstance(effect.buffer, effects.Scratch):
            yield "R" if isinstance(effect, effects.Read) else "W"


def compare(text):
    """Yields (op, declared, lowered). Before 3.9, lowering adds the barriers between ops too."""
    module = triton_opt.parse(text)
    triton_opt.run_passes(module, triton_opt.ALREADY_RUN["presync"][1:])
    # Read afresh with no locations, each op has its own line as its location.
    module = triton_opt.parse(triton_opt.to_text(module))
    ours = parse(module.str())
    lowering = ["tritongpu-global-scratch-memory-allocation", "convert-triton-gpu-to-llvm"]
    triton_opt.run_passes(module, lowering)
    output = module.str()
    lines = dict(re.findall(r'(?m)^(#loc\d*) = loc\("[^"]*":(\d+):', output))
    lowered = defaultdict(list)
    for statement, location in re.findall(
        r"(?m)^(.*(?:nvvm\.|ptr<3>|asm).*) loc\((#loc\d*)\)$", output
    ):
        found = [letter for letter, pattern in LETTERS.items() if re.search(pattern, statement)]
        lowered[int(lines.get(location, 0))] += found
    with tt.assume_release(RELEASE):
        for op in ours.walk():
            if op.name.startswith("tt") and (place := source_line_of(op.location)):
                yield op, _word(_declared(op)), _word(lowered[place.line])
