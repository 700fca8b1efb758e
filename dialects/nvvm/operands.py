"""The pointer types that nvvm ops take, and clauses that many of their formats share."""

from xdsl.irdl import AttrSizedOperandSegments

from .._definitions.constraints import one_of
from ..llvm.types import PointerType

GENERIC = PointerType(0)
GLOBAL = PointerType(1)
SHARED = PointerType(3)
TENSOR = PointerType(6)
CLUSTER = PointerType(7)

LOCAL_POINTER = one_of("a generic or shared pointer", GENERIC, SHARED)
SHARED_OR_CLUSTER = one_of("a shared or cluster pointer", SHARED, CLUSTER)
ANY_SHARED_POINTER = one_of("a generic, shared or cluster pointer", GENERIC, SHARED, CLUSTER)

SEGMENTS = (AttrSizedOperandSegments(as_property=True),)
PREDICATE = "(`,` `predicate` `=` $predicate^)?"
