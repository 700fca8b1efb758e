"""Which thread of which CTA holds each element of a tensor."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from xdsl.ir import Attribute, Operation, SSAValue

from ..dialects import scf, tt, ttg
from ..dialects.encodings import NvidiaMmaEncodingAttr
from ..ir import effects as fx
from ..ir.dataflow import copies_by
from ..ir.types import encoding_of, shape_of
from ..layouts import LinearLayout, NoLayout
from .elements import Array
from .faults import NoMeaning

LANES = 32
_WIDEST_VECTOR = 16


def places(
    inverse: LinearLayout, shape: tuple[int, ...], start: tuple[int, ...] = ()
) -> list[Array]:
    """Each output of `inverse`, for all the elements of a box of its inputs."""
    outputs = np.zeros((len(inverse.out_dims), *[1] * len(shape)), np.int64)
    for axis, (images, size) in enumerate(zip(inverse.bases.values(), shape, strict=True)):
        along = np.arange(size) + (start[axis] if start else 0)
        part = np.zeros((len(outputs), size), np.int64)
        for bit, image in enumerate(images):
            part ^= np.outer(image, along >> bit & 1)
        outputs = outputs ^ part.reshape(-1, *(size if i == axis else 1 for i in range(len(shape))))
    return list(outputs)


def inverse_of(layout: LinearLayout | NoLayout) -> LinearLayout:
    inverse = layout if isinstance(layout, NoLayout) else layout.pseudoinvert()
    if isinstance(inverse, NoLayout):
        raise NoMeaning(inverse.reason)
    return inverse


class Holders(NamedTuple):
    """The lowest place of each element, in arrays that have an axis for the programs."""

    register: Array
    thread: Array
    cta: Array
    spare_threads: int
    """Threads whose numbers differ only in these bits hold copies of the same elements."""
    spare_ctas: int

    def in_cta(self, cta: int, *, copies: bool = True) -> Array:
        """The elements that a CTA holds. Without `copies`, only if it is the first that does."""
        return self.cta == (cta & ~self.spare_ctas if copies else cta)


_ALL = np.zeros(1, np.int64)
SCALAR = Holders(_ALL, _ALL, _ALL, -1, -1)


@lru_cache(maxsize=256)
def holders_of(type: Attribute) -> Holders | None:
    """None for a tensor that has no layout yet."""
    if tt.as_tensor(type) is None:
        return SCALAR
    if isinstance(layout := tt.layout_of(type), NoLayout):
        return None
    inverse, spare = inverse_of(layout), layout.free_masks()
    found = dict(zip(inverse.out_dims, places(inverse, layout.shape), strict=True))
    thread = found["warp"] * LANES + found["lane"]
    spare_threads = spare["warp"] * LANES + spare["lane"]
    return Holders(
        found["register"][None], thread[None], found["block"][None], spare_threads, spare["block"]
    )


def copies_matter(loaded: SSAValue, warps: int) -> bool:
    """Whether the copy of an element that another warp has loaded for itself can reach memory."""
    return _copies_matter(loaded, (warps - 1) * LANES, in_ctas=False)


def idle_ctas(loaded: SSAValue, ctas: int) -> int:
    """A CTA whose number has one of these bits loads only copies, and none can reach memory."""
    holders = holders_of(loaded.type)
    is_idle = holders is not None and not _copies_matter(loaded, ctas - 1, in_ctas=True)
    return holders.spare_ctas & ctas - 1 if holders and is_idle else 0


def _copies_matter(loaded: SSAValue, bits: int, *, in_ctas: bool) -> bool:
    """Of those who hold an element, only the first stores it. So a copy is harmless unless it
    comes to decide a branch, to be part of an element that only its own warp or CTA holds, or to
    where we lose track of it: a call, inline PTX that is not pure, or a CTA's own buffer.
    """

    def spare_in(value: SSAValue) -> int | None:
        held = holders_of(value.type)
        return None if held is None else held.spare_ctas if in_ctas else held.spare_threads

    spare = (spare_in(loaded) or 0) & bits
    pending, seen = [loaded] if spare else [], {loaded}
    while pending:
        copy = pending.pop()
        for user in (use.operation for use in copy.uses):
            effects = fx.of(user)
            regroups = isinstance(user, tt.ReduceOp | tt.ScanOp | ttg.ConvertLayoutOp)
            # Warps that meet in these take the first's copy, but each CTA goes on with its own.
            meets = any(each.scope is not fx.Scope.WARP for each in effects.sure(fx.Barrier))
            if regroups and meets and not in_ctas:
                continue
            if effects.is_opaque or (in_ctas and any(map(_fills_buffer, effects.sure(fx.Write)))):
                return True
            if (user.regions and not regroups) or user.successors or user.next_op is None:
                reached = copies_by(user, copy)
                may_decide = not shape_of(copy.type) and not isinstance(user, scf.YieldOp)
                if may_decide or not reached:
                    return True
            else:
                reached = user.results
                for value in (*user.operands, *reached):
                    if (own := spare_in(value)) is not None and spare & ~own:
                        return True
            pending += (value for value in reached if value not in seen)
            seen.update(reached)
    return False


def _fills_buffer(write: fx.Write) -> bool:
    return fx.Space.GLOBAL not in write.space and not isinstance(write.buffer, fx.Scratch)


def shuffles(op: Operation) -> bool:
    """Whether the lanes of a warp wait for each other's values in it."""
    if not isinstance(op, ttg.ConvertLayoutOp | tt.ReduceOp | tt.ScanOp | tt.DotOp):
        return False
    if (source := holders_of(op.operands[0].type)) is None:
        return False
    if isinstance(op, tt.DotOp):
        return isinstance(encoding_of(op.results[0].type), NvidiaMmaEncodingAttr)
    if isinstance(op, ttg.ConvertLayoutOp):
        result = holders_of(op.result.type)
        moves = 0 if result is None else (source.thread ^ result.thread) & ~source.spare_threads
        return bool(np.any(moves & LANES - 1))
    return bool(np.diff(source.thread % LANES, axis=op.axis.value.data + 1).any())


def vector_starts(shape: tuple[int, ...], holders: Holders | None, size: int) -> tuple[Array, int]:
    """The elements of `size` bytes at which a thread's vectors begin, and the bytes of each.

    With no layout yet, they may come to be as wide as can be, along the last axis.
    """
    axis, count = len(shape), min(_WIDEST_VECTOR // size, shape[-1] if shape else 1)
    if holders is not None and shape:
        runs = [_run_length(holders.register, axis) for axis in range(1, len(shape) + 1)]
        axis, count = int(np.argmax(runs)) + 1, min(_WIDEST_VECTOR // size, max(runs))
    return np.indices((1, *shape), sparse=True)[axis] % count == 0, count * size


def _run_length(registers: Array, axis: int) -> int:
    line = np.moveaxis(registers, axis, -1)[(0,) * (registers.ndim - 1)]
    return int(np.argmax(np.append(line, -1) != np.arange(line.size + 1)))
