"""A plug-in whose passes make the mistakes that people make."""

import sys
import time

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, i64
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern
from xdsl.rewriter import InsertPoint, Rewriter

from warploom.dialects import arith


def plain(name, action):
    return type(name, (ModulePass,), {"name": name, "apply": lambda _, __, op: action(op)})


def walking(name, action):
    class OnAdd(RewritePattern):
        def match_and_rewrite(self, op, rewriter):
            if isinstance(op, arith.AddiOp):
                action(op, rewriter)

    return plain(name, lambda module: PatternRewriteWalker(OnAdd()).rewrite_module(module))


def width_of(name):
    return {"i64": 64}[name]


def bytes_of(name):
    return width_of(name) // 8


def count_up(op, rewriter, end=None):
    count = op.attributes["a.n"].value.data if "a.n" in op.attributes else 0
    if count != end:
        op.attributes["a.n"] = IntegerAttr(count + 1, i64)
        rewriter.has_done_action = True


def swap_for_ever(module):
    while True:
        for op in [op for op in module.walk() if isinstance(op, arith.AddiOp)]:
            try:
                Rewriter.replace_op(op, arith.AddiOp(op.rhs, op.lhs))
            except Exception:
                continue


def spin(_):
    while True:
        pass


def slowly(action):
    def slow(op, rewriter):
        time.sleep(0.02)
        action(op, rewriter)

    return slow


def sink(op, rewriter):
    if (after := op.next_op).next_op is not None:
        op.detach()
        rewriter.insert(op, InsertPoint.after(after))


NotAnAttribute = plain("not-an-attribute", lambda op: op.attributes.update({"a.count": 3}))
Nested = plain("nested", lambda op: op.attributes.update({"a.all": ArrayAttr([3])}))
Exits = plain("exits", lambda _: sys.exit())
Raises = plain("raises", lambda _: bytes_of("i32"))

Swaps = walking("swaps", lambda op, rewriter: rewriter.replace(op, arith.AddiOp(op.rhs, op.lhs)))
Claims = walking("claims", lambda _, rewriter: setattr(rewriter, "has_done_action", True))
Grows = walking("grows", lambda op, rewriter: rewriter.insert(op.clone()))
Counts = walking("counts", count_up)
OwnLoop = plain("own-loop", swap_for_ever)
Spins = plain("spins", spin)

Replaces = walking("replaces", slowly(lambda op, r: r.replace(op, arith.MuliOp(op.lhs, op.rhs))))
CountsToEnd = walking("counts-to-end", slowly(lambda op, rewriter: count_up(op, rewriter, 60)))
Sinks = walking("sinks", slowly(sink))
Waits = plain("waits", lambda _: time.sleep(1.2))
