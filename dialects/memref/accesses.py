"""Ops that read and write buffers."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, cast

from xdsl.dialects.builtin import (
    BoolAttr,
    IntegerAttr,
    MemRefType,
    i64,
)
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, Pure

from ...ir import effects as fx
from ...ir import types
from ...ir.types import INDEX
from .._definitions.checks import require, require_elements, require_rank
from .._definitions.constraints import bound, element
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op
from .._definitions.respelled import Style
from .buffers import Aligned
from .spaces import ANY_MEMREF, space_of

_MEMREF = bound("M", MemRefType)


class _ElementAccess(Aligned):
    memref = operand_def(_MEMREF)
    indices = var_operand_def(INDEX)
    nontemporal = opt_prop_def(BoolAttr)
    traits = traits_def(fx.Declared())
    MOVED: ClassVar = ("alignment", "nontemporal")
    STYLE: ClassVar = Style.CALLS

    def verify_(self) -> None:
        require_rank(self.memref.type, len(self.indices), "indices")


@irdl_op_definition
class LoadOp(_ElementAccess):
    name = "memref.load"
    res = result_def(element("M"))
    invariant = opt_prop_def(BoolAttr)
    MOVED: ClassVar = ("alignment", "nontemporal", "invariant")
    FORMAT: ClassVar = "$memref `[` $indices `]` attr-dict `:` type($memref)"

    def __init__(self, memref: SSAValue, indices: Sequence[SSAValue]):
        super().__init__(operands=[memref, indices], result_types=[types.element_of(memref.type)])

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.memref, space_of(self.memref.type), indices=self.indices)


@irdl_op_definition
class StoreOp(_ElementAccess):
    name = "memref.store"
    value = operand_def(element("M"))
    FORMAT: ClassVar = "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)"

    def __init__(self, value: SSAValue, memref: SSAValue, indices: Sequence[SSAValue]):
        super().__init__(operands=[value, memref, indices])

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(self.memref, space_of(self.memref.type), indices=self.indices)

    def verify_(self) -> None:
        super().verify_()
        require_elements([self.value.type], self.memref.type)


@irdl_op_definition
class CopyOp(Op):
    name = "memref.copy"
    source = operand_def(ANY_MEMREF)
    destination = operand_def(ANY_MEMREF)
    traits = traits_def(fx.Declared())
    assembly_format = "$source `,` $destination attr-dict `:` type($source) `to` type($destination)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.source, space_of(self.source.type))
        yield fx.Write(self.destination, space_of(self.destination.type))


_ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)


@irdl_custom_directive
class AtomicKind(CustomDirective):
    kind: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        kind = parser.parse_keyword_in(_ATOMIC_KINDS)
        self.kind.set(state, IntegerAttr(_ATOMIC_KINDS.index(kind), i64))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        printer.print_string(_ATOMIC_KINDS[cast(IntegerAttr, self.kind.get(op)).value.data])


class _Atomic(Op):
    memref = operand_def(_MEMREF)
    indices = var_operand_def(INDEX)
    result = result_def(element("M"))
    traits = traits_def(fx.Declared())

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Update(self.memref, space_of(self.memref.type), indices=self.indices)

    def verify_(self) -> None:
        require_rank(self.memref.type, len(self.indices), "indices")


@irdl_op_definition
class AtomicRMWOp(_Atomic):
    name = "memref.atomic_rmw"
    value = operand_def()
    kind = prop_def(IntegerAttr)
    custom_directives = (AtomicKind,)
    assembly_format = (
        "custom<AtomicKind>($kind) $value `,` $memref `[` $indices `]` attr-dict"
        " `:` `(` type($value) `,` type($memref) `)` `->` type($result)"
    )

    def verify_(self) -> None:
        super().verify_()
        require(0 <= self.kind.value.data < len(_ATOMIC_KINDS), "its kind is unknown")


@irdl_op_definition
class GenericAtomicRMWOp(_Atomic):
    name = "memref.generic_atomic_rmw"
    atomic_body = region_def("single_block")
    assembly_format = "$memref `[` $indices `]` `:` type($memref) $atomic_body attr-dict"


@irdl_op_definition
class AtomicYieldOp(Op):
    name = "memref.atomic_yield"
    result = operand_def()
    traits = traits_def(IsTerminator(), Pure(), HasParent(GenericAtomicRMWOp))
    assembly_format = "$result attr-dict `:` type($result)"
