"""Dots that miss the tensor cores, or that leave them idle."""

from collections.abc import Iterator
from functools import partial

from xdsl.dialects.builtin import f32
from xdsl.ir import Operation

from ....dialects import encodings, tt, ttng
from ....ir import effects as fx
from ....ir.interfaces import Mma
from ....ir.target import WARPGROUP_WARPS
from ....ir.types import bit_width, element_of, encoding_of, is_float, shape_of
from ....syntax.words import counted
from ...memory.partitions import specialization_of
from ...memory.row_slices import WGMMA_ROWS
from ..bodies import Body, is_work
from ..occupancy import SCHEDULERS
from ..profile import Profile, warps_at
from ..shared_accesses import shared_access
from ..tensor_cores import dot_cycles, products_of
from .finding import Explanation, Finding, Kind

_PRODUCTS_OF_THE_CUDA_CORES = 128
_OLD_INSTRUCTIONS = 0.6
"""Of their peak, what Hopper's and Blackwell's tensor cores reach with `mma.sync`."""
_WGMMA_LATENCY = 64


def slow_dots(profile: Profile) -> Iterator[Finding]:
    for op in profile.ops:
        if not isinstance(op, tt.DotOp):
            continue
        best = dot_cycles(op, profile.multiprocessor)
        if not isinstance(encoding_of(op.d.type), encodings.NvidiaMmaEncodingAttr):
            cycles = products_of(op) / _PRODUCTS_OF_THE_CUDA_CORES - best
            # Each thread reads whole rows and columns of the operands, too.
            makers = (each.owner for each in (op.a, op.b) if isinstance(each.owner, Operation))
            reads = filter(None, map(shared_access, makers))
            cycles += warps_at(op) * sum(each.wavefronts for each in reads)
            yield Finding(Kind.NO_TENSOR_CORES, op, profile.runs(op) * cycles, partial(_fma, op))
        elif 90 <= profile.arch < 120 and bit_width(op.a.type) < 64:
            cycles = profile.runs(op) * (best / _OLD_INSTRUCTIONS - best)
            yield Finding(Kind.NO_TENSOR_CORES, op, cycles, partial(_mma_sync, profile, op))


def _product(op: Operation) -> str:
    *_, rows, depth = shape_of(op.operands[0].type)
    columns = shape_of(op.operands[1].type)[-1]
    return f"the {rows}x{columns}x{depth} dot of {element_of(op.operands[0].type)}"


def _fma(op: tt.DotOp) -> Explanation:
    lead = f"{_product(op)} misses the tensor cores, and runs as scalar FMAs"
    if is_float(element_of(op.a.type)) and bit_width(op.a.type) == 32:
        return Explanation(
            f"{lead}: they have no IEEE f32",
            "pass input_precision='tf32', or 'tf32x3' for nearly all the bits, or cast the "
            "operands to bf16 or f16; each changes the rounding",
        )
    return Explanation(
        f"{lead}: this GPU has no instruction for its type or its shape",
        "use f16, bf16, tf32, fp8 or i8 operands, with 32 bytes or more along K",
    )


def _mma_sync(profile: Profile, op: tt.DotOp) -> Explanation:
    shape, warps = shape_of(op.d.type), warps_at(op)
    obstacles = [
        (len(shape) > 2, "it is batched", "loop over the batch, or put it in the grid"),
        (shape[-2] < WGMMA_ROWS, f"it has {shape[-2]} rows", f"give it {WGMMA_ROWS} rows or more"),
        (
            warps % WARPGROUP_WARPS,
            f"it has {counted(warps, 'warp')}",
            "launch with num_warps of 4 or 8",
        ),
    ]
    found = [each[1:] for each in obstacles if each[0]] or [
        ("its shape or its types do not suit", "try a larger K, and 16-bit operands")
    ]
    newest = "wgmma" if profile.arch == 90 else "tcgen05"
    return Explanation(
        f"{_product(op)} misses the tensor cores' {newest}, and runs as the slower mma.sync: "
        + ", and ".join(cause for cause, _ in found),
        ", and ".join(cure for _, cure in found),
    )


def waiting_wgmmas(profile: Profile) -> Iterator[Finding]:
    on, dots = (
        profile.multiprocessor,
        [e for e in profile.ops if isinstance(e, ttng.WarpGroupDotOp)],
    )
    if dots and profile.compiled and (reason := profile.compiled.serialization) is not None:
        cycles = sum(profile.runs(op) * (dot_cycles(op, on) + _WGMMA_LATENCY) for op in dots)
        explain = partial(_serialized, reason)
        yield Finding(Kind.WGMMA_SERIALIZED, max(dots, key=profile.runs), cycles, explain)
        return
    for body in profile.bodies.values():
        own = [op for op in body.ops if isinstance(op, ttng.WarpGroupDotOp)]
        idle = [op for op in own if body.waits_at_once(op, fx.Queue.WGMMA, _fills_the_time)]
        if not idle or _groups_with_dots(profile, idle[0]) > 1:
            continue
        trip = profile.trip(body.ops)
        others = trip.instructions * trip.warps / SCHEDULERS / len(idle)
        for op in idle:
            lost = profile.stall(min(dot_cycles(op, on), others) + _WGMMA_LATENCY)
            explain = partial(_awaited, op, body)
            yield Finding(Kind.WGMMA_WAIT, op, profile.runs(op) * lost, explain)


def _groups_with_dots(profile: Profile, op: Operation) -> int:
    """Partitions fill each other's gaps."""
    split = specialization_of(op)
    dots = (each for each in (split or op).walk() if isinstance(each, Mma))
    return len({profile.partition_of(each) for each in dots})


def _fills_the_time(op: Operation) -> bool:
    return is_work(op) or any(each.space & fx.Space.GLOBAL for each in fx.of(op).sure(fx.Access))


def _awaited(op: Operation, body: Body) -> Explanation:
    if sum(isinstance(each, Mma) for each in body.ops) > 1:
        cure = "warploom run -O, which applies overlap-mma and specialize-warps where they gain"
    elif body.late_loads:
        cure = "launch with num_stages of 2 or more"
    elif element_of(op.results[0].type) != f32:
        cure = "Triton leaves only f32 sums in flight: use those, or a deeper K in each trip"
    else:
        cure = (
            "use the accumulator only in the next trip's dot, and load its operands as they are "
            "used; in Gluon, wait with one wgmma pending"
        )
    return Explanation(
        f"the wgmma of {_product(op)} is waited for at once, so the warps idle while it runs, and "
        "the tensor cores while they work",
        cure,
    )


def _serialized(reason: str) -> Explanation:
    if "register resources" in reason:
        cure = "leave a thread more registers: smaller blocks, more warps or a higher maxnreg"
    elif "function" in reason:
        cure = "call no function, print or assert in a kernel with wgmmas"
    else:
        cure = "write no accumulator while a wgmma is in flight: sum into separate ones"
    message = f"ptxas serialises the wgmmas, and waits for each before the next, {reason}"
    return Explanation(message, cure)
