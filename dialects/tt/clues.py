"""What Triton's ops tell about the release that printed them."""

from collections.abc import Iterator

from xdsl.dialects.builtin import UNKNOWN_LOC, FileLineColLoc, IntAttr, ModuleOp, StringAttr, i1
from xdsl.ir import Attribute, Operation

from ...ir.release import EVERY, Clue, Release, Releases, Strength, Versioned, since, until
from ...ir.target import enclosing_module, num_ctas
from ...ir.types import shape_of
from .types import PointerType, TensorDescriptor, as_tensor

_NORMALISED = "_triton_release"
_NAMES = {
    until(Release.V3_6): "ttg.local_barrier",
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
        cachePolicy offset warpGroupLocal fromCTA multicastCTA force_warp_shuffle""",
    frozenset({Release.V3_7}): "backend",
}


RELEASES_WITH = {name: releases for releases, names in _NAMES.items() for name in names.split()}
"""The releases that have an op, or a property of a Triton op, if not all of them do."""


_SCRATCH_USERS = ("ttg.convert_layout", "tt.reduce", "tt.scan")


def _releases_with_type(type: Attribute) -> Releases:
    if isinstance(type, TensorDescriptor):
        return until(Release.V3_7) if type.wraps_tensor.data else since(Release.V3_8)
    if isinstance(type, PointerType):
        if as_tensor(type.pointee_type) is not None:
            return until(Release.V3_7)
        if isinstance(type.space, IntAttr | StringAttr):
            return until(Release.V3_8) if isinstance(type.space, IntAttr) else since(Release.V3_9)
    return EVERY


def _syntax(op: Operation) -> Iterator[tuple[str, Releases]]:
    """What other releases cannot read."""
    yield f"the op '{op.name}'", RELEASES_WITH.get(op.name, EVERY)
    if op.name == "ttng.tmem_copy" and len(op.operands) == 3:
        yield "a copy with an mbarrier", until(Release.V3_7)
    types = op.result_types
    if op.name == "tt.func" and (entry := op.regions[0].first_block) is not None:
        types = entry.arg_types
    for type in types:
        if (releases := _releases_with_type(type)) is not EVERY:
            yield f"the type {type}", releases


def _proofs(op: Operation) -> Iterator[Releases]:
    yield vars(op).get(_NORMALISED, EVERY)
    # An op that is spelled for several releases at once tells nothing.
    if not ("N" in op.properties and "offset" in op.properties):
        yield from (RELEASES_WITH.get(name, EVERY) for name in op.properties)
    if op.name == "ttng.init_barrier" and op.operands and shape_of(op.operands[0].type) != (1,):
        yield since(Release.V3_7)
    if op.name == "ttng.wait_barrier" and _is_plain_wait_on_shared_mbarrier(op):
        yield EVERY - {Release.V3_7}  # It crashes on this, which is how 3.6 waits in a cluster.


def _is_plain_wait_on_shared_mbarrier(op: Operation) -> bool:
    is_shared = bool(op.operands) and shape_of(op.operands[0].type) == (1,) and num_ctas(op) > 1
    return is_shared and i1 not in op.operand_types


def _traces(op: Operation) -> Iterator[Releases]:
    """What the pipelines of only some releases leave behind, although all would read it."""
    module = op.parent_op()
    # Before 3.9 the attribute was set only after memory had been allocated.
    if isinstance(module, ModuleOp) and "ttng.two-ctas" in module.attributes:
        yield EVERY if "ttg.shared" in module.attributes else since(Release.V3_9)
    if "allocation.size" in op.attributes:
        yield since(Release.V3_9)
    elif op.name == "tt.func" and isinstance(op.location, FileLineColLoc):
        # The front end puts a function in column 0 until 3.7, and in column 1 since.
        if op.location.column.data == 0:
            yield until(Release.V3_7)
        elif op.location.filename.data.endswith(".py"):
            yield since(Release.V3_8)


def _habits(op: Operation) -> Iterator[Releases]:
    """What suggests an older release, although an edit or a dump between two passes may show it."""
    if op.name == "tt.func" and isinstance(op.location, FileLineColLoc):
        module = enclosing_module(op) or op
        lacks_pair_mode = "ttng.two-ctas" not in module.attributes
        is_ttgir = "ttg.target" in module.attributes
        if op.location.filename.data.endswith(".py") and is_ttgir and lacks_pair_mode:
            yield until(Release.V3_8)
    elif op.name in _SCRATCH_USERS and "allocation.offset" in op.attributes:
        is_dumped = op.location is not UNKNOWN_LOC
        if is_dumped and "allocation.size" not in op.attributes:
            yield until(Release.V3_8)


def mark_as_oldest(op: Operation) -> None:
    """Remember that `op` was read in a form that only 3.6 has, and has since been normalised."""
    vars(op)[_NORMALISED] = until(Release.V3_6)


class FromTriton(Versioned):
    def release_clues(self, strength: Strength) -> Iterator[Clue]:
        if strength is Strength.PROOF:
            yield from (Clue(releases, what) for what, releases in _syntax(self))
        find = {Strength.PROOF: _proofs, Strength.TRACE: _traces, Strength.HABIT: _habits}[strength]
        yield from map(Clue, find(self))
