"""Accesses through pointers that are narrow, or that waste most of the sectors they touch."""

from collections.abc import Iterator, Sequence
from functools import partial

from xdsl.ir import Operation, SSAValue

from ....dialects import arith, encodings, tt
from ....ir.types import encoding_of, shape_of
from ....layouts.transactions import SECTOR, WAVEFRONT, WIDEST
from ....syntax.words import counted, listed
from ...scalars.axis_info import ALIGNED, is_pointer
from ...scalars.samples import Samples
from ..global_accesses import GlobalAccess
from ..profile import Profile, warps_at
from ..register_pressure import elements_held
from .finding import Explanation, Finding, Kind, is_argument, named

_REQUEST = 2
"""The cycles of one more request, with its address and its mask."""


def wasteful_accesses(profile: Profile) -> Iterator[Finding]:
    for access in filter(None, (GlobalAccess.of(op, profile.axis_info) for op in profile.ops)):
        op, strides = access.op, access.strides(profile.samples)
        requests = profile.runs(op) * warps_at(op) * access.requests
        taken, fewest = access.sectors(profile.samples)
        is_scattered = taken >= max(2 * fewest, fewest + 2)
        axis = next((a for a in (access.axis, *range(len(strides))) if strides[a] == 1), None)
        best = 1 if axis is None else _widest(access, axis)
        # Other requests use the rest of these sectors, and find them in the cache.
        each = SECTOR / (profile.multiprocessor.bandwidth if axis is None else WAVEFRONT / 2)
        scattering = requests * (taken - fewest) * each * is_scattered
        is_astray = is_scattered and axis != access.axis
        if axis is not None and access.elements < best and not is_astray:
            cycles = requests * (1 - access.elements / best) * _REQUEST + scattering
            yield Finding(Kind.NARROW_ACCESS, op, cycles, partial(_narrow, profile, access, axis))
        elif is_scattered:
            explain = partial(_scattered, profile, access, strides, axis)
            yield Finding(Kind.UNCOALESCED_ACCESS, op, scattering, explain)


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
        first = numbers[0].strip("'")
        cures.append(
            f"pad {listed(numbers)} to a multiple of {ALIGNED} and keep it out of "
            f"do_not_specialize; or, if it is always a multiple of {best}, make it a "
            f"tl.constexpr or write {first} // {best} * {best} for it"
        )
    loaded = [each for each in hints if not is_argument(each)]
    if loaded:
        multiple = WIDEST if is_pointer(loaded[0]) else best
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
        cure, notes = f"in Gluon, give it a size_per_thread of {access.elements}", ()
    else:
        row = access.width << along.count(axis)
        cause = f"a warp takes only {row} bytes from each row"
        cure, notes = f"widen the block or its layout along axis {axis} to {SECTOR} bytes", ()
    return Explanation(f"{lead}: {cause}", cure, notes)


def _strided(profile: Profile, access: GlobalAccess, axis: int, stride: int | None) -> Explanation:
    info = profile.axis_info
    behind = info.behind([access.pointers])
    tables = [v.owner for v in behind if shape_of(v.type) and isinstance(v.owner, tt.LoadOp)]
    if stride is None and tables:
        return Explanation(
            "its addresses come from loaded indices, which are taken to be scattered",
            "gather whole rows rather than single elements, or sort the indices",
            [(tables[-1], "the indices are loaded here")],
        )
    factors = [
        each for each in behind if is_argument(each) and _is_stride(profile, each, access, axis)
    ]
    if factors:
        names = listed(map(named, factors))
        return Explanation(
            f"neighbouring lanes are {names} elements apart, a stride that is not 1",
            f"store the tensor so that {names} is 1, or load a block that also spans the axis "
            "along which it is contiguous",
        )
    apart = "scattered" if stride is None else f"{counted(abs(stride), 'element')} apart"
    return Explanation(
        f"neighbouring lanes are {apart}",
        "access a contiguous block, and pick from it with tl.reshape, tl.split or tl.trans",
    )


def _is_stride(profile: Profile, value: SSAValue, access: GlobalAccess, axis: int) -> bool:
    """Whether neighbours along `axis` lie otherwise apart if this argument is 1."""
    if is_pointer(value):
        return False
    supposed = Samples(profile.axis_info, {value: 1})
    return access.strides(supposed)[axis] != access.strides(profile.samples)[axis]
