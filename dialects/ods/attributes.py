"""Kinds of attribute that recur: one keyword out of a few, named fields, and text kept as read."""

import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self, TypeVar, cast

from xdsl.ir import Attribute, BuiltinAttribute, Data, ParametrizedAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

_T = TypeVar("_T", bound=Attribute)

_SIGNS_OF_LLVM24 = re.compile(
    r"memfence \[|<alignment = | leadDimension \d|fence\.proxy <|\] numTiles = "  # In custom form.
    r"|#gpu\.(?:dim|barrier_scope|shuffle_mode)<|#nvvm\.(?:action|shfl_kind)<"  # In generic form.
    r"|aligned = true|tls_mode|layout = 0 : i32"
    r"|[ \"#]hal\.[a-z]|iree_[a-z_]+\.[a-z]"
)


class _Spaced(str):
    """A keyword in MLIR 22's spelling `#gpu<dim x>`, which LLVM 24 has made `#gpu.dim<x>`."""

    __slots__ = ()


class _DoubleSpaced(_Spaced):
    """MLIR 22 prints that space inside an op as well: `gpu.thread_id  x`."""

    __slots__ = ()


def next_is(parser: AttrParser, *starts: str) -> bool:
    """Whether the next token starts with one of these strings."""
    return parser.lexer.input.content.startswith(starts, parser.pos)


def reads_llvm24(parser: AttrParser) -> bool:
    """Whether the text shows anywhere that it is LLVM 24's, for an op that does not show it."""
    known = vars(parser)
    if "reads_llvm24" not in known:
        known["reads_llvm24"] = _SIGNS_OF_LLVM24.search(parser.lexer.input.content) is not None
    return known["reads_llvm24"]


class Keyword(Data[str]):
    """An enumeration: `#nvvm.proxy_kind<async>`, or just `<async>` where an op expects one."""

    KEYWORDS: ClassVar[str]
    """The cases, with spaces between them."""
    BARE_SINCE: ClassVar[int | None] = None
    """The first release in which an op spells it with no angle brackets."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.data, _Spaced):
            # xDSL prints the name and then the parameter, and here only `gpu` precedes the `<`.
            object.__setattr__(self, "name", self.name.partition(".")[0])

    def verify(self) -> None:
        if self.data not in self.KEYWORDS.split():
            raise VerifyException(f"{self._expectation()}, got '{self.data}'")

    @classmethod
    def _expectation(cls) -> str:
        return f"expected one of [{cls.KEYWORDS.replace(' ', ', ')}] for #{cls.name}"

    @classmethod
    def parse_keyword(cls, parser: AttrParser) -> str:
        keyword = parser.parse_optional_keyword_in(cls.KEYWORDS.split())
        return keyword or parser.raise_error(cls._expectation())

    @classmethod
    def is_bare_in(cls, release: int) -> bool:
        return cls.BARE_SINCE is not None and release >= cls.BARE_SINCE

    @classmethod
    def parse_optional(cls, parser: AttrParser) -> Self | None:
        keyword = parser.parse_optional_keyword_in(cls.KEYWORDS.split())
        return None if keyword is None else cls(keyword)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        if not next_is(parser, "<"):
            return _DoubleSpaced(cls.parse_keyword(parser))
        with parser.in_angle_brackets():
            return cls.parse_keyword(parser)

    @classmethod
    def parse_in_op(cls, parser: AttrParser) -> Self:
        if next_is(parser, "<", "#"):
            return parse_stripped(parser, cls)
        if parser.lexer.input.content.endswith("  ", 0, parser.pos) and cls.BARE_SINCE == 22:
            return cls(_DoubleSpaced(cls.parse_keyword(parser)))
        keyword = cls.parse_keyword(parser)
        spaced = cls.BARE_SINCE == 22 and not reads_llvm24(parser)
        return cls(_Spaced(keyword) if spaced else keyword)

    def print_parameter(self, printer: Printer) -> None:
        mnemonic = f"{type(self).name.partition('.')[2]} " if isinstance(self.data, _Spaced) else ""
        printer.print_string(f"<{mnemonic}{self.data}>")

    def print_in_op(self, printer: Printer, release: int) -> None:
        if not self.is_bare_in(release):
            printer.print_string(f"<{self.data}>")
        else:
            printer.print_string(" " * isinstance(self.data, _DoubleSpaced) + self.data)


class Verbatim(Data[str]):
    """An attribute that no rewrite looks into, such as debug information: kept as it was read."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        if not next_is(parser, "<"):
            return ""
        return f"<{parser._parse_dialect_symbol_body()}>"  # pyright: ignore[reportPrivateUsage]

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data)


def parse_stripped(parser: AttrParser, kind: type[_T]) -> _T:
    """An attribute or type of this kind, in full or as the `<...>` that follows its name."""
    start = parser.pos
    parsed: Attribute
    if not next_is(parser, "<") or issubclass(kind, BuiltinAttribute):
        parsed = parser.parse_attribute()
    elif issubclass(kind, ParametrizedAttribute):
        parsed = kind.new(kind.parse_parameters(parser))
    else:
        data = cast(type[Data[Any]], kind)
        parsed = data.new(data.parse_parameter(parser))
    if not isinstance(parsed, kind):
        parser.raise_error(f"expected {kind.name}, got {parsed}", start)
    return cast(_T, parsed)


def print_stripped(printer: Printer, attribute: Attribute) -> None:
    if isinstance(attribute, ParametrizedAttribute):
        attribute.print_parameters(printer)
    else:
        cast(Data[Any], attribute).print_parameter(printer)


def parse_fields(
    parser: AttrParser,
    parsers: Mapping[str, Callable[[], Any]],
    defaults: Mapping[str, Any] | None = None,
) -> list[Any]:
    """`<name = value, ...>` in any order. The values come back in the order of `parsers`."""
    found: dict[str, Any] = {}

    def parse_field() -> None:
        expected = [name for name in parsers if name not in found]
        name = parser.parse_optional_keyword_in(expected)
        if name is None:
            parser.raise_error(f"expected one of the fields [{', '.join(expected)}]")
        parser.parse_punctuation("=")
        found[name] = parsers[name]()

    start = parser.pos
    parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_field)
    values = {**(defaults or {}), **found}
    for name in parsers:
        if name not in values:
            parser.raise_error(f"the field '{name}' is missing", start)
    return [values[name] for name in parsers]


def print_fields(printer: Printer, **fields: Attribute | str | int) -> None:
    def print_field(name: str) -> None:
        printer.print_string(f"{name} = ")
        if isinstance(value := fields[name], Attribute):
            printer.print_attribute(value)
        else:
            printer.print_string(str(value))

    with printer.in_angle_brackets():
        printer.print_list(fields, print_field)
