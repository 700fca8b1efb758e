#!/usr/bin/env python3
"""CPU time and peak memory of a whole process that parses, verifies and prints a file.

Runs of warploom-opt are interleaved with those of the tool that users would otherwise run, and the
medians are compared. The exit status is 1 if a target is missed.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import _support  # noqa: F401
from corpus import OUTSIDE, dump, dumps
from large_modules import count_ops, longer_function

from warploom.dialects.registry import new_context
from warploom.syntax.text import parse, to_text

TRITON = """
import sys
from triton._C.libtriton import ir, nvidia
context = ir.context()
ir.load_dialects(context)
nvidia.load_dialects(context)
sys.stdout.write(ir.parse_mlir_module(sys.argv[1], context).str())
"""
# Linux counts a parent's peak memory against its child, so each run gets a small parent.
LAUNCHER = """
import os, sys
sink = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=sink)
_, status, used = os.wait4(child, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status != 0)
"""
MOST_MEGABYTES = 500
ABOUT_400 = range(300, 551)


class Case(NamedTuple):
    name: str
    text: str
    rival: str
    target: float | None = None


def tool(name):
    return shutil.which(name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


COMMANDS = {
    "warploom-opt": [tool("warploom-opt"), "--allow-unregistered-dialect"],
    "Triton": [sys.executable, "-c", TRITON],
    "iree-opt": [tool("iree-opt")],
    "mlir-opt-22": [tool("mlir-opt-22")],
    "xdsl-opt": [tool("xdsl-opt"), "--allow-unregistered-dialect"],
}


def different_kernels(paths, ops):
    """Different dumps in one file, so that lines repeat no more than they do in real kernels."""
    aliases, modules, locations = [], [], []
    for index, path in enumerate(paths):
        text = re.sub(r"(?<![%\w])#([a-z_]+\d*)(?![\w.<])", rf"#\1_{index}", path.read_text())
        start, end = text.index("\nmodule ") + 1, text.rindex("\n} loc(")
        end = text.index("\n", end + 1) + 1
        aliases.append(text[:start])
        modules.append(text[start:end])
        locations.append(text[end:].rstrip() + "\n")
        ops -= count_ops(parse(text, verify=False))
        if ops <= 0:
            break
    return "".join([*aliases, "module {\n", *modules, "}\n", *locations])


def as_triton_prints(text):
    """With one alias for each encoding and location, as in any real dump."""
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(text)
        file.flush()
        return subprocess.check_output([*COMMANDS["Triton"], file.name], text=True)


def cases():
    def read(name):
        return dump(name).read_text()

    forward = read("triton-3.9/attention_forward.sm100.ttgir.mlir")
    backward = read("triton-3.9/attention_backward.sm100.ttgir.mlir")
    long = to_text(longer_function(forward, 20_000 // count_ops(parse(forward)) + 1))
    many = different_kernels(dumps("triton-3.9/*.mlir"), 20_000)
    yield Case("attention forward", forward, "Triton", 1.5)
    yield Case("attention backward", backward, "Triton", 1.5)
    for path in dumps("libraries/*/*.ttgir.mlir") if OUTSIDE.is_dir() else ():
        if count_ops(parse(text := path.read_text())) in ABOUT_400:
            yield Case(f"library: {path.name.removesuffix('.ttgir.mlir')}", text, "Triton", 1.5)
    yield Case("one long function", long, "Triton", 5)
    yield Case("different kernels", as_triton_prints(many), "Triton", 5)
    yield Case("the same, with each kernel's own aliases", many, "Triton", 5)
    yield Case("IREE convolution", read("iree/conv_f16_gfx942.before-fuse.mlir"), "iree-opt")
    yield Case("nvgpu GEMM", read("nvgpu/gemm_pipelined.mlir"), "mlir-opt-22")
    generic = to_text(
        parse(read("triton-3.9/matmul_pointer.sm90.ttir.mlir")), generic=True, locations=False
    )
    # Renamed to dialects that neither tool knows, as xDSL's arith refuses Triton's tensors.
    yield Case("generic form", re.sub(r'(["#!])(tt|arith|scf)\.', r"\1x\2.", generic), "xdsl-opt")


def measure(command):
    """CPU seconds and peak megabytes."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *command],
        env=environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{Path(command[0]).name} failed: {done.stderr[-600:]}")
    return tuple(map(float, done.stdout.split()))


def compare(case, path, runs):
    path.write_text(case.text)
    names = ("warploom-opt", case.rival)
    rounds = [[measure([*COMMANDS[name], str(path)]) for name in names] for _ in range(runs + 1)]
    # The first round fills the file and bytecode caches.
    (ours, our_memory), (theirs, their_memory) = (
        map(statistics.median, zip(*samples, strict=True))
        for samples in zip(*rounds[1:], strict=True)
    )
    ops = count_ops(parse(case.text, context=new_context(allow_unregistered=True)))
    missed = case.target and (ours > case.target * theirs or our_memory > MOST_MEGABYTES)
    print(
        f"| {case.name} | {ops:,} | {ours:.2f} s, {our_memory:.0f} MB "
        f"| {case.rival} | {theirs:.2f} s, {their_memory:.0f} MB | {ours / theirs:.2f} "
        f"| {case.target or ''}{' MISSED' if missed else ''} |",
        flush=True,
    )
    return bool(missed)


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--only", default="", help="the inputs whose name holds this text")
    cli.add_argument("--runs", type=int, default=5)
    args = cli.parse_args()
    print("| Input | Ops | warploom-opt | Against | Theirs | Ratio | Target |\n" + "|---" * 7 + "|")
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        for case in cases():
            if args.only not in case.name:
                continue
            if COMMANDS[case.rival][0] is None:
                print(f"skipped {case.name}: {case.rival} is not installed", file=sys.stderr)
            else:
                missed |= compare(case, Path(folder, "input.mlir"), args.runs)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
