#!/usr/bin/env python3
"""Asks ptxas about generated wgmma kernels before and after `insert-wgmma-fences`.

It fails unless each kernel draws the note C7519 before the pass and none does after, none is
serialised only after the pass, and a second run of the pass changes nothing.
Needs mlir-opt 22 and the ptxas 12.9 of Triton 3.9.
"""

import argparse
import re
import sys

import _support  # noqa: F401
from wgmma_kernels import generate, module_of
from wgmma_notes import FENCE, MISSING_FENCE, fenced, is_serialised, ptxas_notes

COPY = ".reg .b32 copy<"


def functions_of(text):
    matches = re.finditer(r"(?s)gpu\.func @(\w+).*?gpu\.return\s*}", text)
    return {match[1]: match[0] for match in matches}


def without_each_fence(name, function):
    """Copies of the function, each less one fence."""
    pieces = function.split(FENCE)
    for index in range(1, len(pieces)):
        text = FENCE.join(pieces[:index]) + FENCE.join(pieces[index:])
        yield f"{name}_{index}", text.replace(f"@{name}(", f"@{name}_{index}(")


def count_wanted(functions):
    """The fences in these functions, and how many ptxas misses, or else the ISA, once gone."""
    variants = dict(pair for item in functions.items() for pair in without_each_fence(*item))
    notes = ptxas_notes(module_of(variants.values()))
    by_ptxas = [name for name in variants if notes[name][MISSING_FENCE]]
    by_isa = 0
    for name in variants.keys() - by_ptxas:
        _, remarks = fenced(module_of([variants[name]]))
        by_isa += any(re.search("added.*: (its|no fence)", remark.message) for remark in remarks)
    return len(variants), len(by_ptxas), by_isa


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=200, help="how many (default 200)")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--regroup", action="store_true", help="also slice, rotate and part-write accumulators"
    )
    parser.add_argument("--policy", choices=("needed", "always"), default="needed")
    parser.add_argument(
        "--each-fence",
        action="store_true",
        help="also take the fences out one at a time, and count those that are missed (slow)",
    )
    args = parser.parse_args()

    seeds = range(args.first_seed, args.first_seed + args.kernels)
    source = module_of(generate(seed, args.regroup) for seed in seeds)
    output, diagnostics = fenced(source, f"policy={args.policy}")
    is_stable = fenced(output, f"policy={args.policy}")[0] == output
    before, after = ptxas_notes(source), ptxas_notes(output)
    names = list(functions_of(source))
    serialised = [name for name in names if is_serialised(after[name])]
    brought_on = [name for name in serialised if not is_serialised(before[name])]
    noted = [name for name in names if before[name][MISSING_FENCE]]
    still_noted = [name for name in names if after[name][MISSING_FENCE]]
    warnings = sum(diagnostic.severity == "warning" for diagnostic in diagnostics)
    pins = output.count('has_side_effects ""')

    print(f"kernels: {len(names)}, with {source.count('wgmma.mma_async')} wgmmas")
    print(f"fences added: {output.count(FENCE) - source.count(FENCE)}, pins: {pins}")
    print(f"copies: {output.count(COPY)}, of which opaque: {output.count('%clock')}")
    print(f"warnings: {warnings}, a second run changes: {'nothing' if is_stable else 'SOMETHING'}")
    codes = {code for notes in (*before.values(), *after.values()) for code in notes}
    for code in sorted(codes, reverse=True):
        counts = (sum(notes[name][code] > 0 for name in names) for notes in (before, after))
        print("kernels with {}: {} before, {} after".format(code, *counts))
    was_serialised = sum(is_serialised(before[name]) for name in names)
    print(f"kernels serialised: {was_serialised} before, {len(serialised)} after")
    print(f"serialised only after the pass: {', '.join(brought_on) or 'none'}")
    if still_noted:
        print(f"still missing a fence: {', '.join(still_noted)}")
    if args.each_fence:
        unfenced = {name for name, text in functions_of(source).items() if FENCE not in text}
        ours = {name: text for name, text in functions_of(output).items() if name in unfenced}
        total, by_ptxas, by_isa = count_wanted(ours)
        print(f"of {total} fences, ptxas misses {by_ptxas}; the ISA wants {by_isa} of the others")
    return 0 if noted == names and is_stable and not (still_noted or brought_on or warnings) else 1


if __name__ == "__main__":
    sys.exit(main())
