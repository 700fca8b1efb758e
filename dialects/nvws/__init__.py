"""What Triton's passes for warp specialization hand to each other, and none of them leaves behind.

They first mark each op of a loop with `ttg.partition`. A value that goes from one partition to
another then passes through an aref, which is a ring with a handshake. Arefs become mbarriers, the
loop is copied into the regions of a `nvws.warp_group`, and that becomes a `ttg.warp_specialize`.
Hopper's pass uses tokens in place of arefs.
"""

from .._definitions.dialect import dialect_of
from .arefs import (
    ArefBufferOp,
    ArefCreateOp,
    ArefEnterOp,
    ArefExitOp,
    ArefGetEnterOp,
    ArefGetExitOp,
    ArefPhiOp,
    ArefPutEnterOp,
    ArefPutExitOp,
    ArefType,
    AsyncOpAttr,
)
from .copies import CLCTryCancelOp, DescriptorGatherOp, DescriptorLoadOp
from .partitions import (
    HandshakeOp,
    WarpGroupOp,
    WarpGroupReturnOp,
    WarpGroupYieldOp,
    partitions_of,
)
from .tokens import (
    ConsumerReleaseOp,
    ConsumerWaitOp,
    CreateTokenOp,
    ProducerAcquireOp,
    ProducerCommitOp,
    TokenLoadType,
    TokenType,
)

DIALECT = dialect_of("nvws", globals())

__all__ = [
    "DIALECT",
    "ArefBufferOp",
    "ArefCreateOp",
    "ArefEnterOp",
    "ArefExitOp",
    "ArefGetEnterOp",
    "ArefGetExitOp",
    "ArefPhiOp",
    "ArefPutEnterOp",
    "ArefPutExitOp",
    "ArefType",
    "AsyncOpAttr",
    "CLCTryCancelOp",
    "ConsumerReleaseOp",
    "ConsumerWaitOp",
    "CreateTokenOp",
    "DescriptorGatherOp",
    "DescriptorLoadOp",
    "HandshakeOp",
    "ProducerAcquireOp",
    "ProducerCommitOp",
    "TokenLoadType",
    "TokenType",
    "WarpGroupOp",
    "WarpGroupReturnOp",
    "WarpGroupYieldOp",
    "partitions_of",
]
