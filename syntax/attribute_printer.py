"""Attributes, types and locations as MLIR prints them. Each is spelled once and then remembered."""

import re
from collections.abc import Callable, Mapping
from io import StringIO
from math import prod
from typing import Any, TypeVar, cast

from xdsl.dialects.builtin import (
    AffineMapAttr,
    AffineSetAttr,
    AnyFloat,
    ArrayAttr,
    CallSiteLoc,
    ComplexType,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FileLineColLoc,
    FloatAttr,
    FusedLoc,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute
from xdsl.printer import Printer

from . import affine, floats
from .alias_parser import LOCATION_CLASSES
from .aliases import AliasTable
from .locations import RANGE
from .source import Alias, Surroundings

_T = TypeVar("_T")
_NEEDS_ESCAPE = re.compile(r'[^ -~]|["\\]')
_IMPLIED_TYPES: dict[type[Attribute], str] = {IntegerAttr: " : i64", FloatAttr: " : f64"}
_LONGEST_LIST = 100
"""MLIR prints more elements than this in hexadecimal."""


def _escape(character: re.Match[str]) -> str:
    if character[0] == "\\":
        return "\\\\"
    return "".join(f"\\{byte:02X}" for byte in character[0].encode("utf-8", "surrogateescape"))


def quoted(string: str) -> str:
    return f'"{_NEEDS_ESCAPE.sub(_escape, string)}"'


class AttributePrinter(Printer):
    def __init__(self, surroundings: Surroundings, use_aliases: bool) -> None:
        super().__init__(StringIO())
        self.pieces: list[str] = []
        self.aliases = AliasTable(surroundings, use_aliases)
        self._spelled: dict[int, tuple[str, Attribute]] = {}
        """By `id`. Holding the attribute keeps its `id` from being reused."""

    def _write(self, content: str) -> None:
        self.pieces.append(content)

    def print_string(self, text: str, *, indent: int | None = None) -> None:
        if "\n" in text:
            self.print_content(text, indent=indent)
        else:
            self.pieces.append(text)

    def capture(self, print: Callable[[_T], object], argument: _T) -> str:
        outer, self.pieces = self.pieces, []
        print(argument)
        text, self.pieces = "".join(self.pieces), outer
        return text

    def print_attribute(self, attribute: Attribute) -> None:
        spelled = self._spelled.get(id(attribute))
        if spelled is None:
            spelled = self._spelled[id(attribute)] = self._spell(attribute), attribute
        self.pieces.append(spelled[0])

    def _spell(self, attribute: Attribute) -> str:
        if type(attribute) in LOCATION_CLASSES:
            return f"loc({self.spell_location(attribute)})"
        if (alias := self.aliases.by_identity.get(id(attribute))) is not None:
            return alias.name
        text = self.capture(self._print_in_full, attribute)
        return self.aliases.abbreviate(attribute, text)

    def spell_definition(self, alias: Alias) -> str:
        if type(alias.value) in LOCATION_CLASSES:
            return f"loc({self._spell_location_in_full(alias.value, alias.trailing)})"
        return self.capture(self._print_in_full, alias.value)

    def spell_location(self, location: Attribute, any_alias: bool = False) -> str:
        """What stands in `loc(...)`. `any_alias` allows one that is defined after the ops."""
        alias = self.aliases.by_identity.get(id(location))
        if alias is not None and (any_alias or not alias.trailing):
            return alias.name
        return self._spell_location_in_full(location, False)

    def _spell_location_in_full(self, location: Attribute, any_alias: bool) -> str:
        if type(location) is FileLineColLoc:
            return f"{quoted(location.filename.data)}:{location.line.data}:{location.column.data}"
        if type(location) is NameLoc:
            if type(location.location) is NoneAttr:
                return quoted(location.desc.data)
            inner = self.spell_location(location.location, any_alias)
            return f"{quoted(location.desc.data)}({inner})"
        if type(location) is CallSiteLoc:
            callee = self.spell_location(location.callee, any_alias)
            return f"callsite({callee} at {self.spell_location(location.caller, any_alias)})"
        if type(location) is not FusedLoc:
            return "unknown"
        parts: tuple[Attribute, ...] = cast(Any, location.locations).data
        metadata = location.metadata
        label = metadata.data if isinstance(metadata, StringAttr) else ""
        if label.startswith(f"{RANGE}:") and len(parts) == 1 and type(parts[0]) is FileLineColLoc:
            return quoted(parts[0].filename.data) + label.removeprefix(RANGE)
        prefix = "fused"
        if not isinstance(metadata, NoneAttr):
            prefix += f"<{self.capture(self.print_attribute, metadata)}>"
        return f"{prefix}[{', '.join(self.spell_location(part, any_alias) for part in parts)}]"

    def _print_in_full(self, attribute: Attribute) -> None:
        kind = type(attribute)
        if kind is DenseIntOrFPElementsAttr:
            dense = cast(DenseIntOrFPElementsAttr, attribute)
            self.pieces.append(f"dense<{_spell_elements(dense)}> : ")
            self.print_attribute(dense.type)
        elif kind is DenseArrayBase:
            array = cast(DenseArrayBase, attribute)
            elements = ", ".join(_spell_each(array.data.data, array.elt_type))
            self.pieces.append(f"array<{array.elt_type}{': ' if elements else ''}{elements}>")
        elif kind is ArrayAttr:
            items = cast(ArrayAttr[Attribute], attribute).data
            self.pieces.append(f"[{', '.join(map(self._spell_briefly, items))}]")
        elif kind is MemRefType or kind is UnrankedMemRefType:
            text = self.capture(super().print_attribute, attribute)
            space = cast(MemRefType, attribute).memory_space
            self.pieces.append(f"{text[:-1].removesuffix(_implied_type(space))}>")
        elif kind is AffineMapAttr:
            self.pieces.append(affine.spell_map(cast(AffineMapAttr, attribute).data))
        elif kind is AffineSetAttr:
            self.pieces.append(affine.spell_set(cast(AffineSetAttr, attribute).data))
        else:
            super().print_attribute(attribute)

    def _spell_briefly(self, attribute: Attribute) -> str:
        text = self.capture(self.print_attribute, attribute)
        return text if text.startswith("0x") else text.removesuffix(_implied_type(attribute))

    def print_attr_dict(self, attr_dict: Mapping[str, Attribute]) -> None:
        super().print_attr_dict({name: attr_dict[name] for name in sorted(attr_dict)})

    def print_string_literal(self, string: str) -> None:
        self.pieces.append(quoted(string))

    def print_float(self, value: float, type: AnyFloat) -> None:
        self.pieces.append(floats.spell(value, type) if type.bitwidth <= 64 else f"{value:.17e}")

    def print_resource_handle(self, dialect: str, handle: str) -> None:
        self.print_identifier_or_string_literal(handle)


def _implied_type(attribute: Attribute) -> str:
    """The ending that MLIR leaves off a number in an array or a memory space."""
    return _IMPLIED_TYPES.get(type(attribute), "")


def _spell_each(data: bytes, element: Any) -> list[str]:
    if isinstance(element, ComplexType):
        parts = _spell_each(data, cast(ComplexType, element).element_type)
        return [
            f"({real},{imaginary})" for real, imaginary in zip(parts[::2], parts[1::2], strict=True)
        ]
    if isinstance(element, AnyFloat):
        size = element.compile_time_size
        words = (int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size))
        return [floats.spell(floats.from_bits(word, element), element) for word in words]
    if isinstance(element, IntegerType) and element.bitwidth == 1:
        return ["true" if byte else "false" for byte in data]
    return [str(value) for value in cast(IntegerType, element).iter_unpack(data)]


def _spell_elements(dense: DenseIntOrFPElementsAttr) -> str:
    data, element = dense.data.data, dense.get_element_type()
    size = element.compile_time_size
    count = len(data) // size
    if not count:
        return ""
    if data == data[:size] * count:
        return _spell_each(data[:size], element)[0]
    if count > _LONGEST_LIST and getattr(element, "bitwidth", 8 * size) == 8 * size:
        return f'"0x{data.hex().upper()}"'
    rows = _spell_each(data, element)
    shape = dense.get_shape()
    for length in reversed(shape if prod(shape) == count else (count,)):
        rows = [f"[{', '.join(rows[i : i + length])}]" for i in range(0, len(rows), length)]
    return rows[0]
