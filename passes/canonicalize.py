"""Folds and local patterns, applied until nothing changes."""

from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.ir import Region
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    RewritePattern,
)
from xdsl.transforms.canonicalize import CanonicalizationRewritePattern

from ..ir.cfg import ControlFlowGraph
from ..rewriting import NoConvergence, apply_patterns
from . import canonical

MAX_ROUNDS = 10
"""A round follows each change through to its users, so few need a third. This bounds the rest."""


@dataclass(frozen=True)
class Canonicalize(ModulePass):
    """Fold constants, simplify ops, and erase dead ops and unreachable blocks."""

    name = "canonicalize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        patterns = [CanonicalizationRewritePattern(), *_patterns_for(op)]
        applier = GreedyRewritePatternApplier(patterns, ctx, folding_enabled=True)
        _erase_unreachable_blocks(op.body)
        with suppress(NoConvergence):
            apply_patterns(
                op, [applier], max_rounds=MAX_ROUNDS, after_round=_erase_unreachable_blocks
            )


def _patterns_for(module: ModuleOp) -> list[RewritePattern]:
    dialects = sorted({op.name.partition(".")[0] for op in module.walk()})
    names = (f"{canonical.__name__}.{dialect}" for dialect in dialects)
    return [
        pattern for name in names if find_spec(name) for pattern in import_module(name).PATTERNS
    ]


def _erase_unreachable_blocks(root: Region) -> bool:
    changed = False
    for region in [inner for op in root.walk() for inner in op.regions]:
        # Only a known op says that its blocks are reached by branches alone.
        if region.first_block is region.last_block or isinstance(region.parent, UnregisteredOp):
            continue
        reachable = ControlFlowGraph(region).rank
        unreachable = [block for block in region.blocks if block not in reachable]
        for block in unreachable:
            for op in block.ops:
                op.drop_all_references()
        for block in unreachable:
            region.detach_block(block)
        changed |= bool(unreachable)
    return changed
