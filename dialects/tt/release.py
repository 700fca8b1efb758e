"""Which release of Triton a module is from.

No dump names its release, but most use an op, a property or a type that only some releases have.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from itertools import chain
from typing import Self

from xdsl.dialects.builtin import UNKNOWN_LOC, FileLineColLoc, IntAttr, StringAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from .context import enclosing_module
from .types import PointerType, TensorDescriptor, as_tensor


class Release(IntEnum):
    V3_6 = 6
    V3_7 = 7
    V3_8 = 8
    V3_9 = 9

    @classmethod
    def nearest(cls, version: str) -> Self:
        """The known release that is closest to a version such as `3.7.1+git1234`."""
        major, minor = (int(part) for part in version.partition("+")[0].split(".")[:2])
        return min(cls, key=lambda release: abs(100 * (major - 3) + minor - release))

    def __str__(self) -> str:
        return f"3.{self.value}"


Releases = frozenset[Release]
EVERY: Releases = frozenset(Release)


def _from(first: Release) -> Releases:
    return frozenset(release for release in Release if release >= first)


def _until(last: Release) -> Releases:
    return frozenset(release for release in Release if release <= last)


_NAMES = {
    _until(Release.V3_6): "ttg.local_barrier",
    _until(Release.V3_7): "tt.advance tt.make_tensor_ptr boundaryCheck",
    _until(Release.V3_8): "ttng.cluster_arrive ttng.cluster_wait cache evict N",
    _from(Release.V3_7): """ttg.barrier ttg.warp_id ttg.local_gather ttg.local_scatter
        ttng.fence_mbarrier_init_release_cluster redOp""",
    _from(Release.V3_8): """ttg.local_atomic_scatter_rmw ttng.async_shared_store
        ttng.cluster_barrier ttng.clc_try_cancel ttng.clc_load_result ttng.clc_is_canceled
        ttng.clc_get_program_id ttng.packed_arith read_only""",
    _from(Release.V3_9): """tt.approx_divf tt.atomic_load tt.atomic_store tt.atomic_poll
        tt.grid_dependency_wait tt.grid_dependency_launch_dependents ttg.inline_asm
        ttng.clc_try_cancel_sync ttng.tmem_wait
        cachePolicy offset warpGroupLocal fromCTA multicastCTA force_warp_shuffle""",
    frozenset({Release.V3_7}): "backend",
}
RELEASES_WITH = {name: releases for releases, names in _NAMES.items() for name in names.split()}
"""The releases that have an op, or a property of a Triton op, if not all of them do."""

_PREFIXES = ("tt.", "ttg.", "ttng.")
_SCRATCH_USERS = ("ttg.convert_layout", "tt.reduce", "tt.scan")
_REMEMBERED = "_triton_release"
_assumed: ContextVar[Release | None] = ContextVar("triton_release", default=None)


@contextmanager
def assume_release(version: Release | str) -> Generator[None]:
    """Take every module to be from this release, as a caller inside Triton can."""
    token = _assumed.set(Release.nearest(version) if isinstance(version, str) else version)
    try:
        yield
    finally:
        _assumed.reset(token)


def _releases_with_type(type: Attribute) -> Releases:
    if isinstance(type, TensorDescriptor):
        return _until(Release.V3_7) if type.wraps_tensor.data else _from(Release.V3_8)
    if isinstance(type, PointerType):
        if as_tensor(type.pointee_type) is not None:
            return _until(Release.V3_7)
        if isinstance(type.space, IntAttr | StringAttr):
            return _until(Release.V3_8) if isinstance(type.space, IntAttr) else _from(Release.V3_9)
    return EVERY


def mark_as_oldest(op: Operation) -> None:
    """Remember that `op` was read in a form that only 3.6 has, and has since been normalised."""
    vars(op)[_REMEMBERED] = _until(Release.V3_6)


def _proofs(op: Operation) -> Iterator[Releases]:
    yield vars(op).get(_REMEMBERED, EVERY)
    for name in (op.name, *op.properties):
        if name in RELEASES_WITH:
            yield RELEASES_WITH[name]
    if op.name == "ttng.tmem_copy" and len(op.operands) == 3:
        yield _until(Release.V3_7)
    types = op.result_types
    if op.name == "tt.func" and (entry := op.regions[0].first_block) is not None:
        types = entry.arg_types
    yield from map(_releases_with_type, types)


def _habits(op: Operation, module: Operation) -> Iterator[Releases]:
    """What each release's own dumps look like, although the others would read them."""
    if op.name == "gpu.barrier":
        yield _until(Release.V3_6)
    elif op.name == "tt.func" and isinstance(op.location, FileLineColLoc):
        # A function's location is in column 0 until 3.7, and in column 1 since.
        if op.location.column.data == 0:
            yield _until(Release.V3_7)
        elif op.location.filename.data.endswith(".py") and _lacks_pair_mode(module):
            yield _until(Release.V3_8)
    elif op.name in _SCRATCH_USERS and "allocation.offset" in op.attributes:
        is_dumped = op.location is not UNKNOWN_LOC
        if is_dumped and "allocation.size" not in op.attributes:
            yield _until(Release.V3_8)


def _lacks_pair_mode(module: Operation) -> bool:
    return "ttg.target" in module.attributes and "ttng.two-ctas" not in module.attributes


def _deduce(module: Operation) -> Releases:
    """Where clues disagree, as in IR written by hand, proofs beat habits and the first one wins."""
    ops = list(module.walk())
    proofs = (clue for op in ops if op.name.startswith(_PREFIXES) for clue in _proofs(op))
    habits = (clue for op in ops for clue in _habits(op, module))
    possible = EVERY
    for clue in chain(proofs, habits):
        if clue is not EVERY:
            possible = possible & clue or possible
            if len(possible) == 1:
                break
    return possible


def possible_releases(op: Operation) -> Releases:
    """The releases that the module around `op` may be from. Rewrites do not change the answer."""
    if (assumed := _assumed.get()) is not None:
        return frozenset({assumed})
    module = enclosing_module(op)
    if module is None:
        return _deduce(op)
    if _REMEMBERED not in vars(module):
        vars(module)[_REMEMBERED] = _deduce(module)
    return vars(module)[_REMEMBERED]


def release_of(op: Operation) -> Release:
    """The newest release that the module around `op` may be from."""
    return max(possible_releases(op))


def seems_oldest(op: Operation) -> bool:
    """Whether to treat the module as 3.6's. A dump of 3.7 often shows nothing that 3.6 lacks."""
    possible = possible_releases(op)
    return Release.V3_6 in possible and max(possible) <= Release.V3_7


@contextmanager
def rules_of(first: Release, op: Operation) -> Generator[None]:
    """Rules that came with `first`: a module from an older release may break them."""
    try:
        yield
    except VerifyException:
        if release_of(op) >= first:
            raise
