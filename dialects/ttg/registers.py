"""Ops on values in registers."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from xdsl.dialects.builtin import BoolAttr, StringAttr, UnitAttr, i32
from xdsl.ir import Attribute
from xdsl.irdl import (
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import Pure

from ...ir import effects as fx
from ...ir.release import Release, rules_of
from ...ir.types import element_of, shape_of
from ...layouts.linear import LinearLayout, NoLayout
from ...layouts.tiling import grid
from .._definitions.checks import require, require_same_element, require_same_shape
from .._definitions.constraints import I32_ATTR
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value, type_of
from .._definitions.values import i32_attr, is_set
from ..tt.base import TritonOp
from ..tt.clues import UsesScratch
from ..tt.constraints import FLOAT_TENSOR, TENSOR, VALUE, has_width, tensor_kind
from ..tt.elementwise import ForeignCodeOp
from ..tt.inference import require_shape
from ..tt.scratch import exchange, has_scratch
from ..tt.types import layout_of, tensor
from .memory import crosses_ctas
from .types import MemDescType


@lru_cache(maxsize=1024)
def _stays_within(source: LinearLayout, result: LinearLayout, level: str) -> bool:
    """Whether each lane, warp or block has the same elements, and at the same place in the tile."""
    moves = result.invert_and_compose(source)
    if isinstance(moves, NoLayout):
        return False
    column = list(moves.out_dims).index(level)
    return all(
        step[column] == sum(step) == 1 << bit if name == level else step[column] == 0
        for name, steps in moves.bases.items()
        for bit, step in enumerate(steps)
    )


def _has_copies(layout: LinearLayout) -> bool:
    return bool(layout.free_masks()["warp"])


@irdl_op_definition
class ConvertLayoutOp(TritonOp, UsesScratch):
    """The same tensor in another layout: by moves, by shuffles, or through shared memory."""

    name = "ttg.convert_layout"

    src = operand_def(TENSOR)
    force_warp_shuffle = opt_prop_def(UnitAttr)
    result = result_def(TENSOR)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, encoding: Attribute):
        source = type_of(src)
        result = tensor(shape_of(source), element_of(source), encoding)
        super().__init__(operands=[src], result_types=[result])

    assembly_format = "$src attr-dict `:` type($src) `->` type($result)"

    def verify_(self) -> None:
        require_same_shape((self.src.type, self.result.type))
        require_same_element(self.src.type, self.result.type)

    def effects(self) -> Iterator[fx.Effect]:
        source, result = layout_of(self.src.type), layout_of(self.result.type)
        if isinstance(source, NoLayout) or isinstance(result, NoLayout):
            yield from exchange(self, None)
        elif crosses_ctas(source, result):
            yield from exchange(self, fx.Scope.CLUSTER)
        elif not _stays_within(source, result, "warp"):
            is_sure = has_scratch(self) or not (self.force_warp_shuffle or _has_copies(source))
            yield from exchange(self, fx.Scope.GROUP if is_sure else None)
        elif has_scratch(self):
            # Warps that hold copies of an element share its bytes, so all of them must meet.
            share_bytes = _has_copies(source) or _has_copies(result)
            yield from exchange(self, fx.Scope.GROUP if share_bytes else fx.Scope.WARP)
        elif not _stays_within(source, result, "lane"):
            yield from exchange(self, fx.Scope.WARP)


@irdl_op_definition
class Fp4ToFpOp(TritonOp):
    """Unpacks pairs of 4-bit floats along `axis`, the low half of each byte first."""

    name = "ttg.fp4_to_fp"

    src = operand_def(tensor_kind("a tensor of i8", has_width(8)))
    axis = prop_def(I32_ATTR)
    result = result_def(FLOAT_TENSOR)

    traits = traits_def(Pure())

    def __init__(self, src: Value, axis: int, result_type: Attribute):
        super().__init__(
            operands=[src], result_types=[result_type], properties={"axis": i32_attr(axis)}
        )

    assembly_format = "$src attr-dict `:` type($src) `->` type($result)"

    def verify_(self) -> None:
        shape, axis = shape_of(self.src.type), self.axis.value.data
        require(0 <= axis < len(shape), f"the axis must be below the rank, {len(shape)}")
        doubled = (*shape[:axis], 2 * shape[axis], *shape[axis + 1 :])
        require_shape(self.result.type, doubled)
        packed, result = layout_of(self.src.type), layout_of(self.result.type)
        if not (isinstance(packed, NoLayout) or isinstance(result, NoLayout)):
            pair = grid("register", [1 + (dim == axis) for dim in range(len(shape))], [axis])
            expected = (pair * packed).without_broadcast("register")
            with rules_of(Release.V3_9, self):
                require(
                    expected.is_equivalent(result.without_broadcast("register")),
                    "the result's layout must be the source's, with each register split in two",
                )


@irdl_op_definition
class InlineAsmOp(ForeignCodeOp):
    """Runs inline assembly once in each thread, on all the elements that the thread holds."""

    name = "ttg.inline_asm"

    args = var_operand_def()
    asm_string = prop_def(StringAttr)
    constraints = prop_def(StringAttr)
    result = var_result_def(VALUE)

    def __init__(
        self,
        asm_string: str,
        constraints: str,
        args: Sequence[Value],
        result_types: Sequence[Attribute],
        *,
        pure: bool,
    ):
        super().__init__(
            operands=[args],
            result_types=[result_types],
            properties={
                "asm_string": StringAttr(asm_string),
                "constraints": StringAttr(constraints),
                "pure": BoolAttr.from_bool(pure),
            },
        )

    assembly_format = "$asm_string attr-dict ($args^)? `:` functional-type($args, $result)"

    def verify_(self) -> None:
        takes_buffer = any(isinstance(type, MemDescType) for type in self.operand_types)
        require(not (takes_buffer and is_set(self.pure)), "cannot be pure and take a buffer")


@irdl_op_definition
class WarpIdOp(TritonOp):
    """The number of the thread's warp."""

    name = "ttg.warp_id"

    omit_uniform_hint = opt_prop_def(UnitAttr, prop_name="omitUniformHint")
    result = result_def(i32)

    traits = traits_def(fx.Declared())

    def __init__(self):
        super().__init__(result_types=[i32])

    assembly_format = "attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Varies(self.result, fx.Id.WARP)
