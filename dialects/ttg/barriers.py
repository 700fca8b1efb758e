"""Barriers for the warps of a group."""

from collections.abc import Iterator
from enum import IntFlag
from typing import Self

from xdsl.ir import Operation
from xdsl.irdl import prop_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir import effects as fx
from ...ir.release import Release, is_since
from .._definitions.checks import require
from .._definitions.constraints import I32_ATTR
from .._definitions.lazy import irdl_op_definition
from .._definitions.values import i32_attr
from ..tt.base import TritonOp

# Triton puts `local` barriers between accesses to tensor memory too.
_ON_CHIP = fx.Space.SHARED | fx.Space.TENSOR


class AddrSpace(IntFlag):
    NONE = 0
    LOCAL = 1
    GLOBAL_READ = 2
    GLOBAL_WRITE = 4
    TENSOR_READ = 8
    TENSOR_WRITE = 16
    ALL = 31


_KEYWORDS = {name.lower(): spaces for name, spaces in AddrSpace.__members__.items()}
_ORDERS = {
    AddrSpace.LOCAL: _ON_CHIP,
    AddrSpace.GLOBAL_READ | AddrSpace.GLOBAL_WRITE: fx.Space.GLOBAL,
    AddrSpace.TENSOR_READ | AddrSpace.TENSOR_WRITE: fx.Space.TENSOR,
}


@irdl_op_definition
class BarrierOp(TritonOp):
    """The group's warps meet, and their accesses to the named memories are ordered; since 3.7."""

    name = "ttg.barrier"

    addr_space = prop_def(I32_ATTR, prop_name="addrSpace")

    traits = traits_def(fx.Declared())

    def __init__(self, spaces: AddrSpace = AddrSpace.LOCAL):
        super().__init__(properties={"addrSpace": i32_attr(int(spaces))})

    @property
    def spaces(self) -> AddrSpace:
        return AddrSpace(self.addr_space.value.data)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        spaces = AddrSpace.NONE
        while True:
            word = parser.parse_optional_keyword_in(_KEYWORDS.keys())
            if word is None:
                parser.raise_error(f"expected one of {', '.join(_KEYWORDS)}")
            spaces |= _KEYWORDS[word]
            if not parser.parse_optional_punctuation("|"):
                break
        op = cls(spaces)
        op.attributes = parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.spaces.name}".lower())
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        require(0 <= self.addr_space.value.data <= AddrSpace.ALL, "names an unknown address space")

    def effects(self) -> Iterator[fx.Effect]:
        orders = fx.Space.NONE
        for named, space in _ORDERS.items():
            if self.addr_space.value.data & named.value:
                orders |= space
        yield fx.Barrier(orders=orders)


@irdl_op_definition
class LocalBarrierOp(TritonOp):
    """What 3.6 has for `ttg.barrier local`, beside `gpu.barrier`."""

    name = "ttg.local_barrier"

    traits = traits_def(fx.Declared())

    def __init__(self):
        super().__init__()

    assembly_format = "attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(orders=_ON_CHIP)


def barrier(near: Operation, spaces: AddrSpace = AddrSpace.LOCAL) -> Operation:
    """A new barrier that orders at least `spaces`, for the module around `near`.

    3.6 has no `ttg.barrier`, but every release lowers `gpu.barrier` to the same instruction.
    """
    if not is_since(Release.V3_7, near):
        from ..gpu import BarrierOp as GpuBarrierOp

        return GpuBarrierOp()
    return BarrierOp(spaces)
