"""The program's place in the grid, and what it tells the world outside."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import BoolAttr, StringAttr, i32
from xdsl.irdl import operand_def, prop_def, result_def, traits_def, var_operand_def
from xdsl.traits import Pure

from ...ir import effects as fx
from ...ir import interfaces
from .._definitions.constraints import I32_ARRAY
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import i32_array
from .base import TritonOp
from .constraints import BOOLEANS, VALUE
from .enums import ProgramDim


class GridQueryOp(TritonOp, interfaces.LaunchQuery):
    axis = prop_def(Case(ProgramDim))
    result = result_def(i32)

    traits = traits_def(Pure())

    def __init__(self, axis: ProgramDim):
        super().__init__(result_types=[i32], properties={"axis": axis.attribute})

    assembly_format = "custom<Enum>($axis) attr-dict `:` type($result)"

    @property
    def grid_axis(self) -> int:
        return self.axis.value.data


@irdl_op_definition
class GetProgramIdOp(GridQueryOp):
    """This program's index along an axis of the grid."""

    name = "tt.get_program_id"
    QUANTITY: ClassVar = interfaces.Quantity.PROGRAM_ID


@irdl_op_definition
class GetNumProgramsOp(GridQueryOp):
    """The size of the grid along an axis."""

    name = "tt.get_num_programs"
    QUANTITY: ClassVar = interfaces.Quantity.GRID_SIZE


class GridDependencyOp(TritonOp):
    traits = traits_def(fx.Declared())

    def __init__(self):
        super().__init__()

    assembly_format = "attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()


@irdl_op_definition
class GridDependencyWaitOp(GridDependencyOp):
    """Waits until the kernels that this one depends on have finished."""

    name = "tt.grid_dependency_wait"


@irdl_op_definition
class GridDependencyLaunchDependentsOp(GridDependencyOp):
    """Lets the kernels that depend on this one start."""

    name = "tt.grid_dependency_launch_dependents"


@irdl_op_definition
class PrintOp(TritonOp):
    """Prints values from the device."""

    name = "tt.print"

    args = var_operand_def(VALUE)
    prefix = prop_def(StringAttr)
    hex = prop_def(BoolAttr)
    is_signed = prop_def(I32_ARRAY, prop_name="isSigned")

    traits = traits_def(fx.Declared())

    def __init__(
        self, prefix: str, args: Sequence[Value], is_signed: Sequence[bool], *, hex: bool = False
    ):
        super().__init__(
            operands=[args],
            properties={
                "prefix": StringAttr(prefix),
                "hex": BoolAttr.from_bool(hex),
                "isSigned": i32_array(map(int, is_signed)),
            },
        )

    assembly_format = "$prefix attr-dict (`:` $args^ `:` type($args))?"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()


@irdl_op_definition
class AssertOp(TritonOp):
    """Stops the kernel with `message` unless `condition` holds everywhere."""

    name = "tt.assert"

    condition = operand_def(BOOLEANS)
    message = prop_def(StringAttr)

    traits = traits_def(fx.Declared())

    def __init__(self, condition: Value, message: str):
        super().__init__(operands=[condition], properties={"message": StringAttr(message)})

    assembly_format = "$condition `,` $message attr-dict `:` type($condition)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
