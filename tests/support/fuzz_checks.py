"""What must hold for any input. The fuzzers and their quick test share it."""

import re
import traceback

from warploom.dialects.registry import new_context
from warploom.passes.registry import PassRegistry
from warploom.rewriting.pass_options import options_of
from warploom.rewriting.pipeline import PassCrash, parse_pipeline, run_pipeline
from warploom.syntax.diagnostics import DiagnosticError, collect
from warploom.syntax.files import decode
from warploom.syntax.text import parse, to_text

# Counting spills runs Triton's compiler.
SKIPPED_OPTIONS = ("tune",)


class Finding(Exception):
    """`kind` is the same for inputs that show the same fault."""

    def __init__(self, kind, detail=""):
        super().__init__(f"{kind}\n{detail}")
        self.kind = kind


def pass_variants():
    """Each pass with its defaults, and with each of its switches turned over."""
    registry = PassRegistry()
    for name in registry.names():
        yield name
        for option, field in options_of(registry.find(name)).items():
            if isinstance(field.default, bool) and option not in SKIPPED_OPTIONS:
                yield f"{name}{{{option}={not field.default}}}".lower()


def check(data, pipelines=()):
    """Whether the input verified. Raises Finding."""
    try:
        return _check(data, pipelines)
    except Finding:
        raise
    except Exception as error:
        cause = (error.__cause__ or error) if isinstance(error, PassCrash) else error
        if isinstance(cause, PassCrash):
            kind = _gist(str(error).partition("\n")[0] + str(error).partition("error:")[2])
        else:
            frame = traceback.extract_tb(cause.__traceback__)[-1]
            kind = f"{type(cause).__name__} in {frame.name} of {frame.filename.rpartition('/')[2]}"
        raise Finding(kind, "".join(traceback.format_exception(error))) from error


def _check(data, pipelines):
    context = new_context(allow_unregistered=True)
    try:
        module = parse(decode(data, "input"), context=context)
    except DiagnosticError as error:
        if not re.match(r"input:\d+:\d+: error: ", str(error)):
            raise Finding("a diagnostic has no place", str(error)) from None
        return False
    with collect() as warnings:
        text = to_text(module)
    if warnings:
        raise Finding(_gist(warnings[0].message), str(warnings[0]))
    generic = to_text(module, generic=True, locations=False)
    again = _read_back(text, context, "printed")
    _require_same("printing twice differs", text, to_text(again))
    _require_same(
        "the custom form loses something", generic, to_text(again, generic=True, locations=False)
    )
    from_generic = to_text(_read_back(generic, context, "generic"), generic=True, locations=False)
    _require_same("the generic form changes", generic, from_generic)
    for pipeline in pipelines:
        with collect() as diagnostics:
            try:
                run_pipeline(parse_pipeline(pipeline, PassRegistry()), module, context)
            except DiagnosticError as error:
                diagnostics += error.diagnostics
        for diagnostic in diagnostics:
            str(diagnostic)
    if pipelines and (rewritten := to_text(module)) != text:
        _read_back(rewritten, context, "rewritten")
    return True


def _read_back(text, context, what):
    try:
        return parse(text, context=context)
    except DiagnosticError as error:
        first = error.diagnostics[0]
        kind = f"{what} {_op_on(first.position.line_text)} is refused: {_gist(first.message)}"
        raise Finding(kind, str(error)) from None


def _require_same(kind, expected, actual):
    if _without_names(expected) == _without_names(actual):
        return
    lines = zip(expected.split("\n"), [*actual.split("\n"), ""], strict=False)
    old, new = next(((a, b) for a, b in lines if _without_names(a) != _without_names(b)), ("", ""))
    raise Finding(f"{kind}: {_op_on(old)}", f"- {old}\n+ {new}")


def _without_names(text):
    """An op's custom form need not name its region's arguments, blocks or terminator."""
    return re.sub(r"[%^][\w$.-]+", "%", text)


def _op_on(line):
    name = re.search(r'(?:^\s*|= )"?([#!]?[a-z_]+\.[\w.]+)', line)
    return name[1] if name else "text"


def _gist(message):
    return re.sub(r"%\S+|\d+|<.*>", "_", message.partition("\n")[0])[:110]
