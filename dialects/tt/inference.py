"""The result types of ops that rearrange a tensor, or `VerifyException` where there is none."""

from collections.abc import Callable, Sequence
from math import prod

from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from ...ir.release import Release, rules_of
from ...ir.types import element_of, encoding_of, shape_of
from ...layouts.linear import NoLayout
from .._definitions.checks import require
from ..encodings import Encoding, SliceEncodingAttr, views
from ..encodings.base import OpenEncoding
from .types import tensor


def found(encoding: Attribute | NoLayout) -> Attribute:
    if isinstance(encoding, NoLayout):
        raise VerifyException(f"no layout suits the result: {encoding.reason}")
    return encoding


def _like(
    source: Attribute, shape: Sequence[int], infer: Callable[[Attribute], Attribute | NoLayout]
) -> Attribute:
    encoding = encoding_of(source)
    if encoding is not None and not isinstance(encoding, OpenEncoding):
        encoding = found(infer(encoding))
    return tensor(shape, element_of(source), encoding)


def permuted(shape: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
    require(len(order) == len(shape), f"the order must name each of the {len(shape)} dimensions")
    require(sorted(order) == list(range(len(shape))), "the order must be a permutation")
    return tuple(shape[axis] for axis in order)


def resized(shape: Sequence[int], new: Sequence[int]) -> tuple[int, ...]:
    require(prod(shape) == prod(new), "source and result must have the same number of elements")
    return tuple(new)


def without_pairs(shape: Sequence[int]) -> tuple[int, ...]:
    require(tuple(shape[-1:]) == (2,), "the source's last dimension must have size 2")
    return tuple(shape[:-1])


def with_unit_axis(shape: Sequence[int], axis: int) -> tuple[int, ...]:
    require(0 <= axis <= len(shape), f"the axis must be at most the source's rank, {len(shape)}")
    return (*shape[:axis], 1, *shape[axis:])


def transposed(source: Attribute, order: Sequence[int]) -> Attribute:
    shape = shape_of(source)
    return _like(source, permuted(shape, order), lambda old: views.infer_trans(old, shape, order))


def reshaped(source: Attribute, new: Sequence[int]) -> Attribute:
    shape = shape_of(source)
    return _like(source, resized(shape, new), lambda old: views.infer_reshape(old, shape, new))


def joined(source: Attribute) -> Attribute:
    shape = shape_of(source)
    return _like(source, (*shape, 2), lambda old: views.infer_join(old, shape))


def split(source: Attribute) -> Attribute:
    shape = shape_of(source)
    return _like(source, without_pairs(shape), lambda old: views.infer_split(old, shape))


def expanded(source: Attribute, axis: int) -> Attribute:
    def parent(old: Attribute) -> Attribute | NoLayout:
        if isinstance(old, SliceEncodingAttr) and old.dim == axis:
            return old.parent
        return NoLayout(f"the source's layout must be a slice along dimension {axis}")

    return _like(source, with_unit_axis(shape_of(source), axis), parent)


def reduced(type: Attribute, axis: int) -> Attribute:
    shape, parent = shape_of(type), encoding_of(type)
    if len(shape) == 1:
        return element_of(type)
    is_open = parent is None or isinstance(parent, OpenEncoding)
    encoding = parent if is_open else SliceEncodingAttr(dim=axis, parent=parent)
    return tensor(shape[:axis] + shape[axis + 1 :], element_of(type), encoding)


def require_shape(result: Attribute, shape: Sequence[int]) -> None:
    if shape_of(result) != tuple(shape):
        found = list(shape_of(result))
        raise VerifyException(f"the result's shape must be {list(shape)}, not {found}")


def verify_layout(
    op: Operation, source: Attribute, result: Attribute, infer: Callable[[], Attribute]
) -> None:
    """`result` has the layout of the type that `infer` gives, in any spelling."""
    old, new = encoding_of(source), encoding_of(result)
    require((old is None) == (new is None), "source and result must both have a layout, or neither")
    if isinstance(old, Encoding) and isinstance(new, Encoding):
        # Releases differ in the copies of an element that they count as part of a layout.
        with rules_of(Release.V3_9, op):
            expected = encoding_of(infer())
            if expected is None or not views.same_layout(shape_of(result), expected, new):
                raise VerifyException(f"the layout {new} must be equivalent to {expected}")
