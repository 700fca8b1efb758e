"""The rule that every layout fits its shape, and the warps and CTAs that run the op."""

from math import prod

from xdsl.ir import Attribute, Operation
from xdsl.traits import OpTrait
from xdsl.utils.exceptions import VerifyException

from ...ir.release import Release, rules_of
from ...ir.target import enclosing_module, integer_attribute, threads_per_warp
from ..encodings import DistributedEncoding, Encoding
from .context import num_warps
from .types import Tensor, TensorDescriptor, as_tensor

MAX_ELEMENTS = 1 << 20


def _verify_shape(type: Tensor) -> None:
    shape, encoding = type.get_shape(), type.encoding
    count = prod(shape)
    if type.element_type.name == "nvws.token":  # one for each slot of a ring
        return
    if min(shape, default=1) < 1 or count & (count - 1):
        raise VerifyException(f"the number of elements of {type} must be a power of two")
    if count > MAX_ELEMENTS:
        raise VerifyException(f"{type} has more than {MAX_ELEMENTS} elements")
    if encoding.name.startswith(("ttg.", "ttng.")):
        if not isinstance(encoding, DistributedEncoding):
            raise VerifyException(f"a tensor needs a distributed layout, not #{encoding.name}")
        if encoding.rank != len(shape):
            raise VerifyException(
                f"a layout of rank {encoding.rank} is on a tensor of rank {len(shape)}"
            )


def _require_count(what: str, found: int | None, available: int | None) -> None:
    if found is not None and available is not None and found != available:
        raise VerifyException(f"uses a layout for {found} {what} where there are {available}")


class LayoutsFit(OpTrait):
    """A fragment of IR that does not say how many warps it has may use a layout for any number."""

    def verify(self, op: Operation) -> None:
        encodings: list[Encoding] = []
        previous: Attribute | None = None
        for value in (*op.operands, *op.results):
            if (type := value.type) is previous:
                continue
            previous = type
            if (tensor := as_tensor(type)) is not None:
                _verify_shape(tensor)
            encoding = getattr(type, "encoding", None)
            if isinstance(encoding, Encoding) and not isinstance(type, TensorDescriptor):
                encodings.append(encoding)
        if encodings and (module := enclosing_module(op)) is not None:
            self._verify_counts(op, module, encodings)

    def _verify_counts(self, op: Operation, module: Operation, encodings: list[Encoding]) -> None:
        warps = num_warps(op)
        lanes = None if warps is None else threads_per_warp(module)
        ctas = integer_attribute(module, "ttg.num-ctas")
        for encoding in encodings:
            if isinstance(encoding, DistributedEncoding):
                if encoding.num_warps is not None:
                    _require_count("threads per warp", encoding.num_lanes, lanes)
                    _require_count("warps", encoding.num_warps, warps)
                    _require_count("CTAs", encoding.num_ctas, ctas)
            elif ctas is not None and encoding.num_ctas != ctas and not op.name.startswith("tt."):
                with rules_of(Release.V3_9, op):
                    _require_count("CTAs", encoding.num_ctas, ctas)
