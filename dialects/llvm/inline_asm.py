"""Inline assembly, which in a GPU kernel is PTX."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import ArrayAttr, StringAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import opt_prop_def, opt_result_def, prop_def, var_operand_def

from ...ir import effects as fx
from .._definitions.formats import DeclaringOp
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.spellings import StringSpelling
from .._definitions.values import is_set
from .attributes import TailCallKindAttr
from .inline_ptx import InlinePtx
from .ptx_effects import effects_of_ptx

_DIALECTS = Case("att intel")


@irdl_op_definition
class InlineAsmOp(DeclaringOp):
    name = "llvm.inline_asm"

    arguments = var_operand_def()
    res = opt_result_def()
    asm_string = prop_def(StringAttr)
    constraints = prop_def(StringAttr)
    has_side_effects = opt_prop_def(UnitAttr)
    is_align_stack = opt_prop_def(UnitAttr)
    convergent = opt_prop_def(UnitAttr)
    tail_call_kind = prop_def(TailCallKindAttr, TailCallKindAttr("none"))
    asm_dialect = opt_prop_def(_DIALECTS)
    operand_attrs = opt_prop_def(ArrayAttr)

    FORMAT = (
        "(`has_side_effects` $has_side_effects^)? (`is_align_stack` $is_align_stack^)?"
        " (`tail_call_kind` `=` $tail_call_kind^)? (`convergent` $convergent^)?"
        " (`asm_dialect` `=` $asm_dialect^)? (`operand_attrs` `=` $operand_attrs^)?"
        " attr-dict $asm_string `,` $constraints $arguments `:` functional-type(operands, results)"
    )
    SPELLINGS: ClassVar = {"asm_dialect": _DIALECTS, "constraints": StringSpelling()}

    def __init__(
        self,
        asm_string: str,
        constraints: str,
        arguments: Sequence[SSAValue],
        result_type: Attribute | None = None,
        *,
        has_side_effects: bool = False,
    ):
        super().__init__(
            operands=[arguments],
            result_types=[result_type],
            properties={
                "asm_string": StringAttr(asm_string),
                "constraints": StringAttr(constraints),
                "has_side_effects": UnitAttr() if has_side_effects else None,
            },
        )

    @property
    def ptx(self) -> InlinePtx:
        return InlinePtx.with_constraints(
            self.asm_string.data, self.constraints.data, self.arguments
        )

    def effects(self) -> Iterator[fx.Effect]:
        if is_set(self.has_side_effects):
            yield fx.SideEffect()
        ptx = self.ptx
        yield from effects_of_ptx(ptx, self.results)
        if self.res is not None and not ptx.instructions and ptx.outputs == [0] and 0 in ptx.inputs:
            yield fx.Forward(self.res, ptx.inputs[0])
