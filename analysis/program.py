"""What the analyses ask of a module again and again, worked out once."""

from typing import TYPE_CHECKING

from xdsl.dialects.builtin import StringAttr, UnrealizedConversionCastOp
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from ..dialects import effects as fx
from .control import Blocks, Loop, incoming, is_choice

if TYPE_CHECKING:
    from ..dialects.tt.release import Releases

_FUNCTIONS = ("tt.func", "func.func", "gpu.func", "llvm.func", "gpu.launch")
_SELECTS = ("arith.select", "llvm.select")


def is_function(op: Operation) -> bool:
    """Whether the body of `op` runs when it is called or launched, not where it stands."""
    return op.name in _FUNCTIONS


def is_triton(function: Operation) -> bool:
    return function.name == "tt.func"


def has_triton_ops(root: Operation) -> bool:
    return any(op.name.startswith(("tt.", "ttg.", "ttng.")) for op in root.walk())


def is_private(function: Operation) -> bool:
    return _text(function, "sym_visibility") == "private"


def is_kernel(function: Operation) -> bool:
    """Whether `function` is launched, so that nothing runs before or after it."""
    if is_triton(function):
        return not is_private(function)
    # IREE's kernels are plain functions that say how they are to be compiled.
    return getattr(function, "is_kernel", False) or "translation_info" in function.attributes


def _text(op: Operation, name: str) -> str | None:
    attribute = op.get_attr_or_prop(name)
    return attribute.data if isinstance(attribute, StringAttr) else None


def is_select(op: Operation) -> bool:
    return op.name in _SELECTS


def enclosing_function(op: Operation) -> Operation:
    """The function around `op`, or else the outermost op."""
    while not is_function(op) and (parent := op.parent_op()) is not None:
        op = parent
    return op


def body_ops(function: Operation) -> list[Operation]:
    """The ops in `function` in the order of the text, less the insides of other functions."""
    found: list[Operation] = []
    stack = [function]
    while stack:
        op = stack.pop()
        found.append(op)
        if op.regions and (op is function or not is_function(op)):
            nested = [o for region in op.regions for block in region.blocks for o in block.ops]
            stack += reversed(nested)
    return found[1:]


def block_of(value: SSAValue) -> Block | None:
    owner = value.owner
    return owner if isinstance(owner, Block) else owner.parent


class Program:
    """Caches that hold until the IR changes. With `releases`, ops do what they do under those."""

    @staticmethod
    def for_each_release(root: Operation) -> "list[Program]":
        """One for each meaning that `root` may have. A rewrite must be right for all of them."""
        if not has_triton_ops(root):
            return [Program()]
        from ..dialects.tt.release import distinct_releases

        groups = distinct_releases(root)
        return list(map(Program, groups)) if groups[1:] else [Program()]

    def __init__(self, releases: "Releases | None" = None) -> None:
        self.releases = releases
        self._effects: dict[Operation, tuple[fx.Effect, ...] | None] = {}
        self._silent: set[type[Operation]] = set()
        self._symbols: dict[Block, dict[str | None, Operation]] = {}
        self.results_vary: dict[Operation, bool] = {}
        """For a function: whether it may return what varies by thread though no argument does."""
        self._blocks: dict[Region, Blocks] = {}
        self._loops: dict[Block, tuple[Loop, ...]] = {}

    def effects(self, op: Operation) -> tuple[fx.Effect, ...] | None:
        if type(op) in self._silent:
            return ()
        if op not in self._effects:
            found = self._effects[op] = self._declared(op)
            if found == () and not hasattr(op, "effects"):
                self._silent.add(type(op))
        return self._effects[op]

    def _declared(self, op: Operation) -> tuple[fx.Effect, ...] | None:
        if self.releases is None:
            return fx.effects_of(op)
        from ..dialects.tt.release import effects_under

        return effects_under(self.releases, op)

    def callee(self, op: Operation, call: fx.Call) -> Operation | None:
        """The function that `op` calls, if its body is in the module."""
        while (parent := op.parent_op()) is not None and not parent.name.endswith(".module"):
            op = parent
        if (block := op.parent) is None:
            return None
        if block not in self._symbols:
            functions = (f for f in block.ops if is_function(f) and f.regions[0].first_block)
            self._symbols[block] = {_text(f, "sym_name"): f for f in functions}
        return self._symbols[block].get(call.callee)

    def origin(self, value: SSAValue) -> fx.View | fx.Allocate | None:
        """The declaration that makes `value` a buffer."""
        owner = value.owner
        op = owner.parent_op() if isinstance(owner, Block) else owner
        for effect in (self.effects(op) if op is not None else None) or ():
            if isinstance(effect, fx.View | fx.Allocate) and effect.result is value:
                return effect
        return None

    def blocks(self, region: Region) -> Blocks:
        if region not in self._blocks:
            self._blocks[region] = Blocks(region)
        return self._blocks[region]

    def concurrency(self, op: Operation) -> fx.Concurrent | None:
        return next((e for e in self.effects(op) or () if isinstance(e, fx.Concurrent)), None)

    def partition(self, region: Region) -> fx.Partition | None:
        """The declaration of `region` as a partition, by its own op or the one around that."""
        op = region.parent
        for candidate in (op, op.parent_op()) if op is not None else ():
            if candidate is not None and (concurrent := self.concurrency(candidate)):
                return next((p for p in concurrent.partitions if p.region is region), None)
        return None

    def loops(self, block: Block) -> tuple[Loop, ...]:
        """The loops of its function around `block`, outermost first."""
        if block not in self._loops:
            found: tuple[Loop, ...] = ()
            if (region := block.parent) is not None and (op := region.parent) is not None:
                if not is_function(op) and op.parent is not None:
                    found = self.loops(op.parent)
                    if not is_choice(op) and self.partition(region) is None:
                        found += (op,)
                if region.first_block is not region.last_block:
                    found += self.blocks(region).loops.get(block, ())
            self._loops[block] = found
        return self._loops[block]

    def alternatives(self, value: SSAValue) -> list[SSAValue] | None:
        """The values of which `value` is always one, if it is only a copy."""
        if isinstance(value, OpResult):
            op = value.op
            if is_select(op):
                return list(op.operands[1:])
            if isinstance(op, UnrealizedConversionCastOp):
                return list(op.operands) if len(op.operands) == len(op.results) == 1 else None
            for effect in self.effects(op) or ():
                if isinstance(effect, fx.Forward) and effect.result is value:
                    return [effect.source]
                if isinstance(effect, fx.Concurrent):
                    return _results_of_partitions(effect, value.index)
        elif (source := self._capture(value)) is not None:
            return [source]
        found = incoming(value)
        return [source for source, _ in found] if found else None

    def _capture(self, value: SSAValue) -> SSAValue | None:
        block = block_of(value)
        if block is None or block.parent is None or block is not block.parent.first_block:
            return None
        partition = self.partition(block.parent)
        captures = zip(block.args, partition.arguments if partition else (), strict=False)
        return next((source for argument, source in captures if argument is value), None)


def _results_of_partitions(effect: fx.Concurrent, index: int) -> list[SSAValue] | None:
    regions = (partition.region for partition in effect.partitions if partition.warps is None)
    ends = (block.last_op for region in regions for block in region.blocks)
    yields = (op for op in ends if op is not None and not op.successors)
    return [op.operands[index] for op in yields if index < len(op.operands)] or None
