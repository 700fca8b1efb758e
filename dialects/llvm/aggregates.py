"""Reading and replacing the parts of structs, arrays and vectors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, cast

from xdsl.dialects.builtin import (
    DenseArrayBase,
    IntegerType,
    UnrealizedConversionCastOp,
    VectorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import VarConstraint, base, operand_def, prop_def, result_def
from xdsl.utils.exceptions import VerifyException

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.types import element_of
from .._definitions.checks import require, require_types
from .._definitions.constraints import inferred
from .._definitions.formats import DeclaringOp, PureOp
from .._definitions.lazy import irdl_op_definition
from .._definitions.values import vector_length
from .addresses import LOOK_BACK, starts_at_its_pointer
from .types import ArrayType, PointerType, StructType, member_at

_AGGREGATE = StructType | ArrayType
_POSITIONS = DenseArrayBase.constr(i64)
_ALIGNED_POINTER = (1,)
"""Where a lowered memref keeps the address of its data."""


def _cast_from(value: SSAValue) -> SSAValue | None:
    op = value.owner
    is_cast = isinstance(op, UnrealizedConversionCastOp) and len(op.inputs) == len(op.outputs) == 1
    return cast(Operation, op).operands[0] if is_cast else None


def _member(container: Attribute, position: Attribute) -> Attribute:
    indices = cast(DenseArrayBase[IntegerType], position).get_values()
    member = member_at(container, indices)
    if member is None:
        raise VerifyException(f"position {list(indices)} is out of the bounds of {container}")
    return member


@irdl_op_definition
class ExtractValueOp(DeclaringOp, interfaces.Repacking):
    name = "llvm.extractvalue"

    container = operand_def(_AGGREGATE)
    res = result_def(inferred)
    position = prop_def(_POSITIONS)

    FORMAT = "$container `` $position attr-dict `:` type($container) ` `"

    def __init__(self, container: SSAValue, *position: int):
        indices = DenseArrayBase.from_list(i64, position)
        super().__init__(
            operands=[container],
            result_types=[_member(container.type, indices)],
            properties={"position": indices},
        )

    @classmethod
    def infer_types(cls, types: dict[str, Attribute], properties: Mapping[str, Attribute]) -> None:
        types["res"] = _member(types["container"], properties["position"])

    def verify_(self) -> None:
        require_types(
            self.result_types, [_member(self.container.type, self.position)], "its result"
        )

    def effects(self) -> Iterator[fx.Effect]:
        """Says what the pointers, sizes and strides of a lowered memref are."""
        is_pointer = isinstance(self.res.type, PointerType)
        if not is_pointer and self.res.type != i64:
            return
        position, container = self.position.get_values(), self.container
        for _ in range(LOOK_BACK):
            op = container.owner
            if isinstance(op, InsertValueOp):
                written = op.position.get_values()
                if written == position:
                    yield (fx.View if is_pointer else fx.Forward)(self.res, op.value)
                if written[: len(position)] == position[: len(written)]:
                    return
                container = op.container
            elif (source := _cast_from(container)) is None:
                return
            elif (original := _cast_from(source)) is not None and original.type == container.type:
                container = original
            else:
                if position == _ALIGNED_POINTER and starts_at_its_pointer(source.type):
                    yield fx.View(self.res, source)
                return


@irdl_op_definition
class InsertValueOp(PureOp, interfaces.Repacking):
    name = "llvm.insertvalue"
    T: ClassVar = VarConstraint("T", base(StructType) | base(ArrayType))

    container = operand_def(T)
    value = operand_def(inferred)
    res = result_def(T)
    position = prop_def(_POSITIONS)

    FORMAT = "$value `,` $container `` $position attr-dict `:` type($container) ` `"

    def __init__(self, container: SSAValue, value: SSAValue, *position: int):
        super().__init__(
            operands=[container, value],
            result_types=[container.type],
            properties={"position": DenseArrayBase.from_list(i64, position)},
        )

    @classmethod
    def infer_types(cls, types: dict[str, Attribute], properties: Mapping[str, Attribute]) -> None:
        types["value"] = _member(types["container"], properties["position"])

    def verify_(self) -> None:
        require_types([self.value.type], [_member(self.container.type, self.position)], "its value")


_LANE = "$vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)"


@irdl_op_definition
class ExtractElementOp(PureOp):
    name = "llvm.extractelement"

    vector = operand_def(VectorType)
    position = operand_def(IntegerType)
    res = result_def(inferred)

    FORMAT = _LANE

    def __init__(self, vector: SSAValue, position: SSAValue):
        super().__init__(operands=[vector, position], result_types=[element_of(vector.type)])

    @classmethod
    def infer_types(cls, types: dict[str, Attribute], properties: Mapping[str, Attribute]) -> None:
        types["res"] = element_of(types["vector"])

    def verify_(self) -> None:
        require_types(self.result_types, [element_of(self.vector.type)], "its result")


@irdl_op_definition
class InsertElementOp(PureOp):
    name = "llvm.insertelement"
    T: ClassVar = VarConstraint("T", base(VectorType))

    vector = operand_def(T)
    value = operand_def(inferred)
    position = operand_def(IntegerType)
    res = result_def(T)

    FORMAT = f"$value `,` {_LANE}"

    def __init__(self, vector: SSAValue, value: SSAValue, position: SSAValue):
        super().__init__(operands=[vector, value, position], result_types=[vector.type])

    @classmethod
    def infer_types(cls, types: dict[str, Attribute], properties: Mapping[str, Attribute]) -> None:
        types["value"] = element_of(types["vector"])

    def verify_(self) -> None:
        require_types([self.value.type], [element_of(self.vector.type)], "its value")


def _shuffled(vector: Attribute, mask: Attribute) -> Attribute:
    return VectorType(element_of(vector), [len(cast(DenseArrayBase, mask))])


@irdl_op_definition
class ShuffleVectorOp(PureOp):
    """Picks elements out of `v1` followed by `v2`; -1 in the mask gives poison."""

    name = "llvm.shufflevector"
    T: ClassVar = VarConstraint("T", base(VectorType))

    v1 = operand_def(T)
    v2 = operand_def(T)
    res = result_def(inferred)
    mask = prop_def(DenseArrayBase.constr(i32))

    FORMAT = "$v1 `,` $v2 $mask attr-dict `:` type($v1) ` `"

    def __init__(self, v1: SSAValue, v2: SSAValue, mask: Sequence[int]):
        picks = DenseArrayBase.from_list(i32, mask)
        super().__init__(
            operands=[v1, v2], result_types=[_shuffled(v1.type, picks)], properties={"mask": picks}
        )

    @classmethod
    def infer_types(cls, types: dict[str, Attribute], properties: Mapping[str, Attribute]) -> None:
        types["res"] = _shuffled(types["v1"], properties["mask"])

    def verify_(self) -> None:
        require_types(self.result_types, [_shuffled(self.v1.type, self.mask)], "its result")
        choices = range(-1, 2 * vector_length(self.v1.type))
        require(all(i in choices for i in self.mask.get_values()), "picks an element out of range")
