"""mbarriers: counters in shared memory that threads and asynchronous copies arrive on."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i1, i32, i64
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    traits_def,
    var_operand_def,
)

from ...ir import effects as fx
from ...ir.release import (
    EVERY,
    Clue,
    Release,
    Strength,
    is_until,
    possible_releases,
    rules_of,
    since,
)
from ...ir.target import integer_attribute, num_ctas
from ...ir.types import shape_of
from ...layouts.linear import NoLayout
from .._definitions.checks import require
from .._definitions.constraints import I32_ATTR
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import i32_attr, unit
from ..encodings import SwizzledSharedEncodingAttr
from ..tt.base import TritonOp
from ..tt.constraints import TENSOR
from ..tt.context import is_inside
from ..tt.scratch import hidden_barrier
from ..tt.types import bitwidth, layout_of
from ..ttg.memory import any_peer, require_mutable, require_shared, verify_transfer
from ..ttg.types import MemDescType, SharedMemorySpaceAttr, memdesc_of
from ..ttg.warp_specialization import WarpSpecializeOp

LEADER = fx.Threads.LEADER


def mbarrier(op: Operation, buffer: SSAValue) -> fx.MBarrier:
    """In 3.6 each CTA has an mbarrier of its own, whatever the layout says."""
    shared_by = memdesc_of(buffer).broadcast_ctas
    return fx.MBarrier(buffer, shared_by=0 if is_until(Release.V3_6, op) else shared_by)


def mbarrier_type(slots: int | None = None) -> MemDescType:
    """Of one mbarrier of a lone CTA, or of a ring of them."""
    plain = SwizzledSharedEncodingAttr(vec=1, per_phase=1, max_phase=1, order=[0])
    shape = [1] if slots is None else [slots, 1]
    return MemDescType(shape, i64, plain, SharedMemorySpaceAttr(), mutable=True)


def _served_ctas(op: Operation, from_cta: IntegerAttr | None) -> int:
    """The bits of a CTA's id that `fromCTA` clears: one CTA arrives for all that differ in them."""
    return 0 if from_cta is None else ~from_cta.value.data & (num_ctas(op) - 1)


def verify_mbarrier(op: Operation, buffer: SSAValue) -> None:
    type = memdesc_of(buffer)
    require_shared(buffer)
    shape = type.get_shape()
    require(
        type.element_type == i64 and len(shape) == 1 and shape[0] <= num_ctas(op),
        "an mbarrier must be a buffer of i64 with at most one element for each CTA",
    )
    steps = [step for (step,) in type.cga if step]
    require(steps == sorted(steps), "the CGA bases of an mbarrier must rise, zeros aside")
    layout = type.encoding
    is_swizzled = isinstance(layout, SwizzledSharedEncodingAttr) and (
        (layout.vec, layout.per_phase, layout.max_phase) != (1, 1, 1)
    )
    if type.is_subslice or is_swizzled:
        with rules_of(Release.V3_9, op):
            require(False, "an mbarrier cannot be a subslice, or be swizzled")


def require_own_mbarriers(op: Operation, buffer: SSAValue, *, or_pairs: bool = False) -> None:
    """Each CTA has an mbarrier of its own in `buffer`; or else each pair of CTAs has one."""
    own = [[1 << bit] for bit in range(num_ctas(op).bit_length() - 1)]
    allowed = [own, [[0], *own[:-1]]] if or_pairs else [own]
    found = [list(step) for step in memdesc_of(buffer).cga]
    if found not in allowed:
        with rules_of(Release.V3_9, op):
            options = " or ".join(map(str, allowed))
            require(False, f"the mbarrier's CGA layout must be {options}, not {found}")


def _verify_from_cta(op: Operation, buffer: SSAValue, mask: IntegerAttr | None) -> None:
    if mask is not None:
        require(0 <= mask.value.data < num_ctas(op), "fromCTA must be below the number of CTAs")
        require_own_mbarriers(op, buffer)


