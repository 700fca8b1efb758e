"""Atomic accesses to global memory."""

from collections.abc import Iterator

from xdsl.dialects.builtin import i64
from xdsl.irdl import operand_def, opt_operand_def, prop_def, result_def, traits_def

from ...ir import effects as fx
from ...ir.release import Release
from ...ir.target import num_ctas
from .._definitions.checks import require
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value, type_of
from .base import TritonOp
from .enums import MemSemantic, MemSyncScope, RMWOp
from .memory import MASK, POINTEE, POINTER, space_of
from .scratch import hand_over, has_scratch, hidden_barrier
from .types import mask_of, pointee_of

_RELEASES = (MemSemantic.RELEASE, MemSemantic.ACQ_REL)
_ACQUIRES = (MemSemantic.ACQUIRE, MemSemantic.ACQ_REL)


class AtomicOp(TritonOp):
    sem = prop_def(Case(MemSemantic))
    scope = prop_def(Case(MemSyncScope))

    traits = traits_def(fx.Declared())

    def effects(self) -> Iterator[fx.Effect]:
        order = MemSemantic.of(self.sem)
        scope = fx.Scope.CLUSTER if num_ctas(self) > 1 else fx.Scope.GROUP
        if order in _RELEASES:
            yield from hidden_barrier(self, Release.V3_9, scope)
        yield fx.Update(None, space_of(self.operands[0]))
        handover = list(hand_over(self, self.results[0].type)) if self.tells_others() else []
        yield from handover
        meets = order in _ACQUIRES or isinstance(self, AtomicPollOp)
        if meets and not any(isinstance(step, fx.Barrier) for step in handover):
            yield from hidden_barrier(self, Release.V3_9, scope)

    def tells_others(self) -> bool:
        """Whether threads that did not do the atomic may need its result."""
        return has_scratch(self) or any(result.first_use is not None for result in self.results)


@irdl_op_definition
class AtomicLoadOp(AtomicOp):
    """Loads atomically."""

    name = "tt.atomic_load"

    ptr = operand_def(POINTER)
    mask = opt_operand_def(MASK)
    result = result_def(POINTEE)

    def __init__(
        self, sem: MemSemantic, scope: MemSyncScope, ptr: Value, mask: Value | None = None
    ):
        super().__init__(
            operands=[ptr, mask],
            result_types=[pointee_of(type_of(ptr))],
            properties={"sem": sem.attribute, "scope": scope.attribute},
        )

    assembly_format = (
        "custom<Enum>($sem) `,` custom<Enum>($scope) `,` $ptr (`,` $mask^)?"
        " attr-dict `:` functional-type(operands, $result)"
    )

    def verify_(self) -> None:
        require(MemSemantic.of(self.sem) not in _RELEASES, "a load cannot release")


@irdl_op_definition
class AtomicStoreOp(AtomicOp):
    """Stores atomically."""

    name = "tt.atomic_store"

    ptr = operand_def(POINTER)
    value = operand_def(POINTEE)
    mask = opt_operand_def(MASK)

    def __init__(
        self,
        sem: MemSemantic,
        scope: MemSyncScope,
        ptr: Value,
        value: Value,
        mask: Value | None = None,
    ):
        super().__init__(
            operands=[ptr, value, mask],
            properties={"sem": sem.attribute, "scope": scope.attribute},
        )

    assembly_format = (
        "custom<Enum>($sem) `,` custom<Enum>($scope) `,` $ptr `,` $value (`,` $mask^)?"
        " attr-dict `:` type($ptr)"
    )

    def verify_(self) -> None:
        require(MemSemantic.of(self.sem) not in _ACQUIRES, "a store cannot acquire")


@irdl_op_definition
class AtomicPollOp(AtomicOp):
    """Spins until memory holds `expected`. The result is false if `timeout` came first."""

    name = "tt.atomic_poll"

    ptr = operand_def(POINTER)
    expected = operand_def(POINTEE)
    timeout = opt_operand_def(i64)
    result = result_def(MASK)

    def __init__(
        self,
        sem: MemSemantic,
        scope: MemSyncScope,
        ptr: Value,
        expected: Value,
        timeout: Value | None = None,
    ):
        super().__init__(
            operands=[ptr, expected, timeout],
            result_types=[mask_of(type_of(ptr))],
            properties={"sem": sem.attribute, "scope": scope.attribute},
        )

    assembly_format = (
        "custom<Enum>($sem) `,` custom<Enum>($scope) `,` $ptr `,` $expected (`timeout` $timeout^)?"
        " attr-dict `:` type($ptr) `,` type($expected) `->` type($result)"
    )

    def verify_(self) -> None:
        require(MemSemantic.of(self.sem) not in _RELEASES, "a poll cannot release")

    def tells_others(self) -> bool:
        return has_scratch(self) or (self.timeout is not None and super().tells_others())


@irdl_op_definition
class AtomicRMWOp(AtomicOp):
    """Combines `val` with memory atomically, and gives the old value."""

    name = "tt.atomic_rmw"

    ptr = operand_def(POINTER)
    val = operand_def(POINTEE)
    mask = opt_operand_def(MASK)
    atomic_rmw_op = prop_def(Case(RMWOp))
    result = result_def(POINTEE)

    def __init__(
        self,
        kind: RMWOp,
        sem: MemSemantic,
        scope: MemSyncScope,
        ptr: Value,
        val: Value,
        mask: Value | None = None,
    ):
        super().__init__(
            operands=[ptr, val, mask],
            result_types=[type_of(val)],
            properties={
                "atomic_rmw_op": kind.attribute,
                "sem": sem.attribute,
                "scope": scope.attribute,
            },
        )

    assembly_format = (
        "custom<Enum>($atomic_rmw_op) `,` custom<Enum>($sem) `,` custom<Enum>($scope) `,`"
        " $ptr `,` $val (`,` $mask^)? attr-dict `:` functional-type(operands, $result)"
    )


@irdl_op_definition
class AtomicCASOp(AtomicOp):
    """Stores `val` atomically where memory holds `cmp`, and gives the old value."""

    name = "tt.atomic_cas"

    ptr = operand_def(POINTER)
    cmp = operand_def(POINTEE)
    val = operand_def(POINTEE)
    result = result_def(POINTEE)

    def __init__(self, sem: MemSemantic, scope: MemSyncScope, ptr: Value, cmp: Value, val: Value):
        super().__init__(
            operands=[ptr, cmp, val],
            result_types=[type_of(val)],
            properties={"sem": sem.attribute, "scope": scope.attribute},
        )

    assembly_format = (
        "custom<Enum>($sem) `,` custom<Enum>($scope) `,` $ptr `,` $cmp `,` $val"
        " attr-dict `:` functional-type(operands, $result)"
    )
