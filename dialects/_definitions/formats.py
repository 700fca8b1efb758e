"""Declarative formats as MLIR 22 and LLVM 24 read them, built on xDSL's.

An op gives xDSL's format language in `FORMAT`. Beyond what xDSL does with it,

- a type or attribute whose kind the op fixes may be stripped to its `<...>`;
- `SPELLINGS` can give a property a syntax of its own, as LLVM's integer enumerations have;
- `INHERENT_24` or `FORMAT_24` says what LLVM 24 writes instead. Whichever of the two formats
  reads more of the text wins, and the op remembers it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Protocol, Self, TypeVar, cast

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    IRDLOperation,
    OpDef,
    OptionalDef,
    ParsePropInAttrDict,
    opt_prop_def,
    traits_def,
)
from xdsl.irdl.declarative_assembly_format import (
    AttrDictDirective,
    AttributeVariable,
    FormatDirective,
    FormatProgram,
    OperandVariable,
    OptionalGroupDirective,
    ParsingState,
    PrintingState,
    ResultVariable,
    TypedAttributeVariable,
    TypeDirective,
    UniqueBaseAttributeVariable,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import ParseError

from ...ir import effects as fx
from ...ir.assembly import ReadsGenericForm
from ...ir.notes import NOTES, Note
from .attributes import next_is, parse_stripped, print_stripped
from .llvm_releases import LlvmKeyword, LlvmSpelled, reads_llvm24

_Op = TypeVar("_Op", bound=type[IRDLOperation])


class Spelling(Protocol):
    """The syntax of one property inside an op."""

    def parse_optional(self, parser: Parser) -> Attribute | None: ...

    def print(self, printer: Printer, attribute: Attribute) -> None: ...


class _State(ParsingState):
    def __init__(self, op_type: type[IRDLOperation]):
        super().__init__(op_type)
        self.stripped: list[str] = []


class FormattedOp(LlvmSpelled, ReadsGenericForm):
    FORMAT: ClassVar[str] = "attr-dict"
    INHERENT_24: ClassVar[str | None] = None
    """What LLVM 24 writes ahead of `attr-dict`, for the properties that MLIR 22 has inside it."""
    FORMAT_24: ClassVar[str | None] = None
    """All of LLVM 24's format, where more than that differs."""
    SHOWN_24: ClassVar[tuple[str, ...]] = ()
    """Properties that a custom directive in LLVM 24's format prints without naming them."""
    SPELLINGS: ClassVar[Mapping[str, Spelling]] = {}

    irdl_options = (ParsePropInAttrDict(),)

    def __init_subclass__(cls) -> None:
        # IRDL wants each constant annotated again in every subclass that overrides it.
        super().__init_subclass__()
        cls.__annotations__.update((name, ClassVar[Any]) for name in vars(cls) if name.isupper())

    def after_generic_parse(self, parser: Parser) -> None:
        if reads_llvm24(parser):
            self.spell_for(24)

    @classmethod
    def formats(cls) -> Mapping[int, FormatProgram]:
        """By release."""
        return _programs(cls)

    @classmethod
    def infer_types(cls, types: dict[str, Attribute], properties: Mapping[str, Attribute]) -> None:
        """Adds to the `types` that were read, by name, those of the values marked `inferred`."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        release, program, state = _parse_longest(parser, cls)
        definition = cls.get_irdl_definition()
        _infer_types(cls, definition, state)
        program.resolve_constraint_variables(state, definition)
        operand_types = program.resolve_operand_types(state, definition)
        op = cls.build(
            result_types=program.resolve_result_types(state, definition),
            operands=[
                parser.resolve_operands(operands or (), types, parser.pos)
                for operands, types in zip(state.operands, operand_types, strict=True)
            ],
            attributes=state.attributes,
            properties=state.properties,
            regions=state.regions,
            successors=state.successors,
        )
        if release != 22:
            op.spell_for(release)
        if state.stripped:
            Note.STRIPPED_TYPES.set(op, " ".join(state.stripped))
        return op

    def print(self, printer: Printer) -> None:
        programs = self.formats()
        programs.get(self.release or 22, programs[22]).print(printer, self)


class PureOp(FormattedOp):
    traits = traits_def(Pure())


class DeclaringOp(FormattedOp):
    """An op with declared effects. By default it must stay, but touches no shared memory."""

    traits = traits_def(fx.Declared())

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()


def carries(names: str = "", **defaults: Attribute) -> Callable[[_Op], _Op]:
    """Gives an op optional properties that it only carries along, as hints to LLVM are.

    Those with a default are left out of the custom form while they have it.
    """

    def add_properties(cls: _Op) -> _Op:
        for name in (*names.split(), *defaults):
            setattr(cls, name, opt_prop_def(default_value=defaults.get(name)))
        return cls

    return add_properties


def is_llvm24(root: Operation) -> bool:
    """Whether the ops that a pass adds under `root` must be spelled as LLVM 24 spells them."""
    return any(isinstance(op, FormattedOp) and op.release == 24 for op in root.walk())


def _infer_types(cls: type[FormattedOp], definition: OpDef, state: _State) -> None:
    slots = [
        (name, types, index)
        for values, types in (
            (definition.operands, state.operand_types),
            (definition.results, state.result_types),
        )
        for index, (name, _) in enumerate(values)
    ]
    known = {name: read[0] for name, types, index in slots if (read := types[index])}
    cls.infer_types(known, state.properties)
    for name, types, index in slots:
        if types[index] is None and name in known:
            types[index] = (known[name],)


def _parse_longest(parser: Parser, cls: type[FormattedOp]) -> tuple[int, FormatProgram, _State]:
    programs = cls.formats()
    start = parser.pos
    attempts: list[tuple[int, int, _State | ParseError]] = []
    for release, program in programs.items():
        if attempts:
            parser._resume_from(start)  # pyright: ignore[reportPrivateUsage]
        state = _State(cls)
        try:
            for directive in program.stmts:
                directive.parse(parser, state)
            attempts.append((parser.pos, release, state))
        except ParseError as error:
            attempts.append((parser.pos, release, error))
    # Among equals a success beats a failure, and the older release the newer.
    end, release, outcome = max(attempts, key=lambda a: (a[0], isinstance(a[2], _State)))
    if isinstance(outcome, ParseError):
        raise outcome
    if parser.pos != end:
        parser._resume_from(end)  # pyright: ignore[reportPrivateUsage]
    return release, programs[release], outcome


@cache
def _programs(cls: type[FormattedOp]) -> dict[int, FormatProgram]:
    formats = {22: cls.FORMAT}
    if cls.FORMAT_24 is not None:
        formats[24] = cls.FORMAT_24
    elif cls.INHERENT_24 is not None:
        formats[24] = cls.FORMAT.replace("attr-dict", f"{cls.INHERENT_24} attr-dict")
    definition = cls.get_irdl_definition()
    return {
        release: FormatProgram(
            tuple(
                _extended(directive, cls, definition, release)
                for directive in FormatProgram.from_str(text, definition).stmts
            )
        )
        for release, text in formats.items()
    }


def _extended(
    directive: FormatDirective, cls: type[FormattedOp], definition: OpDef, release: int
) -> FormatDirective:
    def extend(inner: FormatDirective) -> FormatDirective:
        return _extended(inner, cls, definition, release)

    match directive:
        case OptionalGroupDirective():
            return replace(
                directive,
                then_first=extend(directive.then_first),
                then_elements=tuple(map(extend, directive.then_elements)),
            )
        case AttrDictDirective():
            is_24 = release == 24 or cls.FORMAT_24 is cls.INHERENT_24
            return replace(
                directive,
                expected_properties=directive.expected_properties - set(cls.SHOWN_24 * is_24),
                reserved_attr_names=directive.reserved_attr_names | NOTES,
            )
        case AttributeVariable(name=name) if name in cls.SPELLINGS:
            return _Spelled(directive, cls.SPELLINGS[name])
        case UniqueBaseAttributeVariable() if not isinstance(directive, TypedAttributeVariable):
            return _Spelled(directive, Stripped(directive.unique_base, release))
        case TypeDirective(inner=OperandVariable() | ResultVariable() as value):
            values = (
                definition.operands if isinstance(value, OperandVariable) else definition.results
            )
            declared = values[value.index][1]
            bases = cast(Any, declared.constr).constraint.constr.get_bases()
            if not isinstance(declared, OptionalDef) and bases is not None and len(bases) == 1:
                return _StrippableType(directive, value.name, next(iter(bases)))
            return directive
        case _:
            return directive


class Stripped:
    def __init__(self, kind: type[Attribute], release: int):
        self.kind = kind
        self.release = release

    def parse_optional(self, parser: Parser) -> Attribute | None:
        if issubclass(self.kind, LlvmKeyword) and self.kind.is_bare_in(self.release):
            return self.kind.parse_in_op(parser)
        return parse_stripped(parser, self.kind)

    def print(self, printer: Printer, attribute: Attribute) -> None:
        if isinstance(attribute, LlvmKeyword):
            attribute.print_in_op(printer, self.release)
        else:
            print_stripped(printer, attribute)


@dataclass(frozen=True)
class _Spelled(FormatDirective):
    variable: AttributeVariable
    spelling: Spelling

    def parse_optional(self, parser: Parser, state: ParsingState) -> None:
        if (attribute := self.spelling.parse_optional(parser)) is not None:
            self.variable.set(state, attribute)

    def parse(self, parser: Parser, state: ParsingState) -> None:
        self.parse_optional(parser, state)
        if self.variable.name not in state.properties and self.variable.default_value is None:
            parser.raise_error(f"expected a value for '{self.variable.name}'")

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        attribute = self.variable.get(op)
        if attribute is None or attribute == self.variable.default_value:
            return
        if not isinstance(attribute, UnitAttr):
            state.print_whitespace(printer)
            self.spelling.print(printer, attribute)


@dataclass(frozen=True)
class _StrippableType(FormatDirective):
    """Prints the full type unless it was read stripped, so that an alias of it survives."""

    full: TypeDirective
    name: str
    kind: type[Attribute]

    def parse(self, parser: Parser, state: ParsingState) -> None:
        if next_is(parser, "<"):
            self.full.set(state, (parse_stripped(parser, self.kind),))
            cast(_State, state).stripped.append(self.name)
        else:
            self.full.parse(parser, state)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        if self.name in Note.STRIPPED_TYPES.of(op).split():
            state.print_whitespace(printer)
            print_stripped(printer, self.full.get(op)[0])
        else:
            self.full.print(printer, state, op)

    def set_empty(self, state: ParsingState) -> None:
        self.full.set_empty(state)
