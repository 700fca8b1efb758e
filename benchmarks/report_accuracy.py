"""Holds the resources and access widths of `warploom report` against Triton's own, with no GPU.

python benchmarks/report_accuracy.py [FILE...]     # by default, our dumps and the libraries'
"""

import sys
from multiprocessing import Pool
from pathlib import Path
from statistics import median

import _support  # noqa: F401
from corpus import dumps
from report_judges import real_resources, widths

from warploom.syntax.text import parse
from warploom.tools.reporting.compiling import is_synced
from warploom.tools.reporting.results import Settings, reports_on


def measure(path):
    module = parse(path.read_text())
    compiled, estimated = (
        reports_on(module, Settings(estimates), {}, synced=is_synced(module))[0].resources
        for estimates in (False, True)
    )
    accesses = [(ours, real) for _, ours, real in widths(module)] if "ttgir" in path.name else []
    return compiled, estimated, real_resources(path), accesses


def main():
    paths = list(map(Path, sys.argv[1:]))
    paths = paths or [*dumps("libraries/*/*.ttgir.mlir"), *dumps("triton-3.9/*.ttgir.mlir")]
    with Pool() as pool:
        rows = pool.map(measure, paths, chunksize=1)
    for path, (compiled, _, real, _) in zip(paths, rows, strict=True):
        if compiled != real:
            print(f"{path.name}: {compiled}, but Triton has {real}")
    print(f"all resources equal: {sum(row[0] == row[2] for row in rows)} of {len(rows)} kernels")
    accesses = [each for row in rows for each in row[3]]
    print(f"widths equal: {sum(a == b for a, b in accesses)} of {len(accesses)} accesses")
    for field in ("registers", "shared_bytes"):
        pairs = [(getattr(row[1], field), getattr(row[2], field)) for row in rows]
        errors = sorted(abs(guess - real) / real for guess, real in pairs if real)
        worst = errors[len(errors) * 9 // 10]
        print(f"estimated {field}: off by {median(errors):.0%}; nine in ten within {worst:.0%}")
    agree = sum(bool(row[1].spill_store_bytes) == bool(row[2].spill_store_bytes) for row in rows)
    print(f"estimates tell whether it spills: {agree} of {len(rows)}")


if __name__ == "__main__":
    main()
