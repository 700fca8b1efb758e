"""MLIR's `linalg` dialect."""

from .._definitions.dialect import dialect_of
from .named import (
    OTHER_NAMED_OPS,
    BatchMatmulOp,
    ContractOp,
    CopyOp,
    FillOp,
    MatmulOp,
    NamedOp,
    TypeFnAttr,
)
from .relayout import PackOp, SoftmaxOp, UnPackOp
from .structured import (
    BroadcastOp,
    GenericOp,
    IndexOp,
    IteratorTypeAttr,
    MapOp,
    ReduceOp,
    StructuredOp,
    TransposeOp,
    YieldOp,
)

__all__ = [
    "DIALECT",
    "OTHER_NAMED_OPS",
    "BatchMatmulOp",
    "BroadcastOp",
    "ContractOp",
    "CopyOp",
    "FillOp",
    "GenericOp",
    "IndexOp",
    "IteratorTypeAttr",
    "MapOp",
    "MatmulOp",
    "NamedOp",
    "PackOp",
    "ReduceOp",
    "SoftmaxOp",
    "StructuredOp",
    "TransposeOp",
    "TypeFnAttr",
    "UnPackOp",
    "YieldOp",
]

DIALECT = dialect_of("linalg", globals() | OTHER_NAMED_OPS)
