"""Accesses through pointers that are narrow, or that waste most of the sectors they touch."""

from collections.abc import Iterator, Sequence
from functools import partial

from xdsl.ir import Operation, SSAValue

from ....dialects import arith, encodings, tt, ttg
from ....ir.structure import users
from ....ir.types import encoding_of, shape_of
from ....layouts import LinearLayout
from ....layouts.transactions import SECTOR, WIDEST
from ....syntax.words import counted, listed
from ...memory.value_layouts import layout_of
from ...scalars.axis_info import ALIGNED, is_pointer
from ...scalars.samples import Samples
from ..global_accesses import GlobalAccess
from ..profile import Profile, warps_at
from ..register_pressure import elements_held
from .finding import Explanation, Finding, Kind, is_argument, named

_REQUEST = 2
"""The cycles of one more request, with its address and its mask."""
_CACHED_SECTOR = 0.5


def wasteful_accesses(profile: Profile) -> Iterator[Finding]:
    for access in filter(None, (GlobalAccess.of(op, profile.axis_info) for op in profile.ops)):
        op, strides = access.op, _known_strides(profile, access)
        requests = profile.runs(op) * warps_at(op) * access.requests
        axis = next((a for a in (access.axis, *range(len(strides))) if strides[a] == 1), None)
        best = 1 if axis is None else _widest(access, axis)
        scattering = requests * _scattering(profile, access, is_dense=axis is not None)
        is_astray = scattering and axis != access.axis
        if axis is not None and access.elements < best and not is_astray:
            cycles = requests * (1 - access.elements / best) * _REQUEST + scattering
            yield Finding(Kind.NARROW_ACCESS, op, cycles, partial(_narrow, profile, access, axis))
        elif scattering:
            explain = partial(_scattered, profile, access, strides, axis)
            yield Finding(Kind.UNCOALESCED_ACCESS, op, scattering, explain)


def _known_strides(profile: Profile, access: GlobalAccess) -> list[int | None]:
    """None for one that depends on the arguments."""
    pairs = zip(*map(access.strides, (profile.samples, profile.other_samples)), strict=True)
    return [first if first == second else None for first, second in pairs]


def _scattering(profile: Profile, access: GlobalAccess, *, is_dense: bool) -> float:
    """The cycles that a request loses. In a dense tile, others use the rest of its sectors."""
    taken, fewest = access.sectors(profile.samples)
    # Where element sizes differ, Triton gives a thread a few full requests in a row.
    is_usual = is_dense and access.width == WIDEST and 1 < access.run // access.elements <= 4
    if is_usual or taken < max(2 * fewest, fewest + 2):
        return 0
    wasted = 0 if is_dense else max(access.new_sectors(profile.samples) - fewest, 0)
    return (taken - fewest) * _CACHED_SECTOR + wasted * SECTOR / profile.multiprocessor.bandwidth


def subject(profile: Profile, op: Operation) -> str:
    """Such as `the load from 'x_ptr'`."""
    is_store = isinstance(op, tt.StoreOp)
    what, to = ("store", "to") if is_store else ("load", "from")
    if isinstance(op, tt.AtomicRMWOp):
        what, to = "atomic", "on"
    bases = list(filter(is_argument, profile.axis_info.bases(op.operands[0])))
    return f"the {what} {to} {named(bases[0])}" if len(bases) == 1 else f"the {what}"


def _widest(access: GlobalAccess, axis: int) -> int:
    """In elements. Other layouts than blocked ones are dictated by a dot or a reduction."""
    is_free = isinstance(encoding_of(access.pointers.type), encodings.BlockedEncodingAttr)
    held = elements_held(access.layout) if is_free else access.run
    return min(access.limits(axis).instruction, held, shape_of(access.pointers.type)[axis])


def _narrow(profile: Profile, access: GlobalAccess, axis: int) -> Explanation:
    best = _widest(access, axis)
    lead = (
        f"{subject(profile, access.op)} is narrow, {counted(access.width, 'byte')} an "
        f"instruction where {best * access.size} would do"
    )
    cause, cure, notes = _obstacle(profile, access, axis, best)
    return Explanation(f"{lead}: {cause}", cure, notes)


