"""Numbers, `dense<...>` and `array<...>`, read to the exact bits."""

from math import prod
from typing import NamedTuple, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    BytesAttr,
    ComplexType,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    FloatData,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    StringAttr,
    TensorType,
    VectorType,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from . import floats, limits
from .source import Source
from .token_parser import TokenParser
from .verbatim import VerbatimAttr, VerbatimType

# xDSL stores every element of a splat. Past these sizes one is kept as text.
_LARGEST_SPLAT = 8 << 20
_ALL_SPLATS = 128 << 20

Scalar = IntegerType | IndexType | AnyFloat


class _Literal(NamedTuple):
    """A number, boolean or string whose type is not known yet."""

    kind: Kind
    text: str
    negative: bool
    position: int


def _is_packable(type: Attribute) -> bool:
    return 0 < getattr(type, "bitwidth", 64) <= 64 and isinstance(type, Scalar)


class LiteralParser(TokenParser):
    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source)
        self._splat_bytes = 0

    def _parse_literal(self) -> _Literal:
        position = self.pos
        negative = self.parse_optional_characters("-") is not None
        token = self._state.current_token
        is_number = token.kind is Kind.INTEGER_LIT or token.kind is Kind.FLOAT_LIT
        is_other = token.text in ("true", "false") or token.kind is Kind.STRING_LIT
        if not is_number and (negative or not is_other):
            self.raise_error("expected a number")
        self._consume_token()
        return _Literal(token.kind, token.text, negative, position)

    def _integer(self, literal: _Literal, type: IntegerType | IndexType) -> int:
        if literal.kind is Kind.BARE_IDENT and getattr(type, "bitwidth", 64) == 1:
            value = int(literal.text == "true")
        elif literal.kind is Kind.INTEGER_LIT:
            value = int(literal.text, 16 if "x" in literal.text else 10)
        else:
            self.raise_error(f"expected an integer for the type {type}", literal.position)
        ranged = i64 if isinstance(type, IndexType) else type
        normalized = ranged.normalized_value(-value if literal.negative else value)
        if normalized is None:
            self.raise_error(f"this integer is out of range for the type {type}", literal.position)
        return normalized

    def _float_bits(self, literal: _Literal, type: AnyFloat) -> int:
        if literal.kind is not Kind.FLOAT_LIT and literal.kind is not Kind.INTEGER_LIT:
            self.raise_error(f"expected a number for the type {type}", literal.position)
        if "x" not in literal.text:
            return floats.to_bits(float("-" * literal.negative + literal.text), type)
        bits = int(literal.text, 16)
        if literal.negative or bits.bit_length() > type.bitwidth:
            self.raise_error(f"these are not the bits of an {type}", literal.position)
        return bits

    def _pack(self, literals: list[_Literal], type: Scalar) -> bytes:
        if isinstance(type, IntegerType | IndexType):
            return type.pack([self._integer(literal, type) for literal in literals])
        size = type.compile_time_size
        return b"".join(self._float_bits(each, type).to_bytes(size, "little") for each in literals)

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        token = self._state.current_token
        if token.text in ("true", "false"):
            return IntegerAttr(int(self._consume_token().text == "true"), i1)
        if token.kind not in (Kind.INTEGER_LIT, Kind.FLOAT_LIT, Kind.MINUS):
            return None
        literal = self._parse_literal()
        type = f64 if literal.kind is Kind.FLOAT_LIT else i64
        if self.parse_optional_characters(":"):
            type = self.parse_type()
        if isinstance(type, IntegerType | IndexType):
            type = cast(IntegerType | IndexType, type)
            return IntegerAttr(self._integer(literal, type), type)
        if not isinstance(type, AnyFloat | VerbatimType):
            self.raise_error(f"a number cannot have the type {type}", literal.position)
        if isinstance(type, VerbatimType) or not _is_packable(type):
            text = StringAttr("-" * literal.negative + literal.text)
            return cast(FloatAttr, VerbatimAttr(text, type))
        value = floats.from_bits(self._float_bits(literal, type), type)
        return FloatAttr[AnyFloat].new((FloatData(value), type))

    def _parse_builtin_densearray_attr(self) -> DenseArrayBase:
        self.parse_characters("<", " in a dense array")
        position = self.pos
        type = self.parse_type()
        if isinstance(type, IndexType) or not _is_packable(type):
            self.raise_error("an array holds integers or floats of up to 64 bits", position)
        type = cast(IntegerType | AnyFloat, type)
        literals: list[_Literal] = []
        if self.parse_optional_characters(":"):
            literals = self.parse_comma_separated_list(self.Delimiter.NONE, self._parse_literal)
        self.parse_characters(">", " in a dense array")
        return DenseArrayBase(type, BytesAttr(self._pack(literals, type)))

    def _parse_elements(self, literals: list[_Literal], rank: int = 0) -> tuple[int, ...]:
        """Append the elements of a nested list, or a lone one, and return their shape."""
        if self.parse_optional_characters("("):
            literals.append(self._parse_literal())
            self.parse_characters(",", " in a complex number")
            literals.append(self._parse_literal())
            self.parse_characters(")", " after a complex number")
            return ()
        if self._state.current_token.kind is not Kind.L_SQUARE:
            literals.append(self._parse_literal())
            return ()
        if rank == limits.RANK:
            self.raise_error(f"this literal has more than the limit of {limits.RANK} dimensions")
        position = self.pos
        shapes = self.parse_comma_separated_list(
            self.Delimiter.SQUARE, lambda: self._parse_elements(literals, rank + 1)
        )
        if len(set(shapes)) > 1:
            self.raise_error("the rows of this literal differ in shape", position)
        return (len(shapes), *(shapes[0] if shapes else ()))

    def parse_dense_int_or_fp_elements_attr(
        self, type: Attribute | None
    ) -> DenseIntOrFPElementsAttr:
        start = self.pos
        self.parse_characters("<", " after 'dense'")
        literals: list[_Literal] = []
        shape = () if self._state.current_token.text == ">" else self._parse_elements(literals)
        end = self.pos + 1
        self.parse_characters(">", " after the elements")
        if type is None:
            self.parse_characters(":", " and a type after the elements")
            type = self.parse_type()
        if not isinstance(type, TensorType | VectorType | MemRefType):
            self.raise_error("elements need a tensor, vector or memref type", start)
        type = cast(TensorType[Attribute], type)
        if DYNAMIC_INDEX in type.get_shape():
            self.raise_error("elements need a type with a static shape", start)
        if shape and shape != type.get_shape():
            message = f"the elements have the shape {list(shape)}, but their type is {type}"
            self.raise_error(message, start)
        data = self._element_bytes(literals, type, start)
        if data is None:
            text = StringAttr(f"dense{self.text[start:end]}")
            return cast(DenseIntOrFPElementsAttr, VerbatimAttr(text, type))
        return DenseIntOrFPElementsAttr(cast(TensorType[Scalar], type), BytesAttr(data))

    def _element_bytes(
        self, literals: list[_Literal], type: TensorType[Attribute], position: int
    ) -> bytes | None:
        """None where xDSL cannot hold the elements."""
        element, parts = type.element_type, 1
        if isinstance(element, ComplexType):
            element, parts = cast(ComplexType, element).element_type, 2
        if not _is_packable(element):
            return None
        element = cast(Scalar, element)
        size, count = element.compile_time_size * parts, prod(type.get_shape())
        if len(literals) == 1 and literals[0].kind is Kind.STRING_LIT:
            if getattr(element, "bitwidth", 64) != 8 * element.compile_time_size:
                return None  # MLIR's releases pack such elements differently.
            data = self._hex_bytes(literals[0])
        else:
            data = self._pack(literals, element)
        if len(data) == size * count:
            return data
        if len(data) != size:
            self.raise_error(f"expected {count} elements of {type.element_type}", position)
        if size * count > min(_LARGEST_SPLAT, _ALL_SPLATS - self._splat_bytes):
            return None
        self._splat_bytes += size * count
        return data * count

    def _hex_bytes(self, literal: _Literal) -> bytes:
        try:
            if literal.text.startswith('"0x'):
                return bytes.fromhex(literal.text[3:-1])
        except ValueError:
            pass
        self.raise_error('expected hexadecimal bytes, as in "0x00FF"', literal.position)
