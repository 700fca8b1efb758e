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


def busy(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def add_and_take_back(module):
    """Its second half goes back through states that the first has seen."""
    adds = [op for op in module.walk() if isinstance(op, arith.AddiOp)]
    for op in adds:
        Rewriter.insert_op(copy := arith.OrIOp(op.lhs, op.lhs), InsertPoint.before(op))
        op.operands[0] = copy.result
    busy(0.15)
    for op in adds:
        Rewriter.replace_op(op.lhs.op, [], [op.lhs.op.lhs])
        busy(0.01)


class Tally(RewritePattern):
    count = 0

    def match_and_rewrite(self, op, rewriter):
        busy(0.005)
        self.count += 1
        rewriter.has_done_action = True


def try_on_a_copy(module):
    walker, copy = PatternRewriteWalker(Tally(), apply_recursively=False), module.clone()
    for _ in range(40):
        walker.rewrite_module(copy)
    module.attributes["a.n"] = IntegerAttr(min(walker.pattern.count, 7), i64)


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
TakesBack = plain("takes-back", add_and_take_back)
Tries = plain("tries", try_on_a_copy)
Waits = plain("waits", lambda _: time.sleep(1.2))
