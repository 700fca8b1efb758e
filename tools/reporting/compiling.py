"""Has a kernel compiled in Triton's own process, since Triton aborts on IR that it dislikes."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ...analysis.cost.resources import Compiled, Resources
from ...ir import effects as fx
from ...ir.target import is_allocated
from ...syntax.diagnostics import DiagnosticError
from ...syntax.numbering import numbered
from ...syntax.source import Source
from ...syntax.text import to_text
from ..assembling import FOR_PTXAS
from ..triton_passes.child import ask_about
from ..triton_passes.steps import LAST_ALLOCATION, LAST_SYNC_PASS


def has_triton() -> bool:
    return find_spec("triton") is not None


def is_synced(module: ModuleOp) -> bool:
    """Triton adds its barriers right after it has allocated memory."""
    barriers = (each for op in module.walk() for each in fx.of(op).sure(fx.Barrier))
    return is_allocated(module) and not all(each.hidden for each in barriers)


def compiled(
    module: ModuleOp, options: Mapping[str, Any], *, synced: bool, attributes: bool
) -> tuple[Compiled, str]:
    """With the release of Triton. `attributes` instructions to ops even if nothing spills.

    Raises DiagnosticError.
    """
    done = LAST_SYNC_PASS if synced else LAST_ALLOCATION if is_allocated(module) else None
    chosen = {key: options[key] for key in FOR_PTXAS if key in options}
    arguments = to_text(numbered(module), locations=True), chosen, done, attributes
    items, failure = ask_about(Source("<kernel>", ""), to_text(module), "assemble", *arguments)
    if failure is not None:
        raise DiagnosticError(failure._replace(source=None).diagnostic("Triton"))
    ((release, figures, serialization, mnemonics, instructions, scratch),) = items
    ops = dict(enumerate(module.walk(), 1))
    found = Compiled(
        Resources(*figures),
        serialization,
        mnemonics,
        [(ops.get(line), mnemonic) for line, mnemonic in instructions],
        {ops[line]: size for line, size in scratch if line in ops},
    )
    return found, release
