"""A plug-in that miscompiles on purpose, so that a result shows which kernel ran."""

import os

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.passes import ModulePass

from warploom.dialects import arith
from warploom.tools.api import remark


class DoubleThrees(ModulePass):
    """Make each tile of 3.0 a tile of 6.0, and log the id of the process in `passes.log`."""

    name = "double-threes"

    def apply(self, ctx, op):
        with open("passes.log", "a") as log:
            print(os.getpid(), file=log)
        for each in op.walk():
            tile = each.value if isinstance(each, arith.ConstantOp) else None
            if isinstance(tile, DenseIntOrFPElementsAttr) and set(tile.get_values()) == {3.0}:
                each.value = DenseIntOrFPElementsAttr.from_list(tile.type, [6.0])
                remark(each, "doubled")


class Crash(ModulePass):
    """Fail."""

    name = "crash"

    def apply(self, ctx, op):
        raise RuntimeError("as planned")
