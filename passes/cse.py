"""Common subexpression elimination.

Two ops are *common* if they have the same name, operands, attributes, result types and regions.
The later gives way to the earlier if that dominates it and neither has an effect, or if both only
read, in one block, with nothing between them that may write or synchronise. An op whose
value depends on where it stands counts as a read.

xDSL's driver has similar rules, but it skips regions of several blocks and is quadratic.
"""

from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import IsolatedFromAbove, IsTerminator, MemoryEffectKind, get_effects
from xdsl.transforms.dead_code_elimination import is_trivially_dead

from ..ir import effects as fx
from ..ir.cfg import ControlFlowGraph
from ..ir.interfaces import Masking, PlaceDependent, ValueBarrier
from ..ir.notes import without_notes
from ..ir.structure import contains

_Known = dict[Hashable, Operation]
_QUIET = {MemoryEffectKind.READ, MemoryEffectKind.ALLOC}


@dataclass(frozen=True)
class CommonSubexpressionElimination(ModulePass):
    """Merge ops that compute the same value, and erase those whose value is unused."""

    name = "cse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        # Dead ops go first too, so that no op is merged into one that nothing needed.
        _erase_dead_ops(op)
        _merge_in_region(op.body, {})
        _erase_dead_ops(op)


def _erase_dead_ops(root: Operation) -> None:
    pending = list(root.walk())
    while pending:
        op = pending.pop()
        if op.parent is not None and op is not root and is_trivially_dead(op):
            owners = dict.fromkeys(value.owner for inner in op.walk() for value in inner.operands)
            pending += (o for o in owners if isinstance(o, Operation) and not op.is_ancestor(o))
            Rewriter.erase_op(op)


def _signature(op: Operation, local: dict[SSAValue, int]) -> Hashable:
    """Equal for common ops. `local` numbers the values that are defined inside the outermost."""
    regions = tuple(_block_signature(block, local) for r in op.regions for block in r.blocks)
    return (
        type(op),
        tuple(local.get(value, value) for value in op.operands),
        tuple(op.result_types),
        frozenset(op.properties.items()),
        frozenset(without_notes(op.attributes).items()),
        tuple(op.successors),
        tuple(len(region.blocks) for region in op.regions),
        regions,
    )


def _block_signature(block: Block, local: dict[SSAValue, int]) -> Hashable:
    for value in (*block.args, *(result for op in block.ops for result in op.results)):
        local[value] = len(local)
    return block.arg_types, tuple(_signature(op, local) for op in block.ops)


def _merge_in_region(region: Region, known: _Known) -> None:
    if region.first_block is None:
        return
    children = ControlFlowGraph(region).dominator_tree()
    # A block to enter, or the entries to forget on leaving one.
    pending: list[Block | list[Hashable]] = [region.first_block]
    while pending:
        step = pending.pop()
        if isinstance(step, Block):
            pending += (_merge_in_block(step, known), *children[step])
        else:
            for signature in step:
                del known[signature]


def _merge_in_block(block: Block, known: _Known) -> list[Hashable]:
    """Gives the entries that it added to `known`."""
    added: list[Hashable] = []
    local: _Known = {}
    for op in block.ops:
        is_apart = op.has_trait(IsolatedFromAbove) or isinstance(op, Masking)
        for region in op.regions:
            _merge_in_region(region, {} if is_apart else known)
        effects = get_effects(op)
        kinds = None if effects is None else {effect.kind for effect in effects}
        if kinds is None or kinds - _QUIET or (kinds and contains(op, ValueBarrier)):
            local = {}
        elif op.results and MemoryEffectKind.ALLOC not in kinds and not op.has_trait(IsTerminator):
            signature = _signature(op, {})
            is_local = kinds or _depends_on_place(op)
            earlier = (local if is_local else known).setdefault(signature, op)
            if earlier is not op:
                for result, replacement in zip(op.results, earlier.results, strict=True):
                    _replace_uses(result, replacement)
                Rewriter.erase_op(op)
            elif not is_local:
                added.append(signature)
    return added


def _depends_on_place(op: Operation) -> bool:
    """On the loop around it, or on which threads reach it, as a vote in inline PTX does."""
    effects = fx.within(op)
    varies = any(effect.holds is fx.Id.OTHER for effect in effects.sure(fx.Varies))
    return varies or effects.is_unknown or isinstance(op, PlaceDependent)


def _replace_uses(old: SSAValue, new: SSAValue) -> None:
    """Unlike xDSL's own method, it lets `new` keep its name, or its lack of one."""
    for use in tuple(old.uses):
        use.operation.operands[use.index] = new
