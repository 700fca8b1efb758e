"""Text to IR and back."""

from io import StringIO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from ..dialects.registry import new_context
from . import verifier
from .diagnostics import Diagnostic, DiagnosticError
from .parser import SourceParser
from .source import Position, Source


def parse(
    text: str | Source,
    name: str = "<input>",
    *,
    context: Context | None = None,
    verify: bool = True,
) -> ModuleOp:
    """Raises DiagnosticError if `text` is malformed or does not verify."""
    source = Source(name, text) if isinstance(text, str) else text
    try:
        module = SourceParser(context or new_context(), source).parse_module()
    except ParseError as error:
        position = Position(source, error.span.start)
        raise DiagnosticError(Diagnostic("error", error.msg, position)) from None
    if verify:
        verifier.verify(module)
    return module


def to_text(op: Operation, *, generic: bool = False, locations: bool | None = None) -> str:
    """By default, locations are printed where the input had them."""
    stream = StringIO()
    Printer(stream, print_generic_format=generic, print_debuginfo=bool(locations)).print_op(op)
    return stream.getvalue() + "\n"
