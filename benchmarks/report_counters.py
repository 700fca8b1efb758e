"""Holds the sectors and bank conflicts that `warploom report` predicts against Nsight Compute's.

python benchmarks/report_counters.py [--keep FOLDER]     # on a GPU, with PyTorch and ncu
python benchmarks/report_counters.py --again FOLDER      # from what --keep has kept
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import _support  # noqa: F401

from warploom.analysis.cost.findings.banks import shared_access_at
from warploom.analysis.cost.global_accesses import GlobalAccess
from warploom.analysis.cost.profile import Profile, warps_at
from warploom.dialects import tt
from warploom.ir.structure import is_kernel
from warploom.syntax.text import parse

CTAS = 8
METRICS = {
    **{
        f"{what} {kind}": f"l1tex__t_{what}_pipe_lsu_mem_global_op_{kind}.sum"
        for what in ("sectors", "requests")
        for kind in ("ld", "st")
    },
    "wavefronts": "memory_l1_wavefronts_shared",
    "fewest": "memory_l1_wavefronts_shared_ideal",
    "conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
}


def launch_all(folder):
    import torch
    from slow_kernels import COUNTED

    def tensor_of(kind):
        if kind == "i32":
            return torch.randint(1 << 16, [1 << 12], dtype=torch.int32).cuda()
        return torch.zeros(1 << 23, dtype={"fp16": torch.half, "fp32": torch.float}[kind]).cuda()

    kernels = {name: case.launch(tensor_of).asm["ttgir"] for name, case in COUNTED.items()}
    torch.cuda.synchronize()
    (folder / "kernels.json").write_text(json.dumps(kernels))


def count(folder):
    profiler = ["ncu", "--clock-control=none", "--csv", "--page=raw", "--print-units=base"]
    profiler += [f"--metrics={','.join(METRICS.values())}", f"--log-file={folder}/counters.csv"]
    subprocess.run([*profiler, sys.executable, __file__, "--launch", folder], check=True)


def predicted(ttgir):
    """For one CTA."""
    profile, found = Profile(next(filter(is_kernel, parse(ttgir).walk())), None), Counter()
    for op in profile.ops:
        times = profile.runs(op) * warps_at(op)
        if access := GlobalAccess.of(op, profile.axis_info):
            kind = "st" if isinstance(op, tt.StoreOp) else "ld"
            found[f"requests {kind}"] += times * access.requests
            found[f"sectors {kind}"] += times * access.requests * access.sectors(profile.samples)[0]
        if shared := shared_access_at(profile, op):
            found["wavefronts"] += times * shared.wavefronts
            found["fewest"] += times * shared.fewest
    return found


def figures(counts):
    ratios = (counts[f"sectors {kind}"] / counts[f"requests {kind}"] for kind in ("ld", "st"))
    return [*ratios, counts["wavefronts"] - counts["fewest"]]


def compare(folder):
    lines = (folder / "counters.csv").read_text().splitlines()
    rows = [row for row in csv.DictReader(e for e in lines if e.startswith('"')) if row["ID"]]
    kernels, agreeing = json.loads((folder / "kernels.json").read_text()), 0
    print(
        "| Kernel | Sectors a load | Sectors a store | Excess wavefronts | Hardware's conflicts |"
    )
    for (name, ttgir), row in zip(kernels.items(), rows, strict=True):
        counted = {key: float(row[e].replace(",", "")) / CTAS for key, e in METRICS.items()}
        pairs = list(zip(figures(predicted(ttgir)), figures(counted), strict=True))
        agrees = all(abs(ours - theirs) <= 0.1 * theirs for ours, theirs in pairs)
        agreeing += agrees
        cells = " | ".join(f"{round(ours, 1):g}, {round(theirs, 1):g}" for ours, theirs in pairs)
        print(f"| {name} | {cells} | {counted['conflicts']:.0f} |{'' if agrees else ' differs'}")
    print(f"Predicted, then counted. All three within 10%: {agreeing} of {len(kernels)} kernels.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--keep", "--again", "--launch"):
        parser.add_argument(option, type=Path, metavar="FOLDER")
    args = parser.parse_args()
    if args.launch:
        return launch_all(args.launch)
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.again or args.keep or Path(temporary)
        if not args.again:
            folder.mkdir(parents=True, exist_ok=True)
            count(folder)
        compare(folder)


if __name__ == "__main__":
    main()
