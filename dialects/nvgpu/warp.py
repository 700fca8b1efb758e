"""Matrix loads and MMAs of one warp, and conversions of vectors."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    IntegerAttr,
    MemRefType,
    UnitAttr,
    VectorType,
    f32,
    i16,
    i32,
)
from xdsl.ir import Attribute
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.irdl.declarative_assembly_format import (
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir import effects as fx
from ...ir.types import element_of, is_float, shape_of
from .._definitions.attributes import print_fields
from .._definitions.checks import element_bits, require, require_rank, require_types
from .._definitions.constraints import integer_of, satisfying
from .._definitions.formats import DeclaringOp, PureOp, Stripped, carries
from .._definitions.lazy import irdl_op_definition
from .._definitions.llvm_releases import LlvmKeyword
from .._definitions.spellings import UnitSpelling
from .._definitions.values import FALSE, is_set, vector_length
from ..nvvm.attributes import FPRoundingModeAttr, SaturationModeAttr
from .copies import require_shared
from .mbarriers import INDEX
from .types import RcpRoundingModeAttr

_WARP_SIZE = 32
_ROW_BITS = 128
_MATRICES = "`(` $matrix_a `,` $matrix_b `,` $matrix_c `)`"
_MATRIX_TYPES = (
    "attr-dict `:` `(` type($matrix_a) `,` type($matrix_b) `,` type($matrix_c) `)` `->` type($res)"
)
_TF32_24 = "(`tf32Enabled` $tf32Enabled^)?"


@irdl_op_definition
class LdMatrixOp(DeclaringOp):
    name = "nvgpu.ldmatrix"

    src_memref = operand_def(MemRefType)
    indices = var_operand_def(INDEX)
    res = result_def(VectorType)
    transpose = prop_def(BoolAttr)
    num_tiles = prop_def(integer_of(i32), prop_name="numTiles")

    FORMAT = "$src_memref `[` $indices `]` attr-dict `:` type($src_memref) `->` type($res)"
    INHERENT_24 = "`numTiles` `=` $numTiles `transpose` `=` $transpose"

    def verify_(self) -> None:
        require_shared(self.src_memref.type, "its source")
        require_rank(self.src_memref.type, len(self.indices), "indices")
        require(element_bits(self.src_memref.type), "loads from integers or floats")
        bits = element_bits(self.res.type)
        require(0 < bits <= 32, "loads elements of at most 32 bits")
        require(bits == 16 or not is_set(self.transpose), "transposes only elements of 16 bits")
        shape = (self.num_tiles.value.data, 32 // bits)
        require(self.res.type.get_shape() == shape, f"gives a {shape[0]}x{shape[1]} vector")

    def effects(self) -> Iterator[fx.Effect]:
        count = max(1, _ROW_BITS // element_bits(self.src_memref.type))
        yield fx.Read(self.src_memref, indices=self.indices, count=count)
        yield fx.Varies(self.res)


class _MmaOp(PureOp):
    A_IS_HALVED: ClassVar[bool] = False

    mma_shape = prop_def(ArrayAttr[IntegerAttr], prop_name="mmaShape")
    tf32_enabled = opt_prop_def(UnitAttr, prop_name="tf32Enabled")

    def verify_(self) -> None:
        require(len(self.mma_shape) == 3, "needs an mmaShape of m, n and k")
        m, n, k = (size.value.data for size in self.mma_shape)
        a, b, c = self.operand_types[:3]
        require(element_of(a) == element_of(b), "needs A and B of one element type")
        require(element_of(a) == f32 or not is_set(self.tf32_enabled), "uses tf32 only for f32")
        require_types(self.result_types, [c], "its result")
        held = {"A": (a, m * k >> self.A_IS_HALVED), "B": (b, k * n), "C": (c, m * n)}
        for name, (fragment, elements) in held.items():
            require(
                len(shape_of(fragment)) == 2 and vector_length(fragment) * _WARP_SIZE == elements,
                f"needs a 2-D vector of {elements // _WARP_SIZE} elements for {name}",
            )


@irdl_op_definition
class MmaSyncOp(_MmaOp):
    name = "nvgpu.mma.sync"

    matrix_a = operand_def(VectorType)
    matrix_b = operand_def(VectorType)
    matrix_c = operand_def(VectorType)
    res = result_def(VectorType)

    FORMAT = f"{_MATRICES} {_MATRIX_TYPES}"
    INHERENT_24 = f"`mmaShape` `=` $mmaShape {_TF32_24}"


@irdl_op_definition
class MmaSparseSyncOp(_MmaOp):
    name = "nvgpu.mma.sp.sync"
    A_IS_HALVED = True

    matrix_a = operand_def(VectorType)
    matrix_b = operand_def(VectorType)
    matrix_c = operand_def(VectorType)
    sparse_metadata = operand_def(VectorType(i16, [2]))
    res = result_def(VectorType)
    sparsity_selector = prop_def(integer_of(i32), IntegerAttr(0, i32), prop_name="sparsitySelector")

    FORMAT = f"{_MATRICES} `metadata` `(` $sparse_metadata `)` {_MATRIX_TYPES}"
    INHERENT_24 = (
        f"`mmaShape` `=` $mmaShape (`sparsitySelector` `=` $sparsitySelector^)? {_TF32_24}"
    )

    def verify_(self) -> None:
        super().verify_()
        require(self.sparsity_selector.value.data in (0, 1), "needs a sparsity selector of 0 or 1")


# In the order in which they are printed, each with the value that goes without saying.
_MODES: Mapping[str, Attribute] = {
    "rounding": FPRoundingModeAttr("none"),
    "approx": FALSE,
    "ftz": FALSE,
    "rnd": FPRoundingModeAttr("rn"),
    "sat": SaturationModeAttr("satfinite"),
    "relu": FALSE,
}


@irdl_custom_directive
class Modes(CustomDirective):
    """LLVM 24's `<approx = true, ftz = true>`."""

    def parse(self, parser: Parser, state: ParsingState) -> None:
        def parse_mode() -> None:
            name = parser.parse_keyword_in(_MODES)
            parser.parse_punctuation("=")
            usual = _MODES[name]
            is_keyword = isinstance(usual, LlvmKeyword)
            state.properties[name] = (
                usual.parse_in_op(parser)
                if is_keyword
                else BoolAttr.from_bool(parser.parse_boolean())
            )

        parser.parse_optional_comma_separated_list(parser.Delimiter.ANGLE, parse_mode)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        modes = {
            name: value.data if isinstance(value, LlvmKeyword) else value
            for name, usual in _MODES.items()
            if (value := op.properties.get(name, usual)) != usual
        }
        if modes:
            state.print_whitespace(printer)
            print_fields(printer, **modes)


