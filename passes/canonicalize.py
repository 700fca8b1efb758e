"""Folds and local patterns, applied until nothing changes."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriterListener,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.transforms.canonicalize import CanonicalizationRewritePattern

from ..syntax.dominators import reverse_post_order
from . import canonical

MAX_ROUNDS = 10
"""A round follows each change through to its users, so few need a third. This bounds the rest."""


@dataclass(frozen=True)
class Canonicalize(ModulePass):
    """Fold constants, simplify ops, and erase dead ops and unreachable blocks."""

    name = "canonicalize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        patterns = [CanonicalizationRewritePattern(), *_patterns_for(op)]
        rounds = _Rounds(GreedyRewritePatternApplier(patterns, ctx, folding_enabled=True))
        _erase_unreachable_blocks(op.body)
        PatternRewriteWalker(rounds, post_walk_func=rounds.finish).rewrite_module(op)


def _patterns_for(module: ModuleOp) -> list[RewritePattern]:
    dialects = sorted({op.name.partition(".")[0] for op in module.walk()})
    names = (f"{canonical.__name__}.{dialect}" for dialect in dialects)
    return [
        pattern for name in names if find_spec(name) for pattern in import_module(name).PATTERNS
    ]


class _Rounds(RewritePattern):
    def __init__(self, pattern: RewritePattern):
        self.pattern = pattern
        self.finished = 0

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if self.finished < MAX_ROUNDS:
            self.pattern.match_and_rewrite(op, rewriter)

    def finish(self, region: Region, _: PatternRewriterListener) -> bool:
        self.finished += 1
        return _erase_unreachable_blocks(region)


def _erase_unreachable_blocks(root: Region) -> bool:
    changed = False
    for region in [inner for op in root.walk() for inner in op.regions]:
        owner = region.parent_op()
        # Only a known op says that its blocks are reached by branches alone.
        if region.first_block is region.last_block or owner is None or not _is_registered(owner):
            continue
        reachable = set(reverse_post_order(region))
        unreachable = [block for block in region.blocks if block not in reachable]
        for block in unreachable:
            for op in block.ops:
                op.drop_all_references()
        for block in unreachable:
            region.detach_block(block)
        changed |= bool(unreachable)
    return changed


def _is_registered(op: Operation) -> bool:
    return op.name != "builtin.unregistered"
