"""The `llvm.intr` ops that GPU kernels use. The others are kept as text."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import ArrayAttr, BoolAttr, DenseArrayBase, StringAttr, i1, i32
from xdsl.ir import SSAValue
from xdsl.irdl import operand_def, opt_prop_def, prop_def, result_def, traits_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.types import element_of
from .._definitions import syntax
from .._definitions.checks import require, require_types
from .._definitions.formats import DeclaringOp, PureOp
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op
from .._definitions.text_ops import DeclaringTextOp
from .addresses import peers_of, space_of
from .arithmetic import INTEGERS, FastmathOp
from .types import PointerType

_CALL = "`(` operands `)` attr-dict `:` functional-type(operands, results)"


@irdl_op_definition
class AssumeOp(DeclaringOp, interfaces.Assumption):
    """Its bundles promise more: `["align"(%pointer, %bytes : !llvm.ptr, i64)]`."""

    name = "llvm.intr.assume"

    cond = operand_def(i1)
    op_bundle_operands = var_operand_def()
    op_bundle_sizes = prop_def(DenseArrayBase.constr(i32), DenseArrayBase.from_list(i32, []))
    op_bundle_tags = opt_prop_def(ArrayAttr[StringAttr])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def bundle() -> tuple[StringAttr, Sequence[SSAValue]]:
            tag = StringAttr(parser.parse_str_literal())
            with parser.in_parens():
                return tag, syntax.parse_typed_operands(parser)

        cond = parser.parse_unresolved_operand()
        bundles = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, bundle) or []
        parser.parse_punctuation(":")
        sizes = DenseArrayBase.from_list(i32, [len(values) for _, values in bundles])
        tags = ArrayAttr(tag for tag, _ in bundles) if bundles else None
        return cls.build(
            operands=[
                parser.resolve_operand(cond, parser.parse_type()),
                [value for _, values in bundles for value in values],
            ],
            properties={"op_bundle_sizes": sizes, "op_bundle_tags": tags},
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        syntax.print_values(printer, (self.cond,), " ")
        rest = iter(self.op_bundle_operands)
        sizes = self.op_bundle_sizes.get_values()
        for position, (tag, size) in enumerate(zip(self.op_bundle_tags or (), sizes, strict=True)):
            printer.print_string(", " if position else " [")
            printer.print_attribute(tag)
            with printer.in_parens():
                syntax.print_typed_values(printer, list(islice(rest, int(size))))
        printer.print_string(f"{']' * bool(sizes)} : i1")
        syntax.print_attr_dict(printer, self)

    def verify_(self) -> None:
        sizes = self.op_bundle_sizes.get_values()
        is_whole = sum(sizes) == len(self.op_bundle_operands) and min(sizes, default=0) >= 0
        is_tagged = len(sizes) == len(self.op_bundle_tags or ())
        require(is_whole and is_tagged, "needs a tag and a size for each bundle of its operands")


@irdl_op_definition
class TrapOp(DeclaringOp):
    name = "llvm.intr.trap"


class _ElementwiseOp(PureOp):
    ARITY: ClassVar[int] = 1

    args = var_operand_def()
    res = result_def()

    FORMAT = _CALL

    def verify_(self) -> None:
        require_types(self.operand_types, [self.res.type] * self.ARITY, "its operands")


class _FloatOp(_ElementwiseOp, FastmathOp):
    pass


def _intrinsic(class_name: str, base: type[_ElementwiseOp], arity: int) -> type[_ElementwiseOp]:
    name = f"llvm.intr.{class_name.lower()}"
    fields = {"__module__": __name__, "name": name, "ARITY": arity}
    cls = cast(type[_ElementwiseOp], type(f"{class_name}Op", (base,), fields))
    return irdl_op_definition(cls)


_FAMILIES = (
    (_FloatOp, 1, "FAbs Sqrt Exp Exp2 Log Log2 Log10 Sin Cos Floor Ceil Rint Round RoundEven"),
    (_FloatOp, 2, "MaxNum MinNum Maximum Minimum CopySign Pow"),
    (_FloatOp, 3, "FMA FMulAdd"),
    (_ElementwiseOp, 1, "CtPop BitReverse BSwap"),
    (_ElementwiseOp, 2, "SMax SMin UMax UMin"),
    (_ElementwiseOp, 3, "FShl FShr"),
)
globals().update(
    (f"{name}Op", _intrinsic(name, base, arity))
    for base, arity, names in _FAMILIES
    for name in names.split()
)


class _GenericOp(Op):
    """MLIR has no custom form for these."""

    operand = operand_def(INTEGERS)
    res = result_def(INTEGERS)

    traits = traits_def(Pure())


@irdl_op_definition
class AbsOp(_GenericOp):
    name = "llvm.intr.abs"

    is_int_min_poison = prop_def(BoolAttr)


@irdl_op_definition
class CountLeadingZerosOp(_GenericOp):
    name = "llvm.intr.ctlz"

    is_zero_poison = prop_def(BoolAttr)


@irdl_op_definition
class CountTrailingZerosOp(_GenericOp):
    name = "llvm.intr.cttz"

    is_zero_poison = prop_def(BoolAttr)


class _VectorOp(DeclaringTextOp):
    MNEMONICS: ClassVar = ("intr.vector.", "intr.stepvector")


class _MaskedAccessOp(DeclaringTextOp):
    MNEMONICS: ClassVar = ("intr.masked.",)

    def effects(self) -> Iterator[fx.Effect]:
        kind, position = (fx.Read, 0) if self.results else (fx.Write, 1)
        pointers = self.operands[position] if position < len(self.operands) else None
        if pointers is None or not isinstance(element_of(pointers.type), PointerType):
            yield fx.Unknown()
        else:
            yield kind(pointers, space_of(pointers), masked=True, peers=peers_of(pointers))


TEXT_OPS = (_VectorOp, _MaskedAccessOp)
