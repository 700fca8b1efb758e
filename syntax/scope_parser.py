"""Regions, blocks and the names of values."""

from collections.abc import Sequence
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import UNKNOWN_LOC
from xdsl.ir import Attribute, AttributeInvT, Block, BlockArgument, Region, SSAValue
from xdsl.parser import ForwardDeclaredValue, Parser, UnresolvedOperand
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from . import limits
from .attribute_parser import AttributeParser
from .source import SPELLING, Source


def hint_in(name: str) -> str | None:
    """xDSL's name hint for `%name`: none for a number, and without a suffix such as `_2`."""
    if name[1].isdigit():
        return None
    stem, _, suffix = name[1:].rpartition("_")
    return stem if stem and suffix.isdigit() else name[1:]


def _learns_type(value: SSAValue, type: Attribute) -> bool:
    """A value of an op that is kept as text takes the first type that it is used as."""
    from ..dialects._definitions.text_ops import UNSTATED

    if is_open := value.type is UNSTATED:
        value._type = type  # pyright: ignore[reportPrivateUsage]
    return is_open


class _Scope:
    def __init__(self) -> None:
        self.value_names: list[str] = []
        self.blocks: dict[str, Block] = {}
        self.undefined_blocks: dict[str, int] = {}
        """Where each was first named."""


class ScopeParser(AttributeParser):
    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source)
        self._values: dict[str, tuple[SSAValue, ...]] = {}
        self._undefined: dict[str, dict[int, tuple[ForwardDeclaredValue, int]]] = {}
        """By name and result number: the stand-in for a value, and where it was first used."""
        self._scopes = [_Scope()]
        self.region_end = 0
        """Just past the `}` of the last region that was read."""

    def resolve_operand(
        self, operand: UnresolvedOperand, type: AttributeInvT
    ) -> SSAValue[AttributeInvT]:
        span = operand.span
        name = self.text[span.start : span.end]
        if (values := self._values.get(name)) is None:
            stand_ins = self._undefined.setdefault(name, {})
            value = stand_ins.setdefault(operand.index, (ForwardDeclaredValue(type), span.start))[0]
        elif operand.index < len(values):
            value = values[operand.index]
        else:
            self.raise_error(f"{name} has no result #{operand.index}", span)
        if value.type is not type and value.type != type and not _learns_type(value, type):
            self.raise_error(f"{name} is used as {type}, but its type is {value.type}", span)
        return cast(SSAValue[AttributeInvT], value)

    def _parse_optional_operand_without_type(self) -> SSAValue | None:
        if (operand := self.parse_optional_unresolved_operand()) is None:
            return None
        values = self._values.get(operand.span.text, ())
        if operand.index >= len(values):
            self.raise_error(f"use of undefined value {operand.span.text}", operand.span)
        return values[operand.index]

    def _bind(self, name: str, values: tuple[SSAValue, ...], position: int) -> None:
        if name in self._values:
            self.raise_error(f"{name} is defined twice", position)
        self._values[name] = values
        self._scopes[-1].value_names.append(name)
        hint = hint_in(name)
        for value in values:
            value._name = hint  # pyright: ignore[reportPrivateUsage]
        if name in self._undefined:
            for index, (stand_in, use) in self._undefined.pop(name).items():
                if index >= len(values):
                    self.raise_error(f"{name} has no result #{index}", use)
                value = values[index]
                if stand_in.type != (type := value.type) and not (
                    _learns_type(stand_in, type) or _learns_type(value, stand_in.type)
                ):
                    self.raise_error(
                        f"{name} is used as {stand_in.type}, but its type is {type}", use
                    )
                stand_in.replace_all_uses_with(value)

    def _check_all_defined(self) -> None:
        for name, stand_ins in self._undefined.items():
            use = min(use for _, use in stand_ins.values())
            self.raise_error(f"use of undefined value {name}", use)
        self._check_blocks_defined()

    def _check_blocks_defined(self) -> None:
        for name, use in self._scopes[-1].undefined_blocks.items():
            self.raise_error(f"this region has no block {name}", use)

    def _block_named(self, name: str, position: int) -> Block:
        scope = self._scopes[-1]
        if name not in scope.blocks:
            block = scope.blocks[name] = Block()
            setattr(block, SPELLING, name)
            scope.undefined_blocks[name] = position
        return scope.blocks[name]

    def parse_optional_successor(self) -> Block | None:
        token = self._parse_optional_token(Kind.CARET_IDENT)
        return None if token is None else self._block_named(token.text, token.start)

    def _add_arguments(self, block: Block, arguments: Sequence[Parser.Argument]) -> None:
        # All at once: `insert_arg` copies the list each time.
        block._args = tuple(  # pyright: ignore[reportPrivateUsage]
            BlockArgument(argument.type, block, index, argument.location or UNKNOWN_LOC)
            for index, argument in enumerate(arguments)
        )
        for value, argument in zip(block.args, arguments, strict=True):
            setattr(value, SPELLING, argument.name.text)
            self._bind(argument.name.text, (value,), argument.name.start)

    def _parse_block_argument(self) -> Parser.Argument:
        argument = self.parse_argument()
        argument.location = self.parse_optional_location()
        return argument

    def _parse_block(self) -> Block:
        token = self._parse_optional_token(Kind.CARET_IDENT)
        if token is None:
            self.raise_error("expected an op, a block or '}'")
        block = self._block_named(token.text, token.start)
        if self._scopes[-1].undefined_blocks.pop(token.text, None) is None:
            self.raise_error(f"{token.text} is defined twice", token.start)
        arguments = self.parse_optional_comma_separated_list(
            self.Delimiter.PAREN, self._parse_block_argument
        )
        self._add_arguments(block, arguments or ())
        self.parse_characters(":", " after the name of a block")
        self._parse_block_body(block)
        return block

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        if self._state.current_token.text != "{":
            return None
        if len(self._scopes) > limits.REGION_DEPTH:
            self.raise_error(f"regions are nested deeper than the limit of {limits.REGION_DEPTH}")
        if len(self._scopes) > limits.ORDINARY_DEPTH:
            limits.make_room_for_nesting()
        self._consume_token()
        self._scopes.append(_Scope())
        region = Region()
        first = self._state.current_token.kind
        if first is Kind.CARET_IDENT:
            if arguments:
                self.raise_error("this entry block cannot have a label: the op names its arguments")
        elif arguments is not None or first is not Kind.R_BRACE:
            entry = Block()
            self._add_arguments(entry, arguments or ())
            self._parse_block_body(entry)
            region.add_block(entry)
        while self._state.current_token.kind is not Kind.R_BRACE:
            region.add_block(self._parse_block())
        self.region_end = self._consume_token().end
        self._check_blocks_defined()
        for name in self._scopes.pop().value_names:
            del self._values[name]
        return region
