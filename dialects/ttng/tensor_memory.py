"""Buffers in Blackwell's tensor memory."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from xdsl.dialects.builtin import BoolAttr, f32, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AttrSizedResultSegments,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
)

from ...ir import effects as fx
from ...ir.release import (
    Clue,
    Release,
    Strength,
    is_until,
    possible_releases,
    rules_of,
    until,
)
from ...ir.target import enclosing_module, integer_attribute
from ...ir.types import element_of, shape_of
from ...layouts.linear import LinearLayout, NoLayout
from ...layouts.tmem_messages import UNCAPPED_BUDGET, plan_messages
from .._definitions.checks import require, require_same_shape
from .._definitions.constraints import I32_ATTR
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import i32_attr, is_set
from ..encodings import TensorMemoryEncodingAttr
from ..tt.base import TritonOp
from ..tt.constraints import TENSOR
from ..tt.inference import reduced
from ..tt.types import bitwidth, layout_of
from ..ttg.memory import require_mutable, require_shared, verify_allocation, verify_transfer
from ..ttg.types import TOKEN, MemDescType, memdesc_of
from ..ttg.views import ViewOp
from .attributes import TMEMLoadReduceModifierAttr, TMEMWaitKind
from .directives import Token
from .tcgen05 import commit, issue, pair_bit

_TENSOR = fx.Space.TENSOR


def _require_tensor_memory(buffer: SSAValue, role: str = "the buffer") -> None:
    require(memdesc_of(buffer).in_tensor_memory, f"{role} must be in tensor memory")


@lru_cache(maxsize=256)
def _obstacle(held: LinearLayout, stored: LinearLayout, bits: int) -> str | None:
    messages = plan_messages(held, stored, bits, UNCAPPED_BUDGET)
    return messages.reason if isinstance(messages, NoLayout) else None


def _verify_reach(op: Operation, tensor: SSAValue, buffer: SSAValue) -> None:
    """Some shape of `tcgen05.ld` and `tcgen05.st` moves the tensor's registers."""
    require(len(shape_of(tensor.type)) == 2, "the tensor must have two dimensions")
    held, stored = layout_of(tensor.type), memdesc_of(buffer).layout
    if not (isinstance(held, NoLayout) or isinstance(stored, NoLayout)):
        reason = _obstacle(held, stored, bitwidth(buffer.type))
        with rules_of(Release.V3_9, op):
            require(reason is None, f"the tensor's layout cannot reach tensor memory: {reason}")


def _transfer(op: Operation, access: fx.Access) -> Iterator[fx.Effect]:
    """Before 3.9 had `ttng.tmem_wait`, each load and store waited for itself.

    Until 3.7 a store also ended in a barrier.
    """
    yield access
    if is_until(Release.V3_8, op) and isinstance(access.until, fx.Queue):
        yield fx.Wait(access.until)
    if is_until(Release.V3_7, op) and isinstance(access, fx.Write):
        yield fx.Barrier(hidden=True)


@irdl_op_definition
class TMEMAllocOp(TritonOp):
    """A new buffer in tensor memory, which holds `src` if that is given."""

    name = "ttng.tmem_alloc"

    src = opt_operand_def(TENSOR)
    result = result_def(MemDescType)
    token = opt_result_def(TOKEN)

    traits = traits_def(fx.Declared())

    def __init__(self, result_type: MemDescType, src: Value | None = None, *, token: bool = False):
        super().__init__(operands=[src], result_types=[result_type, TOKEN if token else None])

    assembly_format = "($src^)? attr-dict `:` functional-type(operands, results)"

    def verify_(self) -> None:
        _require_tensor_memory(self.result)
        verify_allocation(self, self.src, self.result)
        if self.src is not None:
            _verify_reach(self, self.src, self.result)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Allocate(
            self.result,
            _TENSOR,
            size=memdesc_of(self.result).columns,
            offset=integer_attribute(self, "tensor_memory_col_offset"),
            first_lane=integer_attribute(self, "tensor_memory_row_offset") or 0,
        )
        if self.src is not None:
            yield from _transfer(
                self, fx.Write(self.result, _TENSOR, until=fx.Queue.TMEM_STORE, elements=self.src)
            )


