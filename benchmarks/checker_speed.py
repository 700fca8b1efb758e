#!/usr/bin/env python3
"""CPU time of check-sync, as a multiple of the time to read and print the same file.

Both run in one warm process, and the best of some repeats counts. By default the files are Triton
3.9's ttgir and synced dumps of the corpus. The exit status is 1 if a file takes ten times or more.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import _support  # noqa: F401
from corpus import dumps

from warploom.analysis.checker import check
from warploom.syntax.text import parse, to_text

TARGET = 10


def seconds(function, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def measure(path, repeats):
    text = path.read_text()
    module = parse(text)
    checking = seconds(lambda: check(module), repeats)
    return checking / seconds(lambda: to_text(parse(text)), repeats), checking, path.name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    paths = args.files or dumps("triton-3.9/*.ttgir.mlir") + dumps("triton-3.9/*.synced.mlir")
    rows = sorted((measure(path, args.repeats) for path in paths), reverse=True)
    for ratio, checking, name in rows[:5]:
        print(f"{ratio:5.1f} times  {checking * 1000:5.0f} ms  {name}")
    ratio, checking = (statistics.median(row[column] for row in rows) for column in (0, 1))
    print(f"{ratio:5.1f} times  {checking * 1000:5.0f} ms  median of {len(rows)} files")
    return rows[0][0] >= TARGET


if __name__ == "__main__":
    sys.exit(main())
