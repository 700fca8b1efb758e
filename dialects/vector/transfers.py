"""Transfers between a vector and a window of a memref or tensor, and masking."""

from collections.abc import Iterator, Sequence
from typing import Self, cast

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    BoolAttr,
    IntegerAttr,
    MemRefType,
    TensorType,
    VectorType,
    i1,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_operand_def,
    opt_result_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect

from ...ir import assembly, interfaces, types
from ...ir import effects as fx
from ...ir.types import INDEX, shape_of
from .._definitions import syntax
from .._definitions.checks import require, require_rank, require_types, terminator_of
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op
from ..memref.spaces import space_of


def _default_map(base: Attribute, vector: Attribute) -> AffineMapAttr:
    """The map onto the last dimensions of `base`."""
    rank = len(shape_of(base))
    if rank == 0 and shape_of(vector) == (1,):
        return AffineMapAttr(AffineMap(0, 0, (AffineConstantExpr(0),)))
    moved = len(shape_of(vector)) - len(shape_of(types.element_of(base)))
    return AffineMapAttr(AffineMap(rank, 0, tuple(map(AffineDimExpr, range(rank - moved, rank)))))


def _mask_type(vector: VectorType, permutation: AffineMap) -> VectorType:
    """A mask has the vector's dimensions in the order of the base's, less the broadcast ones."""
    positions = sorted(
        (expression.position, position)
        for position, expression in enumerate(permutation.results[: len(vector.shape)])
        if isinstance(expression, AffineDimExpr)
    )
    if not positions:
        return VectorType(i1, [1])
    scalable = ArrayAttr(vector.scalable_dims.data[position] for _, position in positions)
    return VectorType(i1, [vector.shape.data[position] for _, position in positions], scalable)


class _Transfer(Op):
    permutation_map = prop_def(AffineMapAttr)
    in_bounds = prop_def(ArrayAttr[BoolAttr])
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())

    @staticmethod
    def plain_window(base: Attribute, vector: Attribute) -> dict[str, Attribute]:
        """The attributes of a transfer that is in bounds and permutes nothing."""
        in_bounds = ArrayAttr([IntegerAttr(1, i1)] * len(shape_of(vector)))
        return {"permutation_map": _default_map(base, vector), "in_bounds": in_bounds}

    @staticmethod
    def parse_tail(
        parser: Parser, vector_first: bool
    ) -> tuple[Attribute, VectorType, SSAValue | None, dict[str, Attribute]]:
        """`, %mask {...} : A, B` as the base's type, the vector's, the mask and the attributes."""
        mask: UnresolvedOperand | None = None
        if parser.parse_optional_punctuation(","):
            mask = parser.parse_unresolved_operand()
        entries = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        start = parser.pos
        pair = syntax.parse_types(parser)[:: -1 if vector_first else 1]
        if len(pair) != 2 or not types.is_vector(pair[1]):
            parser.raise_error("expected the types of the vector and of its base", start)
        base, vector = pair[0], cast(VectorType, pair[1])
        permutation = entries.setdefault("permutation_map", _default_map(base, vector))
        if not isinstance(permutation, AffineMapAttr):
            parser.raise_error("expected 'permutation_map' to be an affine map", start)
        unknown = [IntegerAttr(0, i1)] * len(permutation.data.results)
        entries.setdefault("in_bounds", ArrayAttr(unknown))
        if mask is None:
            return base, vector, None, entries
        value = parser.resolve_operand(mask, _mask_type(vector, permutation.data))
        return base, vector, value, entries

    def window(
        self,
        kind: type[fx.Access],
        base: SSAValue,
        indices: Sequence[SSAValue],
        vector: SSAValue,
        mask: SSAValue | None,
    ) -> fx.Access:
        extents = [1] * len(indices)
        for result, size in zip(
            self.permutation_map.data.results, shape_of(vector.type), strict=False
        ):
            if isinstance(result, AffineDimExpr):
                extents[result.position] = size
        if cast(VectorType, vector.type).get_num_scalable_dims():
            return kind(base, space_of(base.type))
        is_masked = mask is not None
        return kind(base, space_of(base.type), indices=indices, extents=extents, masked=is_masked)

    def print_attributes(self, printer: Printer, base: Attribute, vector: Attribute) -> None:
        shown = ["in_bounds"] if any(self.in_bounds) else []
        if self.permutation_map != _default_map(base, vector):
            shown.append("permutation_map")
        syntax.print_attr_dict(printer, self, shown)

    def verify_window(
        self, base: Attribute, indices: Sequence[SSAValue], vector: Attribute, mask: SSAValue | None
    ) -> None:
        permutation = self.permutation_map.data
        if mask is not None:
            wanted = _mask_type(cast(VectorType, vector), permutation)
            require_types((mask.type,), (wanted,), "the mask")
        require_rank(base, len(indices), "indices")
        require_rank(base, permutation.num_dims, "dimensions in the permutation map")
        require(
            len(self.in_bounds) == len(permutation.results),
            "it needs one 'in_bounds' entry for each result of the permutation map",
        )