@irdl_op_definition
class TMEMLoadOp(TritonOp):
    """Reads a buffer into registers. With `redOp`, `red` is the least or greatest of each row."""

    name = "ttng.tmem_load"

    src = operand_def(MemDescType)
    dep = opt_operand_def(TOKEN)
    red_op = opt_prop_def(TMEMLoadReduceModifierAttr, prop_name="redOp")
    abs = opt_prop_def(BoolAttr)
    nan = opt_prop_def(BoolAttr, prop_name="NaN")
    result = result_def(TENSOR)
    token = opt_result_def(TOKEN)
    red = opt_result_def(TENSOR)

    irdl_options = (AttrSizedResultSegments(as_property=True),)
    traits = traits_def(fx.Declared())

    def __init__(
        self,
        src: Value,
        result_type: Attribute,
        dep: Value | None = None,
        *,
        red_op: TMEMLoadReduceModifierAttr | None = None,
    ):
        token = None if dep is None else TOKEN
        red = None if red_op is None else reduced(result_type, 1)
        super().__init__(
            operands=[src, dep],
            result_types=[result_type, token, red],
            properties={"redOp": red_op},
        )

    def implied_segments(self) -> dict[str, Sequence[int]]:
        return {"resultSegmentSizes": (1, len(self.results) - 1, 0)}

    assembly_format = (
        "$src custom<Token>($dep, type($token))"
        " attr-dict `:` type($src) `->` type($result) (`,` type($red)^)?"
    )
    custom_directives = (Token,)

    def verify_(self) -> None:
        _require_tensor_memory(self.src)
        verify_transfer(self.result, self.src)
        _verify_reach(self, self.result, self.src)
        require((self.red is None) == (self.red_op is None), "redOp and its result go together")
        for name, flag in (("abs", self.abs), ("NaN", self.nan)):
            if is_set(flag):
                require(self.red_op is not None, f"'{name}' needs a redOp")
                require(element_of(self.src.type) == f32, f"'{name}' needs f32 elements")
        if self.red is not None and not isinstance(held := layout_of(self.result.type), NoLayout):
            require(
                not any(step[-1] for level in ("lane", "warp") for step in held.bases[level]),
                "a reduction needs each row in the registers of one thread",
            )

    def effects(self) -> Iterator[fx.Effect]:
        yield from _transfer(
            self, fx.Read(self.src, _TENSOR, until=fx.Queue.TMEM_LOAD, elements=self.result)
        )


@irdl_op_definition
class TMEMStoreOp(TritonOp):
    """Writes a tensor to a buffer, if `pred` is true."""

    name = "ttng.tmem_store"

    dst = operand_def(MemDescType)
    dep = opt_operand_def(TOKEN)
    src = operand_def(TENSOR)
    pred = operand_def(i1)
    token = opt_result_def(TOKEN)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, dst: Value, pred: Value, dep: Value | None = None):
        token = None if dep is None else TOKEN
        super().__init__(operands=[dst, dep, src, pred], result_types=[token])

    assembly_format = (
        "$src `,` $dst custom<Token>($dep, type($token)) `,` $pred"
        " attr-dict `:` type($src) `->` type($dst)"
    )
    custom_directives = (Token,)

    def verify_(self) -> None:
        _require_tensor_memory(self.dst)
        require_mutable(self.dst)
        verify_transfer(self.src, self.dst)
        _verify_reach(self, self.src, self.dst)

    def effects(self) -> Iterator[fx.Effect]:
        queue = fx.Queue.TMEM_STORE
        yield from _transfer(
            self, fx.Write(self.dst, _TENSOR, until=queue, elements=self.src, when=self.pred)
        )


@irdl_op_definition
class TMEMWaitOp(TritonOp):
    """Waits for the thread's own loads from tensor memory, or for its stores; since 3.9."""

    name = "ttng.tmem_wait"

    kind = prop_def(Case(TMEMWaitKind))

    traits = traits_def(fx.Declared())

    def __init__(self, kind: TMEMWaitKind):
        super().__init__(properties={"kind": kind.attribute})

    assembly_format = "custom<Enum>($kind) attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        is_load = TMEMWaitKind.of(self.kind) is TMEMWaitKind.LOAD
        yield fx.Wait(fx.Queue.TMEM_LOAD if is_load else fx.Queue.TMEM_STORE)


def _verify_cut(layout: LinearLayout, axis: int, start: int, size: int, bits: int) -> None:
    require(
        all(step[axis] < size for step in layout.bases["block"]),
        "the slice must keep a part in each CTA",
    )
    places = layout.pseudoinvert()
    if not isinstance(places, NoLayout):
        place = places.apply(**{list(layout.out_dims)[axis]: start})
        column = place[list(places.out_dims).index("col")]
        require(column * bits % 32 == 0, "the slice must start at a 32-bit column")


