"""Reads of PTX's special registers: `nvvm.read.ptx.sreg.tid.x` and the rest."""

from collections.abc import Iterator
from typing import ClassVar, cast

from xdsl.dialects.builtin import IntegerType
from xdsl.irdl import opt_prop_def, result_def

from ...ir import effects as fx
from ...ir import interfaces
from .._definitions.formats import DeclaringOp
from .._definitions.lazy import irdl_op_definition
from ..llvm.attributes import ConstantRangeAttr


class SpecialRegisterOp(DeclaringOp, interfaces.LaunchQuery):
    HOLDS: ClassVar[fx.Id | None] = None
    """`None` if all threads of a CTA read the same value."""
    TICKS: ClassVar[bool] = False

    res = result_def(IntegerType)
    range = opt_prop_def(ConstantRangeAttr)

    FORMAT = "(`range` $range^)? attr-dict `:` type($res)"

    @property
    def grid_axis(self) -> int:
        return max("xyz".find(self.name[-1]), 0)

    def effects(self) -> Iterator[fx.Effect]:
        if self.TICKS:
            yield fx.SideEffect()
        if self.HOLDS is not None:
            yield fx.Varies(self.res, self.HOLDS)


_QUANTITIES = {
    "ctaid": interfaces.Quantity.PROGRAM_ID,
    "nctaid": interfaces.Quantity.GRID_SIZE,
    "ntid": interfaces.Quantity.BLOCK_SIZE,
    "warpsize": interfaces.Quantity.WARP_SIZE,
}


def _register(
    class_name: str, register: str, holds: fx.Id | None = None, *, ticks: bool = False
) -> type[SpecialRegisterOp]:
    fields = {
        "__module__": __name__,
        "name": f"nvvm.read.ptx.sreg.{register}",
        "HOLDS": holds,
        "TICKS": ticks,
        "QUANTITY": _QUANTITIES.get(register.partition(".")[0]),
    }
    cls = cast(type[SpecialRegisterOp], type(class_name, (SpecialRegisterOp,), fields))
    return irdl_op_definition(cls)


ThreadIdXOp = _register("ThreadIdXOp", "tid.x", fx.Id.THREAD_X)
ThreadIdYOp = _register("ThreadIdYOp", "tid.y", fx.Id.THREAD_Y)
ThreadIdZOp = _register("ThreadIdZOp", "tid.z", fx.Id.THREAD_Z)
LaneIdOp = _register("LaneIdOp", "laneid", fx.Id.LANE)

_PER_AXIS = {
    "BlockDim": "ntid",
    "BlockId": "ctaid",
    "GridDim": "nctaid",
    "ClusterId": "clusterid",
    "ClusterDim": "nclusterid",
    "BlockInClusterId": "cluster.ctaid",
    "ClusterDimBlocks": "cluster.nctaid",
}
_UNIFORM = {
    "ClusterId": "cluster.ctarank",
    "ClusterDim": "cluster.nctarank",
    "GridId": "gridid",
    "SmDim": "nsmid",
    "WarpDim": "nwarpid",
    "WarpSize": "warpsize",
    "AggrSmemSize": "aggr.smem.size",
    "DynamicSmemSize": "dynamic.smem.size",
    "TotalSmemSize": "total.smem.size",
    **{f"EnvReg{i}": f"envreg{i}" for i in range(32)},
    **{
        f"{name}{axis.upper()}": f"{register}.{axis}"
        for name, register in _PER_AXIS.items()
        for axis in "xyz"
    },
}
# `warpid` and `smid` say where a warp runs at the moment, not which warp of its CTA it is.
_VARYING = {
    "WarpId": "warpid",
    "SmId": "smid",
    **{f"LaneMask{order.title()}": f"lanemask.{order}" for order in ("eq", "le", "lt", "ge", "gt")},
}
_CLOCKS = {
    "Clock": "clock",
    "Clock64": "clock64",
    "GlobalTimer": "globaltimer",
    "GlobalTimerLo": "globaltimer.lo",
}

globals().update(
    (op.__name__, op)
    for op in (
        *(_register(f"{name}Op", register) for name, register in _UNIFORM.items()),
        *(_register(f"{name}Op", register, fx.Id.OTHER) for name, register in _VARYING.items()),
        *(
            _register(f"{name}Op", clock, fx.Id.OTHER, ticks=True)
            for name, clock in _CLOCKS.items()
        ),
    )
)
