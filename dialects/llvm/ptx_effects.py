"""What PTX instructions do, whether an nvvm op or inline assembly stands for them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, cast

from xdsl.dialects.builtin import UnrealizedConversionCastOp
from xdsl.ir import SSAValue

from ...ir import effects as fx
from .addresses import (
    LOOK_BACK,
    arrival_at,
    bytes_of,
    constant_int_of,
    matrix_behind,
    memref_behind,
    peers_of,
)
from .inline_ptx import InlinePtx, Instruction
from .types import PointerType

_When = SSAValue | Sequence[SSAValue | None] | None

_IN_REGISTERS = re.compile(
    r"(mov|cvt|cvta|add|addc|sub|subc|mul|mad|madc|fma|div|rem|abs|neg|min|max|and|or|xor|not|shl"
    r"|shr|shf|lop3|prmt|bfe|bfi|bfind|brev|popc|clz|set|setp|selp|slct|rcp|sqrt|rsqrt|sin|cos|lg2"
    r"|ex2|tanh|copysign|dp4a|dp2a|createpolicy|nanosleep|prefetch|setmaxnreg|shfl|vote|match"
    r"|redux|elect|activemask|mma|movmatrix|wgmma\.fence)(\.|$)"
)
_GLOBAL = re.compile(r"(ld|ldu|st|atom|red)\.(?!.*(acquire|release|acq_rel)).*\bglobal\b")
_SHARED = re.compile(r"(ld|st)\.shared(?:::cta)?(?:\.v(\d))?\.[bfsu](\d+)$")
_BAR_SYNC = re.compile(r"(bar|barrier)(\.cta)?\.sync(\.aligned)?$")
_COMMITS = {
    "wgmma.commit_group.sync.aligned": fx.Queue.WGMMA,
    "cp.async.commit_group": fx.Queue.CP_ASYNC,
    "cp.async.bulk.commit_group": fx.Queue.TMA_STORE,
}
_WAITS = {
    "wgmma.wait_group.sync.aligned": fx.Queue.WGMMA,
    "cp.async.wait_group": fx.Queue.CP_ASYNC,
    "cp.async.bulk.wait_group": fx.Queue.TMA_STORE,
    "cp.async.bulk.wait_group.read": fx.Queue.TMA_STORE,
}


def memory_fence() -> Iterator[fx.Effect]:
    """A fence publishes what its thread has learnt at barriers, so those must stay ahead of it."""
    yield fx.Update(None, fx.Space.GLOBAL)


def proxy_fence(kind: str, when: _When = None) -> fx.Effect:
    """The effect of `fence.proxy.KIND`."""
    match kind:
        case "async":
            return fx.Fence(
                scope=fx.Scope.CLUSTER, space=fx.Space.SHARED | fx.Space.GLOBAL, when=when
            )
        case "async.global":
            return fx.Fence(space=fx.Space.GLOBAL, when=when)
        case "async.shared::cta":
            return fx.Fence(when=when)
        case "async.shared::cluster":
            return fx.Fence(scope=fx.Scope.CLUSTER, when=when)
        case _:
            return fx.Unknown()


def matrix_read(descriptor: SSAValue | None, until: fx.Queue, *, peers: int = 0) -> fx.Access:
    matrix = None if descriptor is None else matrix_behind(descriptor)
    return fx.Read(matrix, proxy=fx.Proxy.ASYNC, until=until, peers=peers)


def bulk_load(
    dst: SSAValue, mbarrier: SSAValue, size: fx.Scalar, *, multicast: bool = False
) -> fx.Access:
    return fx.Write(
        dst,
        proxy=fx.Proxy.ASYNC,
        until=fx.Signal(fx.MBarrier(mbarrier), constant_int_of(size)),
        size=size,
        peers=-1 if multicast else peers_of(dst),
    )


def bulk_store(src: SSAValue, size: fx.Scalar | None, when: _When = None) -> Iterator[fx.Effect]:
    queue = fx.Queue.TMA_STORE
    yield fx.Read(src, proxy=fx.Proxy.ASYNC, until=queue, size=size, when=when)
    yield fx.Write(None, fx.Space.GLOBAL, proxy=fx.Proxy.ASYNC, until=queue, when=when)


def tensor_map_read(tensor_map: SSAValue, when: _When) -> fx.Access:
    return fx.Read(tensor_map, fx.Space.GLOBAL, proxy=fx.Proxy.TENSORMAP, when=when)


def _box_bytes(tensor_map: SSAValue) -> int | None:
    """Only nvgpu's type for a tensor map says how large its box is. Lowering leaves the cast."""
    uses = (use.operation for use in islice(tensor_map.uses, LOOK_BACK))
    casts = [op for op in (tensor_map.owner, *uses) if isinstance(op, UnrealizedConversionCastOp)]
    sizes = {
        bytes_of(cast(Any, value.type).data.tensor)
        for op in casts
        for value in (*op.operands, *op.results)
        if value.type.name == "nvgpu.tensormap.descriptor"
    }
    return sizes.pop() if len(sizes) == 1 else None


def _box(pointer: SSAValue, tensor_map: SSAValue) -> tuple[SSAValue, int | None, int | None]:
    """The buffer of a TMA copy, its extent if it is a pointer, and the bytes that are copied."""
    copied, memref = _box_bytes(tensor_map), memref_behind(pointer)
    if memref is not None and copied is not None and copied == bytes_of(memref.type):
        return memref, None, copied
    return pointer, copied, copied


