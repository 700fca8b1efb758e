#!/usr/bin/env python3
"""Times unchanged attention kernels as Triton compiles them, and under `-O`, beside cuDNN.

It needs a GPU and PyTorch, and fla-core for its rows. Several processes compile each kernel and run
it once. Then one alone records the launches, and replays them in short bursts, in random order for
several rounds, since a GPU slows down under load. A configuration is rows, keys, warps and stages;
a library keeps its own. The gain is of best against best, and the least gain is of one
configuration against itself. Standard error gets the times of each, and the failures.
"""

import argparse
import io
import multiprocessing
import os
import random
import re
import signal
import statistics
import sys
import threading
import time
import traceback
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, redirect_stderr
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import _support  # noqa: F401
import attention_kernels as kernels
import torch
import triton
from library_launches import call, fla
from library_speed import same_bits
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, flex_attention, sdpa_kernel
from triton.runtime.cache import get_cache_manager

from warploom.tools import triton_hook
from warploom.tools.patching import Patches, wrap
from warploom.tools.triton_hook import launches

LIKELY = [(128, 128, 8, 2), (128, 128, 8, 3), (128, 64, 8, 3), (128, 64, 4, 3)]
LIKELY += [(64, 64, 4, 3), (64, 128, 4, 2)]
TARGETS = {"descriptors": 1.2, "pointers": 1.15, "masked": 1.15, "flex": 1.12, "flex-causal": 1.12}
TARGETS |= {"descriptors-64": 1.04, "pointers-64": 1.04, "flex-64": 1.04}
SHORTEST = 40
"""In microseconds. A library's kernels that take less get no line."""
BURST, REST = 4, 0.01
NOTE = "warploom-choice.txt"


def normal(*shape, dtype=torch.float16):
    return torch.randn(shape, device="cuda", dtype=dtype)


