"""Triton's GPU dialect: layouts, shared memory and warp specialization."""

from xdsl.ir import Dialect

from ...ir.target import compute_capability, num_ctas
from ..encodings import TTG_ATTRIBUTES
from ..tt.context import num_warps
from .barriers import AddrSpace, BarrierOp, LocalBarrierOp, barrier
from .copies import AsyncCommitGroupOp, AsyncCopyGlobalToLocalOp, AsyncWaitOp
from .memory import (
    GlobalScratchAllocOp,
    LocalAllocOp,
    LocalAtomicScatterRMWOp,
    LocalDeallocOp,
    LocalGatherOp,
    LocalLoadOp,
    LocalScatterOp,
    LocalStoreOp,
    allocation_size,
)
from .pipelining import MaskOp, MaskReturnOp, PredicateStageOp
from .registers import ConvertLayoutOp, Fp4ToFpOp, InlineAsmOp, WarpIdOp
from .types import (
    AsyncTokenType,
    MemDescType,
    SharedMemorySpaceAttr,
    TensorMemorySpaceAttr,
    memdesc_of,
)
from .views import (
    MemDescIndexOp,
    MemDescReinterpretOp,
    MemDescReshapeOp,
    MemDescSubsliceOp,
    MemDescTransOp,
    ViewOp,
)
from .warp_specialization import (
    WarpReturnOp,
    WarpSpecializeOp,
    WarpSpecializePartitionsOp,
    WarpYieldOp,
)

DIALECT = Dialect(
    "ttg",
    [
        AsyncCommitGroupOp,
        AsyncCopyGlobalToLocalOp,
        AsyncWaitOp,
        BarrierOp,
        ConvertLayoutOp,
        Fp4ToFpOp,
        GlobalScratchAllocOp,
        InlineAsmOp,
        LocalAllocOp,
        LocalAtomicScatterRMWOp,
        LocalBarrierOp,
        LocalDeallocOp,
        LocalGatherOp,
        LocalLoadOp,
        LocalScatterOp,
        LocalStoreOp,
        MaskOp,
        MaskReturnOp,
        MemDescIndexOp,
        MemDescReinterpretOp,
        MemDescReshapeOp,
        MemDescSubsliceOp,
        MemDescTransOp,
        PredicateStageOp,
        WarpIdOp,
        WarpReturnOp,
        WarpSpecializeOp,
        WarpSpecializePartitionsOp,
        WarpYieldOp,
    ],
    [SharedMemorySpaceAttr, AsyncTokenType, MemDescType, *TTG_ATTRIBUTES],
)

__all__ = [
    "DIALECT",
    "AddrSpace",
    "AsyncCommitGroupOp",
    "AsyncCopyGlobalToLocalOp",
    "AsyncTokenType",
    "AsyncWaitOp",
    "BarrierOp",
    "ConvertLayoutOp",
    "Fp4ToFpOp",
    "GlobalScratchAllocOp",
    "InlineAsmOp",
    "LocalAllocOp",
    "LocalAtomicScatterRMWOp",
    "LocalBarrierOp",
    "LocalDeallocOp",
    "LocalGatherOp",
    "LocalLoadOp",
    "LocalScatterOp",
    "LocalStoreOp",
    "MaskOp",
    "MaskReturnOp",
    "MemDescIndexOp",
    "MemDescReinterpretOp",
    "MemDescReshapeOp",
    "MemDescSubsliceOp",
    "MemDescTransOp",
    "MemDescType",
    "PredicateStageOp",
    "SharedMemorySpaceAttr",
    "TensorMemorySpaceAttr",
    "ViewOp",
    "WarpIdOp",
    "WarpReturnOp",
    "WarpSpecializeOp",
    "WarpSpecializePartitionsOp",
    "WarpYieldOp",
    "allocation_size",
    "barrier",
    "compute_capability",
    "memdesc_of",
    "num_ctas",
    "num_warps",
]
