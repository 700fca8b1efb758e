"""The layout attributes of `ttg` and `ttng`, and their linear layouts."""

from xdsl.ir import Attribute

from .base import DistributedEncoding, Encoding, SharedEncoding, to_linear_layout
from .distributed import (
    BlockedEncodingAttr,
    DotOperandEncodingAttr,
    GenericLinearEncodingAttr,
    LinearDistributedEncoding,
    LinearEncodingAttr,
    NvidiaMmaEncodingAttr,
    SliceEncodingAttr,
)
from .shared import (
    NVMMASharedEncodingAttr,
    PaddedSharedEncodingAttr,
    PartitionedSharedEncodingAttr,
    SharedLinearEncodingAttr,
    SwizzledSharedEncodingAttr,
)
from .tensor_memory import (
    TensorMemoryEncodingAttr,
    TensorMemoryLayoutEncoding,
    TensorMemoryScalesEncodingAttr,
)

TTG_ATTRIBUTES: list[type[Attribute]] = [
    BlockedEncodingAttr,
    DotOperandEncodingAttr,
    GenericLinearEncodingAttr,
    LinearEncodingAttr,
    NvidiaMmaEncodingAttr,
    NVMMASharedEncodingAttr,
    PaddedSharedEncodingAttr,
    PartitionedSharedEncodingAttr,
    SharedLinearEncodingAttr,
    SliceEncodingAttr,
    SwizzledSharedEncodingAttr,
]
TTNG_ATTRIBUTES: list[type[Attribute]] = [
    TensorMemoryEncodingAttr,
    TensorMemoryScalesEncodingAttr,
]

__all__ = [
    "TTG_ATTRIBUTES",
    "TTNG_ATTRIBUTES",
    "BlockedEncodingAttr",
    "DistributedEncoding",
    "DotOperandEncodingAttr",
    "Encoding",
    "GenericLinearEncodingAttr",
    "LinearDistributedEncoding",
    "LinearEncodingAttr",
    "NVMMASharedEncodingAttr",
    "NvidiaMmaEncodingAttr",
    "PaddedSharedEncodingAttr",
    "PartitionedSharedEncodingAttr",
    "SharedEncoding",
    "SharedLinearEncodingAttr",
    "SliceEncodingAttr",
    "SwizzledSharedEncodingAttr",
    "TensorMemoryEncodingAttr",
    "TensorMemoryLayoutEncoding",
    "TensorMemoryScalesEncodingAttr",
    "to_linear_layout",
]