@irdl_op_definition
class InitBarrierOp(TritonOp):
    """Sets up an mbarrier whose phases each take `count` arrivals."""

    name = "ttng.init_barrier"

    alloc = operand_def(MemDescType)
    count = prop_def(I32_ATTR)

    traits = traits_def(fx.Declared())

    def __init__(self, alloc: Value, count: int):
        super().__init__(operands=[alloc], properties={"count": i32_attr(count)})

    assembly_format = "$alloc `,` $count attr-dict `:` type($alloc)"

    def verify_(self) -> None:
        verify_mbarrier(self, self.alloc)
        require(self.count.value.data > 0, "the count must be positive")
        if memdesc_of(self.alloc).get_shape() != (num_ctas(self),):
            with rules_of(Release.V3_9, self):
                require(
                    not is_inside(self, WarpSpecializeOp),
                    "cannot set up an mbarrier that CTAs share inside a ttg.warp_specialize",
                )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierInit(mbarrier(self, self.alloc), self.count.value.data, by=LEADER)

    def release_clues(self, strength: Strength) -> Iterator[Clue]:
        yield from super().release_clues(strength)
        if strength is Strength.PROOF and self.operands and shape_of(self.operands[0].type) != (1,):
            yield Clue(since(Release.V3_7))


@irdl_op_definition
class InvalBarrierOp(TritonOp):
    """Retires an mbarrier, so that its bytes may be used again."""

    name = "ttng.inval_barrier"

    alloc = operand_def(MemDescType)

    traits = traits_def(fx.Declared())

    def __init__(self, alloc: Value):
        super().__init__(operands=[alloc])

    assembly_format = "$alloc attr-dict `:` type($alloc)"

    def verify_(self) -> None:
        verify_mbarrier(self, self.alloc)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierInval(mbarrier(self, self.alloc), by=LEADER)


@irdl_op_definition
class BarrierExpectOp(TritonOp):
    """Arrives on an mbarrier, and makes its phase wait for `size` more bytes."""

    name = "ttng.barrier_expect"

    alloc = operand_def(MemDescType)
    pred = operand_def(i1)
    size = prop_def(I32_ATTR)
    from_cta = opt_prop_def(I32_ATTR, prop_name="fromCTA")

    traits = traits_def(fx.Declared())

    def __init__(self, alloc: Value, size: int, pred: Value):
        super().__init__(operands=[alloc, pred], properties={"size": i32_attr(size)})

    assembly_format = "$alloc `,` $size attr-dict `,` $pred `:` type($alloc)"

    def verify_(self) -> None:
        verify_mbarrier(self, self.alloc)
        _verify_from_cta(self, self.alloc, self.from_cta)

    def effects(self) -> Iterator[fx.Effect]:
        served = _served_ctas(self, self.from_cta)
        yield from hidden_barrier(self, since=Release.V3_8)
        yield fx.MBarrierArrive(
            mbarrier(self, self.alloc),
            expect=self.size.value.data,
            by=LEADER,
            when=self.pred,
            peers=served,
            idle_ctas=served,
        )


@irdl_op_definition
class ArriveBarrierOp(TritonOp):
    """One thread arrives `count` times on an mbarrier, for its whole group."""

    name = "ttng.arrive_barrier"

    alloc = operand_def(MemDescType)
    pred = opt_operand_def(i1)
    count = prop_def(I32_ATTR)
    from_cta = opt_prop_def(I32_ATTR, prop_name="fromCTA")
    multicast_cta = opt_prop_def(I32_ATTR, i32_attr(0), prop_name="multicastCTA")

    traits = traits_def(fx.Declared())

    def __init__(self, alloc: Value, count: int = 1, pred: Value | None = None):
        super().__init__(operands=[alloc, pred], properties={"count": i32_attr(count)})

    def __post_init__(self) -> None:
        # 3.9 keeps 3.8's property as an attribute with no meaning, and 3.8 reads it as either.
        if "ctaMask" in self.properties:
            self.attributes["ctaMask"] = self.properties.pop("ctaMask")
        super().__post_init__()

    @property
    def multicast_mask(self) -> int:
        """It also arrives in the CTAs whose ids differ in these bits. 3.8 calls it `ctaMask`."""
        old = integer_attribute(self, "ctaMask")
        may_be_old = old and Release.V3_8 in possible_releases(self)
        return old if old and may_be_old else self.multicast_cta.value.data

    assembly_format = "$alloc `,` $count (`,` $pred^)? attr-dict `:` type($alloc)"

    def verify_(self) -> None:
        verify_mbarrier(self, self.alloc)
        require(self.count.value.data > 0, "the count must be positive")
        _verify_from_cta(self, self.alloc, self.from_cta)
        if mask := self.multicast_cta.value.data:
            require(0 < mask < num_ctas(self), "multicastCTA must be below the number of CTAs")
            require_own_mbarriers(self, self.alloc)

    def effects(self) -> Iterator[fx.Effect]:
        served = _served_ctas(self, self.from_cta)
        yield from hidden_barrier(self, since=Release.V3_8)
        yield fx.MBarrierArrive(
            mbarrier(self, self.alloc),
            self.count.value.data,
            by=LEADER,
            when=self.pred,
            peers=served | self.multicast_mask,
            idle_ctas=served,
        )


