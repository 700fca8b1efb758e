"""Write a working pass, its lit test and a lit configuration into the current folder.

No file is overwritten. Run it again with another name to add a pass to the same suite.
"""

import argparse
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from ...passes.registry import PassRegistry
from ..opt.arguments import FLAGS
from ..process import CommandError, write_output

_PASS = '''\
"""A warploom plug-in: warploom-opt --load {module}.py --{name} kernel.ttgir"""

from dataclasses import dataclass

from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern, op_type_rewrite_pattern

from warploom.dialects import arith
from warploom.tools.api import remark


class Pattern(RewritePattern):
    # The type of `op` selects the ops that this is called for.
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.AddiOp, rewriter):
        if arith.constant_int(op.rhs) != 0:
            return
        remark(op, "removed an addition of zero")
        rewriter.replace(op, [], [op.lhs])


@dataclass(frozen=True)
class {title}Pass(ModulePass):
    """Replace x + 0 by x."""

    name = "{name}"

    def apply(self, ctx, op):
        PatternRewriteWalker(Pattern()).rewrite_module(op)
'''

_TEST = """\
// RUN: warploom-opt --load "%S/../{module}.py" --{name} --validate "%s" | FileCheck "%s"

// Adding zero goes. Any other addition stays.
// CHECK-LABEL: tt.func @sums(
// CHECK-SAME:      %[[X:[^ :,]+]]: i32
// CHECK-SAME:      ) -> i32 {{
// CHECK-NEXT:    %[[ZERO:[^ :,]+]] = arith.constant 0 : i32
// CHECK-NEXT:    %[[TWICE:[^ :,]+]] = arith.addi %[[X]], %[[X]] : i32
// CHECK-NEXT:    tt.return %[[TWICE]] : i32
// CHECK-NEXT:  }}
tt.func @sums(%x: i32) -> i32 {{
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %twice = arith.addi %same, %x : i32
  tt.return %twice : i32
}}
"""

_LIT_CONFIGURATION = r'''"""Run these tests with `lit lit_tests`."""

import os
import shutil
import sys

import lit.formats

config.name = "plug-ins"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".ttgir"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.test_source_root, "Output")
config.environment["PATH"] += os.pathsep + os.path.dirname(sys.executable)
if not shutil.which("FileCheck"):
    config.substitutions.append((r"\bFileCheck\b", "filecheck"))
'''


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the pass's name, such as stream-stores")


def run(args: argparse.Namespace) -> int:
    name = args.name.replace("_", "-").lower()
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        raise CommandError(f"'{args.name}' cannot name a pass: use letters, digits and hyphens")
    if name in PassRegistry().names() or name in FLAGS:
        raise CommandError(f"warploom-opt already has a --{name}")
    module = name.replace("-", "_")
    if module in sys.stdlib_module_names or module in ("lit", "triton", "warploom", "xdsl"):
        raise CommandError(f"{module}.py would hide the Python module of that name")
    words = {"name": name, "module": module, "title": name.title().replace("-", "")}
    files = {
        Path(f"{module}.py"): _PASS.format(**words),
        Path("lit_tests", f"{module}.mlir"): _TEST.format(**words),
    }
    if existing := next((path for path in files if path.exists() or path.is_symlink()), None):
        raise CommandError(f"{existing} already exists")
    if not (configuration := Path("lit_tests", "lit.cfg.py")).exists():
        files[configuration] = _LIT_CONFIGURATION
    try:
        configuration.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise CommandError(f"cannot make {configuration.parent}: {error.strerror}") from None
    for path, text in files.items():
        write_output(path, text)
        print(f"wrote {path}")
    print("Edit the pattern, then run `warploom update-checks` on its test, and `lit lit_tests`.")
    if not all(map(find_spec, ("lit", "filecheck"))):
        print("That needs `pip install lit filecheck`.")
    return 0