def _obstacle(profile: Profile, access: GlobalAccess, axis: int, best: int) -> Explanation:
    """What keeps Triton from taking `best` elements at a time along an axis."""
    limits = access.limits(axis)
    buffer = (
        layout_of(access.op.result) if isinstance(access.op, ttg.AsyncCopyGlobalToLocalOp) else None
    )
    if isinstance(buffer, LinearLayout) and any(not e[axis] for e in buffer.bases["offset"][:1]):
        return Explanation(
            "it is transposed on its way into shared memory",
            "store the operand so that K is contiguous, as dots of 8-bit and 32-bit types need it",
        )
    if min(limits) >= best:
        return Explanation(
            f"its layout gives a thread {counted(access.elements, 'element')} in a row",
            f"in Gluon, give its layout a size_per_thread of {best} along axis {axis}; Triton "
            "takes the layout from the narrowest access that shares these offsets",
        )
    if hints := access.missing_hints(axis):
        return _hints(access, axis, hints, best)
    if limits.contiguity < best:
        behind = profile.axis_info.behind([access.pointers])
        wraps = (v.owner for v in behind if shape_of(v.type) and isinstance(v.owner, _WRAPPING))
        return Explanation(
            f"Triton cannot tell that its addresses are contiguous along axis {axis}",
            f"mask the offsets instead of wrapping or clamping them; or, if they do run on in "
            f"groups of {best}, say so with {_promise(best)}",
            [(op, "the offsets are wrapped or clamped here") for op in list(wraps)[-1:]],
        )
    if limits.alignment < best:
        return Explanation(
            "an offset or a stride leaves it aligned to "
            + counted(limits.alignment * access.size, "byte"),
            f"pad the rows, or shift the block, to start at multiples of {WIDEST} bytes",
        )
    return Explanation(
        "its mask may change between neighbouring elements",
        f"compare with '<' against a multiple of {best}, or handle the last block on its own and "
        "leave the others unmasked",
    )


def _promise(run: int) -> str:
    return f"tl.max_contiguous(tl.multiple_of(offsets, {run}), {run})"


_WRAPPING = (arith.RemSIOp, arith.RemUIOp, arith.MinSIOp, arith.MaxSIOp, arith.SelectOp)


def _hints(access: GlobalAccess, axis: int, hints: Sequence[SSAValue], best: int) -> Explanation:
    before, after = access.limits(axis), access.limits(axis, hints)
    stakes = {
        "its address": before.alignment < min(after) or before.contiguity < min(after),
        "its mask": before.mask < min(after),
    }
    names = listed(named(each, "a loaded value") for each in hints)
    cures: list[str] = []
    if pointers := [named(each) for each in hints if is_argument(each) and is_pointer(each)]:
        cures.append(
            f"pass {listed(pointers)} aligned to {ALIGNED} bytes, not as a view at an offset"
        )
    if numbers := [named(each) for each in hints if is_argument(each) and not is_pointer(each)]:
        rounded = listed(f"{each.strip(chr(39))} // {best} * {best}" for each in numbers)
        cures.append(
            f"pad {listed(numbers)} to a multiple of {ALIGNED}, with no do_not_specialize; or, "
            f"for what is always a multiple of {best}, use a tl.constexpr or write {rounded}"
        )
    loaded = [each for each in hints if not is_argument(each)]
    if loaded:
        casts = (each for each in users(loaded[0]) if isinstance(each, tt.IntToPtrOp))
        multiple = WIDEST if is_pointer(loaded[0]) or any(casts) else best
        which = listed(named(each, "the loaded value") for each in loaded)
        cures.append(f"if it is true, say so with tl.multiple_of(..., {multiple}) on {which}")
    if before.contiguity < min(after):
        cures.append(f"or mask the offsets instead of wrapping them, or promise {_promise(best)}")
    lacking = [part for part, is_at_stake in stakes.items() if is_at_stake] or ["it"]
    return Explanation(
        f"{listed(lacking)} lack{'s' * (len(lacking) == 1)} the hint that {names} "
        f"{'is a multiple' if len(hints) == 1 else 'are multiples'} of {ALIGNED} (tt.divisibility)",
        "; ".join(cures),
        [(e.owner, "it is read here") for e in loaded if isinstance(e.owner, Operation)],
    )


