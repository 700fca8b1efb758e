"""Ops and whole files: the top of a stack of subclasses that mend and speed up xDSL's parser.

Most lines of a dump differ from an earlier one only in their value names and location. Such a line
is not parsed again: the earlier op serves as a template. So does one whose types are spelled with
other aliases of the same layouts, as where dumps are pasted together.
"""

import re
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    DenseArrayBase,
    IntegerAttr,
    LocationAttr,
    ModuleOp,
    UnitAttr,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue, SSAValues, Use
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ..ir.assembly import ReadsGenericForm
from .lexer import SPACE, STRING, SUFFIX_ID
from .scope_parser import ScopeParser
from .signature import OUR_DIALECTS, has_plain_syntax
from .source import ORIGIN, SURROUNDINGS, Origin, Position, ResultNames, Source

# pyright: reportPrivateUsage=false

_VALUE = f"%{SUFFIX_ID}"
_LINE = re.compile(
    rf"""(?:({_VALUE})(?::([1-9][0-9]{{0,3}}))?\ =\ )?+
         ("?[a-z_]\w*+\.[^\n]{{1,4000}}+)\n\s*+
         (?=[}}^]|"?[a-z_]\w*+\.|{_VALUE}(?::\d++)?\ =|return\b)""",
    re.VERBOSE | re.ASCII,
)
"""An op alone on its line, where the next line cannot be more of the same op."""
_OPERAND = re.compile(rf"({_VALUE})(?:#([0-9]{{1,4}}+))?")
_LOCATION_ALIAS = re.compile(r"(#[\w$-]++)\)", re.ASCII)
_ALIAS = re.compile(r"#[a-z_]\w*+(?![.<$-])", re.ASCII)
_METADATA = re.compile(rf'\{{-#(?:{SPACE}(?:{STRING}|[^"#\s]))*+{SPACE}#-\}}')
_HOLD_NO_LAYOUT = frozenset((IntegerAttr, UnitAttr, DenseArrayBase))
_STARTS_OP = (Kind.PERCENT_IDENT, Kind.BARE_IDENT, Kind.STRING_LIT)


class _Template(NamedTuple):
    op_class: type[Operation]
    operands: tuple[tuple[int, Attribute], ...]
    """For each operand: which of the names on the line it is, and its type."""
    result_types: tuple[Attribute, ...]
    properties: dict[str, Attribute]
    attributes: dict[str, Attribute]


