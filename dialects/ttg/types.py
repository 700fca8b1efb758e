"""Buffers and tokens."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import IntAttr, ShapedType, UnregisteredAttr
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...ir import assembly
from ...ir import effects as fx
from ...ir.types import BufferType
from ...layouts.linear import LinearLayout, NoLayout
from .._definitions.checks import require
from .._definitions.lazy import irdl_attr_definition
from ..encodings import (
    Encoding,
    SharedEncoding,
    TensorMemoryLayoutEncoding,
    to_linear_layout,
    views,
)
from ..tt.types import Shape, bitwidth, dimensions, print_shaped


@irdl_attr_definition
class SharedMemorySpaceAttr(ParametrizedAttribute, assembly.Aliased):
    """The memory space of a buffer in shared memory."""

    name = "ttg.shared_memory"
    ALIAS: ClassVar[str] = "smem"


@irdl_attr_definition
class TensorMemorySpaceAttr(ParametrizedAttribute):
    """The memory space of a buffer in Blackwell's tensor memory."""

    name = "ttng.tensor_memory"


@irdl_attr_definition
class AsyncTokenType(ParametrizedAttribute, TypeAttribute):
    """Ties asynchronous work to the op that waits for it."""

    name = "ttg.async.token"


@irdl_attr_definition
class MemDescType(ParametrizedAttribute, TypeAttribute, ShapedType, BufferType):
    """A view of shared or tensor memory: `!ttg.memdesc<64x32xf16, #shared, #smem, mutable, 64x64>`.

    The last shape is that of the allocation, if the view is only a part of it.
    """

    name = "ttg.memdesc"

    shape: Shape
    element_type: Attribute
    encoding: Attribute
    memory_space: Attribute
    mutable: IntAttr
    alloc_shape: Shape

    def __init__(
        self,
        shape: Iterable[int],
        element_type: Attribute,
        encoding: Attribute,
        memory_space: Attribute,
        mutable: bool = False,
        alloc_shape: Iterable[int] | None = None,
    ):
        sizes = dimensions(shape)
        whole = sizes if alloc_shape is None else dimensions(alloc_shape)
        super().__init__(sizes, element_type, encoding, memory_space, IntAttr(int(mutable)), whole)

    def get_shape(self) -> tuple[int, ...]:
        return self.shape.data

    def get_num_dims(self) -> int:
        return len(self.shape.data)

    def get_alloc_shape(self) -> tuple[int, ...]:
        return self.alloc_shape.data

    @property
    def is_mutable(self) -> bool:
        return bool(self.mutable.data)

    @property
    def in_tensor_memory(self) -> bool:
        return isinstance(self.memory_space, TensorMemorySpaceAttr)

    @property
    def space(self) -> fx.Space:
        return fx.Space.TENSOR if self.in_tensor_memory else fx.Space.SHARED

    @property
    def _slot_rank(self) -> int:
        return self.encoding.rank if isinstance(self.encoding, Encoding) else self.get_num_dims()

    @property
    def layout(self) -> LinearLayout | NoLayout:
        """The layout of one slot of the allocation."""
        return to_linear_layout(self.alloc_shape.data[-self._slot_rank :], self.encoding)

    @property
    def is_subslice(self) -> bool:
        """Whether the view lacks elements of a slot, and not just whole slots."""
        rank = self._slot_rank
        return self.shape.data[-rank:] != self.alloc_shape.data[-rank:]

    @property
    def columns(self) -> int | None:
        """The 32-bit columns that the view's slots take up in tensor memory."""
        layout = self.layout
        if isinstance(layout, NoLayout):
            return None
        return prod(self.shape.data[:-2]) * -(-layout.in_size("col") * bitwidth(self) // 32)

    @property
    def shape_per_cta(self) -> tuple[int, ...]:
        encoding, shape = self.encoding, self.shape.data
        return encoding.shape_per_cta(shape) if isinstance(encoding, Encoding) else shape

    @property
    def bytes_per_cta(self) -> int:
        """The size of one CTA's elements, padding aside."""
        return prod(self.shape_per_cta) * bitwidth(self) // 8

    @property
    def cga(self) -> tuple[tuple[int, ...], ...]:
        return self.encoding.cga if isinstance(self.encoding, Encoding) else ()

    @property
    def broadcast_ctas(self) -> int:
        """The bits in which the ids of CTAs that hold the same elements differ."""
        return sum(1 << bit for bit, step in enumerate(self.cga) if not any(step))

    def rebuilt(self, shape: tuple[int, ...], element: Attribute, encoding: Attribute) -> Self:
        whole = self.alloc_shape if shape == self.shape.data else dimensions(shape)
        parts = dimensions(shape), element, encoding, self.memory_space, self.mutable, whole
        return self.new(parts)

    def view(
        self,
        shape: Iterable[int],
        encoding: Attribute | None = None,
        alloc_shape: Iterable[int] | None = None,
    ) -> "MemDescType":
        """The type of another view of the same memory."""
        encoding = self.encoding if encoding is None else encoding
        return MemDescType(
            shape, self.element_type, encoding, self.memory_space, self.is_mutable, alloc_shape
        )

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            shape, element = parser.parse_ranked_shape()
            parser.parse_punctuation(",")
            encoding = parser.parse_attribute()
            parser.parse_punctuation(",")
            space = parser.parse_attribute()
            has_more = parser.parse_optional_punctuation(",")
            mutable = bool(has_more and parser.parse_optional_keyword("mutable"))
            if mutable:
                has_more = parser.parse_optional_punctuation(",")
            whole = parser.parse_dimension_list() if has_more else shape
        return dimensions(shape), element, encoding, space, IntAttr(int(mutable)), dimensions(whole)

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_shaped(printer, self.shape.data, self.element_type)
            for attribute in (self.encoding, self.memory_space):
                printer.print_string(", ")
                printer.print_attribute(attribute)
            if self.is_mutable:
                printer.print_string(", mutable")
            if self.alloc_shape != self.shape:
                printer.print_string(", " + "x".join(map(str, self.get_alloc_shape())))

    def verify(self) -> None:
        shape, whole = self.get_shape(), self.get_alloc_shape()
        require(shape and min(*shape, *whole) > 0, "a buffer must have a static, non-empty shape")
        require(len(whole) >= len(shape), "the alloc shape must have every dimension of the shape")
        require(
            all(part <= size for part, size in zip(shape[::-1], whole[::-1], strict=False)),
            "the shape must fit into the alloc shape",
        )
        if isinstance(self.encoding, TensorMemoryLayoutEncoding):
            require(self.in_tensor_memory, "a tensor-memory layout needs #ttng.tensor_memory")
        elif isinstance(self.encoding, SharedEncoding):
            in_shared = isinstance(self.memory_space, SharedMemorySpaceAttr)
            require(in_shared, "a shared layout needs #ttg.shared_memory")
        else:
            is_foreign = isinstance(self.encoding, UnregisteredAttr)
            require(is_foreign, "a buffer needs a shared-memory or tensor-memory layout")
        if (fault := views.check_buffer(shape, whole, self.encoding, bitwidth(self))) is not None:
            require(False, fault)


TOKEN = AsyncTokenType()


def memdesc_of(value: SSAValue) -> MemDescType:
    """The type of a value that is known to be a buffer."""
    return cast(MemDescType, value.type)