def _scattered(
    profile: Profile, access: GlobalAccess, strides: Sequence[int | None], contiguous: int | None
) -> Explanation:
    taken, fewest = access.sectors(profile.samples)
    lead = (
        f"{subject(profile, access.op)} is not coalesced, {taken:.0f} sectors a request where "
        f"{fewest:.0f} would do"
    )
    steps = list(filter(any, access.layout.bases["lane"]))
    along = [next(axis for axis, moves in enumerate(step) if moves) for step in steps]
    axis = next((each for each in along if strides[each] != 0), access.axis)
    if contiguous is None:
        cause, cure, notes = _strided(profile, access, axis, strides[axis])
    elif contiguous != axis and access.limits(contiguous).contiguity == 1:
        cause, cure, notes = _obstacle(profile, access, contiguous, _widest(access, contiguous))
    elif contiguous != axis:
        cause = f"its lanes run along axis {axis}, but memory runs along axis {contiguous}"
        cure, notes = f"give it a layout whose order starts with axis {contiguous}", ()
        if (row := shape_of(access.pointers.type)[contiguous] * access.size) < SECTOR:
            cause = f"it takes only {row} bytes from each row"
            cure = f"make the block at least {SECTOR // access.size} wide along axis {contiguous}"
    elif access.run > access.elements:
        cause = (
            f"a thread holds {access.run * access.size} bytes in a row, and takes {access.width}"
        )
        cure, notes = (
            f"give its layout a size_per_thread of {access.elements}, or use more warps",
            (),
        )
    else:
        row = access.width << along.count(axis)
        cause = f"a warp takes only {row} bytes from each row"
        cure, notes = f"widen the block or its layout along axis {axis} to {SECTOR} bytes", ()
    return Explanation(f"{lead}: {cause}", cure, notes)


def _strided(profile: Profile, access: GlobalAccess, axis: int, stride: int | None) -> Explanation:
    info = profile.axis_info
    behind = info.behind([access.pointers])
    tables = [v.owner for v in behind if shape_of(v.type) and isinstance(v.owner, tt.LoadOp)]
    if tables and access.strides(profile.samples)[axis] is None:
        return Explanation(
            "its addresses come from loaded indices, which are taken to be scattered",
            "gather whole rows rather than single elements, or sort the indices",
            [(tables[-1], "the indices are loaded here")],
        )
    if access.new_sectors(profile.samples) <= 1.25 * access.sectors(profile.samples)[1]:
        return Explanation(
            "its elements lie close together, but not in rising order",
            "access them in order, and rearrange them with tl.flip or tl.interleave",
        )
    if stride is not None:
        return Explanation(
            f"neighbouring elements are {abs(stride)} apart",
            "access a contiguous block, and pick from it with tl.reshape, tl.split or tl.trans",
        )
    factors = [named(e) for e in behind if is_argument(e) and _is_stride(profile, e, access, axis)]
    block = "a block that also spans the axis along which the tensor is contiguous"
    if len(factors) == 1:
        return Explanation(
            f"neighbouring elements are {factors[0]} apart, a stride that is not 1",
            f"store the tensor so that {factors[0]} is 1, or access {block}",
        )
    return Explanation(
        f"how far apart its elements are depends on {listed(factors or ['run-time values'])}",
        f"let the block's indices run along memory, or access {block}",
    )


def _is_stride(profile: Profile, value: SSAValue, access: GlobalAccess, axis: int) -> bool:
    """Whether neighbours along `axis` lie otherwise apart if this argument is 1."""
    if is_pointer(value):
        return False
    supposed = Samples(profile.axis_info, {value: 1})
    return access.strides(supposed)[axis] != access.strides(profile.samples)[axis]
