"""What Triton's ops tell about the release that printed them."""

from collections.abc import Iterable, Iterator

from xdsl.dialects.builtin import UNKNOWN_LOC, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Operation

from ...ir.notes import Note
from ...ir.release import EVERY, Clue, Release, Releases, Strength, Versioned, since, until
from .types import PointerType, TensorDescriptor, as_tensor

_NAMES = {
    until(Release.V3_6): "ttg.local_barrier nvg.warp_id",
    until(Release.V3_7): "tt.advance tt.make_tensor_ptr boundaryCheck",
    until(Release.V3_8): "ttng.cluster_arrive ttng.cluster_wait cache evict N",
    since(Release.V3_7): """ttg.barrier ttg.warp_id ttg.local_gather ttg.local_scatter
        ttng.fence_mbarrier_init_release_cluster redOp""",
    since(Release.V3_8): """ttg.local_atomic_scatter_rmw ttng.async_shared_store
        ttng.cluster_barrier ttng.clc_try_cancel ttng.clc_load_result ttng.clc_is_canceled
        ttng.clc_get_program_id ttng.packed_arith read_only""",
    since(Release.V3_9): """tt.approx_divf tt.atomic_load tt.atomic_store tt.atomic_poll
        tt.grid_dependency_wait tt.grid_dependency_launch_dependents ttg.inline_asm
        ttng.clc_try_cancel_sync ttng.tmem_wait
        nvws.aref.phi nvws.clc_try_cancel nvg.warp_group_barrier_id
        cachePolicy offset warpGroupLocal fromCTA multicastCTA force_warp_shuffle""",
    frozenset({Release.V3_7}): "backend",
}


RELEASES_WITH = {name: releases for releases, names in _NAMES.items() for name in names.split()}
"""The releases that have an op, or a property of a Triton op, if not all of them do."""


def _releases_with_type(type: Attribute) -> Releases:
    if isinstance(type, TensorDescriptor):
        return until(Release.V3_7) if type.wraps_tensor.data else since(Release.V3_8)
    if isinstance(type, PointerType):
        if as_tensor(type.pointee_type) is not None:
            return until(Release.V3_7)
        if isinstance(type.space, IntAttr | StringAttr):
            return until(Release.V3_8) if isinstance(type.space, IntAttr) else since(Release.V3_9)
    return EVERY


def type_clues(types: Iterable[Attribute]) -> Iterator[Clue]:
    for type in types:
        if (releases := _releases_with_type(type)) is not EVERY:
            yield Clue(releases, f"the type {type}")


def mark_as_oldest(op: Operation) -> None:
    """Remember that `op` was read in a form that only 3.6 has, and has since been normalised."""
    Note.TRITON_RELEASES.set(op, str(Release.V3_6))


class FromTriton(Versioned):
    """What holds for every op of Triton. One with a history of its own adds to it."""

    def release_clues(self, strength: Strength) -> Iterator[Clue]:
        if strength is Strength.PROOF:
            if self.name in RELEASES_WITH:
                yield Clue(RELEASES_WITH[self.name], f"the op '{self.name}'")
            yield from type_clues([result.type for result in self.results])
            if self.attributes and Note.TRITON_RELEASES.of(self) == str(Release.V3_6):
                yield Clue(until(Release.V3_6))
            if self.properties:
                yield from self.property_clues()
        elif strength is Strength.TRACE:
            module = self.parent_op()
            # Before 3.9 the attribute was set only after memory had been allocated.
            marks = module.attributes if type(module) is ModuleOp else ()
            is_early = "ttng.two-ctas" in marks and "ttg.shared" not in marks
            if is_early or "allocation.size" in self.attributes:
                yield Clue(since(Release.V3_9))

    def property_clues(self) -> Iterator[Clue]:
        for name in self.properties:
            if name in RELEASES_WITH:
                yield Clue(RELEASES_WITH[name])


class UsesScratch(FromTriton):
    """3.9 gives the size of its scratch beside the offset, though an edit may have dropped it."""

    def release_clues(self, strength: Strength) -> Iterator[Clue]:
        yield from super().release_clues(strength)
        if strength is Strength.HABIT and "allocation.offset" in self.attributes:
            is_dumped = self.location is not UNKNOWN_LOC
            if is_dumped and "allocation.size" not in self.attributes:
                yield Clue(until(Release.V3_8))
