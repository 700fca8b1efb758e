"""Checks that warploom reads and prints Triton's IR as the installed release of Triton does.

triton_round_trip.py [--generic] FILE...      prints each fault, and then how many chunks it read
"""

import difflib
import re
import sys
from pathlib import Path

import triton

# Older releases are installed without pytest, which the package `judges` imports.
sys.path.insert(0, str(Path(__file__).parent / "judges"))
import triton_opt

from warploom.dialects import tt
from warploom.syntax.text import parse, to_text


def chunks_of(path):
    return re.split(r"(?m)^// -----$", Path(path).read_text(encoding="utf-8"))


def _require_equal(what, expected, found):
    if expected != found:
        lines = difflib.unified_diff(expected.splitlines(), found.splitlines(), n=0, lineterm="")
        raise AssertionError("\n".join([what, *list(lines)[2:8]]))


def check(text, generic=False):
    expected = triton_opt.canonical(text)
    module = parse(text)
    printed = to_text(module)
    _require_equal("custom form", expected, triton_opt.canonical(printed))
    if re.search(r"(?m)^#loc = ", text) and not re.search(r"(?m)^\s*//", text):
        _require_equal("a dump, locations and all", text.strip(), printed.strip())
    if generic:
        # Nothing but its generic form tells some dumps of 3.6 from those of 3.7.
        with tt.assume_release(triton.__version__):
            ours = to_text(module, generic=True)
        _require_equal("our generic form", expected, triton_opt.canonical(ours))
        theirs = parse(triton_opt.to_generic(triton_opt.parse(text)))
        _require_equal("Triton's generic form", expected, triton_opt.canonical(to_text(theirs)))
        _require_equal("both", expected, triton_opt.canonical(to_text(theirs, generic=True)))


if __name__ == "__main__":
    count = 0
    for path in (argument for argument in sys.argv[1:] if argument != "--generic"):
        for index, chunk in enumerate(chunks_of(path)):
            count += 1
            try:
                check(chunk, "--generic" in sys.argv)
            except Exception as fault:
                print(f"{path}, chunk {index}: {fault}")
    print(f"read {count} chunks")
