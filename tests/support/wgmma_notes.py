"""What ptxas says of wgmma kernels, before and after `insert-wgmma-fences`."""

import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from warploom.syntax.diagnostics import collect
from warploom.syntax.text import parse, to_text
from warploom.tools import api

JUDGE = Path(__file__).parent / "judges" / "nvvm_to_ptxas.py"
FENCE = "nvvm.wgmma.fence.aligned"
MISSING_FENCE = "C7519"
MISSING_WAIT = "C7517"


def assemble(text, *options):
    command = [sys.executable, JUDGE, "-", *options]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=900)
    if done.returncode:
        raise RuntimeError(done.stderr + done.stdout)
    return done.stdout


def ptxas_notes(text):
    """For each function, how often ptxas prints each of its C75xx notes."""
    notes = defaultdict(Counter)
    for code, function in re.findall(r"\((C75\d\d)\).*?'(\w+)'", assemble(text)):
        notes[function][code] += 1
    return notes


def is_serialised(notes):
    """All of ptxas's other notes on wgmmas say that they run one after the other."""
    return bool(notes.keys() - {MISSING_FENCE, MISSING_WAIT})


def fenced(text, options=""):
    """The text after the pass, and what the pass said."""
    module = parse(text, "kernels.mlir")
    with collect() as diagnostics:
        api.run_pipeline(module, f"insert-wgmma-fences{{{options}}}")
    return to_text(module), diagnostics
