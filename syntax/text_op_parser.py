"""Finds the end, the values, the blocks and the regions of an op whose syntax is not known.

It goes by how MLIR prints: brackets balance, and the next op starts a line or names its results.
"""

import re
from functools import cached_property

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import ForwardDeclaredValue, Parser, UnresolvedOperand
from xdsl.utils.lexer import Span

from ..dialects._definitions.text_ops import FORM, SUBJECT, UNSTATED, FormAttr, Kind, Slot, TextOp
from . import limits
from .lexer import SPACE, STRING, SUFFIX_ID, unescape
from .scope_parser import ScopeParser
from .source import Position

# pyright: reportPrivateUsage=false

_NAME = r"(?:[a-z_]\w*+\.[\w.$]++|(?:return|call|call_indirect|constant|module)\b)"
_RESULT = rf"%{SUFFIX_ID}(?::\d++)?+"
_RESULTS = rf'{_RESULT}(?:,\s*+{_RESULT}){{0,999}}+\s*+=\s*+"?{_NAME}'
_LAST = r"\w++\.(?:return|yield)\ *+}"
"""Any other name that is alone in braces is an attribute's."""
_OP = rf'(?:{_RESULTS}|{_LAST}|{_NAME}(?!\s*+[=,]|\ *+}})|"{_NAME}"\s*+\(|\^{SUFFIX_ID}[(:])'
_TOKEN = re.compile(
    rf"""(?P<skipped>{STRING})
       | (?P<gap>(?=\s|//){SPACE})
       | (?P<value>%{SUFFIX_ID})(?:\#(?P<number>\d{{1,9}}))?
       | (?P<block>\^{SUFFIX_ID})
       | (?P<nested>::)?@(?P<symbol>[\w$.]++|{STRING})
       | (?P<alias>[\#!][a-zA-Z_][\w$]*+)(?![.<-])
       | (?P<location>loc\()
       | (?P<region>\{{)(?={SPACE}{_OP})
       | (?P<open>[(\[{{]) | (?P<close>[)\]}}])
       | (?P<quote>")
       | [\w$.]++ | .""",
    re.VERBOSE | re.ASCII,
)
_STARTS_NEXT_LINE = re.compile(rf"{_OP}|{_NAME}\ *+}}|[#!]{SUFFIX_ID}\s*+=(?!>)|\{{-#", re.ASCII)
_STARTS_NEXT = re.compile(rf"{_RESULTS}|}}|\Z", re.ASCII)
_DECLARES = re.compile(r"\s*+[:=]")
_LABEL = re.compile(rf"\{{{SPACE}\^")
_HEAD = re.compile(r"\s++(?:(public|private|nested)\s[\w ]*+)?@", re.ASCII)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def parse_text_op(parser: ScopeParser, kind: type[Operation], name: Span, count: int) -> Operation:
    """`name` is the op's, which has been read, and `count` the number of its results."""
    if not issubclass(kind, TextOp):
        message = f"unknown op '{name.text}': only its generic form can be read"
        parser.raise_error(message, name.start)
    reader = _Reader(parser, name)
    reader.read(is_definition=not count)
    symbols = {f"symbol{index}": symbol for index, symbol in enumerate(reader.symbols)}
    op = kind.create(
        operands=reader.operands,
        result_types=[UNSTATED] * count,
        properties={FORM: FormAttr(tuple(reader.parts)), **reader.subject, **symbols},
        successors=reader.successors,
        regions=reader.regions,
    )
    op.location = parser.parse_optional_location() or op.location
    return op


