"""Reads a pipeline such as `a{option=1},b` or `builtin.module(a,b)`, and runs it."""

import re
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Protocol

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from ..dialects.registry import new_context
from ..syntax.diagnostics import DiagnosticError, about, collect, remarks_wanted, report
from ..syntax.locations import locate_new_ops
from ..syntax.verifier import verify
from .pass_options import PipelineError, instantiate

__all__ = [
    "Observer",
    "PassCrash",
    "PipelineError",
    "apply_pass",
    "make_pass",
    "observed",
    "parse_pipeline",
    "run_pipeline",
]

_ELEMENT = re.compile(
    r"""\s*(?P<name>[\w.:-]+)\s*
        (?:(?P<nest>\()|\{(?P<options>(?:"[^"]*"|'[^']*'|\{[^{}]*\}|[^{}"'])*+)\})?\s*""",
    re.VERBOSE,
)
_CLOSERS = re.compile(r"[\s)]*")

Observer = Callable[[ModulePass, ModuleOp], AbstractContextManager[object]]
"""Is entered before a pass, and left once its result is verified. It sees the pass's failure as an
exception, and may raise a DiagnosticError of its own."""


class Registry(Protocol):
    def names(self) -> list[str]: ...
    def lister(self) -> str: ...
    def find(self, name: str) -> type[ModulePass] | None: ...


class PassCrash(Exception):
    """A fault in a pass: it raised (see `__cause__`), or left IR that does not verify."""

    def __init__(self, pass_name: str, problem: str) -> None:
        super().__init__(f"pass '{pass_name}' {problem}")
        self.pass_name = pass_name


def make_pass(name: str, options: str, registry: Registry) -> ModulePass:
    return instantiate(find_pass(name, registry), options)


def find_pass(name: str, registry: Registry) -> type[ModulePass]:
    if (pass_class := registry.find(name)) is None:
        from difflib import get_close_matches

        close = get_close_matches(name, registry.names(), n=1)
        hint = f"did you mean '{close[0]}'?" if close else registry.lister()
        raise PipelineError(f"no pass is named '{name}': {hint}")
    return pass_class


def parse_pipeline(text: str, registry: Registry) -> list[ModulePass]:
    """Raises PipelineError. Every pass sees the whole module, so `op(...)` only groups passes."""
    passes: list[ModulePass] = []
    position = depth = 0
    while text[position:].strip():
        if (element := _ELEMENT.match(text, position)) is not None:
            position = element.end()
            if element["nest"]:
                depth += 1
                continue
            passes.append(make_pass(element["name"], element["options"] or "", registry))
        closers = _CLOSERS.match(text, position)
        assert closers is not None
        depth -= closers[0].count(")")
        position = closers.end()
        if depth < 0 or text[position : position + 1] not in ("", ","):
            raise PipelineError(f"malformed pipeline '{text}' at column {position + 1}")
        position += 1
    if depth:
        raise PipelineError(f"malformed pipeline '{text}': a ')' is missing")
    return passes


def run_pipeline(
    passes: Iterable[ModulePass],
    module: ModuleOp,
    context: Context | None = None,
    *,
    verify_each: bool = True,
    observers: Sequence[Observer] = (),
) -> None:
    """Run `passes` on `module` in place. Without `verify_each`, only the last result is verified.

    Warnings and remarks go to the caller's `collect`. A pass that reports errors ends the pipeline
    with a DiagnosticError that holds them; a faulty one ends it with a PassCrash.
    """
    passes = list(passes)
    context = context or new_context()
    for index, module_pass in enumerate(passes, 1):
        with observed(observers, module_pass, module):
            apply_pass(module_pass, module, context)
            if verify_each or index == len(passes):
                try:
                    verify(module)
                except DiagnosticError as error:
                    name = module_pass.name if verify_each else ",".join(p.name for p in passes)
                    raise PassCrash(name, f"left IR that does not verify:\n{error}") from None


@contextmanager
def observed(
    observers: Sequence[Observer], module_pass: ModulePass, module: ModuleOp
) -> Generator[None]:
    """The first observer is the outermost."""
    with ExitStack() as stack:
        for observer in observers:
            stack.enter_context(observer(module_pass, module))
        yield


def apply_pass(module_pass: ModulePass, module: ModuleOp, context: Context) -> None:
    """As `run_pipeline` for one pass, but its result is not verified."""
    with collect(remarks=remarks_wanted()) as diagnostics:
        try:
            if type(module_pass).__module__.startswith("warploom."):
                module_pass.apply(context, module)
            else:
                _apply_foreign(module_pass, module, context)
        except (PassCrash, PipelineError):
            raise
        except DiagnosticError as error:
            diagnostics += error.diagnostics
        except PassFailedException as error:
            diagnostics.append(about(module, "error", f"{module_pass.name}: {error}"))
        except Exception as error:
            raise PassCrash(module_pass.name, f"raised {type(error).__name__}: {error}") from error
    locate_new_ops(module)
    for diagnostic in diagnostics:
        if diagnostic.severity != "error":
            report(diagnostic)
    if errors := [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]:
        raise DiagnosticError(*errors)


def _apply_foreign(module_pass: ModulePass, module: ModuleOp, context: Context) -> None:
    """With the checks that a pass needs only while it is being written."""
    from .misuse import Inventory
    from .watchdog import Stuck, Watchdog

    before = Inventory(module)
    try:
        Watchdog(module).run(lambda: module_pass.apply(context, module))
    except Stuck as stuck:
        raise PassCrash(module_pass.name, str(stuck)) from stuck
    except SystemExit as exit:
        status = "" if exit.code is None else repr(exit.code)
        raise PassCrash(module_pass.name, f"called sys.exit({status})") from exit
    if problem := before.misuse_in(module):
        raise PassCrash(module_pass.name, problem)
