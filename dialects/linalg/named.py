"""Structured ops whose name says what the region computes."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.irdl import opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir import assembly
from .._definitions import syntax
from .._definitions.checks import require
from .._definitions.keywords import KeywordAttr
from .._definitions.lazy import irdl_attr_definition, irdl_op_definition
from .bodies import Body
from .structured import SegmentedOp, YieldOp, parse_clause, scalar_block

_CACHE = "linalg.memoized_indexing_maps"


@irdl_attr_definition
class TypeFnAttr(KeywordAttr):
    name = "linalg.type_fn"
    KEYWORDS = "cast_signed cast_unsigned"


class NamedOp(SegmentedOp, assembly.PartialCustomForm):
    """`indexing_maps = [...] {attributes} ins(...) outs(...) -> T`"""

    INPUTS: ClassVar[int] = 1
    cast = opt_prop_def(TypeFnAttr)
    indexing_maps = opt_prop_def(ArrayAttr)
    strides = opt_prop_def(Attribute)
    dilations = opt_prop_def(Attribute)

    @classmethod
    def compute(cls, body: Body) -> SSAValue:
        return body.convert(body.inputs[0])

    @classmethod
    def _implied_body(cls, operands: Sequence[SSAValue], cast: Attribute | None) -> Block:
        block = scalar_block(operands)
        is_unsigned = cast == TypeFnAttr("cast_unsigned") or "unsigned" in cls.name
        block.add_op(YieldOp(cls.compute(Body(block, is_unsigned))))
        return block

    def needs_generic_form(self) -> bool:
        """The custom form has no body, and would lose one that the name does not imply."""
        try:
            implied = self._implied_body(self.operands, self.cast)
        except ValueError:
            return True
        return not self.regions[0].block.is_structurally_equivalent(implied)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        entries: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("indexing_maps"):
            parser.parse_punctuation("=")
            entries["indexing_maps"] = parser.parse_attribute()
        entries |= parser.parse_optional_attr_dict()
        inputs, outputs = parse_clause(parser, "ins"), parse_clause(parser, "outs")
        entries |= parser.parse_optional_attr_dict()
        if (len(inputs), len(outputs)) != (cls.INPUTS, 1):
            parser.raise_error(f"expected {cls.INPUTS} input(s) and one output", start)
        try:
            block = cls._implied_body([*inputs, *outputs], entries.get("cast"))
        except ValueError as error:
            parser.raise_error(str(error), start)
        op = cls.build(
            operands=[inputs, outputs],
            result_types=[syntax.parse_arrow_types(parser)],
            regions=[Region(block)],
        )
        return syntax.with_attr_dict(op, entries)

    def print(self, printer: Printer) -> None:
        if self.indexing_maps is not None:
            printer.print_string(" indexing_maps = ")
            printer.print_attribute(self.indexing_maps)
        hidden = (_CACHE, "indexing_maps", "operandSegmentSizes")
        syntax.print_attr_dict(printer, self, self.properties, elided=hidden)
        self.print_operands(printer)
        syntax.print_arrow_types(printer, self.result_types)

    def verify_(self) -> None:
        counts = len(self.inputs), len(self.outputs)
        require(counts == (self.INPUTS, 1), f"it needs {self.INPUTS} input(s) and one output")
        super().verify_()


class _Product(NamedOp):
    INPUTS: ClassVar = 2

    @classmethod
    def compute(cls, body: Body) -> SSAValue:
        return body.apply("add", body.output, body.apply("mul", *map(body.convert, body.inputs)))


class _QuantizedProduct(NamedOp):
    """The last two inputs are the zero points of the first two."""

    INPUTS: ClassVar = 4

    @classmethod
    def compute(cls, body: Body) -> SSAValue:
        factors = [body.apply("sub", *map(body.convert, body.inputs[i::2])) for i in (0, 1)]
        return body.apply("add", body.output, body.apply("mul", *factors))


class _Pooling(NamedOp):
    """The second input gives only the window's shape."""

    INPUTS: ClassVar = 2

    @classmethod
    def compute(cls, body: Body) -> SSAValue:
        operation = cls.name.split("_")[2].replace("sum", "add")
        return body.apply(operation, body.output, body.convert(body.inputs[0]))


@irdl_op_definition
class CopyOp(NamedOp):
    name = "linalg.copy"


@irdl_op_definition
class FillOp(NamedOp):
    name = "linalg.fill"


@irdl_op_definition
class MatmulOp(_Product):
    name = "linalg.matmul"


@irdl_op_definition
class BatchMatmulOp(_Product):
    name = "linalg.batch_matmul"


@irdl_op_definition
class ContractOp(_Product):
    name = "linalg.contract"


# These differ only in their indexing maps, which follow from the name and are never written.
_FAMILIES: dict[type[NamedOp], str] = {
    _Product: """dot matvec vecmat batch_matvec batch_vecmat batch_reduce_matmul mmt4d batch_mmt4d
        conv_1d conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d conv_2d_nchw_fchw conv_2d_ngchw_fgchw
        conv_2d_ngchw_gfchw conv_2d_nhwc_fhwc conv_2d_nhwc_hwcf conv_2d_nhwgc_gfhwc conv_3d
        conv_3d_ncdhw_fcdhw conv_3d_ndhwc_dhwcf depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc
        depthwise_conv_1d_nwc_wcm depthwise_conv_2d_nchw_chw depthwise_conv_2d_nhwc_hwc
        depthwise_conv_2d_nhwc_hwcm depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwc
        depthwise_conv_3d_ndhwc_dhwcm""",
    _QuantizedProduct: """quantized_matmul quantized_batch_matmul conv_2d_nchw_fchw_q
        conv_2d_ngchw_gfchw_q conv_2d_nhwc_fhwc_q conv_2d_nhwc_hwcf_q conv_2d_nhwgc_gfhwc_q
        conv_3d_ndhwc_dhwcf_q depthwise_conv_2d_nhwc_hwc_q depthwise_conv_2d_nhwc_hwcm_q""",
    _Pooling: """pooling_nchw_max pooling_nchw_sum pooling_ncw_max pooling_ncw_sum
        pooling_ndhwc_max pooling_ndhwc_min pooling_ndhwc_sum pooling_nhwc_max
        pooling_nhwc_max_unsigned pooling_nhwc_min pooling_nhwc_min_unsigned pooling_nhwc_sum
        pooling_nwc_max pooling_nwc_max_unsigned pooling_nwc_min pooling_nwc_min_unsigned
        pooling_nwc_sum""",
}


def _define(family: type[NamedOp], name: str) -> type[NamedOp]:
    class_name = f"{name.title().replace('_', '')}Op"
    return irdl_op_definition(type(class_name, (family,), {"name": f"linalg.{name}"}))


OTHER_NAMED_OPS = {
    name: _define(family, name) for family, names in _FAMILIES.items() for name in names.split()
}
