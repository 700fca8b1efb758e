"""Adds the fences and the pins that `analysis.wgmma` finds missing, and warns of the rest."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp, f32
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...analysis.program import Program, is_function
from ...analysis.wgmma.expansion import Calls, is_internal
from ...analysis.wgmma.fencing import Covered, Finding, LateWrite, MissingFence, find_missing_fences
from ...analysis.wgmma.in_flight import Hazard, find_hazards
from ...analysis.wgmma.pinning import packing_since
from ...analysis.wgmma.reading import read_function
from ...dialects import llvm, nvvm
from ...syntax.diagnostics import remark, warning

_REGISTER_BYTES = 4


def fence_module(module: ModuleOp, *, each_sequence: bool) -> None:
    calls = Calls(Program())
    findings: list[Finding] = []
    hazards: dict[tuple[Operation, Operation], Hazard] = {}
    for function in _compiled_functions(module, calls):
        blocks = read_function(function, calls)
        findings += find_missing_fences(blocks, each_sequence=each_sequence)
        hazards |= {(hazard.access, hazard.mma): hazard for hazard in find_hazards(blocks)}
    for hazard in hazards.values():
        _warn(hazard)
    _apply(findings)


def _compiled_functions(module: ModuleOp, calls: Calls) -> list[Operation]:
    """Those with a wgmma, less the internal ones that exist only inlined into their callers."""
    functions: list[Operation] = [module]
    is_always_inlined: dict[Operation, bool] = {}
    for op in module.walk():
        if is_function(op):
            functions += [op] if op.regions[0].blocks else []
        elif not op.regions and (callee := calls.callee(op)) is not None:
            inlined = calls.inlined(op) is not None
            is_always_inlined[callee] = inlined and is_always_inlined.get(callee, True)
    return [
        function
        for function in functions
        if calls.has_wgmma(function)
        and not (is_internal(function) and is_always_inlined.get(function))
    ]


def _warn(hazard: Hazard) -> None:
    cure = "wait for its group first" if hazard.is_committed else "commit it and wait first"
    warning(
        hazard.access,
        f"accumulator is accessed while its wgmma may be in flight; no fence cures that: {cure}",
        [(hazard.mma, "the wgmma is issued here")],
    )


def _apply(findings: Sequence[Finding]) -> None:
    """An op that is inlined or unrolled is met several times, but is changed only once."""
    writes: dict[tuple[Operation, int], LateWrite] = {}
    for write in (finding for finding in findings if isinstance(finding, LateWrite)):
        writes.setdefault((write.mma, write.operands[0]), write)
    # All moves come first, while the distances are still those that the analysis saw.
    for write in writes.values():
        for op in packing_since(write.fence, write.mma, write.operands) or ():
            op.detach()
            Rewriter.insert_op(op, InsertPoint.before(write.fence))
    missing = [finding for finding in findings if isinstance(finding, MissingFence)]
    fenced_in_place = {
        finding.op for finding in missing if not (finding.loop or finding.is_inside_op)
    }
    fences: dict[Operation, Operation] = {}
    for finding in missing:
        op, reason, cause, loop, _ = finding
        place = op if loop is None or op in fenced_in_place else loop
        if finding.is_inside_op:
            warning(op, f"a wgmma.fence is missing inside this inline PTX: {reason}")
        elif place not in fences:
            fences[place] = nvvm.WgmmaFenceAlignedOp()
            Rewriter.insert_op(fences[place], InsertPoint.before(place))
            where = "" if place is op else " ahead of its loop, which LLVM unrolls"
            remark(op, f"fence added{where}: {reason}", [(cause, "that is here")] if cause else [])
    for write in writes.values():
        _pin(write, fences.get(write.fence, write.fence))
    explained = {finding.op for finding in missing}
    for mma in dict.fromkeys(f.mma for f in findings if isinstance(f, Covered)):
        if mma not in explained:
            remark(mma, "no fence added: an earlier one covers all of its registers")


def _pin(write: LateWrite, fence: Operation) -> None:
    """Passes the registers through empty assembly that has side effects, ahead of the fence."""
    mma = write.mma
    values = [mma.operands[position] for position in write.operands]
    is_struct = len(values) == 1 and isinstance(values[0].type, llvm.StructType)
    unpacked = _fields(values[0]) if is_struct else []
    registers = [op.res for op in unpacked] or values
    if any(llvm.size_of(register.type) != _REGISTER_BYTES for register in registers):
        warning(mma, f"LLVM may write an operand after the fence, as {write.reason}")
        return
    outputs = ["=f" if register.type == f32 else "=r" for register in registers]
    constraints = ",".join([*outputs, *map(str, range(len(registers)))])
    types = [register.type for register in registers]
    result_type = values[0].type if len(values) == 1 else llvm.StructType.of(types)
    pin = llvm.InlineAsmOp("", constraints, registers, result_type, has_side_effects=True)
    repacked = _fields(pin.results[0]) if len(values) > 1 else []
    Rewriter.insert_op([*unpacked, pin, *repacked], InsertPoint.before(fence))
    for position, source in zip(write.operands, repacked or [pin], strict=True):
        mma.operands[position] = source.results[0]
    remark(mma, f"operand pinned ahead of the fence: LLVM would write it later, as {write.reason}")


def _fields(struct: SSAValue) -> list[llvm.ExtractValueOp]:
    count = len(struct.type.fields) if isinstance(struct.type, llvm.StructType) else 0
    return [llvm.ExtractValueOp(struct, index) for index in range(count)]
