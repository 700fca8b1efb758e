"""The calls that LLVM is sure to inline and the loops that it is sure to unroll.

A wrong guess here costs a note from ptxas, never a fence that the ISA wants.
"""

from xdsl.ir import Operation

from ...dialects import llvm, nvgpu, nvvm, scf
from ...ir import effects as fx
from ...ir.interfaces import CountedLoop
from ...ir.program import Program
from ...ir.structure import body_ops
from .instructions import inline_ptx
from .packing import Packing, is_free

# LLVM inlines far larger functions than this. Past it, a call is taken to remain a call.
_MOST_INLINED_OPS = 1000
_DEEPEST_INLINING = 8
# Likewise it unrolls larger loops. Fences, and ops that become no instruction, do not count.
_MOST_UNROLLED_OPS = 128


def issues_wgmma(op: Operation) -> bool:
    if isinstance(op, nvvm.WgmmaMmaAsyncOp | nvgpu.WarpgroupMmaOp):
        return True
    ptx = inline_ptx(op)
    return ptx is not None and any(i.opcode.startswith("wgmma.mma") for i in ptx.instructions)


class Calls:
    """Which calls LLVM will inline, and which functions have wgmmas once it has."""

    def __init__(self, program: Program):
        self.program = program
        self._summaries: dict[Operation, tuple[int, int, bool]] = {}

    def callee(self, op: Operation) -> Operation | None:
        calls = self.program.effects(op).sure(fx.Call)
        return next((self.program.callee(op, call) for call in calls), None)

    def inlined(self, op: Operation, depth: int = 0) -> Operation | None:
        callee = self.callee(op)
        if callee is None or depth > _DEEPEST_INLINING:
            return None
        if any(
            name in callee.properties or name in callee.attributes
            for name in ("no_inline", "noinline")
        ):
            return None
        size, height, _ = self._summary(callee, depth + 1)
        return callee if size <= _MOST_INLINED_OPS and height <= _DEEPEST_INLINING else None

    def has_wgmma(self, function: Operation) -> bool:
        return self._summary(function, 0)[2]

    def _summary(self, function: Operation, depth: int) -> tuple[int, int, bool]:
        """With its callees inlined: its size, how deep they nest, and whether it has a wgmma."""
        if function not in self._summaries:
            self._summaries[function] = _MOST_INLINED_OPS + 1, 0, False  # If it calls itself.
            ops = body_ops(function)
            callees = filter(None, (self.inlined(op, depth) for op in ops))
            inner = [self._summaries[callee] for callee in callees]
            self._summaries[function] = (
                len(ops) + sum(size for size, _, _ in inner),
                1 + max((height for _, height, _ in inner), default=0),
                any(found for _, _, found in inner) or any(map(issues_wgmma, ops)),
            )
        return self._summaries[function]


def is_internal(function: Operation) -> bool:
    """Whether LLVM drops the function once it has inlined all calls of it."""
    linkage = function.properties.get("linkage") or function.attributes.get("llvm.linkage")
    return isinstance(linkage, llvm.LinkageAttr) and linkage.data in ("internal", "private")


def unrolled_trips(loop: CountedLoop) -> int | None:
    """The trips of a loop around wgmmas, if LLVM will make straight-line code of it."""
    size = _unrolled_size(loop)
    return _trips(loop) if size is not None and any(map(issues_wgmma, loop.walk())) else None


def _trips(loop: CountedLoop) -> int | None:
    first, end, step = (llvm.constant_int(bound) for bound in (loop.lb, loop.ub, loop.step))
    if first is None or end is None or step is None or not (0 <= first < end and step > 0):
        return None
    return -((first - end) // step)


def _unrolled_size(loop: CountedLoop, depth: int = 0) -> int | None:
    if (trips := _trips(loop)) is None or depth > 3:
        return None
    size = 0
    for op in loop.body.block.ops:
        if isinstance(op, CountedLoop) and any(map(issues_wgmma, op.body.block.ops)):
            inner = _unrolled_size(op, depth + 1)
        elif op.regions or _may_call(op):
            inner = None
        else:
            inner = _cost(op)
        if inner is None or (size := size + trips * inner) > _MOST_UNROLLED_OPS:
            return None
    return size


def _may_call(op: Operation) -> bool:
    is_instruction = inline_ptx(op) is not None or op.dialect_name() == "nvvm"
    return bool(fx.of(op).sure(fx.Call)) or (fx.of(op).is_unknown and not is_instruction)


def _cost(op: Operation) -> int:
    if (ptx := inline_ptx(op)) is not None:
        return len(ptx.instructions)
    if isinstance(op, llvm.LoadOp | llvm.StoreOp):
        moved = op.res if isinstance(op, llvm.LoadOp) else op.value
        return Packing().count(moved.type)
    return 0 if is_free(op) or isinstance(op, nvvm.WgmmaFenceAlignedOp | scf.YieldOp) else 1
