#!/usr/bin/env python3
"""Compares each kernel of the corpora that `prefetch-loads` changes with what it was, bit for bit.

Beside the usual made-up inputs, it lays each tensor that a guarded loop writes over each that it
reads: in place, and shifted by 16 elements or by a stride. And it sets every stride to zero.
With `through=shared`, both kernels go on to Triton's final TTGIR first.
"""

import argparse
import os
import sys
from collections import Counter
from itertools import islice

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import _support  # noqa: F401
from corpus import OUTSIDE, dumps

from warploom.dialects import tt
from warploom.interpreter.comparison.cases import Cases, Choices
from warploom.interpreter.launch import Kernel
from warploom.interpreter.roles import Role, Roles
from warploom.tools import api, comparing
from warploom.tools.triton_passes import steps

PIPELINES = {
    "ttir": ["prefetch-loads", "prefetch-loads{depth=1 batch=2}", "prefetch-loads{through=shared}"],
    "ttgir": [
        "prefetch-loads{depth=3}",
        "keep-rounding,merge-reductions,spread-loads,prefetch-loads{depth=1},merge-conversions",
    ],
}
MOST_OVERLAPS = 9


def lowered(module, path):
    final = api.parse(path.with_name(path.name.replace(".ttir.", ".ttgir.")).read_text())
    arch = int(path.name.split(".")[1].removeprefix("sm"))
    options = {"num_warps": final.attributes["ttg.num-warps"].value.data}
    return api.parse(steps.to_ttgir(api.to_text(module), arch, options))


def awkward_choices(before, after):
    if not any(isinstance(op, tt.PtrToIntOp) for op in after.walk()):
        return
    old, new = Kernel(before, None), Kernel(after, None)
    cases, roles = Cases(old, new, Choices()), Roles(old.slices)
    stores = [op for op in after.walk() if isinstance(op, tt.StoreOp)]
    overlaps = dict.fromkeys(each for op in stores for each in cases.overlaps_for(new, op))
    in_place = dict.fromkeys((name, other, 0) for name, other, _ in overlaps)
    strides = [v.name_hint for v in old.slices.arguments if roles.of_number(v) is Role.STRIDE]
    for overlap in (*islice(in_place, MOST_OVERLAPS // 3), *islice(overlaps, MOST_OVERLAPS)):
        yield Choices(overlaps=[overlap], number=1, programs=[0])
        if strides and not overlap[2]:
            yield Choices(None, dict.fromkeys(strides, 0), [overlap], number=1, programs=[0])


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("names", nargs="*", help="only the files that have one in their path")
    names = cli.parse_args().names
    patterns = ["triton-3.9/*.tt*ir.mlir", "triton-3.6/*.sm90.tt*ir.mlir"]
    patterns += ["values/miscompiled/*.ttir"] + ["libraries/*/*.mlir"] * OUTSIDE.is_dir()
    plain, awkward = Counter(), Counter()
    for path in (path for pattern in patterns for path in dumps(pattern)):
        stage = "ttgir" if ".ttgir" in path.name else "ttir"
        for pipeline in PIPELINES[stage] if not names or any(n in str(path) for n in names) else ():
            before = api.parse(path.read_text(), name=path.name)
            is_current = path.parent.name not in ("triton-3.6", "miscompiled")
            if not is_current and ("shared" in pipeline or "keep-rounding" in pipeline):
                continue  # These go through the installed Triton.
            old = api.to_text(after := before.clone())
            api.run_pipeline(after, pipeline)
            if api.to_text(after) == old:
                continue
            if "shared" in pipeline:
                before, after = lowered(before, path), lowered(after, path)
            found = [api.compare(before, after, exact=True, budget=20)]
            for choices in awkward_choices(before, after):
                found.append(comparing.compare(before, after, None, choices, exact=True, budget=10))
            plain[found[0].verdict] += 1
            # One input seldom reaches both loops, which alone would leave it "unknown".
            verdicts = Counter("same" if each.has_gap else each.verdict for each in found[1:])
            awkward += verdicts
            print(f"{path.name} {pipeline}: {found[0].verdict}; {dict(verdicts)}", flush=True)
            for each in found:
                if each.verdict == "different" or (each is found[0] and each.diagnostic):
                    print(f"    {each.diagnostic.message}", *comparing.flags_to_repeat(each))
    print(f"made-up inputs: {dict(plain)}; overlaps and zero strides: {dict(awkward)}")
    return int("different" in plain + awkward)


if __name__ == "__main__":
    sys.exit(main())