@irdl_op_definition
@carries("approx")
class RcpOp(PureOp):
    name = "nvgpu.rcp"
    T: ClassVar = VarConstraint("T", VectorType.constr(f32))

    input = operand_def(T)
    out = result_def(T)
    rounding = opt_prop_def()
    ftz = opt_prop_def()

    FORMAT = "$input `{` `rounding` `=` $rounding (`,` `ftz` $ftz^)? `}` attr-dict `:` type($out)"
    FORMAT_24 = "$input custom<Modes>() attr-dict `:` type($out)"
    SHOWN_24 = ("approx", "ftz", "rounding")
    SPELLINGS: ClassVar = {"rounding": Stripped(RcpRoundingModeAttr, 22), "ftz": UnitSpelling()}
    custom_directives = (Modes,)

    @property
    def release(self) -> int:
        return 22 if isinstance(self.rounding, RcpRoundingModeAttr) else 24

    def verify_(self) -> None:
        rounding = self.rounding
        is_approximate = is_set(self.properties.get("approx")) or (
            isinstance(rounding, RcpRoundingModeAttr) and rounding.data == "approx"
        )
        require(is_approximate and is_set(self.ftz), "supports only approx with ftz")


@carries("rnd relu")
class _ConversionOp(PureOp):
    """New in LLVM 24."""

    input = operand_def(satisfying("floats", lambda t: is_float(element_of(t))))
    out = result_def(satisfying("floats", lambda t: is_float(element_of(t))))

    FORMAT = "$input custom<Modes>() attr-dict `:` type($input) `to` type($out)"
    SHOWN_24 = ("rnd", "relu", "sat")
    custom_directives = (Modes,)

    def verify_(self) -> None:
        require(shape_of(self.input.type) == shape_of(self.out.type), "must keep its shape")


@irdl_op_definition
class ExtfOp(_ConversionOp):
    name = "nvgpu.extf"


@irdl_op_definition
@carries("sat")
class TruncfOp(_ConversionOp):
    name = "nvgpu.truncf"
