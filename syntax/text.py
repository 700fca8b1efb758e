"""Text to IR and back."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.utils.exceptions import DiagnosticException, ParseError

from ..dialects.registry import new_context
from ..ir import release
from . import chunks, verifier
from .diagnostics import Diagnostic, DiagnosticError, about
from .faults import explain
from .files import cleaned
from .foreign import diagnose, warn_of_origin, with_origin
from .garbage import collector_paused
from .locations import locate_new_ops
from .parser import SourceParser
from .printer import SourcePrinter
from .source import ORIGIN, SURROUNDINGS, Position, Source


def parse(
    text: str | Source,
    name: str = "<input>",
    *,
    context: Context | None = None,
    verify: bool = True,
    triton_release: str | None = None,
) -> ModuleOp:
    """Raises DiagnosticError if `text` is malformed or does not verify."""
    source = Source(name, cleaned(text)) if isinstance(text, str) else text
    source = chunks.only_module(source)
    with collector_paused():
        module = _parse(source, context or new_context())
        if triton_release is not None:
            name_release(module, triton_release)
        else:
            release.record_releases(module, source.triton_version)
        if verify:
            _verify(module, source)
    warn_of_origin(source)
    return module


def _verify(module: ModuleOp, source: Source) -> None:
    try:
        verifier.verify(module)
    except DiagnosticError as error:
        first, *others = error.diagnostics
        first = first._replace(message=with_origin(source, first.message))
        raise DiagnosticError(first, *others) from error.__cause__


def name_release(module: ModuleOp, version: str) -> None:
    """Raises ValueError for no release, and DiagnosticError for one that cannot read `module`."""
    if unreadable := release.name_release(module, release.Release.named(version)):
        raise DiagnosticError(about(unreadable[0], "error", unreadable[1]))


def replace_contents(module: ModuleOp, other: ModuleOp) -> None:
    """`module` becomes what `other` was, with the text that it was read from. Consumes `other`."""
    module.detach_region(module.body)
    module.add_region(other.detach_region(other.body))
    module.attributes, module.properties = other.attributes, other.properties
    module.location = other.location
    for note in (ORIGIN, SURROUNDINGS):
        setattr(module, note, getattr(other, note, None))


def _parse(source: Source, context: Context) -> ModuleOp:
    parser = None
    try:
        parser = SourceParser(context, source)
        return parser.parse_module()
    except ParseError as error:
        message, offset, cause = error.msg, error.span.start, None
    except DiagnosticError:
        raise
    except Exception as error:
        # Parsers and constructors of dialects assume much about their input, xDSL's included.
        offset = 0 if parser is None else parser.op_position or parser.pos
        subject = "op" if parser is not None and parser.op_position else "input"
        message, cause = f"this {subject} {explain(error)}", error
        if isinstance(error, DiagnosticException):
            message, cause = str(error), None
    notes = ()
    if "defined twice" in message and chunks.has_separator(source, before=offset):
        notes = (Diagnostic("note", "--split-input-file reads each `// -----` part on its own"),)
    message = diagnose(source, offset, message)
    position = Position(source, min(offset, len(source.text.rstrip())))
    location = parser and parser.location_on_line(position.offset)
    raise DiagnosticError(Diagnostic("error", message, position, location, notes)) from cause


def to_text(
    op: Operation, *, generic: bool = False, locations: bool | None = None, aliases: bool = True
) -> str:
    """By default, locations are printed where the input had them."""
    locate_new_ops(op)
    return SourcePrinter(op, generic=generic, locations=locations, aliases=aliases).file_text()
