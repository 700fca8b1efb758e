"""Sends operands through inline assembly with side effects, which LLVM leaves where it stands."""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.builder import Builder
from xdsl.dialects.builtin import f32
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...analysis.wgmma.packing import register_fields
from ...dialects import llvm

# The selector that leaves each byte of the first input in its place. Its upper half is ignored.
_IDENTITY = 0x3210


def pin(op: Operation, operands: Sequence[int], anchor: Operation) -> None:
    """These operands of `op` are in their registers ahead of `anchor`."""
    _send_through(op, operands, anchor, None)


def copy(op: Operation, operands: Sequence[int], anchor: Operation, *, is_opaque: bool) -> None:
    """These operands of `op` move to new registers ahead of `anchor`."""
    _send_through(op, operands, anchor, partial(_copy_text, is_opaque=is_opaque))


def _copy_text(count: int, *, is_opaque: bool) -> str:
    """All inputs are read first, because LLVM may give an output the name of any of them."""
    lines = [f".reg .b32 copy<{count}>;"]
    if is_opaque:
        # ptxas undoes a `mov`. It merges equal `prmt`s and hoists them from loops, so each gets a
        # selector of its own, and the clock as the input that it ignores.
        lines += [".reg .b32 now;", "mov.u32 now, %clock;"]
        lines += (
            f"prmt.b32 copy{i}, ${count + i}, now, {i << 16 | _IDENTITY:#x};" for i in range(count)
        )
    else:
        lines += (f"mov.b32 copy{i}, ${count + i};" for i in range(count))
    lines += (f"mov.b32 ${i}, copy{i};" for i in range(count))
    return f"{{ {' '.join(lines)} }}"


def _send_through(
    op: Operation,
    operands: Sequence[int],
    anchor: Operation,
    text_for: Callable[[int], str] | None,
) -> None:
    """With no text, each output is tied to its input."""
    builder = Builder(InsertPoint.before(anchor))

    def field(value: SSAValue, position: Sequence[int]) -> SSAValue:
        return builder.insert(llvm.ExtractValueOp(value, *position)).res if position else value

    values = [op.operands[operand] for operand in operands]
    fields = [register_fields(value.type) or [] for value in values]
    registers = [
        field(v, at) for v, positions in zip(values, fields, strict=True) for at in positions
    ]
    count = len(registers)
    kinds = ["f" if register.type == f32 else "r" for register in registers]
    text, inputs = (text_for(count), kinds) if text_for else ("", map(str, range(count)))
    constraints = [*(f"={kind}" for kind in kinds), *inputs]
    types = [register.type for register in registers]
    result_type = llvm.StructType.of(types) if count > 1 else types[0]
    assembly = llvm.InlineAsmOp(
        text, ",".join(constraints), registers, result_type, has_side_effects=True
    )
    (result,) = builder.insert(assembly).results
    if [value.type for value in values] == [result_type]:
        op.operands[operands[0]] = result
        return
    outputs = (field(result, [index] if count > 1 else []) for index in range(count))
    for operand, value, positions in zip(operands, values, fields, strict=True):
        for position, output in zip(positions, outputs, strict=False):
            value = (
                builder.insert(llvm.InsertValueOp(value, output, *position)).res
                if position
                else output
            )
        op.operands[operand] = value
