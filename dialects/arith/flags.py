"""The attributes of `arith`, and how they are written after an op's operands."""

from collections.abc import Iterable
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i32
from xdsl.ir import Attribute, Data
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer

from .._definitions.lazy import irdl_attr_definition


class _FlagSet(Data[frozenset[str]]):
    FLAGS: ClassVar[tuple[str, ...]]
    ALL: ClassVar[str | None] = None
    SEPARATOR: ClassVar[str]

    def __init__(self, flags: Iterable[str] | str | None = None):
        names = [flags] if isinstance(flags, str) else flags or ()
        super().__init__(self._expand(names))

    @classmethod
    def _expand(cls, names: Iterable[str]) -> frozenset[str]:
        flags = frozenset(names) - {"none"}
        return frozenset(cls.FLAGS) if cls.ALL in flags else flags

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> frozenset[str]:
        words = ("none", *cls.FLAGS, *([cls.ALL] if cls.ALL else []))
        names = parser.parse_comma_separated_list(
            parser.Delimiter.ANGLE, lambda: parser.parse_keyword_in(words)
        )
        return cls._expand(names)

    def print_parameter(self, printer: Printer) -> None:
        names = [flag for flag in self.FLAGS if flag in self.data]
        if self.ALL and len(names) == len(self.FLAGS):
            names = [self.ALL]
        printer.print_string(f"<{self.SEPARATOR.join(names) or 'none'}>")


@irdl_attr_definition
class FastMathFlagsAttr(_FlagSet):
    name = "arith.fastmath"
    FLAGS = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")
    ALL = "fast"
    SEPARATOR = ","

    def __init__(self, flags: Iterable[str] | str | None = None):
        super().__init__(flags)


@irdl_attr_definition
class IntegerOverflowAttr(_FlagSet):
    name = "arith.overflow"
    FLAGS = ("nsw", "nuw")
    SEPARATOR = ", "

    def __init__(self, flags: Iterable[str] | str | None = None):
        super().__init__(flags)


NO_FASTMATH = FastMathFlagsAttr()
NO_OVERFLOW = IntegerOverflowAttr()
ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")


class Modifier:
    """A property that the custom form writes as a keyword."""

    def __init__(self, property_name: str, keyword: str):
        self.property_name, self.keyword = property_name, keyword

    def parse(self, parser: Parser) -> Attribute | None:
        return UnitAttr() if parser.parse_optional_keyword(self.keyword) else None

    def print(self, printer: Printer, value: Attribute) -> None:
        printer.print_string(f" {self.keyword}")


class _Flags(Modifier):
    def __init__(self, name: str, keyword: str, kind: type[_FlagSet], print_none: bool = False):
        super().__init__(name, keyword)
        self.kind, self.print_none = kind, print_none

    def parse(self, parser: Parser) -> Attribute | None:
        if parser.parse_optional_keyword(self.keyword) is None:
            return None
        return self.kind.new(self.kind.parse_parameter(parser))

    def print(self, printer: Printer, value: Attribute) -> None:
        if isinstance(value, _FlagSet) and (value.data or self.print_none):
            super().print(printer, value)
            value.print_parameter(printer)


class _Rounding(Modifier):
    def parse(self, parser: Parser) -> Attribute | None:
        mode = parser.parse_optional_keyword_in(ROUNDING_MODES)
        return None if mode is None else IntegerAttr(ROUNDING_MODES.index(mode), i32)

    def print(self, printer: Printer, value: Attribute) -> None:
        assert isinstance(value, IntegerAttr)
        printer.print_string(f" {ROUNDING_MODES[value.value.data]}")


FASTMATH = _Flags("fastmath", "fastmath", FastMathFlagsAttr)
OPTIONAL_FASTMATH = _Flags("fastmath", "fastmath", FastMathFlagsAttr, print_none=True)
OVERFLOW = _Flags("overflowFlags", "overflow", IntegerOverflowAttr)
EXACT = Modifier("isExact", "exact")
NON_NEGATIVE = Modifier("nonNeg", "nneg")
ROUNDING = _Rounding("roundingmode", "")
