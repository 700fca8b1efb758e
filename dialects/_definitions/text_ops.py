"""Ops with no definition, whose custom form is kept as text around its values, blocks and regions.

    %r = stream.cmd.execute with(%0 as %arg2: !stream.resource<external>{%size}) { ... }

has the operands `%0` and `%size`, and a region whose argument is `%arg2`. The text does not say
which type is whose, so a value has `UNSTATED` as its type until a defined op uses it.
"""

from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from itertools import dropwhile
from typing import Any, ClassVar, NamedTuple

from xdsl.dialects.builtin import UNKNOWN_LOC, NoneType, UnregisteredOp
from xdsl.ir import Data, Operation, SSAValue
from xdsl.irdl import traits_def
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import OpTrait

from ...ir import effects as fx
from ...ir.assembly import KeptAsText
from .lazy import irdl_attr_definition

UNSTATED = NoneType()
"""Told from a `none` in the text by identity."""
FORM = "text"
"""The property that holds the custom form. An op that was read in generic form has none."""
SUBJECT = "subject"
"""The property that holds the symbol which the op defines or describes, and so does not use."""


class Kind(Enum):
    OPERAND = auto()
    SUCCESSOR = auto()
    REGION = auto()
    ARGUMENT = auto()
    ARGUMENT_LOCATION = auto()


class Slot(NamedTuple):
    kind: Kind
    position: int
    """Among the op's operands, successors or regions."""
    argument: int = 0


@irdl_attr_definition
class FormAttr(Data[tuple[str | Slot, ...]]):
    name = "warploom.form"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[str | Slot, ...]:
        parser.raise_error("this attribute has no syntax")

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string_literal("".join(p if type(p) is str else "_" for p in self.data))


class TextOp(UnregisteredOp, KeptAsText):
    """Like any unregistered op, it may do anything."""

    MNEMONICS: ClassVar[tuple[str, ...]] = ()
    """For a subclass: how the names of its ops start, after the dialect's."""

    @property
    def mnemonic(self) -> str:
        return self.name.partition(".")[2]

    @property
    def has_form(self) -> bool:
        return bool(self.parts)

    @property
    def parts(self) -> tuple[str | Slot, ...]:
        form = self.properties.get(FORM)
        return form.data if isinstance(form, FormAttr) else ()

    def operands_after(self, text: str) -> list[SSAValue]:
        later = dropwhile(lambda part: type(part) is not str or text not in part, self.parts)
        slots = (part for part in later if isinstance(part, Slot) and part.kind is Kind.OPERAND)
        return [self.operands[slot.position] for slot in slots]

    def print_form(self, printer: Printer) -> None:
        slots = (part for part in self.parts if isinstance(part, Slot))
        named = {slot.position for slot in slots if slot.kind is Kind.ARGUMENT}
        printer.print_string(self.name)
        for part in self.parts:
            match part:
                case str():
                    printer.print_string(part)
                case Slot(Kind.OPERAND, position):
                    printer.print_ssa_value(self.operands[position])
                case Slot(Kind.SUCCESSOR, position):
                    printer.print_block_name(self.successors[position])
                case Slot(Kind.REGION, position):
                    is_labelled = position not in named
                    printer.print_region(self.regions[position], is_labelled, is_labelled)
                case Slot(kind, position, index):
                    argument = self.regions[position].blocks[0].args[index]
                    if kind is Kind.ARGUMENT:
                        printer.print_ssa_value(argument)
                    elif printer.print_debuginfo and argument.location is not UNKNOWN_LOC:
                        printer.print_string(" ")
                        printer.print_attribute(argument.location)


class DeclaringTextOp(TextOp):
    """One whose name alone tells what it does. By default: nothing but compute its results."""

    traits = traits_def(fx.Declared())

    @classmethod
    def has_trait(cls, trait: type[OpTrait] | OpTrait, *, value_if_unregistered: bool = True):
        return cls.get_trait(trait) is not None

    def effects(self) -> Iterator[fx.Effect]:
        yield from ()


class LaneExchange(DeclaringTextOp):
    """The lanes of a subgroup meet in it, so it may not move; but it touches no memory."""

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield from map(fx.Varies, self.results)


class SchedulingHint(DeclaringTextOp):
    """It binds the instruction scheduler, and orders nothing between threads."""

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()


@cache
def text_op_class(name: str, kinds: tuple[type[TextOp], ...] = ()) -> type[Operation]:
    """The class of the op `name`, derived from the first of `kinds` that claims it."""
    mnemonic = name.partition(".")[2]
    kind = next((kind for kind in kinds if mnemonic.startswith(kind.MNEMONICS)), TextOp)
    named: Any = UnregisteredOp.with_name(name)
    return type(kind.__name__, (kind, named), {"__module__": __name__, "name": name})
