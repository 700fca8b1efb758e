"""Which releases of Triton a module may be from.

No dump names its release, but most use an op, a property or a type that only some releases have.
Whatever is left open stays open: an op declares only what holds under all of `possible_releases`,
and a pass that rests on more decides under each of `distinct_releases`.
"""

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from typing import NamedTuple, Self

from xdsl.dialects.builtin import UNKNOWN_LOC, FileLineColLoc, IntAttr, ModuleOp, StringAttr, i1
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from ..effects import Declared, Effect, effects_of
from .context import enclosing_module, num_ctas
from .types import PointerType, TensorDescriptor, as_tensor, shape_of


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

    @classmethod
    def named(cls, version: "str | Release") -> "Release":
        """The release that a user means by `3.8` or `3.8.0`. Raises ValueError."""
        for release in cls:
            if f"{version}.".startswith(f"{release}."):
                return release
        raise ValueError(
            f"'{version}' is not a release that warploom knows: {spelled(EVERY, 'or')}"
        )

    def __str__(self) -> str:
        return f"3.{self.value}"


Releases = frozenset[Release]
EVERY: Releases = frozenset(Release)


def spelled(releases: Iterable[Release], last: str = "and") -> str:
    *others, newest = map(str, sorted(releases))
    return f"{', '.join(others)} {last} {newest}" if others else newest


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


def _syntax(op: Operation) -> Iterator[tuple[str, Releases]]:
    """What other releases cannot read."""
    yield f"the op '{op.name}'", RELEASES_WITH.get(op.name, EVERY)
    if op.name == "ttng.tmem_copy" and len(op.operands) == 3:
        yield "a copy with an mbarrier", _until(Release.V3_7)
    types = op.result_types
    if op.name == "tt.func" and (entry := op.regions[0].first_block) is not None:
        types = entry.arg_types
    for type in types:
        if (releases := _releases_with_type(type)) is not EVERY:
            yield f"the type {type}", releases


def _proofs(op: Operation) -> Iterator[Releases]:
    yield from (releases for _, releases in _syntax(op))
    yield vars(op).get(_REMEMBERED, EVERY)
    # An op that is spelled for several releases at once tells nothing.
    if not ("N" in op.properties and "offset" in op.properties):
        yield from (RELEASES_WITH.get(name, EVERY) for name in op.properties)
    if op.name == "ttng.init_barrier" and op.operands and shape_of(op.operands[0].type) != (1,):
        yield _from(Release.V3_7)
    if op.name == "ttng.wait_barrier" and _is_plain_wait_on_shared_mbarrier(op):
        yield EVERY - {Release.V3_7}  # It crashes on this, which is how 3.6 waits in a cluster.


def _is_plain_wait_on_shared_mbarrier(op: Operation) -> bool:
    is_shared = bool(op.operands) and shape_of(op.operands[0].type) == (1,) and num_ctas(op) > 1
    return is_shared and i1 not in op.operand_types


def _traces(op: Operation) -> Iterator[Releases]:
    """What the pipelines of only some releases leave behind, although all would read it."""
    if isinstance(op, ModuleOp):
        # Before 3.9 the attribute was set only after memory had been allocated.
        if "ttng.two-ctas" in op.attributes and "ttg.shared" not in op.attributes:
            yield _from(Release.V3_9)
    elif "allocation.size" in op.attributes:
        yield _from(Release.V3_9)
    elif op.name == "tt.func" and isinstance(op.location, FileLineColLoc):
        # The front end puts a function in column 0 until 3.7, and in column 1 since.
        if op.location.column.data == 0:
            yield _until(Release.V3_7)
        elif op.location.filename.data.endswith(".py"):
            yield _from(Release.V3_8)


def _habits(op: Operation, module: Operation) -> Iterator[Releases]:
    """What suggests an older release, although an edit or a dump between two passes may show it."""
    if op.name == "gpu.barrier":
        yield _until(Release.V3_6)
    elif op.name == "tt.func" and isinstance(op.location, FileLineColLoc):
        lacks_pair_mode = "ttng.two-ctas" not in module.attributes
        is_ttgir = "ttg.target" in module.attributes
        if op.location.filename.data.endswith(".py") and is_ttgir and lacks_pair_mode:
            yield _until(Release.V3_8)
    elif op.name in _SCRATCH_USERS and "allocation.offset" in op.attributes:
        is_dumped = op.location is not UNKNOWN_LOC
        if is_dumped and "allocation.size" not in op.attributes:
            yield _until(Release.V3_8)


class _Evidence(NamedTuple):
    possible: Releases
    likely: Release