def tensor_load(
    dst: SSAValue, tensor_map: SSAValue, mbarrier: SSAValue, *, multicast: bool, when: _When
) -> Iterator[fx.Effect]:
    buffer, extent, copied = _box(dst, tensor_map)
    yield tensor_map_read(tensor_map, when)
    yield fx.Read(None, fx.Space.GLOBAL, proxy=fx.Proxy.ASYNC, when=when)
    yield fx.Write(
        buffer,
        proxy=fx.Proxy.ASYNC,
        until=fx.Signal(fx.MBarrier(mbarrier), copied),
        size=extent,
        when=when,
        peers=-1 if multicast else peers_of(dst),
    )


def tensor_store(src: SSAValue, tensor_map: SSAValue, when: _When = None) -> Iterator[fx.Effect]:
    buffer, extent, _ = _box(src, tensor_map)
    yield tensor_map_read(tensor_map, when)
    yield from bulk_store(buffer, extent, when)


def effects_of_ptx(ptx: InlinePtx, results: Sequence[SSAValue]) -> Iterator[fx.Effect]:
    if (wait := _wait_loop(ptx)) is not None:
        yield wait
        return
    for instruction in ptx.instructions:
        if _IN_REGISTERS.match(instruction.opcode):
            continue
        guard = None if instruction.guard is None else ptx.value(instruction.guard)
        if _GLOBAL.match(instruction.opcode):
            yield (fx.Read if instruction.opcode[0] == "l" else fx.Write)(None, fx.Space.GLOBAL)
        elif instruction.guard is not None and guard is None:
            yield fx.Unknown()
        else:
            yield from _effects_of(instruction, ptx, (guard, ptx.predicate))
    if ptx.instructions:
        yield from map(fx.Varies, results)


def _pointer(ptx: InlinePtx, operand: str) -> SSAValue | None:
    value = ptx.value(operand)
    return value if value is not None and isinstance(value.type, PointerType) else None


def _wait_loop(ptx: InlinePtx) -> fx.Effect | None:
    """`L: mbarrier.try_wait.parity p, [a], parity; @p bra Done; bra L; Done:`, or with `@!p`."""
    match ptx.instructions:
        case [Instruction(opcode, (done, address, parity, *_), None), *branches] if branches:
            guards = [branch.guard for branch in branches]
            mbarrier, phase = _pointer(ptx, address), ptx.scalar(parity)
            if (
                opcode.startswith("mbarrier.try_wait.parity")
                and "relaxed" not in opcode
                and all(branch.opcode.startswith("bra") for branch in branches)
                and guards in ([done, None], [f"!{done}"])
                and mbarrier is not None
                and phase is not None
            ):
                return fx.MBarrierWait(fx.MBarrier(mbarrier), phase, when=ptx.predicate)
        case _:
            pass
    return None


def _effects_of(
    instruction: Instruction, ptx: InlinePtx, when: tuple[SSAValue | None, ...]
) -> Iterator[fx.Effect]:
    opcode, operands = instruction.opcode, (*instruction.operands, "", "", "")
    pointers = [_pointer(ptx, operand.partition(",")[0]) for operand in operands]
    scalars = [ptx.scalar(operand) for operand in operands]
    match opcode.split(".")[:3], pointers, scalars:
        case _ if opcode in _COMMITS:
            yield fx.Commit(_COMMITS[opcode], when=when)
        case _, _, [pending, *_] if opcode in _WAITS and pending is not None:
            count = constant_int_of(pending)
            reads_only = opcode.endswith("read")
            wait = fx.Wait(_WAITS[opcode], count or 0, reads_only=reads_only, when=when)
            yield fx.Unknown() if count is None else wait
        case ["wgmma", "mma_async", _], _, _:
            for operand in operands[1:3]:
                if not operand.startswith("{"):
                    yield matrix_read(ptx.value(operand), fx.Queue.WGMMA)
        case ["fence", "proxy", _], _, _:
            yield proxy_fence(opcode.removeprefix("fence.proxy."), when)
        case _, _, [name, threads, *_] if _BAR_SYNC.match(opcode) and not any(when):
            is_read = name is not None and (threads is not None or not operands[1])
            yield fx.Barrier(name=name, threads=threads, hidden=True) if is_read else fx.Unknown()
        case ["mbarrier", "init", _], [SSAValue() as address, *_], [_, count, *_] if count:
            yield fx.MBarrierInit(fx.MBarrier(address), count, when=when)
        case ["mbarrier", "arrive", kind], [_, SSAValue() as address, *_], [_, _, number, *_] if (
            "relaxed" not in opcode and (number is not None or not operands[2])
        ):
            if kind == "expect_tx":
                yield arrival_at(address, expect=number or 0, when=when)
            else:
                yield arrival_at(address, number or 1, when=when)
        case _, [SSAValue() as first, SSAValue() as second, third, *_], _ if opcode.startswith(
            "cp.async.bulk.tensor"
        ):
            if third is None:
                is_store = ".global.shared" in opcode
                yield from tensor_store(second, first, when) if is_store else [fx.Unknown()]
            else:
                yield from tensor_load(
                    first, second, third, multicast="multicast" in opcode, when=when
                )
        case _ if shared := _SHARED.match(opcode):
            kind, address = (fx.Read, pointers[1]) if shared[1] == "ld" else (fx.Write, pointers[0])
            size = int(shared[2] or 1) * int(shared[3]) // 8
            yield kind(address, size=None if address is None else size, when=when)
        case _:
            yield fx.Unknown()
