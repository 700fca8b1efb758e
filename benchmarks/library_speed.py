#!/usr/bin/env python3
"""Times library kernels as Triton compiles them, under `-O`, and with the plan of `tune`.

It needs a GPU, PyTorch, liger-kernel and fla-core. Several processes compile the stock kernels,
then they tune, and then one alone does the timing. A time is the median that PyTorch's profiler
gives for the kernel inside the library's own call. An autotuned kernel keeps the configuration that
wins under stock Triton, since another may add in another order. `again` is stock Triton once more:
the noise.
"""

import argparse
import gc
import json
import multiprocessing
import os
import statistics
import sys
import traceback
from collections import defaultdict
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
from contextlib import nullcontext, suppress
from pathlib import Path

from warploom.tools import triton_hook
from warploom.tools.patching import Patches
from warploom.tools.plans import locked
from warploom.tools.triton_hook import launches
from warploom.tools.tuning import tuning

RUNS = 9
STEPS = ["compile", "tune", "time"]


def autotuners():
    import triton

    return [each for each in gc.get_objects() if issubclass(type(each), triton.runtime.Autotuner)]


def tensor_bytes(run):
    """For each kernel, of all the tensors that it is given."""
    found = {}

    def note(launch, proceed):
        found[launch.name] = sum(each.nbytes for each in launch.given if hasattr(each, "nbytes"))
        proceed()

    with Patches() as patches:
        launches.watch(patches, note)
        run()
    return found


def timed(run, parts):
    import torch

    times = defaultdict(list)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(RUNS):
            run()
        torch.cuda.synchronize()
    for event in profile.events():
        if event.name.isidentifier() and any(part in event.name for part in parts):
            times[event.name].append(event.device_time)
    return {name: statistics.median(each) for name, each in times.items()}


def same_bits(first, second):
    import torch

    return torch.equal(
        *(each.reshape(-1).contiguous().view(torch.uint8) for each in (first, second))
    )


def measure(group, name, args, step):
    import torch
    from library_launches import SETS
    from torch._inductor import config

    config.compile_threads = 1
    config.triton.autotune_pointwise = config.dynamic_scale_rblock = False
    torch.manual_seed(0)
    case, plan = SETS[group][name], args.plan
    run = case.prepare()
    if step == "compile":
        run()
        return []
    for each in autotuners() if step == "tune" else ():
        each.cache.clear()  # They have timed while others were using the GPU.
    with locked(plan):
        sizes = tensor_bytes(run)
        torch.cuda.synchronize()
    for each in autotuners():
        each.configs = list(each.cache.values()) if len(each.cache) == 1 else each.configs
    torch.compiler.reset()
    if "tune" in args.modes:
        with tuning(plan, candidates=args.candidate, load=args.load, time_limit=args.time_limit):
            run()
    modes = {
        "stock": nullcontext,
        "-O": lambda: triton_hook.rewriting(optimize=True),
        "tune": lambda: triton_hook.rewriting(plan=plan, load=args.load),
        "again": nullcontext,
    }
    if step == "tune":
        if "-O" in args.modes:
            with modes["-O"]():
                run()
        return []
    rows, expected = defaultdict(dict), [run() for _ in range(3)]
    steady = [
        all(same_bits(each[0], other) for other in each) for each in zip(*expected, strict=True)
    ]
    for mode in ("stock", *args.modes):
        with modes[mode]():
            results = zip(run(), expected[0], steady, strict=True)
            is_equal = all(same_bits(got, wanted) for got, wanted, counts in results if counts)
            del results  # So that each mode is timed on the same addresses.
            for kernel, time in timed(run, case.kernels).items():
                rows[kernel][mode] = time, is_equal
    return [(name, kernel, sizes.get(kernel, 0), times) for kernel, times in rows.items()]


def attempt(group, name, args, step):
    try:
        rows = measure(group, name, args, step)
        print(name, json.dumps(rows), file=sys.stderr, flush=True)
        return rows
    except Exception:
        print(f"{name} failed:\n{traceback.format_exc()}", file=sys.stderr)
        return []


def keep_to_a_few_cores(firsts):
    """So that the candidates of all processes do not time each other out."""
    cores, first = sorted(os.sched_getaffinity(0)), firsts.get()
    os.sched_setaffinity(0, {cores[(first + n) % len(cores)] for n in range(6)})


def machine():
    """Its name, and the bytes that it moves in a microsecond of a large copy."""
    import torch
    import triton

    source = torch.rand(1 << 28, device="cuda")
    time = triton.testing.do_bench(source.clone, return_mode="median") * 1000
    return f"{torch.cuda.get_device_name()}, Triton {triton.__version__}", 2 * source.nbytes / time


def report(group, rows, modes, bandwidth):
    print(f"\n{group:58} stock, us", *(f"{mode:>7}" for mode in modes), " share of bandwidth")
    for name, kernel, size, times in rows:
        stock, best = times["stock"][0], min(time for time, _ in times.values())
        gains = (f"{stock / times[m][0]:6.2f}{' ' if times[m][1] else '!'}" for m in modes)
        shares = f"{size / stock / bandwidth:4.0%} -> {size / best / bandwidth:4.0%}"
        print(f"{name:16}{kernel[:42]:42} {stock:9.0f}", *gains, "", shares)
    for label, summary in (("geometric mean", statistics.geometric_mean), ("least", min)):
        gains = (summary([t["stock"][0] / t[mode][0] for *_, t in rows]) for mode in modes)
        print(f"{f'{label} of {len(rows)}':68}", *(f"{gain:6.2f} " for gain in gains))


def main():
    from library_launches import SETS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=["twenty", "unseen"])
    parser.add_argument("--only", nargs="+", help="the names of cases")
    parser.add_argument("--modes", nargs="*", default=["-O", "tune", "again"])
    parser.add_argument("--plan", default="build/library-speed/plan.json")
    parser.add_argument("--jobs", type=int, default=max(len(os.sched_getaffinity(0)) // 2, 1))
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--time-limit", type=float, default=120)
    parser.add_argument("--candidate", action="append", default=[])
    parser.add_argument("--load", action="append", default=[])
    args = parser.parse_args()
    Path(args.plan).parent.mkdir(parents=True, exist_ok=True)
    os.environ["FLA_CACHE_RESULTS"] = "0"
    cases = [(g, name) for g in args.sets for name in SETS[g] if name in (args.only or [name])]
    context, results = multiprocessing.get_context("spawn"), defaultdict(list)
    firsts = context.SimpleQueue()
    for job in range(args.jobs):
        firsts.put(job * len(os.sched_getaffinity(0)) // args.jobs)
    with ProcessPoolExecutor(args.jobs, context, keep_to_a_few_cores, (firsts,)) as pool:
        for step in (each for each in STEPS[:2] if each in args.steps):
            with suppress(BrokenExecutor):  # The last step makes up for what is missing.
                wait([pool.submit(attempt, group, name, args, step) for group, name in cases])
    if "time" not in args.steps:
        return 0
    for group, name in cases:
        results[group].append(attempt(group, name, args, "time"))
    title, bandwidth = machine()
    print(
        f"{title}. A copy moves {bandwidth / 1e6:.2f} TB/s. ! marks outputs that are not stock's."
    )
    for group, cases in results.items():
        if rows := [row for case in cases for row in case]:
            report(group, rows, args.modes, bandwidth)
    cases = [case for group in results.values() for case in group]
    is_equal = all(same for case in cases for *_, times in case for _, same in times.values())
    return 0 if all(cases) and is_equal else 1


if __name__ == "__main__":
    sys.exit(main())
