"""Ops whose number of operand segments differs between releases, which IRDL cannot say."""

from collections.abc import Mapping, Sequence
from typing import Self

from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import prop_def, var_operand_def

from .checks import require
from .formats import DeclaringOp


class Segmented(DeclaringOp):
    arguments = var_operand_def()
    segment_sizes = prop_def(DenseArrayBase.constr(i32), prop_name="operandSegmentSizes")

    @classmethod
    def from_segments(
        cls,
        segments: Sequence[Sequence[SSAValue]],
        result_type: Attribute | None,
        properties: Mapping[str, Attribute | None],
        attributes: Mapping[str, Attribute],
        regions: Sequence[Region] = (),
    ) -> Self:
        sizes = DenseArrayBase.from_list(i32, [len(segment) for segment in segments])
        return cls.build(
            operands=[[value for segment in segments for value in segment]],
            result_types=[result_type],
            properties={**properties, "operandSegmentSizes": sizes},
            attributes=attributes,
            regions=regions,
        )

    def segments(self, first: int, count: int = 1) -> Sequence[SSAValue]:
        """The operands of `count` segments in a row."""
        sizes = self.segment_sizes.get_values()
        return self.arguments[sum(sizes[:first]) : sum(sizes[: first + count])]

    def verify_segments(self, *counts: int) -> None:
        sizes = self.segment_sizes.get_values()
        require(
            len(sizes) in counts and min(sizes) >= 0 and sum(sizes) == len(self.arguments),
            "has operand segments that do not match its operands",
        )
