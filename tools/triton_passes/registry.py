"""Triton's passes as passes of warploom's. Triton is asked only for a name that warploom lacks."""

import functools
from dataclasses import asdict, dataclass, field, make_dataclass
from typing import Any, ClassVar, Literal, NamedTuple, cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...passes.registry import PassRegistry
from ...rewriting.pipeline import PipelineError
from ...syntax.diagnostics import Diagnostic, DiagnosticError
from ...syntax.printer import has_locations
from ...syntax.source import Source, position_of
from ...syntax.text import parse, replace_contents, to_text

PREFIX = "triton:"
_FOREIGN = ("triton", "gluon-", "nvws-", "nvgpu-warp-", "convert-triton")
_TYPES: dict[str, type] = {"bool": bool, "int": int, "str": str}
# The bindings have no defaults. These are `triton-opt`'s, where they are not false, 0 or empty.
_DEFAULTS = {
    "num-stages": 3,
    "num-warps": 4,
    "threads-per-warp": 32,
    "num-ctas": 1,
    "hoist-layout-conversion": True,
    "compute-capability": 90,
}
_DEFAULTS_OF_LOWERING = {"compute-capability": 80, "ptx-version": 80}


class Installed(NamedTuple):
    version: str
    passes: dict[str, tuple[dict[str, str], dict[str, str]]]
    """Each with the `settable` and `fixed` options of its binding."""
    absence: str = ""
    """Why there is no Triton, if there is none."""

    def require(self, subject: str) -> None:
        if self.absence:
            raise PipelineError(f"{subject} needs Triton 3.6 or later: {self.absence}")


@functools.cache
def installed() -> Installed:
    from .child import ask

    items, failure = ask("describe")
    if failure is not None:
        return Installed("", {}, failure.reason or failure.diagnostic("its import").message)
    return Installed(*items[0])


@dataclass(frozen=True)
class TritonPass(ModulePass):
    in_triton: ClassVar[str]
    """Its name there."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        from .child import ask_about

        position = position_of(next(iter(op.ops), op))
        source = Source("<input>", "") if position is None else position.source
        options = {key.replace("_", "-"): value for key, value in asdict(self).items()}
        request = "apply", self.in_triton, options, has_locations(op)
        # With a location on every op, Triton's complaints are about the user's own lines.
        items, failure = ask_about(source, to_text(op, locations=True), *request)
        subject = f"Triton's pass '{self.in_triton}'"
        if failure is not None:
            raise DiagnosticError(failure.diagnostic(subject, op))
        if items[0] is None:
            return
        name = f"{source.name.partition(' (after ')[0]} (after {self.in_triton})"
        try:
            result = parse(Source(name, items[0], 1, installed().version), context=ctx)
        except DiagnosticError as error:
            first, *others = error.diagnostics
            note = Diagnostic("note", f"warploom cannot read what {subject} has made")
            raise DiagnosticError(first._replace(notes=(*first.notes, note)), *others) from None
        replace_contents(op, result)


class WithTriton(PassRegistry):
    """On a clash warploom's pass wins, and `triton:NAME` is Triton's."""

    def own_names(self) -> list[str]:
        return super().names()

    def triton_names(self) -> list[str]:
        own = self.own_names()
        return [PREFIX * (name in own) + name for name in sorted(installed().passes)]

    def names(self) -> list[str]:
        return [*self.own_names(), *self.triton_names()]

    def find(self, name: str) -> type[ModulePass] | None:
        if (own := super().find(name)) is not None:
            return own
        if name.startswith(_FOREIGN):
            installed().require(f"the pass '{name}'")
        if (bare := name.removeprefix(PREFIX)) not in installed().passes:
            return None
        return _pass_class(PREFIX * (bare in self.own_names()) + bare)

    def lister(self) -> str:
        absent = ", and those of Triton need it to be installed" if installed().absence else ""
        return super().lister() + absent


@functools.cache
def _pass_class(name: str) -> type[ModulePass]:
    bare = name.removeprefix(PREFIX)
    settable, fixed = installed().passes[bare]
    defaults = _DEFAULTS | (_DEFAULTS_OF_LOWERING if "ptx-version" in settable else {})
    options: list[tuple[str, Any, Any]] = [
        (key, _TYPES[kind], defaults.get(key, _TYPES[kind]())) for key, kind in settable.items()
    ]
    # So that a reproducer's pipeline can be pasted: it spells out every option.
    options += ((key, cast(Any, Literal)[value], value) for key, value in fixed.items())
    fields = [(key.replace("-", "_"), kind, field(default=value)) for key, kind, value in options]
    namespace = {"name": name, "in_triton": bare, "__doc__": f"Triton's {bare}"}
    title = bare.title().replace("-", "")
    return make_dataclass(title, fields, bases=(TritonPass,), namespace=namespace, frozen=True)