class _Reader:
    def __init__(self, parser: ScopeParser, name: Span) -> None:
        self.parser = parser
        self.name = name
        self.parts: list[str | Slot] = []
        self.operands: list[SSAValue] = []
        self.successors: list[Block] = []
        self.regions: list[Region] = []
        self.symbols: list[SymbolRefAttr] = []
        self.subject: dict[str, Attribute] = {}
        self._copied = name.end
        """The text before this offset is in `parts`."""
        self._open: list[re.Match[str]] = []
        self._arguments: list[Parser.Argument] = []
        """Of the region that comes next."""
        self._positions: dict[str, int] = {}
        self._argument_uses: list[tuple[int, re.Match[str]]] = []
        self._ambiguous: list[tuple[SSAValue, re.Match[str]]] = []
        """The operands since the last region that are written as an argument would be."""

    def read(self, is_definition: bool) -> None:
        parser, position = self.parser, self.name.end
        while not self._ends_at(token := _TOKEN.match(parser.text, position)):
            assert token is not None
            position = self._take(token)
        self._copy(position)
        head = _HEAD.match(parser.text, self.name.end)
        if head and is_definition and (head[1] or self.regions) and self.symbols:
            self.subject = {SUBJECT: self.symbols.pop(0).root_reference}
        # No region came. In the signature of a declaration, such names are mere words.
        for index, use in self._argument_uses:
            self.parts[index] = use[0] if self.subject else self._operand(use)
        missing = Kind.ARGUMENT_LOCATION, len(self.regions)
        self.parts = [part for part in self.parts if part[:2] != missing]
        parser._jump(position)

    def _ends_at(self, token: re.Match[str] | None) -> bool:
        text = self.parser.text
        if self._open:
            if token is None:
                bracket = self._open[-1]
                self.parser.raise_error(f"this '{bracket[0]}' is never closed", bracket.start())
            return False
        if token is None or token[0] == "}" or token["location"]:
            return True
        if not token["gap"]:
            return False
        if _STARTS_NEXT.match(text, token.end()) or text.startswith("loc(", token.end()):
            return True
        return "\n" in token[0] and _STARTS_NEXT_LINE.match(text, token.end()) is not None

    def _take(self, token: re.Match[str]) -> int:
        """Where the next token starts."""
        parser, (start, end) = self.parser, token.span()
        match token.lastgroup:
            case "value" | "number":
                self._put(self._value(token), start, end)
            case "block":
                self._put(Slot(Kind.SUCCESSOR, len(self.successors)), start, end)
                self.successors.append(parser._block_named(token[0], start))
            case "symbol" if not token["nested"]:
                name = token["symbol"]
                self.symbols.append(SymbolRefAttr(unescape(name) if name[0] == '"' else name))
            case "alias":
                parser._use_alias(token[0], start)
            case "location" if self._arguments and not self._expects_attribute(start):
                return self._argument_location(start)
            case "region":
                return self._region(start)
            case "open" | "location":
                if len(self._open) >= limits.ATTRIBUTE_DEPTH:
                    limit = limits.ATTRIBUTE_DEPTH
                    parser.raise_error(
                        f"brackets are nested deeper than the limit of {limit}", start
                    )
                self._open.append(token)
            case "close" if not self._open or _CLOSERS[self._open.pop()[0][-1]] != token[0]:
                parser.raise_error(f"unexpected '{token[0]}'", start)
            case "quote":
                parser._jump(start)  # The lexer says what is wrong with the string.
            case _:
                pass
        return end

    def _expects_attribute(self, position: int) -> bool:
        return self.parser.text[self._copied : position].rstrip().endswith(tuple("=[(<,:"))

    def _copy(self, end: int) -> None:
        text = self.parser.text[self._copied : end]
        self.parts.append(self._indented_line.sub("\n", text) if "\n" in text else text)

    @cached_property
    def _indented_line(self) -> re.Pattern[str]:
        """The printer indents each line as it does the first."""
        line = Position(self.parser.source, self.name.start).line_text
        return re.compile(rf"\n {{0,{len(line) - len(line.lstrip())}}}")

    def _put(self, slot: Slot, start: int, end: int) -> None:
        self._copy(start)
        self.parts.append(slot)
        self._copied = end

    def _value(self, token: re.Match[str]) -> Slot:
        name, text = token["value"], self.parser.text
        if name not in self._positions:
            if not _DECLARES.match(text, token.end()):
                return self._operand(token)
            if name in self.parser._values:
                slot = self._operand(token)
                if self._open:
                    self._ambiguous.append((self.operands[-1], token))
                return slot
            self._positions[name] = len(self._arguments)
            self._arguments.append(Parser.Argument(self._span(token), UNSTATED))
        self._argument_uses.append((len(self.parts) + 1, token))
        return Slot(Kind.ARGUMENT, len(self.regions), self._positions[name])

    def _operand(self, token: re.Match[str]) -> Slot:
        parser, name, number = self.parser, token["value"], int(token["number"] or 0)
        if name in parser._values:
            known = parser._values[name][number : number + 1]
            type = known[0].type if known else UNSTATED
            value = parser.resolve_operand(UnresolvedOperand(self._span(token), number), type)
        else:
            stand_in = ForwardDeclaredValue(UNSTATED), token.start()
            value = parser._undefined.setdefault(name, {}).setdefault(number, stand_in)[0]
        self.operands.append(value)
        return Slot(Kind.OPERAND, len(self.operands) - 1)

    def _span(self, token: re.Match[str]) -> Span:
        return Span(*token.span("value"), self.name.input)

    def _argument_location(self, start: int) -> int:
        parser = self.parser
        parser._jump(start)
        self._arguments[-1].location = parser.parse_optional_location()
        end = start + len(parser._text_since(start))
        slot = Slot(Kind.ARGUMENT_LOCATION, len(self.regions), len(self._arguments) - 1)
        self._put(slot, start - (parser.text[start - 1] == " "), end)
        return end

    def _region(self, start: int) -> int:
        parser = self.parser
        parser._jump(start)
        region = parser.parse_region(self._arguments or None)
        if self._ambiguous and not _LABEL.match(parser.text, start):
            self._refuse_hiding(region)
        self._put(Slot(Kind.REGION, len(self.regions)), start, parser.region_end)
        self.regions.append(region)
        self._arguments, self._positions, self._argument_uses = [], {}, []
        self._ambiguous = []
        return parser.region_end

    def _refuse_hiding(self, region: Region) -> None:
        """An isolated region's argument may hide an outer value, and only the op's syntax tells."""
        used = {value for op in region.walk() for value in op.operands}
        for value, token in self._ambiguous:
            if value in used:
                message = f"{token['value']} may be an argument that hides the value outside"
                self.parser.raise_error(f"{message}: give it a name of its own", token.start())
