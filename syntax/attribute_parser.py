"""Attributes and types. Most of a dump's types repeat, so each spelling is parsed only once."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseResourceAttr,
    FunctionType,
    IndexType,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    ShapedType,
    StringAttr,
    UnrankedMemRefType,
    UnregisteredAttr,
    VectorType,
)
from xdsl.ir import Attribute, SSAValue, TypeAttribute
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.parser import UnresolvedOperand
from xdsl.utils.exceptions import DiagnosticException
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from . import limits
from .affine import FaithfulAffineParser
from .alias_parser import AliasParser
from .lexer import unescape
from .source import Source
from .verbatim import VerbatimAttr, VerbatimType

_A = TypeVar("_A", bound=Attribute)


def _angled(depth: int) -> str:
    inner = f"|{_angled(depth - 1)}" if depth else ""
    return rf'<(?:[^<>"\n-]++|->?{inner})*+>'


# A guess at where a type or attribute ends. It is trusted only once the parser has agreed.
_TYPE = re.compile(rf"!?[\w$.-]++(?:{_angled(3)})?+(?!\s*+<)")
_ATTRIBUTE = re.compile(
    rf"(?:#?[\w$.+-]++(?:{_angled(3)})?+)(?: : !?[\w$.]++(?:{_angled(3)})?+)?+"
    rf"(?=[,)>\]}}]| loc\(|\n\s*+[%}}#])"
)
_STATIC_SHAPE = re.compile(r"[1-9][0-9]{0,8}(?:x[1-9][0-9]{0,8}){0,7}+(?=x[a-z!])")
_TOO_MANY_DIMENSIONS = re.compile(rf"(?:\[?\s*+(?:\d++|\?)\s*+\]?\s*+x\s*+){{{limits.RANK + 1}}}")
_TYPE_FIRST = re.compile(r"<\s*+(?:tensor|vector|memref)<")
_NEWER_THAN_XDSL = ("token", "f8E5M3FNU")


class _Memo(NamedTuple):
    value: Any
    expansion: int
    depth: int


class AttributeParser(AliasParser):
    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source)
        self._types: dict[str, _Memo] = {}
        self._attributes: dict[str, _Memo] = {}
        self._spellings: dict[int, str] = {}
        """By the `id` of what the two hold."""

    def parse_optional_type(self) -> TypeAttribute | None:
        return self._memoised(_TYPE, self._types, super().parse_optional_type)

    def parse_optional_attribute(self) -> Attribute | None:
        return self._memoised(_ATTRIBUTE, self._attributes, super().parse_optional_attribute)

    def _memoised(
        self, extent: re.Pattern[str], memos: dict[str, _Memo], parse: Callable[[], _A | None]
    ) -> _A | None:
        start = self._state.current_token.start
        if not self._depth:
            self._expansion = 0
        spelling = extent.match(self.text, start)
        if spelling is not None and (memo := memos.get(spelling[0])) is not None:
            if self._depth:
                self._nested_expansion(memo.expansion, memo.depth)
            self._jump(spelling.end())
            return memo.value
        expansion, deepest = self._expansion, self._deepest
        self._deepest = self._depth
        try:
            value = self._nested(parse)
        except DiagnosticException as error:
            self.raise_error(str(error), start)
        if value is not None:
            self.surroundings.inline[id(value)] = value
            if spelling is not None and self._lexer.skip_space(spelling.end()) == self.pos:
                depth = self._deepest - self._depth
                memos[spelling[0]] = _Memo(value, self._expansion - expansion, depth)
                self._spellings[id(value)] = spelling[0]
        self._deepest = max(self._deepest, deepest)
        return value

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: bool) -> Any:
        name = ("!" if is_type else "#") + attr_or_dialect_name
        token = self._state.current_token
        start = self.text.rfind(name, 0, token.start)
        if "." in name:
            lookup = self.ctx.get_optional_type if is_type else self.ctx.get_optional_attr
            if (definition := lookup(name[1:])) is None:
                kind = "type" if is_type else "attribute"
                self.raise_error(f"unknown {kind} '{name}'{self._hint(name[1:])}", start)
            # xDSL would drop the empty brackets.
            is_verbatim = (
                self.text.startswith("<>", token.start) and UnregisteredAttr in definition.__mro__
            )
        elif token.text != "<":
            return self._use_alias(name, start)
        else:
            is_verbatim = self._is_free_form(name[1:], token.end)
        if is_verbatim:
            text = StringAttr(f"{name}<{self._parse_dialect_symbol_body()}>")
            return VerbatimType(text) if is_type else VerbatimAttr(text, NoneAttr())
        return super()._parse_extended_type_or_attribute(name[1:], cast(Any, is_type))

    def _hint(self, name: str) -> str:
        known = self.ctx.get_optional_dialect(name.partition(".")[0]) is not None
        return "" if known else ": --allow-unregistered-dialect keeps it as it is"

    def _is_free_form(self, dialect: str, body: int) -> bool:
        """Whether this is `#dialect<...>` of an unregistered dialect, with no name to start it."""
        body = self._lexer.skip_space(body)
        first = self.text[body : body + 1]
        definition = None if first.isalpha() else self.ctx.get_optional_attr(f"{dialect}.")
        return definition is not None and issubclass(definition, UnregisteredAttr)

    def _parse_attribute_entry(self) -> tuple[str, Attribute]:
        name, value = super()._parse_attribute_entry()
        return name, self._with_trailing_type(value)

    def _parse_optional_array_attr(self) -> ArrayAttr | None:
        items = self.parse_optional_comma_separated_list(
            self.Delimiter.SQUARE, lambda: self._with_trailing_type(self.parse_attribute())
        )
        return None if items is None else ArrayAttr(items)

    def _parse_optional_builtin_attr(self) -> Attribute | None:
        token = self._state.current_token
        if token.kind is Kind.L_SQUARE:
            return self._parse_optional_array_attr()
        if token.text == "sparse":
            self._consume_token()
            text = StringAttr(f"sparse<{self._parse_angled_text()}>")
            return VerbatimAttr(text, self._parse_attribute_type())
        if token.text == "distinct":
            self._consume_token()
            with self.in_square_brackets():
                number = self.parse_integer(False, False)
            text = StringAttr(f"distinct[{number}]<{self._parse_angled_text()}>")
            return VerbatimAttr(text, NoneAttr())
        return super()._parse_optional_builtin_attr()

    def _parse_builtin_dense_attr(self) -> Any:
        if _TYPE_FIRST.match(self.text, self.pos):
            return VerbatimAttr(StringAttr(f"dense<{self._parse_angled_text()}>"), NoneAttr())
        return super()._parse_builtin_dense_attr()

    def parse_function_type(self) -> FunctionType:
        position = self.pos
        type = self.parse_optional_function_type() or self.parse_optional_type()
        if not isinstance(type, FunctionType):
            self.raise_error("expected a function type", position)
        return type

    def _parse_angled_text(self) -> str:
        if self._state.current_token.text != "<":
            self.raise_error("expected '<'")
        return self._parse_dialect_symbol_body()

    def _parse_builtin_dense_resource_attr(self) -> DenseResourceAttr:
        # xDSL would enter the handle in a table that all contexts share.
        with self.in_angle_brackets():
            handle = self.parse_identifier_or_str_literal()
        position = self.pos
        type = self._parse_attribute_type()
        if not isinstance(type, ShapedType):
            self.raise_error("a resource needs a shaped type", position)
        return DenseResourceAttr.from_params(handle, type)

    def parse_optional_symbol_name(self) -> StringAttr | None:
        if (token := self._parse_optional_token(Kind.AT_IDENT)) is None:
            return None
        return StringAttr(unescape(token.text[1:]) if token.text[1] == '"' else token.text[1:])

    def _parse_optional_integer_or_float_type(self) -> TypeAttribute | None:
        if self._state.current_token.text in _NEWER_THAN_XDSL:
            return VerbatimType(StringAttr(self._consume_token().text))
        integer = self._builtin_integer_type_regex.match(self._state.current_token.text)
        if integer and (len(integer[1]) > 9 or int(integer[1]) > limits.INTEGER_WIDTH):
            self.raise_error(f"this type is wider than the limit of {limits.INTEGER_WIDTH} bits")
        return super()._parse_optional_integer_or_float_type()

    def parse_shape_dimension(self, allow_dynamic: bool = True) -> int:
        position = self.pos
        size = super().parse_shape_dimension(allow_dynamic)
        if size >= 1 << 63:
            self.raise_error("this dimension does not fit in 64 bits", position)
        return size

    def parse_dimension_list(self) -> list[int]:
        if (static := _STATIC_SHAPE.match(self.text, self.pos)) is not None:
            self._jump(static.end())
            return [int(size) for size in static[0].split("x")]
        self._check_rank()
        # As xDSL's, which loses its place in `4 x 4 x f32`. A final `x` is left for the caller.
        sizes: list[int] = []
        delimiter = self.pos
        while self._state.current_token.kind in (Kind.INTEGER_LIT, Kind.QUESTION):
            sizes.append(self.parse_shape_dimension())
            delimiter = self.pos
            if self._parse_optional_shape_delimiter() is None:
                break
        self._jump(delimiter)
        return sizes

    def _parse_vector_attrs(self) -> VectorType:
        self._check_rank()
        return super()._parse_vector_attrs()

    def _parse_memref_attrs(self) -> MemRefType | UnrankedMemRefType:
        """To MLIR, the identity layout and memory space 0 are the same as none."""
        type = super()._parse_memref_attrs()
        if not isinstance(type, MemRefType):
            return type
        layout, space = type.layout, type.memory_space
        if isinstance(layout, AffineMapAttr) and layout.data == AffineMap.identity(len(type.shape)):
            layout = NoneAttr()
        if isinstance(space, IntegerAttr) and not space.value.data:
            space = NoneAttr()
        if layout is type.layout and space is type.memory_space:
            return type
        return MemRefType(type.element_type, type.shape, layout, cast(Attribute, space))

    def _check_rank(self) -> None:
        # Before parsing: each `x` lexes the rest of the shape again, which is quadratic.
        if _TOO_MANY_DIMENSIONS.match(self.text, self.pos):
            self.raise_error(f"this shape has more than the limit of {limits.RANK} dimensions")

    def parse_affine_map(self) -> AffineMap:
        return FaithfulAffineParser(self._state).parse_affine_map()

    def parse_affine_set(self) -> AffineSet:
        return FaithfulAffineParser(self._state).parse_affine_set()

    def parse_affine_map_of_ssa_ids(self) -> tuple[AffineMap, Sequence[SSAValue[IndexType]]]:
        map, names = FaithfulAffineParser(self._state).parse_affine_map_of_ssa_ids()
        return map, [self.resolve_operand(UnresolvedOperand(n, 0), IndexType()) for n in names]
