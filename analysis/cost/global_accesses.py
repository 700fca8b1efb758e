"""How wide Triton makes an access through pointers, and how many sectors a warp's request takes."""

from collections.abc import Collection
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects import tt, ttg
from ...dialects.tt.enums import RMWOp
from ...ir.target import compute_capability
from ...ir.types import bit_width, element_of, is_float, shape_of
from ...layouts import LinearLayout, NoLayout
from ...layouts.transactions import WIDEST, fewest_sectors, sectors
from ..memory.value_layouts import layout_of
from ..scalars.axis_info import ALIGNED, AxisInfo, unit_of
from ..scalars.samples import Samples
from .register_pressure import elements_held
from .shared_accesses import run_in_buffer

_THROUGH_POINTERS = (tt.LoadOp, tt.StoreOp, tt.AtomicRMWOp, ttg.AsyncCopyGlobalToLocalOp)
_MOST_SUSPECTS = 24


class Limits(NamedTuple):
    """The elements of one instruction, as far as each thing allows."""

    instruction: int
    contiguity: int
    alignment: int
    mask: int


class GlobalAccess:
    """A load, store, atomic or `cp.async` through a tensor of pointers."""

    def __init__(self, op: Operation, layout: LinearLayout, info: AxisInfo) -> None:
        self.op, self.layout, self._info = op, layout, info
        self.pointers = op.operands[0]
        self.mask: SSAValue | None = getattr(op, "mask", None)
        self.size = unit_of(self.pointers.type)
        """The bytes of an element."""
        self.axis = main_axis(layout)
        self.run = run_along(layout, self.axis)
        self.elements = min(self.run, *self.limits(self.axis))
        if isinstance(op, ttg.AsyncCopyGlobalToLocalOp):
            promised = max(self.elements, op.contiguity.value.data if op.contiguity else 1)
            self.elements = min(promised, run_in_buffer(layout, ttg.memdesc_of(op.result)))

    @staticmethod
    def of(op: Operation, info: AxisInfo) -> "GlobalAccess | None":
        if not isinstance(op, _THROUGH_POINTERS) or not shape_of(op.operands[0].type):
            return None
        layout = layout_of(op.operands[0])
        if isinstance(layout, NoLayout) or "lane" not in layout.bases:
            return None
        return GlobalAccess(op, layout, info)

    @property
    def width(self) -> int:
        """The bytes that a thread moves with one instruction."""
        return self.elements * self.size

    @property
    def requests(self) -> int:
        """Of one warp."""
        return max(elements_held(self.layout) // self.elements, 1)

    def limits(self, axis: int, aligned: Collection[SSAValue] = ()) -> Limits:
        """Whatever the layout. `aligned` are supposed to be multiples of 16."""
        values = [self.pointers, *filter(None, [self.mask])]
        known = self._info.supposing(aligned, values) if aligned else map(self._info.of, values)
        pointers, *masks = (axes[axis] for axes in known)
        alignment = max(pointers.divisibility // self.size, 1)
        mask = masks[0].constancy if masks else WIDEST
        return Limits(self._widest(), pointers.contiguity, alignment, mask)

    def missing_hints(self, axis: int) -> list[SSAValue]:
        """The fewest values that, as multiples of 16, would widen it as far as hints can."""
        behind = self._info.behind([self.pointers, *filter(None, [self.mask])])
        leaves = (v for v in behind if not self._info.inputs(v) and _may_get_hint(v))
        found = [v for v in leaves if self._info.of(v)[0].divisibility < ALIGNED]
        found = found[:_MOST_SUSPECTS]
        best = min(self.limits(axis, found))
        for value in reversed(found):
            if (
                min(self.limits(axis, fewer := [each for each in found if each is not value]))
                == best
            ):
                found = fewer
        return found

    def sectors(self, samples: Samples) -> tuple[float, float]:
        """Of a request, on average; and if its bytes lay side by side. Masks are taken as true."""
        last = self.layout.in_size("warp") - 1
        places = sorted({(0, 0), (self.requests - 1, last), (0, min(1, last))})
        requests = [self._addresses(samples, *place) for place in places]
        return (
            fmean(sectors(each, self.width) for each in requests),
            fmean(fewest_sectors(each, self.width) for each in requests),
        )

    def new_sectors(self, samples: Samples) -> float:
        """Of a request, less those that the warp's other requests have brought into the cache."""
        count = min(self.requests, WIDEST)
        addresses = [a for request in range(count) for a in self._addresses(samples, request, 0)]
        return sectors(addresses, self.width) / count

    def _addresses(self, samples: Samples, request: int, warp: int) -> list[int]:
        layout = self.layout.without_broadcast("register")
        first = layout.apply(register=request * self.elements, warp=warp)
        points = [first]
        for step in layout.bases["lane"]:
            points += [tuple(map(int.__xor__, point, step)) for point in points]
        return samples.at(self.pointers, tuple(points))

    def strides(self, samples: Samples) -> list[int | None]:
        """The elements between neighbours along each axis; None where they are not evenly apart."""
        shape, found = shape_of(self.pointers.type), list[int | None]()
        for axis, size in enumerate(shape):
            indices = range(min(size, 4))
            points = tuple(tuple(i * (n == axis) for n in range(len(shape))) for i in indices)
            at = samples.at(self.pointers, points)
            steps = {(b - a) // self.size for a, b in pairwise(at)} or {0}
            found.append(steps.pop() if len(steps) == 1 else None)
        return found

    def _widest(self) -> int:
        if not isinstance(self.op, tt.AtomicRMWOp):
            return max(WIDEST // self.size, 1)
        type = element_of(self.op.val.type)
        if RMWOp.of(self.op.atomic_rmw_op) is not RMWOp.FADD or not is_float(type):
            return 1
        has_vectors = (compute_capability(self.op) or 0) >= 90 and bit_width(type) <= 32
        return max((WIDEST if has_vectors else 4) // self.size, 1)


def main_axis(layout: LinearLayout) -> int:
    """Along which a thread's elements follow each other, or else its neighbours'."""
    steps = (step for name in ("register", "lane") for step in layout.bases.get(name, ()))
    return next((axis for step in steps for axis, moves in enumerate(step) if moves), 0)


def run_along(layout: LinearLayout, axis: int) -> int:
    """How many of a thread's elements are neighbours."""
    run = 1
    for step in filter(any, layout.bases["register"]):
        if step[axis] != run or sum(step) != run:
            break
        run *= 2
    return run


def _may_get_hint(value: SSAValue) -> bool:
    """An argument, or what is read from memory."""
    return not isinstance(value.owner, Operation) or bool(value.owner.operands)
