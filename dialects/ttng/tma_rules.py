"""What the tensor memory accelerator can copy."""

from xdsl.dialects.builtin import IntegerType, Signedness, bf16, f16, f32
from xdsl.ir import Operation, SSAValue

from ...ir.release import Release, rules_of
from ...ir.target import module_attribute
from ...ir.types import encoding_of
from ...layouts.linear import NoLayout
from .._definitions.checks import require
from ..encodings import DistributedEncoding, NVMMASharedEncodingAttr
from ..tt.descriptors import verify_rows
from ..tt.enums import DescriptorReduceKind
from ..tt.types import descriptor_of, layout_of
from ..ttg.memory import require_mutable
from ..ttg.types import memdesc_of
from .attributes import TensorDescIm2ColType
from .mbarriers import require_own_mbarriers, verify_mbarrier

_SWIZZLE_FIELDS = ("swizzling_byte_width", "element_bit_width", "transposed", "fp4_padded")


def verify_coordinates(desc: SSAValue, count: int, offsets: int = 0) -> None:
    if isinstance(desc.type, TensorDescIm2ColType):
        require(3 <= count <= 5, f"an im2col copy takes 3 to 5 coordinates, not {count}")
        require(
            offsets == count - 2,
            f"an im2col copy with {count} coordinates takes {count - 2} offsets, not {offsets}",
        )
    else:
        rank = descriptor_of(desc).get_num_dims()
        require(count == rank, f"needs {rank} coordinates, not {count}")
        require(1 <= rank <= 5, "a block must have 1 to 5 dimensions")
        require(offsets == 0, "only an im2col copy takes offsets")


def verify_layout(op: Operation, desc: SSAValue, buffer: SSAValue) -> None:
    """The descriptor and the buffer agree on a layout that TMA knows. Their ranks may differ."""
    described, actual = descriptor_of(desc).shared_layout, memdesc_of(buffer).encoding
    with rules_of(Release.V3_9, op):
        if not isinstance(actual, NVMMASharedEncodingAttr):
            return require(False, "the buffer needs an nvmma_shared layout")
        require(
            isinstance(described, NVMMASharedEncodingAttr)
            and all(getattr(described, name) == getattr(actual, name) for name in _SWIZZLE_FIELDS),
            "the descriptor's shared layout must match the buffer's",
        )
        require(not actual.transposed, "the buffer's layout cannot be transposed")


def verify_load(op: Operation, desc: SSAValue, buffer: SSAValue, barrier: SSAValue) -> None:
    verify_mbarrier(op, barrier)
    if (has_pairs := module_attribute(op, "ttng.two-ctas")) is not None:
        require_own_mbarriers(op, barrier, or_pairs=bool(has_pairs))
    require_mutable(buffer)
    verify_layout(op, desc, buffer)
    if "multicast" in op.properties:
        with rules_of(Release.V3_9, op):
            shared = memdesc_of(buffer).broadcast_ctas
            require(shared, "multicast needs a layout in which CTAs hold the same elements")


def verify_row_copy(op: Operation, desc: SSAValue, rows: SSAValue, buffer: SSAValue) -> None:
    verify_rows(desc, rows, buffer.type)
    encoding, held = encoding_of(rows.type), layout_of(rows.type)
    if isinstance(held, NoLayout) or not isinstance(encoding, DistributedEncoding):
        return
    with rules_of(Release.V3_9, op):
        require(
            held.bases["register"][:2] == ((1,), (2,)),
            "each thread must hold the row indices in runs of at least 4",
        )
        require(not any(map(any, held.bases["lane"])), "a warp's threads must hold the same rows")
        require(
            encoding.cga == tuple(step[:1] for step in memdesc_of(buffer).cga),
            "the row indices must be split over the CTAs as the buffer's rows are",
        )


def verify_reduction(op: Operation, kind: DescriptorReduceKind, desc: SSAValue) -> None:
    element = descriptor_of(desc).element_type
    is_add = kind is DescriptorReduceKind.ADD
    if isinstance(element, IntegerType):
        is_signed = element == IntegerType(64, Signedness.SIGNED)
        exists = element.bitwidth == 32 or (element.bitwidth == 64 and not (is_add and is_signed))
        exists &= kind not in (DescriptorReduceKind.INC, DescriptorReduceKind.DEC)
    elif kind in (DescriptorReduceKind.MIN, DescriptorReduceKind.MAX):
        exists = element in (f16, bf16)
    else:
        exists = is_add and element in (f16, bf16, f32)
    if not exists:
        with rules_of(Release.V3_9, op):
            require(False, f"TMA has no '{kind.keyword}' reduction for {element}")
