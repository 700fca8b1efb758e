"""Adds the copies, fences and pins that `analysis.wgmma` finds missing, and warns of the rest."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ...analysis.wgmma.expansion import Calls, is_internal
from ...analysis.wgmma.fencing import Covered, Finding, LateWrite, MissingFence, find_missing_fences
from ...analysis.wgmma.in_flight import Hazard, find_hazards
from ...analysis.wgmma.packing import register_fields
from ...analysis.wgmma.pinning import packing_since
from ...analysis.wgmma.reading import read_function
from ...analysis.wgmma.regrouping import find_copies
from ...analysis.wgmma.steps import BasicBlock
from ...dialects import nvvm
from ...ir.interfaces import Function
from ...ir.program import Program
from ...ir.structure import symbol_users
from ...rewriting import Builder
from ...rewriting.editing import move
from ...syntax.diagnostics import remark, warning
from .assembly import copy, pin


class _Study(NamedTuple):
    blocks: list[BasicBlock]
    findings: list[Finding]


def fence_module(module: ModuleOp, *, each_sequence: bool) -> None:
    calls = Calls(Program())
    functions = _compiled_functions(module, calls)

    def study(function: Operation) -> _Study:
        blocks = read_function(function, calls)
        return _Study(blocks, list(find_missing_fences(blocks, each_sequence=each_sequence)))

    studies = list(map(study, functions))
    copied: set[tuple[Operation, int]] = set()
    # One copy may call for another, and one in an inlined function changes all of its callers.
    while any([_add_copies(each, calls.program, copied) for each in studies]):  # noqa: C419
        studies = list(map(study, functions))
    hazards = (hazard for each in studies for hazard in find_hazards(each.blocks))
    for hazard in {(hazard.access, hazard.mma): hazard for hazard in hazards}.values():
        _warn(hazard)
    _apply([finding for each in studies for finding in each.findings])


def _compiled_functions(module: ModuleOp, calls: Calls) -> list[Operation]:
    """Those with a wgmma, less the internal ones that exist only inlined into their callers."""
    users = symbol_users(module)

    def is_only_inlined(function: Operation) -> bool:
        uses = users.get(function.symbol or "") if isinstance(function, Function) else None
        return bool(uses) and all(calls.inlined(op) is function for op in uses)

    functions = [
        module,
        *(op for op in module.walk() if isinstance(op, Function) and op.regions[0].blocks),
    ]
    return [
        f for f in functions if calls.has_wgmma(f) and not (is_internal(f) and is_only_inlined(f))
    ]


def _add_copies(study: _Study, program: Program, copied: set[tuple[Operation, int]]) -> bool:
    """A function that needs no fence and no pin stays as it is, whatever ptxas makes of it."""
    if all(isinstance(finding, Covered) for finding in study.findings):
        return False
    count = len(copied)
    for op, operands, anchor, cause in find_copies(study.blocks, program):
        if (op, operands[0]) not in copied:
            copied.add((op, operands[0]))
            _hoist_packing(op, operands, anchor)
            copy(op, operands, anchor, is_opaque=cause.needs_opaque_copy)
            remark(op, f"operand copied, or ptxas might serialise the wgmmas: {cause.value}")
    return len(copied) > count


def _hoist_packing(op: Operation, operands: Sequence[int], anchor: Operation) -> None:
    move(packing_since(anchor, op, operands) or (), Builder.before(anchor))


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
        _hoist_packing(write.mma, write.operands, write.fence)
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
    mma, reason = write.mma, write.reason
    if all(register_fields(mma.operands[position].type) for position in write.operands):
        pin(mma, write.operands, fence)
        remark(mma, f"operand pinned ahead of the fence: LLVM would write it later, as {reason}")
    else:
        warning(mma, f"LLVM may write an operand after the fence, as {reason}")