@irdl_op_definition
class WaitBarrierOp(TritonOp):
    """Waits for the phase of an mbarrier with parity `phase`. `deps` stay alive until then."""

    name = "ttng.wait_barrier"

    alloc = operand_def(MemDescType)
    phase = operand_def(i32)
    pred = opt_operand_def(i1)
    deps = var_operand_def(MemDescType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())

    def __init__(
        self, alloc: Value, phase: Value, pred: Value | None = None, deps: Sequence[Value] = ()
    ):
        super().__init__(operands=[alloc, phase, pred, deps])

    assembly_format = (
        "$alloc `,` $phase (`,` $pred^)? (`deps` $deps^)?"
        " attr-dict `:` type($alloc) (`,` type($deps)^)?"
    )

    def verify_(self) -> None:
        verify_mbarrier(self, self.alloc)

    def effects(self) -> Iterator[fx.Effect]:
        barrier = mbarrier(self, self.alloc)
        yield fx.MBarrierWait(barrier, self.phase, when=self.pred, idle_ctas=barrier.shared_by)

    def release_clues(self, strength: Strength) -> Iterator[Clue]:
        yield from super().release_clues(strength)
        if strength is Strength.PROOF and self.operands and i1 not in self.operand_types:
            is_shared = shape_of(self.operands[0].type) == (1,) and num_ctas(self) > 1
            if is_shared:  # 3.7 crashes on this, which is how 3.6 waits in a cluster.
                yield Clue(EVERY - {Release.V3_7})


@irdl_op_definition
class AsyncCopyMbarrierArriveOp(TritonOp):
    """Each thread arrives on an mbarrier once its earlier `cp.async` copies are complete."""

    name = "ttng.async_copy_mbarrier_arrive"

    barrier = operand_def(MemDescType)
    no_increment = opt_prop_def(UnitAttr, prop_name="noIncrement")

    traits = traits_def(fx.Declared())

    def __init__(self, barrier: Value, *, no_increment: bool = False):
        super().__init__(operands=[barrier], properties={"noIncrement": unit(no_increment)})

    assembly_format = "$barrier attr-dict `:` type($barrier)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierArrive(
            mbarrier(self, self.barrier),
            after=fx.Queue.CP_ASYNC,
            holds_phase=self.no_increment is None,
        )


@irdl_op_definition
class AsyncSharedStoreOp(TritonOp):
    """Starts to write a tensor to a buffer of the cluster, and counts its bytes on `mbarrier`."""

    name = "ttng.async_shared_store"

    src = operand_def(TENSOR)
    dst = operand_def(MemDescType)
    mbarrier = operand_def(MemDescType)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, dst: Value, mbarrier: Value):
        super().__init__(operands=[src, dst, mbarrier])

    assembly_format = (
        "$src `,` $dst `,` $mbarrier attr-dict `:` type($src) `->` type($dst) `,` type($mbarrier)"
    )

    def verify_(self) -> None:
        require(num_ctas(self) > 1, "needs a cluster of at least two CTAs")
        require_mutable(self.dst)
        verify_transfer(self.src, self.dst)
        verify_mbarrier(self, self.mbarrier)
        held, stored = layout_of(self.src.type), memdesc_of(self.dst).layout
        if not (isinstance(held, NoLayout) or isinstance(stored, NoLayout)):
            word = stored.bases["offset"][: (32 // bitwidth(self.src.type) or 1).bit_length() - 1]
            require(
                all(step in held.bases["register"] for step in word),
                "each thread must hold at least 32 adjacent bits of the buffer",
            )

    def effects(self) -> Iterator[fx.Effect]:
        signal = fx.Signal(mbarrier(self, self.mbarrier), memdesc_of(self.dst).bytes_per_cta)
        yield fx.Write(self.dst, until=signal, elements=self.src, peers=any_peer(self.dst))
