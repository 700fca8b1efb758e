"""MLIR's `scf` dialect: structured control flow."""

from .._definitions.dialect import dialect_of
from .parallel import ForallOp, InParallelOp, ParallelOp, ReduceOp, ReduceReturnOp
from .structured import ConditionOp, ExecuteRegionOp, ForOp, IfOp, IndexSwitchOp, WhileOp, YieldOp

__all__ = [
    "DIALECT",
    "ConditionOp",
    "ExecuteRegionOp",
    "ForOp",
    "ForallOp",
    "IfOp",
    "InParallelOp",
    "IndexSwitchOp",
    "ParallelOp",
    "ReduceOp",
    "ReduceReturnOp",
    "WhileOp",
    "YieldOp",
]

DIALECT = dialect_of("scf", globals())
