"""A finding, and the words in which it speaks of a kernel."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple, TypeGuard

from xdsl.dialects.builtin import CallSiteLoc, NameLoc
from xdsl.ir import BlockArgument, Operation, SSAValue

from ....ir.dataflow import alternatives
from ....ir.interfaces import Function
from ....ir.structure import op_of
from ....ir.types import element_of, shape_of

_FARTHEST = 8


class Kind(StrEnum):
    NARROW_ACCESS = "narrow-access"
    UNCOALESCED_ACCESS = "uncoalesced-access"
    BANK_CONFLICT = "bank-conflict"
    LAYOUT_CONVERSION = "layout-conversion"
    EXPOSED_LOAD = "exposed-load"
    WGMMA_WAIT = "wgmma-wait"
    WGMMA_SERIALIZED = "wgmma-serialized"
    NO_TENSOR_CORES = "no-tensor-cores"
    BARRIER_IN_LOOP = "barrier-in-loop"
    SPILL = "spill"


class Explanation(NamedTuple):
    message: str
    cure: str
    notes: Sequence[tuple[Operation, str]] = ()


class Finding(NamedTuple):
    kind: Kind
    op: Operation
    cycles: float
    explain: Callable[[], Explanation]
    """It may take long, and most findings are too small to show."""


def variable_of(value: SSAValue) -> str | None:
    """Its name in the kernel's source, or else in the IR. A pipeliner drops those of a loop's."""
    sources = [value, *reversed(alternatives(value))]
    for each in sources:
        sources += alternatives(each) if len(sources) < _FARTHEST else ()
    return next(filter(None, map(_name_in_source, sources)), value.name_hint)


def _name_in_source(value: SSAValue) -> str | None:
    maker = value if isinstance(value, BlockArgument) else op_of(value)
    location = maker and maker.location
    while isinstance(location, CallSiteLoc):
        location = location.callee if isinstance(location.callee, NameLoc) else location.caller
    is_one_of_many = isinstance(maker, Operation) and len(maker.results) > 1
    return location.desc.data if isinstance(location, NameLoc) and not is_one_of_many else None


def named(value: SSAValue, otherwise: str = "a value") -> str:
    if name := variable_of(value):
        return f"'{name}'"
    return f"argument {value.index}" if is_argument(value) else otherwise


def is_argument(value: SSAValue) -> TypeGuard[BlockArgument]:
    return isinstance(value, BlockArgument) and isinstance(op_of(value), Function)


def tile_text(value: SSAValue) -> str:
    """Such as `64x32 f16`."""
    element = element_of(value.type)
    kind = "pointers" if str(element).startswith("!") else element
    return f"{'x'.join(map(str, shape_of(value.type)))} {kind}".strip()
