"""Adds barriers and proxy fences: for the passes that do so, and after a change of control flow.

Triton adds most of its own late, by a dataflow that takes an access to be done once it is issued.
So some kernels are right only by the shape of their loops:

    copy to %a; fence               The fence comes before the copy lands, and orders nothing.
    for ...:                        But Triton sees the loop's copy reach the dot round the back
        wait; dot %a; copy to %a    edge, and puts a fence there, which serves the first trip too.

A peeled first trip has no back edge, and would get no fence. So `keeping_order` puts into the IR
what Triton cannot be relied on to add.
"""

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.ir import Operation

from ...ir import effects as fx
from ...ir.structure import enclosing_function, is_kernel, is_triton
from ...ir.target import enclosing_module

_ON_CHIP = fx.Space.SHARED | fx.Space.TENSOR


@contextmanager
def keeping_order(*ops: Operation) -> Generator[None]:
    """For a change of the paths by which `ops`, all of one function, reach each other."""
    matters = any(_bears_on_order(effect) for op in ops for effect in fx.within(op).worst_case)
    root = enclosing_function(ops[0]) if matters else None
    yield
    if root is None or not is_triton(root):
        return
    if not is_kernel(root):
        root = enclosing_module(root) or root
    effects = (effect for op in root.walk() for effect in fx.of(op).sure(fx.Access))
    if any(effect.until is not None and effect.space & _ON_CHIP for effect in effects):
        from .late_passes import add_what_triton_may_miss  # TTIR never needs the analysis

        add_what_triton_may_miss(root)


def _bears_on_order(effect: fx.Effect) -> bool:
    if isinstance(effect, fx.Access):
        return bool(effect.space & _ON_CHIP)
    return not isinstance(effect, fx.INERT)
