"""Partitions: first as a mark on each op, and then as regions."""

from collections.abc import Iterator, Sequence
from typing import Self, cast

from xdsl.dialects.builtin import I32, DenseArrayBase
from xdsl.ir import Attribute, Operation, Region
from xdsl.irdl import (
    lazy_traits_def,
    prop_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, Pure

from ...ir import assembly
from ...ir import effects as fx
from ...ir.interfaces import exits
from ...ir.notes import Note
from ...ir.release import Clue, Release, Strength, is_since, since
from .._definitions.checks import require, require_types
from .._definitions.constraints import I32_ARRAY
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import i32_array
from ..tt.base import TritonOp


def partitions_of(op: Operation) -> tuple[int, ...]:
    """The partitions that `op` is marked for, each of which will get a copy of it."""
    mark = op.attributes.get("ttg.partition")
    is_marked = mark is not None and I32_ARRAY.verifies(mark)
    return cast(DenseArrayBase[I32], mark).get_values() if is_marked else ()


class HandshakeOp(TritonOp):
    """Waits for another partition, or signals one."""

    traits = traits_def(fx.Declared())

    def effects(self) -> Iterator[fx.Effect]:
        # Its mbarrier does not exist yet. Anything less would let an access move across it.
        yield fx.Unknown()


def _yielded(regions: Sequence[Region]) -> Sequence[Attribute]:
    ends = exits(regions[0]) if regions else ()
    return ends[0].operand_types if ends else ()


@irdl_op_definition
class WarpGroupOp(TritonOp, assembly.PartialCustomForm):
    """Runs its regions side by side. They use the values around them, and the first may yield."""

    name = "nvws.warp_group"

    num_warps = prop_def(I32_ARRAY, prop_name="numWarps")
    outputs = var_result_def()
    partition_regions = var_region_def()

    traits = traits_def(fx.Declared())

    def __init__(
        self,
        partition_regions: Sequence[Region],
        num_warps: Sequence[int],
        result_types: Sequence[Attribute] = (),
    ):
        super().__init__(
            result_types=[result_types],
            properties={"numWarps": i32_array(num_warps)},
            regions=[partition_regions],
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict_with_keyword()
        regions: list[Region] = []
        warps: list[int] = []
        while parser.parse_optional_keyword(f"partition{len(regions)}"):
            parser.parse_keyword("num_warps")
            with parser.in_parens():
                warps.append(parser.parse_integer())
            regions.append(parser.parse_region())
        if parser.parse_optional_punctuation("->"):
            types = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
            Note.TRITON_RELEASES.set(op := cls(regions, warps, types), str(Release.V3_9))
        else:
            op = cls(regions, warps, _yielded(regions))
        op.attributes |= {} if attributes is None else attributes.data
        return op

    def release_clues(self, strength: Strength) -> Iterator[Clue]:
        yield from super().release_clues(strength)
        if strength is Strength.PROOF and Note.TRITON_RELEASES.of(self) == str(Release.V3_9):
            yield Clue(since(Release.V3_9))

    def needs_generic_form(self) -> bool:
        """Before 3.9 the custom form lacks the result types, so Triton cannot read it back."""
        return bool(self.results) and not is_since(Release.V3_9, self)

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes, print_keyword=True)
        for index, warps in enumerate(self.num_warps.get_values()):
            printer.print_string(f"\npartition{index} num_warps({warps}) ")
            printer.print_region(self.regions[index], print_entry_block_args=False)
        if self.results:
            printer.print_string(" -> ")
            with printer.in_parens():
                printer.print_list(self.result_types, printer.print_attribute)

    def verify_(self) -> None:
        count = len(self.regions)
        require(
            len(self.num_warps) == count, f"needs a number of warps for each of {count} regions"
        )
        for index, region in enumerate(self.regions):
            is_plain = region.blocks and not region.blocks[0].args
            require(is_plain, f"partition {index} needs a block that has no arguments")
        if self.results:
            require_types(_yielded(self.regions), self.result_types, "what partition 0 yields")

    def effects(self) -> Iterator[fx.Effect]:
        warps = None, *self.num_warps.get_values()[1:]
        yield fx.Concurrent(list(map(fx.Partition, self.regions, warps)))


@irdl_op_definition
class WarpGroupYieldOp(TritonOp):
    """Ends the first partition, and gives the results of the `nvws.warp_group`."""

    name = "nvws.warp_group.yield"

    values = var_operand_def()

    traits = lazy_traits_def(lambda: (IsTerminator(), Pure(), HasParent(WarpGroupOp)))

    def __init__(self, *values: Value):
        super().__init__(operands=[values])

    assembly_format = "($values^)? attr-dict (`:` type($values)^)?"


@irdl_op_definition
class WarpGroupReturnOp(TritonOp):
    """Ends a partition of a `nvws.warp_group` that gives nothing."""

    name = "nvws.warp_group.return"

    traits = lazy_traits_def(lambda: (IsTerminator(), Pure(), HasParent(WarpGroupOp)))

    def __init__(self):
        super().__init__()

    assembly_format = "attr-dict"
