"""The `key = value` parameters of encodings: how each kind of value is read and printed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, Self, TypeVar, overload

from xdsl.ir import Attribute, Data
from xdsl.parser import AttrParser

from ...layouts.linear import Bases

T = TypeVar("T")
REQUIRED: Any = object()


class Parameter(Generic[T]):
    """A field of an encoding. One that has a default may be left out, and is then not printed."""

    def __init__(
        self,
        key: str,
        parse: Callable[[AttrParser], T],
        convert: Callable[[Any], T],
        default: T = REQUIRED,
    ):
        self.key, self.parse, self.convert, self.default = key, parse, convert, default
        self.position = 0

    @overload
    def __get__(self, encoding: None, owner: type) -> Self: ...
    @overload
    def __get__(self, encoding: Data[tuple[Any, ...]], owner: type) -> T: ...
    def __get__(self, encoding: Data[tuple[Any, ...]] | None, owner: type) -> Self | T:
        return self if encoding is None else encoding.data[self.position]


def parse_unsigned(parser: AttrParser) -> int:
    start = parser.pos
    value = parser.parse_integer(allow_boolean=False)
    if not 0 <= value < 1 << 32:
        parser.raise_error("expected an unsigned 32-bit integer", start)
    return value


def _parse_list(parser: AttrParser, item: Callable[[AttrParser], T]) -> tuple[T, ...]:
    return tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, lambda: item(parser)))


def _parse_integers(parser: AttrParser) -> tuple[int, ...]:
    return _parse_list(parser, parse_unsigned)


def _as_bases(images: Iterable[Iterable[int]]) -> Bases:
    return tuple(map(tuple, images))


def integer(key: str, default: int = REQUIRED) -> Parameter[int]:
    return Parameter(key, parse_unsigned, int, default)


def flag(key: str, default: bool = REQUIRED) -> Parameter[bool]:
    return Parameter(key, lambda parser: parser.parse_boolean(), bool, default)


def keyword(key: str, default: str) -> Parameter[str]:
    return Parameter(key, lambda parser: parser.parse_identifier(), str, default)


def integers(key: str, default: tuple[int, ...] = REQUIRED) -> Parameter[tuple[int, ...]]:
    return Parameter(key, _parse_integers, tuple, default)


def bases(key: str, default: Bases = REQUIRED) -> Parameter[Bases]:
    return Parameter(key, lambda parser: _parse_list(parser, _parse_integers), _as_bases, default)


def attribute(key: str) -> Parameter[Attribute]:
    return Parameter(key, lambda parser: parser.parse_attribute(), lambda value: value)


def parse_entries(
    parser: AttrParser, parameters: dict[str, Parameter[Any]], delimiter: AttrParser.Delimiter
) -> dict[str, Any]:
    """Read `key = value, ...` in any order. The result is keyed like `parameters`."""
    names = {parameter.key: name for name, parameter in parameters.items()}
    values: dict[str, Any] = {}

    def parse_entry() -> None:
        start = parser.pos
        key = parser.parse_identifier_or_str_literal()
        if key not in names:
            parser.raise_error(f"unexpected key '{key}': expected {', '.join(names)}", start)
        if names[key] in values:
            parser.raise_error(f"duplicate key '{key}'", start)
        parser.parse_punctuation("=")
        values[names[key]] = parameters[names[key]].parse(parser)

    parser.parse_comma_separated_list(delimiter, parse_entry)
    return values


def spell(value: int | str | Sequence[Any]) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | str):
        return str(value)
    return f"[{', '.join(map(spell, value))}]"