def _narrowed(possible: Releases, clues: Iterable[Releases]) -> Releases:
    """Where clues disagree, as in IR written by hand, the first one wins."""
    for clue in clues if len(possible) > 1 else ():
        if clue is not EVERY and len(possible := possible & clue or possible) == 1:
            break
    return possible


def _deduce(module: Operation, recorded: Releases = EVERY) -> _Evidence:
    ops = list(module.walk())
    own = (op for op in ops if op.name.startswith(_PREFIXES))
    possible = _narrowed(EVERY, (clue for op in own for clue in _proofs(op)))
    possible = _narrowed(possible, [recorded])
    possible = _narrowed(possible, (clue for op in ops for clue in _traces(op)))
    likely = _narrowed(possible, (clue for op in ops for clue in _habits(op, module)))
    return _Evidence(possible, max(likely))


def _evidence(op: Operation) -> _Evidence:
    if (assumed := _assumed.get()) is not None:
        return _Evidence(frozenset({assumed}), assumed)
    module = enclosing_module(op)
    if module is None:
        return _deduce(op)
    if _REMEMBERED not in vars(module):
        vars(module)[_REMEMBERED] = _deduce(module)
    return vars(module)[_REMEMBERED]


def _modules_in(module: Operation) -> Iterator[Operation]:
    yield module
    for op in module.ops if isinstance(module, ModuleOp) else ():
        if isinstance(op, ModuleOp):
            yield from _modules_in(op)


def record_version(module: ModuleOp, version: str) -> None:
    """Take `module` to be from the Triton that wrote its file, unless it shows that it is not."""
    for each in _modules_in(module):
        vars(each)[_REMEMBERED] = _deduce(each, frozenset({Release.nearest(version)}))


def name_release(module: ModuleOp, release: Release) -> tuple[Operation, str] | None:
    """Take `module` to be from `release`, or give an op with something that it cannot read."""
    for op in module.walk():
        for what, releases in _syntax(op) if op.name.startswith(_PREFIXES) else ():
            if release not in releases:
                return op, f"Triton {release} does not have {what}, which is of {spelled(releases)}"
    for each in _modules_in(module):
        vars(each)[_REMEMBERED] = _Evidence(frozenset({release}), release)
    return None


def share_releases(module: ModuleOp, clone: ModuleOp) -> None:
    for original, copy in zip(_modules_in(module), _modules_in(clone), strict=True):
        vars(copy)[_REMEMBERED] = _evidence(original)


def possible_releases(op: Operation) -> Releases:
    """The releases that the module around `op` may be from. Rewrites do not change the answer."""
    return _evidence(op).possible


def release_of(op: Operation) -> Release:
    """The likeliest release. It may choose a spelling where none suits all, but proves nothing."""
    return _evidence(op).likely


def is_since(first: Release, op: Operation) -> bool:
    """Whether the module around `op` is sure to be from `first` or later."""
    return min(possible_releases(op)) >= first


def is_until(last: Release, op: Operation) -> bool:
    """Whether the module around `op` is sure to be from `last` or earlier."""
    return max(possible_releases(op)) <= last


def effects_under(releases: Releases, op: Operation) -> tuple[Effect, ...] | None:
    """What `op` does under the newest of `releases`, if its module may be from one of them."""
    possible = possible_releases(op)
    with assume_release(max(possible & releases or possible)):
        return effects_of(op)


def distinct_releases(root: Operation) -> list[Releases]:
    """The possible releases, in groups that agree on what each op in `root` does. Newest first."""
    possible = frozenset[Release]().union(*map(possible_releases, _modules_in(root)))
    if len(possible) == 1:
        return [possible]
    ops = [op for op in root.walk() if op.name.startswith(_PREFIXES) and op.has_trait(Declared)]
    groups: list[tuple[object, set[Release]]] = []
    for release in sorted(possible, reverse=True):
        meaning = [effects_under(frozenset({release}), op) for op in ops]
        if (group := next((own for other, own in groups if other == meaning), None)) is None:
            groups.append((meaning, group := set[Release]()))
        group.add(release)
    return [frozenset(group) for _, group in groups]


@contextmanager
def rules_of(first: Release, op: Operation) -> Generator[None]:
    """Rules that came with `first`: a module from an older release may break them."""
    try:
        yield
    except VerifyException as error:
        if release_of(op) < first:
            return
        if older := possible_releases(op) - _from(first):
            error.args = (
                f"{error} (a rule of Triton {spelled(_from(first))}; if this module is from "
                f"{spelled(older, 'or')}, say so with --triton-release)",
            )
        raise
