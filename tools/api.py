"""The public API for scripts and plug-ins. docs/api.md describes it, and releases keep it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue

from ..dialects.effects import effects_of
from ..dialects.registry import all_dialects
from ..interpreter import Fault, WrongArguments
from ..layouts import LinearLayout, NoLayout
from ..rewriting.pipeline import PassCrash, PipelineError
from ..syntax import text as _text
from ..syntax.diagnostics import Diagnostic, DiagnosticError, error, remark, warning
from ..syntax.diagnostics import collect as collect_diagnostics
from ..syntax.files import cleaned
from ..syntax.source import Source
from .toolchain import Paths, Toolchain

if TYPE_CHECKING:
    from ..interpreter.comparison.search import Comparison

__all__ = [
    "Diagnostic",
    "DiagnosticError",
    "Fault",
    "LinearLayout",
    "NoLayout",
    "PassCrash",
    "PipelineError",
    "WrongArguments",
    "all_dialects",
    "collect_diagnostics",
    "compare",
    "effects_of",
    "error",
    "interpret",
    "layout_of",
    "may_alias",
    "parse",
    "remark",
    "rewrite",
    "run_pipeline",
    "to_text",
    "warning",
]


def parse(
    text: str, *, name: str = "<input>", load: Paths = (), triton_release: str | None = None
) -> ModuleOp:
    """Reads and verifies IR. `name` is the file name that diagnostics give."""
    return Toolchain(load).parse(Source(name, cleaned(text)), triton_release=triton_release)


def to_text(op: Operation, *, generic: bool = False, locations: bool | None = None) -> str:
    """By default, locations are printed if the input had them."""
    return _text.to_text(op, generic=generic, locations=locations)


def run_pipeline(
    module: ModuleOp,
    pipeline: str,
    *,
    load: Paths = (),
    triton_release: str | None = None,
    validate: bool = False,
) -> None:
    """Runs a pipeline such as `a{option=1},b` on `module`, in place.

    With `validate`, a pass that changes what a kernel computes raises a `DiagnosticError`.
    """
    toolchain = Toolchain(load)
    if triton_release is not None:
        _text.name_release(module, triton_release)
    observers = [toolchain.validator()] if validate else []
    toolchain.run(toolchain.passes(pipeline), module, observers=observers)


def rewrite(
    text: str,
    pipeline: str = "",
    *,
    name: str = "<input>",
    load: Paths = (),
    patterns: Paths = (),
    triton_release: str | None = None,
    validate: bool = False,
) -> str:
    """What `warploom-opt` prints for `text`, after the PDL `patterns` and then `pipeline`."""
    toolchain = Toolchain(load, patterns)
    passes = toolchain.pattern_passes() + toolchain.passes(pipeline)
    module = toolchain.parse(Source(name, cleaned(text)), triton_release=triton_release)
    toolchain.run(passes, module, observers=[toolchain.validator()] if validate else [])
    return to_text(module)


# These are imported on first use, so that a plug-in that needs none starts quickly.


def interpret(
    module: ModuleOp,
    grid: int | Sequence[int],
    arguments: Sequence[Any] | Mapping[str, Any],
    *,
    kernel: str | None = None,
    values: Iterable[str] = (),
    program: Sequence[int] = (0, 0, 0),
    checks: bool = True,
    schedule: str | None = None,
    budget: int | None = None,
) -> dict[str, list[Any]]:
    """Runs a kernel on NumPy arrays, which it changes in place. Raises `Fault` or `WrongArguments`.

    For each name in `values`, such as `%acc`, it gives all that `program` computed there.
    """
    from . import interpreting

    options = {"checks": checks, "schedule": schedule}
    return interpreting.interpret(
        module, grid, arguments, kernel, values, program, budget, **options
    )


def compare(
    before: ModuleOp,
    after: ModuleOp,
    *,
    kernel: str | None = None,
    launch: Mapping[str, Any] | None = None,
    arguments: Mapping[str, int | float] | None = None,
    overlap: Iterable[str] = (),
    exact: bool = False,
    budget: float | None = None,
) -> "Comparison":
    """Runs both on the same made-up inputs. Raises `WrongArguments` if they cannot share any.

    The result has a `verdict` ("same", "different" or "unknown"), a `summary` and a `diagnostic`.
    """
    from . import comparing

    choices = comparing.choices_of(launch, arguments, overlap)
    return comparing.compare(before, after, kernel, choices, exact=exact, budget=budget)


def layout_of(value: SSAValue | Attribute) -> LinearLayout | NoLayout:
    """The linear layout of a tensor, buffer or descriptor, or of its type."""
    from ..analysis.memory import value_layouts

    return value_layouts.layout_of(value)


def may_alias(first: SSAValue, second: SSAValue) -> bool:
    """False only if these two buffers of one function are sure to share no memory."""
    from ..analysis.memory import alias

    return alias.may_alias(first, second)