class SourceParser(ScopeParser):
    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source)
        self._templates: dict[str, _Template] = {}
        self._kin: dict[str, tuple[_Template, str]] = {}
        """Each with its own line, by that line with one alias for all that are equal."""
        self._first_names: dict[str, str] = {}
        self._first_name_of: dict[Attribute, str] = {}
        self.op_position: int | None = None
        """Of the name of the innermost op that is being read."""

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        block = Block()
        while (kind := self._state.current_token.kind) is not Kind.EOF:
            if kind is Kind.HASH_IDENT or kind is Kind.EXCLAMATION_IDENT:
                self.parse_alias_definition(after_ops=not block.is_empty)
            elif kind is Kind.FILE_METADATA_BEGIN:
                self._parse_metadata()
            elif kind in _STARTS_OP:
                self._parse_block_body(block)
            else:
                self.raise_error("expected an op or the definition of an alias")
        self._check_all_defined()
        ops = [block.detach_op(op) for op in block.ops]
        if len(ops) == 1 and isinstance(ops[0], ModuleOp):
            module = ops[0]
        else:
            module = ModuleOp(ops)
            setattr(module, ORIGIN, Origin(self.source, 0, (), ()))
            self.surroundings.implicit_module = True
        setattr(module, SURROUNDINGS, self.surroundings)
        return module

    def location_on_line(self, offset: int) -> LocationAttr | None:
        """After an error at `offset`: the location that ends that line, if it can be read."""
        position = Position(self.source, offset)
        column = position.line_text.rfind(" loc(")
        if column < 0 or position.line_text.startswith("#"):
            return None
        try:
            self._jump(offset - position.column + 1 + column)
            return self.parse_optional_location()
        except Exception:
            return None

    def _parse_metadata(self) -> None:
        """Resources and reproducer settings pass through unread."""
        if (section := _METADATA.match(self.text, self.pos)) is None:
            self.raise_error("this '{-#' has no '#-}'")
        self.surroundings.metadata.append(section[0])
        self._jump(section.end())

    def _parse_block_body(self, block: Block) -> None:
        state = self._state
        position = state.current_token.start
        while True:
            line = _LINE.match(self.text, position)
            if line is not None:
                body, _, location = line[3].partition(" loc(")
                parts: list[str] = _OPERAND.split(body)
                shape = "\n".join(parts[::3])
                template = self._templates.get(shape) or self._adopt(shape, line)
                op = template and self._instantiate(template, line, parts, location)
                if op is not None:
                    block.add_op(op)
                    position = line.end()
                    continue
            else:
                shape, parts, location = "", [], ""
            if state.current_token.start != position:
                self._jump(position)
            if state.current_token.kind not in _STARTS_OP:
                return
            op = self.parse_operation()
            block.add_op(op)
            position = state.current_token.start
            if line is None or position != line.end():
                continue
            # The line must hold no `loc(` but the op's own, or it was cut in the wrong place.
            locations = int(op.location is not UNKNOWN_LOC)
            if line[3].count("loc(") == locations == bool(location):
                self._remember(op, shape, parts)

    def _remember(self, op: Operation, shape: str, parts: list[str]) -> None:
        if not has_plain_syntax(op) or not shape.lstrip('"').startswith(_name_of(op)):
            return
        slots: dict[object, int] = {}
        for index in range(1, len(parts), 3):
            values = self._values.get(parts[index], ())
            number = int(parts[index + 1] or 0)
            if number >= len(values):
                return
            slots[values[number]] = index
        operands = op.operands
        # This fails for a `%` in a string, and where a value is named twice.
        if len(parts) // 3 == len(slots) == len(operands) and slots.keys() == set(operands):
            self._templates[shape] = _Template(
                type(op),
                tuple((slots[operand], operand.type) for operand in operands),
                tuple(op.result_types),
                dict(op.properties),
                dict(op.attributes),
            )
            held = (*op.properties.values(), *op.attributes.values())
            is_plain = all(type(each) in _HOLD_NO_LAYOUT for each in held)
            is_plain &= '"' not in shape and "//" not in shape  # There a `#` is no alias.
            if is_plain and "#" in shape and all(id(e) in self._spellings for e in op.result_types):
                self._kin[_ALIAS.sub(self._first_name, shape)] = self._templates[shape], shape

    def _first_name(self, alias: re.Match[str]) -> str:
        """Of the first alias of the same layout."""
        if (name := alias[0]) not in self._first_names and name in self._definitions:
            value = self._definitions[name].value
            is_ours = type(value).__module__.startswith(OUR_DIALECTS)  # and so can be hashed
            self._first_names[name] = (
                self._first_name_of.setdefault(value, name) if is_ours else name
            )
        return self._first_names.get(name, name)

    def _adopt(self, shape: str, line: re.Match[str]) -> _Template | None:
        """Only the results' types are read, so that they keep the aliases that this line has."""
        if "#" not in shape or (kin := self._kin.get(_ALIAS.sub(self._first_name, shape))) is None:
            return None
        template, other = kin
        pairs = set(zip(_ALIAS.findall(other), _ALIAS.findall(shape), strict=True))
        if len(renamed := dict(pairs)) != len(pairs):
            return None
        types: list[Attribute] = []
        for old in template.result_types:
            spelling = _ALIAS.sub(lambda e: renamed.get(e[0], e[0]), self._spellings[id(old)])
            if "#" not in spelling:  # `i1` could be found within another word.
                types.append(old)
                continue
            if spelling not in shape:
                return None
            self._jump(line.start(3) + line[3].index(spelling))
            types.append(self.parse_type())
        if tuple(types) != template.result_types:
            return None
        self.surroundings.used_aliases.update(renamed.values())
        self._templates[shape] = template._replace(result_types=tuple(types))
        return self._templates[shape]

    def _instantiate(
        self, template: _Template, line: re.Match[str], parts: list[str], location: str
    ) -> Operation | None:
        """None if anything is unusual, which the full parser then handles or reports."""
        name, count = line[1], len(template.result_types)
        if count != (int(line[2] or 1) if name else 0):
            return None
        try:
            operands = tuple(
                [self._values[parts[i]][int(parts[i + 1] or 0)] for i, _ in template.operands]
            )
        except LookupError:
            return None
        for operand, (_, type) in zip(operands, template.operands, strict=True):
            if operand.type is not type and operand.type != type:
                return None
        place = self._location_ending(line, location) if location else UNKNOWN_LOC
        if place is None:
            return None
        op = _create(template, operands)
        op.location = place
        results = ((name, count),) if name else ()
        setattr(op, ORIGIN, Origin(self.source, line.start(3), results, operands))
        if name:
            self._bind(name, tuple(op.results), line.start())
        return op

    def _location_ending(self, line: re.Match[str], tail: str) -> LocationAttr | None:
        """`tail` is what follows ` loc(` on the line. None if it holds more than a location."""
        start = line.end(3) - len(tail)
        if (alias := _LOCATION_ALIAS.fullmatch(tail)) is not None:
            self.surroundings.has_locations = True
            return self._location_alias(alias[1], start)
        self._jump(start - len("loc("))
        location = self.parse_optional_location()
        return location if self.pos == line.end() else None

    def parse_operation(self) -> Operation:
        start = self.pos
        results = self._parse_result_names()
        token = self._state.current_token
        outer_position, self.op_position = self.op_position, token.start
        generic_name = self.parse_optional_str_literal()
        if generic_name is None and self._parse_optional_token(Kind.BARE_IDENT) is None:
            self.raise_error("expected the name of an op")
        op_class = self._op_class(generic_name, token.text, token.start)
        self._state.dialect_stack.append(op_class.dialect_name())
        if generic_name is not None:
            op = self._parse_generic_operation(op_class)
            if isinstance(op, ReadsGenericForm):
                op.after_generic_parse(self)
        elif UnregisteredOp in op_class.__mro__:
            from .text_op_parser import parse_text_op

            op = parse_text_op(self, op_class, token.span, sum(count for _, count in results))
        else:
            op = op_class.parse(self)
            op.location = self.parse_optional_location() or op.location
        self._state.dialect_stack.pop()
        setattr(op, ORIGIN, Origin(self.source, token.start, results, tuple(op.operands)))
        self._bind_results(op, results, start)
        _locate_implicit_terminators(op)
        self.op_position = outer_position
        return op

    def _op_class(self, generic_name: str | None, name: str, position: int) -> type[Operation]:
        if generic_name is not None:
            name = generic_name
            op_class = self.ctx.get_optional_op(name) if name else None
        else:
            stack = () if "." in name else self._state.dialect_stack
            op_class = self.ctx.get_optional_op(name, dialect_stack=stack)
        if op_class is None or op_class is UnregisteredOp:
            hint = self._hint(name) if generic_name else ""
            self.raise_error(f"unknown op '{name}'{hint}", position)
        return op_class

    def _parse_result_names(self) -> ResultNames:
        names: list[tuple[str, int]] = []
        while (token := self._parse_optional_token(Kind.PERCENT_IDENT)) is not None:
            count = self.parse_integer(False, False) if self.parse_optional_characters(":") else 1
            if count == 0:
                self.raise_error(f"{token.text} must name at least one result", token.start)
            names.append((token.text, count))
            if self.parse_optional_characters(",") is None:
                self.parse_characters("=", " after the names of the results")
                break
            if self._state.current_token.kind is not Kind.PERCENT_IDENT:
                self.raise_error("expected the name of a result")
        return tuple(names)

    def _bind_results(self, op: Operation, names: ResultNames, position: int) -> None:
        results = tuple(op.results)
        if names and (named := sum(count for _, count in names)) != len(results):
            self.raise_error(f"{named} results are named, but the op has {len(results)}", position)
        first = 0
        for name, count in names:
            self._bind(name, results[first : first + count], position)
            first += count


def _create(template: _Template, operands: tuple[SSAValue, ...]) -> Operation:
    """As `Operation.create`, without the checks and defaults that the template has had."""
    op = object.__new__(template.op_class)
    op._operands = SSAValues(operands)
    op._operand_uses = uses = tuple([Use(op, index) for index in range(len(operands))])
    for operand, use in zip(operands, uses, strict=True):
        operand.add_use(use)
    types = template.result_types
    op.results = SSAValues([OpResult(type, op, index) for index, type in enumerate(types)])
    op.properties = template.properties.copy()
    op.attributes = template.attributes.copy()
    return op


def _name_of(op: Operation) -> str:
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def _locate_implicit_terminators(op: Operation) -> None:
    for region in op.regions:
        for block in region.blocks:
            last = block.last_op
            if last is not None and last.location is UNKNOWN_LOC and not hasattr(last, ORIGIN):
                last.location = op.location
