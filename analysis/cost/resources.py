"""What a kernel takes of a multiprocessor: as Triton and `ptxas` tell it, or as estimated."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from ...dialects.tt.context import num_warps
from ...ir import effects as fx
from ...ir.target import module_attribute
from .register_budget import RegisterBudgets
from .register_pressure import SPARE_REGISTERS, RegisterPressure
from .shared_memory import SharedMemory, scratch_size

_FEWEST_COLUMNS = 32


class Resources(NamedTuple):
    registers: int
    spill_store_bytes: int
    spill_load_bytes: int
    """All three of a thread."""
    shared_bytes: int
    tensor_memory_columns: int
    warps: int


class Compiled(NamedTuple):
    """What only `tools` can find out."""

    resources: Resources
    serialization: str | None
    """Why `ptxas` waits for each wgmma."""
    mnemonics: Sequence[str]
    """Of the machine code."""
    instructions: Sequence[tuple[Operation | None, str]]
    """Each mnemonic with its op. That takes a second compilation, and may have been left out."""
    scratch: Mapping[Operation, int]
    """The ops that have an address in shared memory, with their bytes if Triton tells them."""


class Buffer(NamedTuple):
    op: Operation
    space: fx.Space
    size: int
    """In bytes, or in columns of tensor memory."""
    is_scratch: bool = False
    is_exact: bool = True


def buffers_of(ops: Sequence[Operation], compiled: Compiled | None) -> Iterator[Buffer]:
    for op in ops:
        effects = fx.of(op)
        for each in effects.sure(fx.Allocate):
            if each.space in fx.Space.SHARED | fx.Space.TENSOR and each.size:
                yield Buffer(op, each.space, each.size)
        scratches = [e.buffer for e in effects.sure(fx.Write) if isinstance(e.buffer, fx.Scratch)]
        if compiled is None:
            has_scratch = bool(scratches)
            size = scratches[0].size if scratches else None
        else:
            has_scratch = op in compiled.scratch and not effects.may(fx.Allocate)
            size = compiled.scratch.get(op)
        if has_scratch:
            yield Buffer(op, fx.Space.SHARED, size or scratch_size(op) or 0, True, bool(size))


def estimate(
    kernel: Operation, ops: Sequence[Operation], live: Callable[[Operation], RegisterPressure]
) -> Resources:
    """`ops` are those of the kernel and of what it calls."""
    budgets = RegisterBudgets(kernel)
    wants = [(live(op).after(op) + SPARE_REGISTERS, budgets.available(op)) for op in ops]
    spills = 4 * max((wanted - available for wanted, available in wants), default=0)
    registers = min(max(map(min, wants), default=SPARE_REGISTERS), budgets.at_launch)
    buffers = list(buffers_of(ops, None))
    shared = module_attribute(kernel, "ttg.shared")
    if shared is None:
        everything = sum(each.size for each in buffers if each.space is fx.Space.SHARED)
        shared = min(SharedMemory(kernel, 0).peak, everything)
    columns = module_attribute(kernel, "ttg.tensor_memory_size")
    if columns is None:
        total = sum(each.size for each in buffers if each.space is fx.Space.TENSOR)
        columns = total and max(1 << (total - 1).bit_length(), _FEWEST_COLUMNS)
    warps = (num_warps(kernel) or 4) + budgets.extra_warps
    return Resources(registers, max(spills, 0), max(spills, 0), shared, columns, warps)
