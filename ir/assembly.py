"""The interfaces through which an op or an attribute bears on how `syntax/` reads and prints it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

from .interfaces import Interface


class PartialCustomForm(Interface):
    """Its custom form cannot spell every case."""

    def needs_generic_form(self) -> bool:
        raise NotImplementedError


class OwnGenericForm(Interface):
    """Its generic form may list other operands and properties than it holds."""

    def generic_parts(self) -> tuple[Sequence[SSAValue], dict[str, Attribute]]:
        raise NotImplementedError


class ReadsGenericForm(Interface):
    """Read in generic form, it notes which release's custom form it should be printed in."""

    def after_generic_parse(self, parser: Parser) -> None:
        raise NotImplementedError


class KeptAsText(Interface):
    """It has no definition, so it can be printed only in the form in which it was read."""

    @property
    def has_form(self) -> bool:
        """Whether that was its custom form."""
        raise NotImplementedError

    def print_form(self, printer: Printer) -> None:
        raise NotImplementedError


class DefaultDialect(Interface):
    """The ops directly inside it are printed without the prefix of this dialect."""

    DEFAULT_DIALECT: ClassVar[str]


class Aliased(Attribute if TYPE_CHECKING else object):
    """An attribute that gets an alias such as `#blocked1` where a rewrite has made it."""

    ALIAS: ClassVar[str]
