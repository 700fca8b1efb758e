"""The logs of `iree-compile --mlir-print-ir-after-all`, and what must hold of their dumps."""

import re
import subprocess
from typing import NamedTuple

import iree_programs
from judges import IREE_COMPILE, IREE_OPT, ROOT

from warploom.analysis.checker import check
from warploom.syntax.text import parse, to_text
from warploom.tools import api

TARGETS = {
    **iree_programs.TARGETS,
    "gfx90a": ("--iree-hal-target-device=hip", "--iree-rocm-target=gfx90a"),
    "gfx1201": ("--iree-hal-target-device=hip", "--iree-rocm-target=gfx1201"),
    "sm_89": ("--iree-hal-target-device=cuda", "--iree-cuda-target=sm_89"),
}
_WRITTEN = (*(ROOT / "tests/corpus").glob("iree-*programs/*.mlir"),)
PROGRAMS = {
    **{path.stem: path.read_text() for path in sorted(_WRITTEN) if "." not in path.stem},
    **iree_programs.PROGRAMS,
}
MODULE_SCOPE = "--mlir-print-ir-module-scope"
BARRIER = re.compile(r"^ *(gpu\.barrier|nvvm\.barrier|rocdl\.s\.barrier)\b.*\n", re.MULTILINE)
_SEPARATOR = "// -----\n"


class Dump(NamedTuple):
    after: str
    """The name of the pass."""
    text: str


def log_of(program, target, *flags, passes=None):
    """From the input to the end of GPU code generation. None if IREE refuses the program."""
    command = [IREE_COMPILE, "-", *TARGETS[target], "--compile-to=executable-targets", *flags]
    printing = (
        f"--mlir-print-ir-after={','.join(passes)}" if passes else "--mlir-print-ir-after-all"
    )
    command += [printing, "--mlir-disable-threading", "-o", "/dev/null"]
    run = subprocess.run(command, input=PROGRAMS[program], capture_output=True, text=True)
    return None if run.returncode else run.stderr


def distinct_dumps(log):
    parts = re.split(r"^// -----// IR Dump After (\S+?):? .*\n", log, flags=re.MULTILINE)[1:]
    first = {}
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        first.setdefault(text, Dump(name, text))
    return list(first.values())


def as_iree_reads(texts):
    """What `iree-opt` prints for each. Empty for one that it refuses."""
    command = [IREE_OPT, "--split-input-file", "--mlir-disable-threading"]
    run = subprocess.run(command, input=_SEPARATOR.join(texts), capture_output=True, text=True)
    printed = [text.strip() for text in run.stdout.split(_SEPARATOR)]
    assert len(printed) == len(texts), run.stderr[:2000]
    return printed


def changed_in_round_trip(dumps, printed):
    """Those that mean something else once `printed`, and how many `iree-opt` reads at all.

    It refuses some of its own: a function without its globals, or a variant without its executable.
    Those must come back with the same words.
    """
    theirs, ours = as_iree_reads([dump.text for dump in dumps]), as_iree_reads(printed)
    changed = [
        dump
        for dump, text, expected, actual in zip(dumps, printed, theirs, ours, strict=True)
        if actual != expected or (not expected and _words(text) != _words(dump.text))
    ]
    return changed, sum(map(bool, theirs))


def _words(text):
    return sorted(re.findall(r"[\w.$]+", text))


def findings(module):
    return [finding for report in check(module) for finding in report.findings]


def errors(module):
    return [finding for finding in findings(module) if finding.is_certain]


def without_barrier(text, index):
    barrier = list(BARRIER.finditer(text))[index]
    return text[: barrier.start()] + text[barrier.end() :]


def with_barriers_inserted(text):
    module = parse(text)
    api.run_pipeline(module, "insert-barriers")
    return module


def barriers_added(text, module):
    return len(BARRIER.findall(to_text(module))) - len(BARRIER.findall(text))