def flex(args, head=128, causal=False, backward=False, group=1, window=0, cap=0):
    def is_seen(batch, which, row, key):
        return (row >= key) & (row - key < window) if window else row >= key

    def capped(score, batch, which, row, key):
        return cap * torch.tanh(score / cap)

    N, options = args.length, {"score_mod": capped if cap else None, "enable_gqa": group > 1}
    if causal:
        options["block_mask"] = flex_attention.create_block_mask(is_seen, None, None, N, N, "cuda")
    operands = (normal(1, args.heads // each, N, head) for each in (1, group, group))
    compiled = torch.compile(flex_attention.flex_attention, dynamic=False)
    return call(compiled, *operands, backward=backward, **options)


def of_fla(args, module, name):
    shape = 1, args.length, args.heads
    q, k, v = (normal(*shape, 128, dtype=torch.bfloat16) for _ in range(3))
    if module == "attn":
        return call(fla("ops.attn", name), q, k, v)
    decay = -torch.rand(v.shape if module == "gla" else shape, device="cuda") / 8
    gates = [decay] if module == "gla" else [decay, q[..., 0].sigmoid()]
    return call(fla(f"ops.{module}", name), q, F.normalize(k, dim=-1), v, *gates, backward=False)


LIBRARIES = {
    "flex": flex,
    "flex-causal": partial(flex, causal=True),
    "flex-64": partial(flex, head=64),
    "flex-backward": partial(flex, causal=True, backward=True),
    "flex-grouped-window-cap": partial(flex, causal=True, group=4, window=1024, cap=30),
    "fla-attention": partial(of_fla, module="attn", name="parallel_attn"),
    "fla-gated-delta": partial(of_fla, module="gated_delta_rule", name="chunk_gated_delta_rule"),
    "fla-gla": partial(of_fla, module="gla", name="chunk_gla"),
}
SETS = {"headline": list(TARGETS)}
SETS["second"] = [name for name in (*kernels.VARIANTS, *LIBRARIES) if name not in TARGETS]
LIKE = {"flex": "pointers", "flex-causal": "causal-pointers", "flex-64": "pointers-64"}


def configs_of(row, args):
    if row in LIBRARIES:
        return [()]
    variant = kernels.VARIANTS[row]
    if args.config or row in TARGETS:
        return args.config or LIKELY + [(128, 128, 4, 3)] * (variant.head == 64)
    if variant.head > 128:
        return [(128, 64, 8, 2)]
    return [(128, 64, 8, 3), (128, 128, 8, 2) if "out" in variant.outputs else (64, 64, 4, 2)]


def prepared(row, args):
    """A function from a configuration to the outputs, and one that gives their error."""
    torch.manual_seed(0)
    if row in LIBRARIES:
        torch.compiler.reset()
        run = LIBRARIES[row](args)
        return lambda config: run(), lambda outputs: 0
    given = kernels.inputs(row, args.heads, args.length, torch)

    def error(outputs):
        wanted = kernels.reference(row, given)
        return kernels.error(dict(zip(wanted, outputs, strict=True)), wanted)

    return lambda config: list(kernels.launch(row, given, config).values()), error


def by_cudnn(row, args):
    """A function that computes the same forward pass, if cuDNN has one."""
    variant = kernels.VARIANTS.get(LIKE.get(row, row))
    if not variant or "out" not in variant.outputs or {*variant.extras} - {"stride"}:
        return None
    if variant.window or variant.cap or variant.group > 1:
        return None
    operands = [normal(1, args.heads, args.length, variant.head) for _ in range(3)]

    def run():
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            F.scaled_dot_product_attention(*operands, is_causal=variant.mask != "none")

    try:
        run()
    except RuntimeError as error:
        return log(f"{row}: cuDNN failed: {error}")
    return run


def log(text):
    print(text, file=sys.stderr, flush=True)


def one_config(stock, *args, **kwargs):
    """In place of autotuning, which would take minutes and might choose otherwise under `-O`."""
    offered = reversed(stock(*args, **kwargs))
    return [min(offered, key=lambda each: (abs(each.num_warps - 4), abs(each.num_stages - 3)))]


def set_up():
    from torch._inductor import config

    config.compile_threads = 1
    config.triton.autotune_pointwise = config.dynamic_scale_rblock = False
    wrap(triton.runtime.Autotuner, "prune_configs", one_config)


_seen = []
"""Global, since Inductor's kernels keep the watcher under which they were loaded."""
_loaded = []
"""Triton unloads a kernel that Inductor drops, as it does at the edge of a block."""


@contextmanager
def watching(mode):
    passes = {"optimize": True} if mode == "-O" else {"pipeline": mode}
    block = nullcontext() if mode == "stock" else triton_hook.rewriting(**passes)
    with block as hook, Patches() as patches:
        launches.watch(patches, lambda launch, go: (_seen.append((launch.compiled, go)), go()))
        yield hook


def recorded(run):
    """The outputs, and each launch as its kernel and a function that repeats it in any mode."""
    _seen.clear()
    outputs, found = run(), _seen[:]
    _seen.clear()
    return outputs, found


def compile_once(row, config, mode, args):
    """Leaves what was chosen for each kernel beside it in Triton's cache."""
    signal.alarm(args.time_limit)  # It ends the process, also in a kernel that hangs.
    run, _ = prepared(row, args)
    with watching(mode) as hook, redirect_stderr(io.StringIO()) as said:
        if hook:
            hook.remarks = True  # Asking the block for them would bypass the cache.
        _, found = recorded(partial(run, config))
        torch.cuda.synchronize()
        made = [each for each in hook.kernels if each.stage == "ttgir"] if hook else []
    notes = re.findall(r"remark: (?:chose (.*)|left as it is: no gain)", said.getvalue())
    if mode != "-O" or len(notes) != len(made):
        notes = ["changed" * (each.before.strip() != each.after.strip()) for each in made]
    by_name = {each.name: note or "nothing" for each, note in zip(made, notes, strict=True)}
    for compiled, _ in found:
        if compiled.name in by_name:
            get_cache_manager(compiled.hash).put(by_name[compiled.name], NOTE)
    if args.remarks and said.getvalue():
        log(f"{row} {config} {mode}:\n{said.getvalue()}")


def in_worker(*task):
    try:
        return compile_once(*task)
    except triton.runtime.errors.OutOfResources as error:
        return f"too large: {error.required} of {error.name}"
    except Exception:
        torch.cuda.synchronize()  # It raises if this process has lost its CUDA context.
        return f"failed:\n{traceback.format_exc(-3)}"
    finally:
        signal.alarm(0)


def compile_all(tasks, args):
    """Gives the failures. Each thread has its own process, so that a crash takes no other along."""
    own, pools = threading.local(), []

    def attempt(task):
        if getattr(own, "pool", None) is None:
            own.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_up)
            pools.append(own.pool)
        try:
            failure = own.pool.submit(in_worker, *task, args).result()
        except Exception as error:
            failure = f"failed: it crashed or passed the time limit: {error}"
            own.pool.shutdown()
            own.pool = None
        if failure:
            log(f"{' '.join(map(str, task))}: {failure}")
        return failure

    tasks = sorted(tasks, key=lambda task: (task[0] not in LIBRARIES, task[2] == "stock"))
    with ThreadPoolExecutor(args.jobs) as threads:
        failures = dict(zip(tasks, threads.map(attempt, tasks), strict=True))
        list(threads.map(ProcessPoolExecutor.shutdown, pools))
    return {task: failure for task, failure in failures.items() if failure}


def burst(launch):
    """In microseconds. After a rest, so that no kernel pays for the heat of the one before."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    time.sleep(REST)
    # The host gets ahead, so that a short kernel does not wait for its launch.
    torch.cuda._sleep(2_000_000)
    launch()
    start.record()
    for _ in range(BURST):
        launch()
    end.record()
    end.synchronize()
    return 1000 * start.elapsed_time(end) / BURST


def measure(row, args, failures):
    """Prints the row's lines. Gives each one's least gain, and whether its outputs are right."""
    (run, error), configs = prepared(row, args), configs_of(row, args)
    expected, steady, equal, notes, names, replays = {}, {}, {}, {}, {}, {}
    for mode in ("stock", *args.modes):
        left = [c for c in configs if not {(row, c, mode), (row, c, "stock")} & failures.keys()]
        with watching(mode) if left else nullcontext():
            for config in left:
                again = partial(recorded, partial(run, config))
                again()  # An autotuner launches more often the first time.
                outputs, found = again()
                if mode == "stock":
                    expected[config], steady[config] = outputs, range(len(outputs))
                wanted, equal[mode, config] = expected[config], 0
                for _ in range(min(args.runs, 10) if mode == "stock" else args.runs):
                    got = again()[0]
                    same = [n for n in steady[config] if same_bits(got[n], wanted[n])]
                    equal[mode, config] += 0 < len(same) == len(steady[config])
                    steady[config] = same if mode == "stock" else steady[config]
                for n, (compiled, replay) in enumerate(found):
                    names[n], replays[n, mode, config] = compiled.name, replay
                    note = get_cache_manager(compiled.hash).get_file(NOTE)
                    notes[n, mode, config] = Path(note).read_text() if note else "?"
                    _loaded.append(compiled)
    if not replays:
        raise RuntimeError("no kernel was launched")
    if not (off := error(next(iter(expected.values())))) < 1e-2:
        raise RuntimeError(f"stock Triton's result is off by {off:.2g}")
    if cudnn := by_cudnn(row, args):
        replays["cuDNN"] = cudnn
    rounds, order = defaultdict(list), list(replays)
    for turn in range(args.rounds):
        for key in random.Random(turn).sample(order, len(order)):
            rounds[key].append(burst(replays[key]))
    times = {key: statistics.median(each) for key, each in rounds.items()}
    results, beside = [], f"{times['cuDNN']:.0f}" if cudnn else ""
    for n, name in names.items():
        label = f"{row}, {name}" if len(names) > 1 else row
        stock = {config: times[n, "stock", config] for config in expected}
        for mode in args.modes:
            ours = {c: times[n, mode, c] for c in expected if (n, mode, c) in times}
            if not ours:
                line(label, mode, beside, fastest(stock), "failed")
                results.append((0, f"{label}, {mode}", False))
            if not ours or (len(names) > 1 and min(stock.values()) < SHORTEST):
                continue
            for c in ours:
                pair = f"{stock[c]:.0f} -> {ours[c]:.0f} us, {stock[c] / ours[c]:.3f}x"
                log(f"  {label} {c} {mode}: {pair}, {equal[mode, c]} equal, {notes[n, mode, c]}")
            least, worst = min((stock[c] / ours[c], c) for c in ours)
            runs, lost = min(equal[mode, c] for c in ours), len(stock) - len(ours)
            unsteady = any(len(steady[c]) < len(expected[c]) for c in ours)
            line(
                *(label, mode, beside, fastest(stock), fastest(ours)),
                *(f"{min(stock.values()) / min(ours.values()):.3f}", TARGETS.get(row, "")),
                f"{least:.3f} {worst or ''}" + f", {lost} failed" * bool(lost),
                f"{runs} of {args.runs}" + ", where stock is steady" * unsteady,
                notes[n, mode, min(ours, key=ours.get)],
            )
            is_right = runs == args.runs and not lost
            results.append((least, f"{label}, {mode} {worst or ''}", is_right))
    return results


def fastest(times):
    config = min(times, key=times.get)
    return f"{times[config]:.0f} {config or ''}"


def line(*cells):
    print("|", " | ".join(str(each).strip() for each in cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--sets", nargs="+", choices=SETS, default=["headline"])
    option("--only", nargs="+", metavar="PATTERN", help="rows of any set, such as 'flex*'")
    option("--config", nargs="+", type=lambda text: tuple(map(int, text.split(","))))
    option("--passes", action="append", default=[], metavar="PIPELINE", help="to time as well")
    option("--no-optimize", action="store_true", help="leave out -O")
    option("--remarks", action="store_true", help="of the kernels that are not in the cache")
    option("--jobs", type=int, default=max(len(os.sched_getaffinity(0)) - 2, 1))
    option("--time-limit", type=int, default=150, help="seconds, for a compilation or a row")
    for name, default in {"heads": 64, "length": 4096, "runs": 100, "rounds": 5}.items():
        option(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    args.modes = ["-O"] * (not args.no_optimize) + args.passes
    rows = [row for name in (SETS if args.only else args.sets) for row in SETS[name]]
    rows = [row for row in rows if any(fnmatch(row, each) for each in args.only or "*")]
    if not rows or not args.modes:
        parser.error("there is nothing to compare")
    # Inductor would move a cache that is not named, in each process when it first compiles.
    os.environ |= {"TRITON_CACHE_DIR": triton.knobs.cache.dir, "FLA_CACHE_RESULTS": "0"}
    tasks = [(r, c, m) for r in rows for c in configs_of(r, args) for m in ("stock", *args.modes)]
    failures, results = compile_all(tasks, args), []
    is_whole = not any(each.startswith("failed") for each in failures.values())
    set_up()
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, in microseconds\n")
    line("Row | Mode | cuDNN | Stock | Rewritten | Gain | Target | Least gain | Equal runs | Chose")
    line(*["---"] * 10)
    for row in rows:
        signal.alarm(args.time_limit)  # Only the end of the process stops a kernel that hangs.
        try:
            results += measure(row, args, failures)
        except Exception:
            log(f"{row} failed:\n{traceback.format_exc()}")
            line(row, "failed")
            is_whole = False
    signal.alarm(0)
    if results:
        print("\nThe least gain is {:.3f}: {}".format(*min(results)))
    return 0 if is_whole and all(is_right for *_, is_right in results) else 1


if __name__ == "__main__":
    sys.exit(main())