@irdl_op_definition
class TMEMSubSliceOp(ViewOp):
    """A part of a buffer, from `offset` along `dim`. Until 3.8: from column `N`."""

    name = "ttng.tmem_subslice"

    src = operand_def(MemDescType)
    offset = opt_prop_def(I32_ATTR)
    dim = opt_prop_def(I32_ATTR, i32_attr(1))
    n = opt_prop_def(I32_ATTR, prop_name="N")

    def __init__(
        self,
        src: Value,
        offset: int,
        size: int,
        dim: int | None = None,
        *,
        release: Release | None = None,
    ):
        """`dim` defaults to the last dimension. With no `release`, it is spelled for all those
        that the module of `src` may be from."""
        buffer = SSAValue.get(src)
        source = memdesc_of(buffer)
        shape, encoding = list(source.get_shape()), source.encoding
        dim = len(shape) - 1 if dim is None else dim
        shape[dim] = size
        owner = buffer.owner if isinstance(buffer.owner, Operation) else buffer.owner.parent_op()
        if release is None and owner is not None and enclosing_module(owner) is not None:
            oldest, newest = min(possible_releases(owner)), max(possible_releases(owner))
        else:
            oldest = newest = release or max(Release)
        if dim != len(shape) - 1:
            require(newest >= Release.V3_9, f"Triton {newest} can slice only columns")
            oldest = newest
        # Each release takes the other spelling for an attribute with no meaning.
        properties: dict[str, Attribute] = {"N": i32_attr(offset)} if oldest < Release.V3_9 else {}
        if newest >= Release.V3_9:
            properties |= {"offset": i32_attr(offset), "dim": i32_attr(dim)}
        if newest <= Release.V3_7 and isinstance(encoding, TensorMemoryEncodingAttr):
            encoding = encoding.replace(block_n=min(encoding.block_n, size))
        super().__init__(
            operands=[src],
            result_types=[source.view(shape, encoding, source.get_alloc_shape())],
            properties=properties,
        )

    @property
    def axis(self) -> int:
        return self.dim.value.data if self.n is None else memdesc_of(self.src).get_num_dims() - 1

    @property
    def start(self) -> int:
        start = self.offset if self.n is None else self.n
        return 0 if start is None else start.value.data

    def verify_(self) -> None:
        _require_tensor_memory(self.src, "the source")
        source, result = self.verify_part()
        starts = {start.value.data for start in (self.offset, self.n) if start is not None}
        require(len(starts) == 1, "needs either 'offset' or 'N', or both with one value")
        axis, shape, part = self.axis, source.get_shape(), result.get_shape()
        require(0 <= axis < len(shape), f"dim must be below the source's rank, {len(shape)}")
        require(
            len(part) == len(shape)
            and (*part[:axis], *part[axis + 1 :]) == (*shape[:axis], *shape[axis + 1 :]),
            f"the result may differ from the source only in dimension {axis}",
        )
        require(0 <= self.start <= shape[axis] - part[axis], "the slice must lie within the source")
        with rules_of(Release.V3_9, self):
            require(
                source.alloc_shape == result.alloc_shape, "the result must keep the alloc shape"
            )
            if axis >= len(shape) - 2 and not isinstance(layout := source.layout, NoLayout):
                _verify_cut(layout, axis - len(shape), self.start, part[axis], bitwidth(source))

    def effects(self) -> Iterator[fx.Effect]:
        axes = range(memdesc_of(self.src).get_num_dims())
        offsets = [self.start if axis == self.axis else 0 for axis in axes]
        yield fx.View(self.result, self.src, offsets=offsets)

    def property_clues(self) -> Iterator[Clue]:
        if self.n is None or self.offset is None:  # With both it suits every release.
            yield from super().property_clues()


@irdl_op_definition
class TMEMCopyOp(TritonOp):
    """Starts to copy from shared to tensor memory. Until 3.7 it may arrive on `barrier`."""

    name = "ttng.tmem_copy"

    src = operand_def(MemDescType)
    dst = operand_def(MemDescType)
    barrier = opt_operand_def(MemDescType)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, dst: Value):
        super().__init__(operands=[src, dst, None])

    assembly_format = "$src `,` $dst (`,` $barrier^)? attr-dict `:` type(operands)"

    def verify_(self) -> None:
        require_shared(self.src)
        _require_tensor_memory(self.dst, "the destination")
        require_mutable(self.dst)
        with rules_of(Release.V3_9, self):
            require_same_shape((self.src.type, self.dst.type), "source and destination")

    def effects(self) -> Iterator[fx.Effect]:
        pair = pair_bit(self)
        yield issue(fx.Read, self.src, pair)
        yield issue(fx.Write, self.dst, pair)
        if self.barrier is not None:
            yield commit(self, self.barrier, (), ())

    def release_clues(self, strength: Strength) -> Iterator[Clue]:
        yield from super().release_clues(strength)
        if strength is Strength.PROOF and len(self.operands) == 3:
            yield Clue(until(Release.V3_7), "a copy with an mbarrier")
