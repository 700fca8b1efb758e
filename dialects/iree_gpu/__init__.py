"""IREE's `iree_gpu` dialect. Its configuration attributes are kept as text."""

from .._definitions.dialect import dialect_of
from .barriers import BarrierRegionOp, ValueBarrierOp, YieldOp
from .workers import (
    BufferResourceCastOp,
    CoalescedGatherDMAOp,
    GlobalSubgroupBarrierOp,
    LaneIdAttr,
    SubgroupScanOp,
)

__all__ = [
    "DIALECT",
    "BarrierRegionOp",
    "BufferResourceCastOp",
    "CoalescedGatherDMAOp",
    "GlobalSubgroupBarrierOp",
    "LaneIdAttr",
    "SubgroupScanOp",
    "ValueBarrierOp",
    "YieldOp",
]

DIALECT = dialect_of("iree_gpu", globals())
