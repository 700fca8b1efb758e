"""Loads, stores, atomics and fences."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnitAttr, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)
from xdsl.irdl.declarative_assembly_format import (
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir import effects as fx
from .._definitions.checks import require, require_types
from .._definitions.constraints import inferred
from .._definitions.formats import DeclaringOp, Spelling, carries
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.values import ZERO_I64, is_set
from .addresses import access_through
from .attributes import ORDERINGS
from .ptx_effects import memory_fence
from .types import PointerType, StructType, size_of

_ORDERING: Mapping[str, Spelling] = dict.fromkeys(
    ("ordering", "success_ordering", "failure_ordering"), ORDERINGS
)
_VOLATILE = "(`volatile` $volatile_^)?"
_SYNCSCOPE = "(`syncscope` `(` $syncscope^ `)`)?"
_ATOMIC = f"(`atomic` {_SYNCSCOPE} $ordering^)?"
_INVARIANT_GROUP = "(`invariant_group` $invariantGroup^)?"
_MONOTONIC = 2


@irdl_custom_directive
class Hints(CustomDirective):
    """LLVM 24's `<alignment = 4, nontemporal>`."""

    def parse(self, parser: Parser, state: ParsingState) -> None:
        def parse_hint() -> None:
            name = parser.parse_keyword_in(_HINTS)
            has_value = parser.parse_optional_punctuation("=")
            state.properties[name] = parser.parse_attribute() if has_value else UnitAttr()

        parser.parse_optional_comma_separated_list(parser.Delimiter.ANGLE, parse_hint)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        def print_hint(name: str) -> None:
            value = op.properties[name]
            printer.print_string(name if isinstance(value, UnitAttr) else f"{name} = ")
            if isinstance(value, IntegerAttr):
                value.print_without_type(printer)
            elif not isinstance(value, UnitAttr):
                printer.print_attribute(value)

        if present := [name for name in _HINTS if name in op.properties]:
            state.print_whitespace(printer)
            with printer.in_angle_brackets():
                printer.print_list(present, print_hint)


_HINTS = ("alignment", "nontemporal", "access_groups", "alias_scopes", "noalias_scopes", "tbaa")


@carries(" ".join(_HINTS))
class _AccessOp(DeclaringOp):
    volatile_ = opt_prop_def(UnitAttr)
    syncscope = opt_prop_def(StringAttr)

    INHERENT_24 = "custom<Hints>()"
    SHOWN_24: ClassVar[tuple[str, ...]] = _HINTS
    SPELLINGS: ClassVar = _ORDERING
    custom_directives = (Hints,)

    def access(
        self, kind: type[fx.Access], pointer: SSAValue, value: SSAValue, ordering: IntegerAttr
    ) -> Iterator[fx.Effect]:
        if ordering.value.data > _MONOTONIC:
            yield from memory_fence()
        # Threads that poll or publish through a volatile or atomic access mean to race.
        deliberate = ordering.value.data != 0 or is_set(self.volatile_)
        yield access_through(fx.Update if deliberate else kind, pointer, size_of(value.type))
        if deliberate and self.results:
            yield fx.Varies(self.results[0])


@irdl_op_definition
@carries("dereferenceable")
class LoadOp(_AccessOp):
    name = "llvm.load"

    addr = operand_def(PointerType)
    res = result_def()
    ordering = prop_def(ORDERINGS, ZERO_I64)
    invariant = opt_prop_def(UnitAttr)
    invariant_group = opt_prop_def(UnitAttr, prop_name="invariantGroup")

    FORMAT = (
        f"{_VOLATILE} $addr {_ATOMIC} (`invariant` $invariant^)? {_INVARIANT_GROUP}"
        " attr-dict `:` type($addr) `->` type($res)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield from self.access(fx.Read, self.addr, self.res, self.ordering)


@irdl_op_definition
class StoreOp(_AccessOp):
    name = "llvm.store"

    value = operand_def()
    addr = operand_def(PointerType)
    ordering = prop_def(ORDERINGS, ZERO_I64)
    invariant_group = opt_prop_def(UnitAttr, prop_name="invariantGroup")

    FORMAT = (
        f"{_VOLATILE} $value `,` $addr {_ATOMIC} {_INVARIANT_GROUP}"
        " attr-dict `:` type($value) `,` type($addr)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield from self.access(fx.Write, self.addr, self.value, self.ordering)


_UPDATES = Case(
    "xchg add sub _and nand _or _xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap"
    " usub_cond usub_sat fmaximum fminimum"
)


@irdl_op_definition
class AtomicRMWOp(_AccessOp):
    name = "llvm.atomicrmw"
    T: ClassVar = VarConstraint("T", AnyAttr())

    ptr = operand_def(PointerType)
    val = operand_def(T)
    res = result_def(T)
    bin_op = prop_def(_UPDATES)
    ordering = prop_def(ORDERINGS)

    FORMAT = (
        f"{_VOLATILE} $bin_op $ptr `,` $val {_SYNCSCOPE} $ordering"
        " attr-dict `:` type($ptr) `,` type($val)"
    )
    SPELLINGS: ClassVar = {**_ORDERING, "bin_op": _UPDATES}

    def verify_(self) -> None:
        require(self.ordering.value.data >= _MONOTONIC, "needs at least monotonic ordering")

    def effects(self) -> Iterator[fx.Effect]:
        yield from self.access(fx.Update, self.ptr, self.val, self.ordering)


@irdl_op_definition
class AtomicCmpXchgOp(_AccessOp):
    name = "llvm.cmpxchg"
    T: ClassVar = VarConstraint("T", AnyAttr())

    ptr = operand_def(PointerType)
    cmp = operand_def(T)
    val = operand_def(T)
    res = result_def(inferred)
    success_ordering = prop_def(ORDERINGS)
    failure_ordering = prop_def(ORDERINGS)
    weak = opt_prop_def(UnitAttr)

    FORMAT = (
        f"(`weak` $weak^)? {_VOLATILE} $ptr `,` $cmp `,` $val {_SYNCSCOPE}"
        " $success_ordering $failure_ordering attr-dict `:` type($ptr) `,` type($val)"
    )

    @classmethod
    def infer_types(cls, types: dict[str, Attribute], properties: Mapping[str, Attribute]) -> None:
        types["res"] = StructType.of([types["val"], i1])

    def verify_(self) -> None:
        require_types(self.result_types, [StructType.of([self.val.type, i1])], "its result")

    def effects(self) -> Iterator[fx.Effect]:
        strongest = max(self.success_ordering, self.failure_ordering, key=lambda o: o.value.data)
        yield from self.access(fx.Update, self.ptr, self.val, strongest)


@irdl_op_definition
class FenceOp(DeclaringOp):
    name = "llvm.fence"

    ordering = prop_def(ORDERINGS)
    syncscope = opt_prop_def(StringAttr)

    FORMAT = f"{_SYNCSCOPE} $ordering attr-dict"
    SPELLINGS: ClassVar = _ORDERING

    def effects(self) -> Iterator[fx.Effect]:
        yield from memory_fence()