@irdl_op_definition
class TransferReadOp(_Transfer):
    name = "vector.transfer_read"
    source = operand_def(MemRefType | TensorType)
    indices = var_operand_def(INDEX)
    padding = operand_def()
    mask = opt_operand_def(VectorType)
    result = result_def(VectorType)

    def __init__(
        self, source: SSAValue, indices: Sequence[SSAValue], padding: SSAValue, type_: Attribute
    ):
        super().__init__(
            operands=[source, indices, padding, None],
            result_types=[type_],
            properties=self.plain_window(source.type, type_),
        )

    def effects(self) -> Iterator[fx.Effect]:
        if types.is_memref(self.source.type):
            yield self.window(fx.Read, self.source, self.indices, self.results[0], self.mask)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        indices = syntax.parse_operands_in(parser, parser.Delimiter.SQUARE, INDEX)
        parser.parse_punctuation(",")
        padding = parser.parse_unresolved_operand()
        base, vector, mask, entries = cls.parse_tail(parser, vector_first=False)
        operands = [
            parser.resolve_operand(source, base),
            indices,
            parser.resolve_operand(padding, types.element_of(base)),
            mask,
        ]
        return syntax.with_attr_dict(cls.build(operands=operands, result_types=[vector]), entries)

    def print(self, printer: Printer) -> None:
        syntax.print_values(printer, (self.source,), " ")
        syntax.print_values(printer, self.indices, "[", "], ")
        syntax.print_values(printer, self.operands[1 + len(self.indices) :])
        self.print_attributes(printer, self.source.type, self.result.type)
        syntax.print_types(printer, (self.source.type, self.result.type), " : ")

    def verify_(self) -> None:
        self.verify_window(self.source.type, self.indices, self.result.type, self.mask)
        element = types.element_of(self.source.type)
        require_types((self.padding.type,), (element,), "the padding")


@irdl_op_definition
class TransferWriteOp(_Transfer):
    name = "vector.transfer_write"
    vector = operand_def(VectorType)
    source = operand_def(MemRefType | TensorType)
    indices = var_operand_def(INDEX)
    mask = opt_operand_def(VectorType)
    result = opt_result_def(TensorType)

    def __init__(self, vector: SSAValue, dest: SSAValue, indices: Sequence[SSAValue]):
        super().__init__(
            operands=[vector, dest, indices, None],
            result_types=[dest.type if types.is_tensor(dest.type) else None],
            properties=self.plain_window(dest.type, vector.type),
        )

    def effects(self) -> Iterator[fx.Effect]:
        if types.is_memref(self.source.type):
            yield self.window(fx.Write, self.source, self.indices, self.vector, self.mask)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        source = parser.parse_unresolved_operand()
        indices = syntax.parse_operands_in(parser, parser.Delimiter.SQUARE, INDEX)
        base, vector, mask, entries = cls.parse_tail(parser, vector_first=True)
        pair = parser.resolve_operands([value, source], [vector, base], parser.pos)
        result = base if types.is_tensor(base) else None
        op = cls.build(operands=[*pair, indices, mask], result_types=[result])
        return syntax.with_attr_dict(op, entries)

    def print(self, printer: Printer) -> None:
        syntax.print_values(printer, (self.vector, self.source), " ")
        syntax.print_values(printer, self.indices, "[", "]")
        if self.mask is not None:
            syntax.print_values(printer, (self.mask,), ", ")
        self.print_attributes(printer, self.source.type, self.vector.type)
        syntax.print_types(printer, (self.vector.type, self.source.type), " : ")

    def verify_(self) -> None:
        self.verify_window(self.source.type, self.indices, self.vector.type, self.mask)
        updated = [self.source.type] if types.is_tensor(self.source.type) else []
        require_types(self.result_types, updated, "the results")


@irdl_op_definition
class YieldOp(syntax.YieldLike):
    name = "vector.yield"
    arguments = var_operand_def()
    traits = traits_def(IsTerminator(), Pure())


@irdl_op_definition
class MaskOp(Op, interfaces.Masking, assembly.PartialCustomForm):
    """Runs the one op in its region on the lanes where `mask` holds."""

    name = "vector.mask"
    mask = operand_def(VectorType)
    passthru = opt_operand_def()
    res = var_result_def()
    mask_region = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        operands = syntax.parse_operands(parser)
        region = parser.parse_region(())
        block = cast(Block, region.last_block)
        if not isinstance(block.last_op, YieldOp):
            block.add_op(YieldOp(*(block.last_op.results if block.last_op else ())))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        mask = parser.parse_type()
        results = syntax.parse_arrow_types(parser)
        values = parser.resolve_operands(operands, [mask, *results][: len(operands)], start)
        return cls.create(
            operands=values, result_types=results, regions=[region], attributes=attributes
        )

    def print(self, printer: Printer) -> None:
        syntax.print_values(printer, self.operands, " ", " { ")
        # The masked op's results are the yielded ones, so the custom form does not name them.
        masked = cast(Operation, self.mask_region.block.first_op)
        printer.print_string(masked.name)
        masked.print(printer)
        printer.print_string(" }")
        syntax.print_attr_dict(printer, self)
        syntax.print_types(printer, (self.mask.type,), " : ")
        syntax.print_arrow_types(printer, self.result_types)

    def needs_generic_form(self) -> bool:
        masked = self.mask_region.block.first_op
        return masked is None or type(masked).print is Operation.print

    def verify_(self) -> None:
        block = self.mask_region.block
        yielded = terminator_of(block, YieldOp).operands
        require_types([value.type for value in yielded], self.result_types, "the yields")
        first, *rest = block.ops
        masks_one = len(rest) == 1 and tuple(yielded) == tuple(first.results)
        require(masks_one or not rest, "it must hold one op, and yield that op's results")
