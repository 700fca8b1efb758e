"""Narrows `nvvm.tcgen05.ld` and `.st`, which reach ptxas just as they are written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import prod

from xdsl.builder import Builder
from xdsl.dialects.builtin import IntegerAttr, VectorType, i8, i32
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...analysis.cost.register_budget import share_of_register_file
from ...dialects import llvm, nvvm
from ...dialects._definitions.functions import launch_bounds
from ...ir.structure import block_size
from ...ir.target import integer_attribute
from ...ir.types import shape_of
from ...layouts.tmem_messages import SHAPES, UNCAPPED_BUDGET, half_budget_limit
from ...syntax.diagnostics import remark, warning

_Message = nvvm.Tcgen05LdOp | nvvm.Tcgen05StOp


def narrow_nvvm(module: Operation, cap: int | None) -> bool:
    """Says whether `module` has any message."""
    blocks = list(_messages_by_block(module))
    for messages in blocks:
        tiles = _tile_registers([op for op, _ in messages])
        for op, budget in messages:
            _narrow(op, cap or half_budget_limit(budget, tiles[op]), is_cap=cap is not None)
    return any(blocks)


def _messages_by_block(module: Operation) -> Iterator[list[tuple[_Message, int]]]:
    """Each message with the registers that its thread has."""
    pending = [(block, UNCAPPED_BUDGET) for region in module.regions for block in region.blocks]
    for block, budget in pending:
        messages: list[tuple[_Message, int]] = []
        for op in block.ops:
            if isinstance(op, _Message):
                messages.append((op, budget))
            elif isinstance(op, nvvm.SetMaxRegisterOp):
                budget = op.reg_count.value.data
            elif op.regions:
                inner = min(budget, _declared_budget(op))
                pending += ((block, inner) for region in op.regions for block in region.blocks)
        yield messages


def _declared_budget(op: Operation) -> int:
    threads = launch_bounds(op, "nvvm.maxntid") or block_size(op) or ()
    cap = integer_attribute(op, "nvvm.maxnreg") or UNCAPPED_BUDGET
    return min(cap, share_of_register_file(prod(threads)))


def _registers(op: _Message) -> int:
    return prod(shape_of((op.res if isinstance(op, nvvm.Tcgen05LdOp) else op.val).type))


def _tile_registers(messages: Sequence[_Message]) -> dict[Operation, int]:
    """The size of each message's tile: what goes the same way from one base, or back to back."""
    places = {(type(op), _base(op.tmem_addr), op.tmem_addr): _registers(op) for op in messages}
    by_base: Counter[tuple[type[Operation], SSAValue]] = Counter()
    for (kind, base, _), registers in places.items():
        by_base[kind, base] += registers
    by_run: Counter[Operation] = Counter()
    run_of: dict[Operation, Operation] = {}
    for op in messages:
        previous = op.prev_op
        while previous and not isinstance(previous, _Message | nvvm.Tcgen05WaitOp):
            previous = previous.prev_op
        run_of[op] = run_of[previous] if previous and type(previous) is type(op) else op
        by_run[run_of[op]] += _registers(op)
    return {op: max(by_base[type(op), _base(op.tmem_addr)], by_run[run_of[op]]) for op in messages}


def _base(address: SSAValue) -> SSAValue:
    offsets = (llvm.GEPOp, llvm.IntToPtrOp, llvm.PtrToIntOp, llvm.AddOp, llvm.OrOp)
    for _ in range(16):
        if not isinstance(address.owner, offsets):
            break
        address = address.owner.operands[0]
    return address


def _narrow(op: _Message, limit: int, *, is_cap: bool) -> None:
    shape, registers = SHAPES[op.shape.data.removeprefix("shape_")], _registers(op)
    width = max(shape.width, 1 << max(limit, 1).bit_length() - 1)
    if width > limit and is_cap:
        warning(op, f"no {shape.name} message has as few as {limit} registers")
    if registers <= width:
        return remark(
            op, f"not narrowed: its {registers} registers are within the limit of {limit}"
        )
    count, repeat = registers // width, width // shape.width
    remark(op, f"narrowed to {count} x {shape.name}.x{repeat}, for a limit of {limit} registers")
    is_spread = (op.pack if isinstance(op, nvvm.Tcgen05LdOp) else op.unpack) is not None
    columns = repeat * shape.columns * (2 if is_spread else 1)
    builder = Builder(InsertPoint.before(op))
    pieces: list[SSAValue] = []
    for index in range(count):
        piece, address = op.clone(), op.tmem_addr
        if index:
            address = builder.insert(llvm.GEPOp(address, i8, index * columns)).res
        piece.operands[0] = address
        if isinstance(op, nvvm.Tcgen05StOp):
            piece.operands[1] = _slice(builder, op.val, index * width, width)
        builder.insert(piece)
        type = VectorType(i32, [width]) if width > 1 else i32
        pieces += (Rewriter.replace_value_with_new_type(r, type) for r in piece.results)
    if isinstance(op, nvvm.Tcgen05LdOp):
        _join_where_used(op.res, pieces)
    Rewriter.erase_op(op)


def _slice(builder: Builder, vector: SSAValue, start: int, width: int) -> SSAValue:
    if width > 1:
        return builder.insert(llvm.ShuffleVectorOp(vector, vector, range(start, start + width))).res
    return builder.insert(llvm.ExtractElementOp(vector, _constant(builder, start))).res


def _constant(builder: Builder, value: int) -> SSAValue:
    return builder.insert(llvm.ConstantOp(IntegerAttr(value, i32), i32)).results[0]


def _join_where_used(whole: SSAValue, pieces: Sequence[SSAValue]) -> None:
    """The registers are filled only by the wait, which lies somewhere before each use."""
    users: dict[Block | None, set[Operation]] = {}
    for use in whole.uses:
        users.setdefault(use.operation.parent_block(), set()).add(use.operation)
    for block, ops in users.items():
        first = whole.owner if block is whole.owner.parent else block and block.first_op
        assert isinstance(first, Operation)
        while first not in ops and first.next_op is not None:
            first = first.next_op
        joined = _join(Builder(InsertPoint.before(first)), pieces, whole)
        for op in ops:
            op.operands = [joined if operand is whole else operand for operand in op.operands]


def _join(builder: Builder, pieces: Sequence[SSAValue], whole: SSAValue) -> SSAValue:
    if pieces[0].type == i32:
        vector = builder.insert(llvm.PoisonOp(whole.type)).results[0]
        for index, piece in enumerate(pieces):
            position = _constant(builder, index)
            vector = builder.insert(llvm.InsertElementOp(vector, piece, position)).res
        return vector
    total = prod(shape_of(whole.type))
    level: list[SSAValue] = list(pieces)
    while len(level) > 1:
        mask = range(2 * total // len(level))
        pairs: list[tuple[SSAValue, SSAValue]] = list(zip(level[::2], level[1::2], strict=True))
        level = [builder.insert(llvm.ShuffleVectorOp(a, b, mask)).res for a, b in pairs]
    return level[0]
