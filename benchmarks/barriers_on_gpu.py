#!/usr/bin/env python3
"""Runs kernels with our barriers against stock Triton 3.9 on a GPU: results, racecheck and time.

Fails if a result differs in any run, if racecheck has a report that stock Triton does not draw, or
if `minimize-sync` makes a kernel more than 3% slower. Each kernel is first tried in a process of
its own, since a missing barrier can hang it.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import _support
import launchers

from warploom.tools.triton_hook import rewriting

PIPELINES = {
    "minimized": "minimize-sync",
    "vectorized": "minimize-sync{vectorize=true}",
    "rebuilt": "strip-barriers,insert-barriers",
    "stripped": "strip-barriers",
}
VARIANTS = ("stock", "minimized", "vectorized", "rebuilt")
# With no barriers this kernel races but cannot hang, which shows that racecheck is looking.
CONTROL = "softmax", "stripped"
SLOWDOWN_LIMIT = 1.03


def compiled_as(variant):
    if variant == "stock":
        return contextlib.nullcontext()
    plugin = _support.FOLDER / "strip_barriers.py"
    return rewriting(synced=PIPELINES[variant], load=[plugin])


def compare(name, args):
    """For each variant, its barriers in the PTX, and how many runs differ from stock Triton's."""
    case = launchers.case(name, args.size)
    expected = case.run()
    found = {"right": case.is_right(expected)}
    for variant in VARIANTS:
        with compiled_as(variant) as hook:
            ptx = case.launch().asm["ptx"]
            differing = sum(not case.same(case.run(), expected) for _ in range(args.runs))
        if hook is not None and not hook.kernels:
            raise SystemExit(f"{name} came from a cache without passing through warploom")
        found[variant] = {
            "bar.sync": len(re.findall(r"\bbar(?:rier)?\.sync", ptx)),
            "differing": differing,
        }
    return found


def time_all(names, args):
    """Median microseconds a launch. The variants take turns, so that they share the GPU's moods."""
    import torch

    def replay(graph):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return 1000 * start.elapsed_time(end) / args.batch

    for name in names:
        case = launchers.case(name, args.size)
        # Stock Triton runs twice: the gap between the two is the noise.
        graphs = {label: torch.cuda.CUDAGraph() for label in (*VARIANTS, "stock again")}
        for label, graph in graphs.items():
            with compiled_as(label.split()[0]):
                case.launch()
                with torch.cuda.graph(graph):
                    for _ in range(args.batch):
                        case.launch()
        labels, samples = list(graphs), {label: [] for label in graphs}
        for turn in range(args.rounds):
            first = turn % len(labels)
            for label in labels[first:] + labels[:first]:
                samples[label].append(replay(graphs[label]))
        yield name, {label: statistics.median(times[5:]) for label, times in samples.items()}


def in_child(args, *words, tool=()):
    """The output of this script with other arguments, or None if it failed or hung."""
    options = f"--runs={args.runs}", f"--size={args.size}"
    command = ["timeout", "-k5", str(args.patience), *tool, sys.executable, __file__]
    done = subprocess.run([*command, *options, *words], capture_output=True, text=True)
    if done.returncode:
        print(f"{' '.join(words)}: status {done.returncode}\n{(done.stdout + done.stderr)[-600:]}")
        return None
    return done.stdout


def racecheck(name, variant, args):
    """The distinct reports, without addresses and counts; None if the tool gave no verdict."""
    tool = "compute-sanitizer", "--tool=racecheck", "--kernel-name=kne=kernel", "--print-limit=0"
    output = in_child(args, name, f"--launch={variant}", "--size=1024", tool=tool)
    if output is None or "RACECHECK SUMMARY" not in output:
        return None
    reports, first = set(), ""
    for line in output.splitlines():
        if access := re.search(r"(\w+) access at \S+(?: in (\S+))?", line):
            described = f"{access[1]} {Path(access[2] or '?').name}"
            if "Race reported" in line:
                first = described
            else:
                reports.add(" / ".join(sorted((first, described))))
    print(name, variant, sorted(reports), output[output.index("RACECHECK SUMMARY") :].strip())
    return sorted(reports)


def measure(names, args):
    with ThreadPoolExecutor(args.jobs) as pool:
        outputs = pool.map(lambda name: in_child(args, name, "--compare"), names)
        results = {
            n: json.loads(out) if out else None for n, out in zip(names, outputs, strict=True)
        }
        finished = [name for name in names if results[name]]
        for name, times in time_all(finished, args):
            results[name]["us"] = times
            print(name, json.dumps(results[name]))
        runs = [CONTROL, *((name, variant) for name in finished for variant in VARIANTS)]
        control, *reports = pool.map(lambda run: racecheck(*run, args), runs)
    for (name, variant), found in zip(runs[1:], reports, strict=True):
        results[name][variant]["races"] = found
    return results, control


def faults(result):
    if result is None:
        yield "it failed or hung"
        return
    if not result["right"]:
        yield "stock Triton's result is wrong"
    for variant in VARIANTS[1:]:
        ours, stock = result[variant], result["stock"]
        if ours["differing"]:
            yield f"{variant}: {ours['differing']} runs differ"
        if ours["races"] is None or stock["races"] is None:
            yield f"{variant}: racecheck gave no verdict"
        elif new := sorted(set(ours["races"]) - set(stock["races"])):
            yield f"{variant}: new racecheck reports: {new}"
    if result["us"]["minimized"] > SLOWDOWN_LIMIT * result["us"]["stock"]:
        yield "minimize-sync makes it more than 3% slower"


def report(results, control):
    print("| kernel | bar.sync | stock µs | minimized | vectorized | rebuilt | stock again |")
    for name, result in results.items():
        if result:
            counts = ", ".join(str(result[variant]["bar.sync"]) for variant in VARIANTS)
            stock, *others = result["us"].values()
            changes = " | ".join(f"{time / stock - 1:+.1%}" for time in others)
            print(f"| `{name}` | {counts} | {stock:.1f} | {changes} |")
    found = [f"{name}: {fault}" for name, result in results.items() for fault in faults(result)]
    if not control:
        found.append(f"racecheck reports nothing on {CONTROL[0]} even without its barriers")
    print(*(f"error: {fault}" for fault in found), sep="\n")
    return int(bool(found))


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("names", nargs="*", metavar="KERNEL", help="default: all that suit the GPU")
    cli.add_argument("--runs", type=int, default=100, help="runs whose results are compared")
    cli.add_argument("--size", type=int, default=4096, help="a multiple of 1024")
    cli.add_argument("--rounds", type=int, default=45, help="timed batches of each variant")
    cli.add_argument("--batch", type=int, default=10, help="launches in a timed batch")
    cli.add_argument("--jobs", type=int, default=os.cpu_count())
    cli.add_argument("--patience", type=int, default=90, help="seconds for each child process")
    cli.add_argument("--json", type=Path, metavar="FILE", help="keep all measurements here")
    cli.add_argument("--compare", action="store_true", help=argparse.SUPPRESS)
    cli.add_argument("--launch", help=argparse.SUPPRESS)
    args = cli.parse_args()
    if args.compare:
        print(json.dumps(compare(args.names[0], args)))
        return 0
    if args.launch:
        with compiled_as(args.launch):
            launchers.case(args.names[0], args.size).run()[0].cpu()
        return 0
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TRITON_CACHE_DIR"] = empty
        results, control = measure(args.names or launchers.names(launchers.device_arch()), args)
    if args.json:
        args.json.write_text(json.dumps({"kernels": results, "control": control}, indent=1))
    return report(results, control)


if __name__ == "__main__":
    sys.exit(main())
