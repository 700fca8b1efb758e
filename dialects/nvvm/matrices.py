"""Matrix operations of one warp: `ldmatrix`, `stmatrix`, `mma.sync` and `wmma`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, cast

from xdsl.dialects.builtin import (
    DenseArrayBase,
    IntegerType,
    UnitAttr,
    VectorType,
    f16,
    f32,
    f64,
    i32,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import operand_def, opt_prop_def, prop_def, result_def, var_operand_def
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from ...ir import effects as fx
from .._definitions.attributes import parse_stripped
from .._definitions.checks import require
from .._definitions.constraints import integer_of
from .._definitions.formats import DeclaringOp, carries
from .._definitions.lazy import irdl_op_definition
from .._definitions.llvm_releases import LlvmKeyword
from .._definitions.syntax import print_inherent_dict, split_inherent
from ..llvm.addresses import access_through
from ..llvm.types import PointerType, StructType
from .attributes import (
    LdStMatrixEltTypeAttr,
    LdStMatrixShapeAttr,
    MMAB1OpAttr,
    MMAFragAttr,
    MMAIntOverflowAttr,
    MMAKindAttr,
    MMALayoutAttr,
    MMAShapeAttr,
    MMATypesAttr,
)
from .operands import SEGMENTS, SHARED

_ROW_BYTES = 16
_FRAGMENT_24 = "`layout` `=` $layout `,` `shape` `=` $shape `,` `element_type` `=` $eltType"


class _FragmentOp(DeclaringOp):
    layout = prop_def(MMALayoutAttr)
    shape = prop_def(LdStMatrixShapeAttr)
    elt_type = prop_def(LdStMatrixEltTypeAttr, prop_name="eltType")


@irdl_op_definition
class LdMatrixOp(_FragmentOp):
    name = "nvvm.ldmatrix"

    ptr = operand_def(SHARED)
    res = result_def()
    num = prop_def(integer_of(i32))

    FORMAT = "$ptr attr-dict `:` functional-type($ptr, $res)"
    INHERENT_24 = f"`,` `num` `=` $num `,` {_FRAGMENT_24}"

    def verify_(self) -> None:
        num, shape = self.num.value.data, self.shape.data
        require(shape in ((8, 8), (8, 16), (16, 16)), "loads 8x8, 8x16 or 16x16 matrices")
        require(
            (shape == (8, 8)) == (self.elt_type.data == "b16"),
            "loads b16 elements as 8x8 matrices, and no others",
        )
        registers = num * 2 if shape == (16, 16) else num
        require(registers in (1, 2, 4), "loads 1, 2 or 4 registers")
        expected = i32 if registers == 1 else StructType.of([i32] * registers)
        require(self.res.type == expected, f"gives {expected}")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.ptr, size=_ROW_BYTES)
        yield fx.Varies(self.res)


@irdl_op_definition
class StMatrixOp(_FragmentOp):
    name = "nvvm.stmatrix"

    ptr = operand_def(SHARED)
    sources = var_operand_def(i32)

    FORMAT = "$ptr `,` $sources attr-dict `:` type(operands)"
    INHERENT_24 = _FRAGMENT_24

    def verify_(self) -> None:
        require(len(self.sources) in (1, 2, 4), "stores 1, 2 or 4 registers")
        require(
            (self.shape.data, self.elt_type.data) in (((8, 8), "b16"), ((16, 8), "b8")),
            "stores 8x8 matrices of b16 or 16x8 matrices of b8",
        )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(self.ptr, size=_ROW_BYTES)


# How LLVM 24 names the properties of an MMA, in the order in which it prints them.
_MMA_CLAUSES: Mapping[str, tuple[str, type[Attribute]]] = {
    "shape": ("shape", MMAShapeAttr),
    "b1_op": ("b1Op", MMAB1OpAttr),
    "int_overflow": ("intOverflowBehavior", MMAIntOverflowAttr),
    "layout_a": ("layoutA", MMALayoutAttr),
    "layout_b": ("layoutB", MMALayoutAttr),
    "multiplicand_a_ptx_type": ("multiplicandAPtxType", MMATypesAttr),
    "multiplicand_b_ptx_type": ("multiplicandBPtxType", MMATypesAttr),
}


def _implied_ptx_type(register: Attribute) -> MMATypesAttr | None:
    if register == VectorType(f16, [2]) or register == f16:
        return MMATypesAttr("f16")
    return {f32: MMATypesAttr("tf32"), f64: MMATypesAttr("f64")}.get(cast(Any, register))


class _MmaOp(DeclaringOp):
    LISTS: ClassVar[tuple[str, ...]] = ("A", "B", "C")
    GAP: ClassVar[str] = ""

    res = result_def()
    shape = prop_def(MMAShapeAttr)
    int_overflow_behavior = opt_prop_def(MMAIntOverflowAttr, prop_name="intOverflowBehavior")
    multiplicand_a_ptx_type = opt_prop_def(MMATypesAttr, prop_name="multiplicandAPtxType")
    multiplicand_b_ptx_type = opt_prop_def(MMATypesAttr, prop_name="multiplicandBPtxType")

    irdl_options = SEGMENTS

    def _lists(self) -> list[Sequence[SSAValue]]:
        sizes = cast(DenseArrayBase[IntegerType], self.properties["operandSegmentSizes"])
        operands = iter(self.operands)
        return [[next(operands) for _ in range(size)] for size in sizes.get_values()]

    def verify_(self) -> None:
        for name, registers in zip(self.LISTS, self._lists(), strict=True):
            require(
                len({register.type for register in registers}) == 1,
                f"needs one or more registers of one type in {name}",
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        lists: list[list[UnresolvedOperand]] = []
        for name in cls.LISTS:
            parser.parse_keyword(name)
            lists.append(
                parser.parse_comma_separated_list(
                    parser.Delimiter.SQUARE, parser.parse_unresolved_operand
                )
            )
        clauses: dict[str, Attribute] = {}
        while keyword := parser.parse_optional_keyword_in(_MMA_CLAUSES):
            name, kind = _MMA_CLAUSES[keyword]
            parser.parse_punctuation("=")
            is_keyword = issubclass(kind, LlvmKeyword)
            clauses[name] = kind.parse_in_op(parser) if is_keyword else parse_stripped(parser, kind)
            parser.parse_optional_punctuation(",")
        properties, attributes = split_inherent(cls, parser.parse_optional_attr_dict())
        parser.parse_punctuation(":")
        signature = parser.parse_function_type()
        types = [*signature.inputs, i32, i32]
        if len(types) != 5 or len(signature.outputs) != 1:
            parser.raise_error("expected one type for each of A, B and C, and one result")
        implied = {
            f"multiplicand{m}PtxType": _implied_ptx_type(t)
            for m, t in zip("AB", types, strict=False)
        }
        op = cls.build(
            operands=[
                [parser.resolve_operand(operand, of_type) for operand in operands]
                for operands, of_type in zip(lists, types, strict=False)
            ],
            result_types=signature.outputs.data,
            properties={**implied, **properties, **clauses},
            attributes=attributes,
        )
        if clauses:
            op.spell_for(24)
        return op

    def print(self, printer: Printer) -> None:
        lists = self._lists()
        for name, registers in zip(self.LISTS, lists, strict=True):
            printer.print_string(f" {name}[")
            printer.print_list(registers, printer.print_ssa_value)
            printer.print_string(f"]{self.GAP}")
        elided = ["operandSegmentSizes"]
        for matrix, registers in zip("AB", lists, strict=False):
            name = f"multiplicand{matrix}PtxType"
            if self.properties.get(name) == _implied_ptx_type(registers[0].type):
                elided.append(name)
        if self.release == 24:
            clauses: list[str] = []
            for keyword, (name, _) in _MMA_CLAUSES.items():
                if name not in elided and (value := self.properties.get(name)) is not None:
                    spelled = (
                        value.data
                        if isinstance(value, LlvmKeyword)
                        else str(value).removeprefix("#nvvm.shape")
                    )
                    clauses.append(f"{keyword} = {spelled}")
                    elided.append(name)
            printer.print_string(f" {', '.join(clauses)}")
        print_inherent_dict(printer, self, elided)
        printer.print_string(" : ")
        printer.print_function_type([registers[0].type for registers in lists[:3]], [self.res.type])

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield fx.Varies(self.res)


@irdl_op_definition
@carries("convergent")
class MmaOp(_MmaOp):
    name = "nvvm.mma.sync"
    GAP: ClassVar[str] = " "

    operand_a = var_operand_def()
    operand_b = var_operand_def()
    operand_c = var_operand_def()
    b1_op = opt_prop_def(MMAB1OpAttr, prop_name="b1Op")
    layout_a = prop_def(MMALayoutAttr, prop_name="layoutA")
    layout_b = prop_def(MMALayoutAttr, prop_name="layoutB")


@irdl_op_definition
class MmaSpOp(_MmaOp):
    name = "nvvm.mma.sp.sync"
    LISTS: ClassVar[tuple[str, ...]] = ("A", "B", "C", "sparseMetadata", "selector")

    operand_a = var_operand_def()
    operand_b = var_operand_def()
    operand_c = var_operand_def()
    sparse_metadata = operand_def(i32)
    sparsity_selector = operand_def(i32)
    ordered_metadata = opt_prop_def(UnitAttr, prop_name="orderedMetadata")
    kind = opt_prop_def(MMAKindAttr)


_WMMA_24 = "`m` `=` $m `,` `n` `=` $n `,` `k` `=` $k"
_TILE_24 = "`layout` `=` $layout `,` `element_type` `=` $eltype"


class _WmmaOp(DeclaringOp):
    m = prop_def(integer_of(i32))
    n = prop_def(integer_of(i32))
    k = prop_def(integer_of(i32))


@irdl_op_definition
class WMMALoadOp(_WmmaOp):
    name = "nvvm.wmma.load"

    ptr = operand_def(PointerType)
    stride = operand_def(i32)
    res = result_def()
    layout = prop_def(MMALayoutAttr)
    eltype = prop_def(MMATypesAttr)
    frag = prop_def(MMAFragAttr)

    FORMAT = "$ptr `,` $stride attr-dict `:` functional-type($ptr, $res)"
    INHERENT_24 = f"`,` {_WMMA_24} `,` {_TILE_24} `,` `fragment` `=` $frag"

    def effects(self) -> Iterator[fx.Effect]:
        yield access_through(fx.Read, self.ptr, None)
        yield fx.Varies(self.res)


@irdl_op_definition
class WMMAStoreOp(_WmmaOp):
    name = "nvvm.wmma.store"

    ptr = operand_def(PointerType)
    args = var_operand_def()
    stride = operand_def(i32)
    layout = prop_def(MMALayoutAttr)
    eltype = prop_def(MMATypesAttr)

    FORMAT = "$ptr `,` $stride `,` $args attr-dict `:` type($ptr) `,` type($args)"
    INHERENT_24 = f"{_WMMA_24} `,` {_TILE_24}"

    def effects(self) -> Iterator[fx.Effect]:
        yield access_through(fx.Write, self.ptr, None)


@irdl_op_definition
class WMMAMmaOp(_WmmaOp):
    name = "nvvm.wmma.mma"

    args = var_operand_def()
    res = result_def(StructType)
    layout_a = prop_def(MMALayoutAttr, prop_name="layoutA")
    layout_b = prop_def(MMALayoutAttr, prop_name="layoutB")
    eltype_a = prop_def(MMATypesAttr, prop_name="eltypeA")
    eltype_b = prop_def(MMATypesAttr, prop_name="eltypeB")

    FORMAT = "$args attr-dict `:` functional-type($args, $res)"
    INHERENT_24 = (
        f"{_WMMA_24} `,` `layout_a` `=` $layoutA `,` `layout_b` `=` $layoutB"
        " `,` `element_type_a` `=` $eltypeA `,` `element_type_b` `=` $eltypeB"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield fx.Varies(self.res)
