"""Where a tensor descriptor comes from and goes, and whether its layout can change."""

from dataclasses import dataclass, field

from xdsl.ir import BlockArgument, Operation, SSAValue

from ...dialects import tt, ttg, ttng, ub
from ...dialects.encodings import NVMMASharedEncodingAttr, to_linear_layout
from ...ir.dataflow import alternatives, copies_by
from ...ir.refusal import Refusal, demand
from ...ir.structure import is_kernel, users
from ...layouts import LinearLayout, NoLayout
from ...layouts.shared import TMA_BOX_LIMIT

_MAX_RANK = 5


@dataclass
class Descriptor:
    """The values that must keep one type, the ops that use them, and where they are made."""

    values: dict[SSAValue, None] = field(default_factory=dict[SSAValue, None])
    users: list[Operation] = field(default_factory=list[Operation])
    arguments: list[BlockArgument] = field(default_factory=list[BlockArgument])
    tensor_maps: dict[ttng.TensormapCreateOp, None] = field(
        default_factory=dict[ttng.TensormapCreateOp, None]
    )
    obstacles: list[Refusal] = field(default_factory=list[Refusal])
    """What keeps its layout from changing."""
    _pointers: set[SSAValue] = field(default_factory=set[SSAValue])

    def include(self, start: SSAValue) -> None:
        pending = [start]
        while pending:
            value = pending.pop()
            if value in self.values:
                continue
            self.values[value] = None
            pending += alternatives(value) or self._origin(value)
            for user in users(value):
                if copies := copies_by(user, value):
                    pending += copies
                else:
                    self.users.append(user)

    def _origin(self, value: SSAValue) -> list[SSAValue]:
        """Note where `value` comes from, and give the other descriptors of the same tensor map."""
        owner = value.owner
        if isinstance(owner, ttng.ReinterpretTensorDescOp):
            return self._follow_pointer(owner.raw_desc)
        function = owner if isinstance(owner, Operation) else owner.parent_op()
        if (
            isinstance(value, BlockArgument)
            and isinstance(function, tt.FuncOp)
            and is_kernel(function)
        ):
            self.arguments.append(value)
        elif not isinstance(owner, tt.MakeTensorDescOp | ub.PoisonOp):
            self.obstacles.append(Refusal("the descriptor is made outside of this function"))
        return []

    def _follow_pointer(self, start: SSAValue) -> list[SSAValue]:
        descriptors: list[SSAValue] = []
        pending = [start]
        while pending:
            pointer = pending.pop()
            if pointer in self._pointers:
                continue
            self._pointers.add(pointer)
            if isinstance(pointer.owner, tt.AddPtrOp):
                pending.append(pointer.owner.ptr)
            elif sources := alternatives(pointer):
                pending += sources
            elif not isinstance(pointer.owner, ttg.GlobalScratchAllocOp):
                self.obstacles.append(Refusal("the tensor map is encoded outside of the kernel"))
            for user in users(pointer):
                if isinstance(user, ttng.TensormapCreateOp) and user.global_address is not pointer:
                    self.tensor_maps[user] = None
                elif isinstance(user, ttng.ReinterpretTensorDescOp):
                    descriptors.append(user.result)
                elif isinstance(user, tt.AddPtrOp):
                    pending.append(user.result)
                elif copies := copies_by(user, pointer):
                    pending += copies
                elif not isinstance(user, ttng.TensormapFenceproxyAcquireOp):
                    self.obstacles.append(Refusal(f"'{user.name}' also uses the tensor map", user))
        return descriptors

    def check_change(self, swizzle: int) -> None:
        """Refuse unless the descriptor has this swizzle already, or can be given it."""
        if self.has(swizzle):
            return
        if self.obstacles:
            raise self.obstacles[0]
        first = next(iter(self.values)).type
        demand(
            isinstance(first, tt.TensorDescType) and all(v.type == first for v in self.values),
            "the tensor map is read through descriptors of different types",
        )
        for op in self.tensor_maps:
            demand(not op.interleave_layout.value.data, "the tensor map is interleaved", op)

    def has(self, swizzle: int) -> bool:
        layouts = (tt.descriptor_of(value).shared_layout for value in self.values)
        return all(
            isinstance(layout, NVMMASharedEncodingAttr) and layout.swizzling_byte_width == swizzle
            for layout in layouts
        )


def tma_encoding(swizzle: int, bits: int, rank: int) -> NVMMASharedEncodingAttr:
    return NVMMASharedEncodingAttr(
        swizzling_byte_width=swizzle, transposed=False, element_bit_width=bits, rank=rank
    )


def with_swizzle(type: tt.TensorDescriptor, swizzle: int) -> NVMMASharedEncodingAttr:
    """The layout that a descriptor of this type has with another swizzle."""
    if isinstance(layout := type.shared_layout, NVMMASharedEncodingAttr):
        return layout.replace(swizzling_byte_width=swizzle)
    return tma_encoding(swizzle, tt.bitwidth(type.element_type), len(type.get_shape()))


def written_layout(
    shape: tuple[int, ...], encoding: NVMMASharedEncodingAttr
) -> LinearLayout | NoLayout:
    """The layout in which TMA writes a tile, or why it cannot."""
    part = encoding.shape_per_cta(shape)
    if encoding.transposed or encoding.fp4_padded or not 0 < len(shape) <= _MAX_RANK:
        return NoLayout("it is transposed, padded or has more than five dimensions")
    if part[-1] * encoding.element_bit_width % 128:
        return NoLayout("its rows are not a multiple of 16 bytes")
    if not encoding.swizzling_byte_width and sum(size > TMA_BOX_LIMIT for size in part) > 1:
        return NoLayout("Triton's releases differ on the order of its boxes")
    return to_linear_layout(shape, encoding)
