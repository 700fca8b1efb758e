#!/usr/bin/env python3
"""Time of `warploom check` on a folder that is laid out as Triton's cache.

Its files are Triton 3.9's TTGIR of the corpus, over and over: as they are, with other files and
lines in their locations, or each under a name of its own, so that none can stand for another.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import _support  # noqa: F401
from corpus import dumps

CHANGES = {
    "equal": lambda text, _: text,
    "moved": lambda text, n: re.sub(r'\.py":(\d+)', lambda m: f'{n}.py":{int(m[1]) + n}', text),
    "different": lambda text, n: text.replace("tt.func public @", f"tt.func public @k{n}_"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=2000)
    parser.add_argument("--only", choices=CHANGES)
    args = parser.parse_args()
    texts = [path.read_text() for path in dumps("triton-3.9/*.ttgir.mlir")]
    for name in [args.only] if args.only else CHANGES:
        with tempfile.TemporaryDirectory() as cache:
            for number in range(args.kernels):
                (folder := Path(cache, str(number))).mkdir()
                text = CHANGES[name](texts[number % len(texts)], number)
                (folder / "kernel.ttgir").write_text(text)
            command = [Path(sys.executable).with_name("warploom"), "check", cache]
            before, start = sum(os.times()[2:4]), time.perf_counter()
            summary = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - before
            print(f"{name:10} {wall:6.1f} s, CPU {cpu:6.1f} s: {summary}", end="", flush=True)


if __name__ == "__main__":
    main()
