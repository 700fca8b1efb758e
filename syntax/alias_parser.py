"""`#alias = ...` lines, and locations, whose aliases may be defined after their use."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
    UnregisteredAttr,
)
from xdsl.ir import Attribute
from xdsl.utils.exceptions import DiagnosticException
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from . import limits
from .lexer import SUFFIX_ID
from .literal_parser import LiteralParser
from .locations import RANGE
from .source import Alias, Source
from .verbatim import VerbatimAttr

_A = TypeVar("_A", bound=Attribute)

_DEFINES = r"\s*+=(?=\s*+(?:loc\b|#))"
# Each match steps over all that comes before a definition, comments and strings included.
_LOCATION_DEFINITION = re.compile(
    rf"""(?:[^#/"]++|//.*|/|"(?:[^"\\\n]++|\\.)*+"?|\#(?!{SUFFIX_ID}{_DEFINES}))*+"""
    rf"(?:(#{SUFFIX_ID}){_DEFINES}|\Z)"
)
_COMMON_LOCATION = re.compile(
    r"""\ =\ loc\((?:"(?P<text>[ !#-\[\]-~]*+)"
                       (?::(?P<line>\d{1,9}):(?P<column>\d{1,9})|\((?P<inner>\#\w++)\))
                     |callsite\((?P<callee>\#\w++)\ at\ (?P<caller>\#\w++)\))\)""",
    re.VERBOSE | re.ASCII,
)
_ONLY_AN_ALIAS = re.compile(rf"\((#{SUFFIX_ID})\)")
LOCATION_CLASSES = frozenset((UnknownLoc, FileLineColLoc, CallSiteLoc, NameLoc, FusedLoc))
_NONE = NoneAttr()


def _make(attribute_class: type[_A], **fields: Any) -> _A:
    """Skips xDSL's checks, which the grammar has made: half of a dump's lines are locations."""
    attribute = object.__new__(attribute_class)
    vars(attribute).update(fields)
    return attribute


class _Definition(NamedTuple):
    value: Attribute
    size: int
    """In characters, with the aliases in it expanded."""
    depth: int
    start: int
    end: int


class AliasParser(LiteralParser):
    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source)
        self._definitions: dict[str, _Definition] = {}
        self._being_defined: set[str] = set()
        self._ahead = 0
        """How many definitions are being read before their turn."""
        self._expansion = 0
        """The size of the aliases used so far in the outermost attribute that is being read."""

    def _nested_expansion(self, size: int, depth: int) -> None:
        """Count something already read, of that size and depth, as if it were spelled out here."""
        self._reach(self._depth + depth)
        self._expansion += size
        if self._expansion > limits.ALIAS_EXPANSION and self._expansion > size:
            self.raise_error(
                f"the aliases here stand for more than the limit of {limits.ALIAS_EXPANSION} "
                "characters"
            )

    def parse_alias_definition(self, after_ops: bool) -> None:
        token = self._state.current_token
        name = token.text
        if "." in name:
            self.raise_error("the name of an alias cannot hold a '.'")
        definition = self._definitions.get(name) or self._define(name, token.start)
        if definition.start != token.start:
            self.raise_error(f"the alias '{name}' is defined twice")
        self._jump(definition.end)
        trailing = after_ops and type(definition.value) in LOCATION_CLASSES
        self.surroundings.aliases.append(Alias(name, definition.value, trailing))

    def _define(self, name: str, start: int) -> _Definition:
        """Read the definition at `start`. This moves the parser."""
        if (definition := self._define_common_location(name, start)) is not None:
            return definition
        outer = self._expansion, self._deepest
        self._expansion, self._deepest = 0, self._depth
        self._being_defined.add(name)
        self._jump(start + len(name))
        self.parse_characters("=", " after the name of an alias")
        if name[0] == "!":
            value = self._parse_aliased(super().parse_optional_type, "a type")
        elif (value := self._nested(self.parse_optional_location)) is None:
            value = self._parse_aliased(super().parse_optional_attribute, "an attribute")
            value = self._with_trailing_type(value)
        value = _make(type(value), **vars(value))
        size = self.pos - start + self._expansion
        definition = _Definition(value, size, self._deepest - self._depth - 1, start, self.pos)
        self._definitions[name] = definition
        self._being_defined.remove(name)
        self._expansion, self._deepest = outer
        return definition

    def _parse_aliased(self, parse: Callable[[], Attribute | None], what: str) -> Attribute:
        """As one level. The `parse_*` methods of a subclass would count a second."""
        start = self.pos
        try:
            value = self._nested(parse)
        except DiagnosticException as error:
            self.raise_error(str(error), start)
        if value is None:
            self.raise_error(f"expected {what}")
        return value

    def _define_common_location(self, name: str, start: int) -> _Definition | None:
        """A short cut for the three forms that make up nearly all of a dump's aliases."""
        if (line := _COMMON_LOCATION.match(self.text, start + len(name))) is None:
            return None
        parts = [
            self._definitions.get(part) for part in line.group("inner", "callee", "caller") if part
        ]
        size, depth = line.end() - start, 1
        values: list[Attribute] = []
        for part in parts:
            if part is None or type(part.value) not in LOCATION_CLASSES:
                return None
            size, depth = size + part.size, max(depth, part.depth + 1)
            values.append(part.value)
        if size > limits.ALIAS_EXPANSION or depth > limits.ORDINARY_DEPTH or name[0] != "#":
            return None
        if line["callee"]:
            value = _make(CallSiteLoc, callee=values[0], caller=values[1])
        elif line["inner"]:
            value = _make(NameLoc, desc=_make(StringAttr, data=line["text"]), location=values[0])
        else:
            row, column = (_make(IntAttr, data=int(n)) for n in line.group("line", "column"))
            file = _make(StringAttr, data=line["text"])
            value = _make(FileLineColLoc, filename=file, line=row, column=column)
        self._definitions[name] = _Definition(value, size, depth, start, line.end())
        return self._definitions[name]

    def _with_trailing_type(self, value: Attribute) -> Attribute:
        """`"text" : type` or `#opaque<...> : type`, in a place where `:` can mean nothing else."""
        if self._state.current_token.text == ":" and isinstance(
            value, StringAttr | UnregisteredAttr
        ):
            self._consume_token()
            return VerbatimAttr(StringAttr(str(value)), self.parse_type())
        return value

    @cached_property
    def _location_definitions(self) -> dict[str, int]:
        found = [(m[1], m.start(1)) for m in _LOCATION_DEFINITION.finditer(self.text) if m[1]]
        return dict(reversed(found))

    def _use_alias(self, name: str, position: int, *, is_location: bool = False) -> Attribute:
        definition = self._definitions.get(name)
        if definition is None:
            if name in self._being_defined:
                self.raise_error(f"the alias '{name}' is defined in terms of itself", position)
            # A location at the end of the file may name the debug information that precedes it.
            start = self._location_definitions.get(name) if is_location or self._ahead else None
            if start is None or not (is_location or start < position):
                hint = ": is the end of the file, with its locations, cut off?" * is_location
                self.raise_error(f"undefined alias '{name}'{hint}", position)
            resume = self.pos
            self._ahead += 1
            definition = self._define(name, start)
            self._ahead -= 1
            if self.pos != resume:
                self._jump(resume)
        if not self._depth:
            self._expansion = 0
        self._nested_expansion(definition.size, definition.depth)
        self.surroundings.used_aliases.add(name)
        return definition.value

    def _location_alias(self, name: str, position: int) -> LocationAttr:
        location = self._use_alias(name, position, is_location=True)
        if type(location) not in LOCATION_CLASSES:
            self.raise_error(f"the alias '{name}' is not a location", position)
        return location  # pyright: ignore[reportReturnType]

    def parse_optional_location(self) -> LocationAttr | None:
        if (token := self._state.current_token).text != "loc":
            return None
        if not self._depth:
            self.surroundings.has_locations = True
            self._expansion = 0
        if (alias := _ONLY_AN_ALIAS.match(self.text, token.end)) is not None:
            location = self._location_alias(alias[1], alias.start(1))
            self._jump(alias.end())
            return location
        self._consume_token()
        self.parse_characters("(", " after 'loc'")
        location = self._parse_location()
        self.parse_characters(")", " after a location")
        return location

    def _parse_location(self) -> LocationAttr:
        token = self._state.current_token
        if token.kind is Kind.HASH_IDENT:
            self._consume_token()
            return self._location_alias(token.text, token.start)
        return self._nested(self._parse_spelled_location)

    def _parse_spelled_location(self) -> LocationAttr:
        if (text := self.parse_optional_str_literal()) is not None:
            name = _make(StringAttr, data=text)
            if self._state.current_token.text == ":":
                return self._parse_line_and_column(name)
            inner = _NONE
            if self.parse_optional_characters("("):
                inner = self._parse_location()
                self.parse_characters(")", " after a location")
            return _make(NameLoc, desc=name, location=inner)
        if self.parse_optional_characters("unknown"):
            return _make(UnknownLoc)
        if self.parse_optional_characters("callsite"):
            self.parse_characters("(", " after 'callsite'")
            callee = self._parse_location()
            self.parse_characters("at", " in a call site")
            caller = self._parse_location()
            self.parse_characters(")", " after a call site")
            return _make(CallSiteLoc, callee=callee, caller=caller)
        if not self.parse_optional_characters("fused"):
            self.raise_error("expected a location")
        metadata = _NONE
        if self.parse_optional_characters("<"):
            metadata = self.parse_attribute()
            self.parse_characters(">", " after the metadata of a location")
        parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
        return FusedLoc(ArrayAttr(parts), metadata)

    def _parse_line_and_column(self, file: StringAttr) -> LocationAttr:
        start = self._consume_token().start
        line = self._parse_coordinate()
        has_column = self.parse_optional_characters(":")
        column = self._parse_coordinate() if has_column else IntAttr(0)
        point = _make(FileLineColLoc, filename=file, line=line, column=column)
        if has_column:
            if not self.parse_optional_characters("to"):
                return point
            self.parse_optional_integer(False, False)
            self.parse_characters(":", " in a range")
            self._parse_coordinate()
        return FusedLoc(ArrayAttr([point]), StringAttr(RANGE + self._text_since(start)))

    def _parse_coordinate(self) -> IntAttr:
        if not self._state.current_token.text.isdigit():
            self.raise_error("expected a line or column number")
        return _make(IntAttr, data=int(self._consume_token().text))
