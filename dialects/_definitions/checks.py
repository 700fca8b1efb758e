"""Checks that raise what a verifier raises."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import DYNAMIC_INDEX, FixedBitwidthType
from xdsl.ir import Attribute, Block, Operation
from xdsl.utils.exceptions import VerifyException

from ...ir.types import bit_width, element_of, encoding_of, shape_of


def shapes_may_match(left: Sequence[int], right: Sequence[int]) -> bool:
    return len(left) == len(right) and all(
        a == b or DYNAMIC_INDEX in (a, b) for a, b in zip(left, right, strict=True)
    )


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def require_types(found: Sequence[Attribute], expected: Sequence[Attribute], what: str) -> None:
    if tuple(found) != tuple(expected):
        raise VerifyException(
            f"{what} must have types ({', '.join(map(str, expected))}), "
            f"not ({', '.join(map(str, found))})"
        )


def require_elements(found: Sequence[Attribute], container: Attribute) -> None:
    for type_ in found:
        if type_ != element_of(container):
            raise VerifyException(f"expected an element of {container}, not {type_}")


def require_every_element(found: Sequence[Attribute], container: Attribute) -> None:
    require(len(found) == prod(shape_of(container)), "it needs one operand for each element")
    require_elements(found, container)


def require_rank(type_: Attribute, count: int, what: str) -> None:
    rank = len(shape_of(type_))
    if count != rank:
        raise VerifyException(f"expected {rank} {what} for {type_}, but got {count}")


def require_dynamic_sizes(type_: Attribute, count: int) -> None:
    wanted = shape_of(type_).count(DYNAMIC_INDEX)
    if count != wanted:
        raise VerifyException(f"expected {wanted} dynamic sizes for {type_}, but got {count}")


def require_same_shape(types: Sequence[Attribute], what: str = "operands and results") -> None:
    require(len({shape_of(type) for type in types}) <= 1, f"{what} must have the same shape")


def require_same_encoding(types: Sequence[Attribute], what: str = "operands and results") -> None:
    """Scalars, and tensors that have no layout yet, go with any layout."""
    encodings = [encoding for type in types if (encoding := encoding_of(type)) is not None]
    require(all(e == encodings[0] for e in encodings[1:]), f"{what} must have the same layout")


def require_same_element(
    source: Attribute,
    result: Attribute,
    message: str = "source and result must have the same element type",
) -> None:
    require(element_of(source) == element_of(result), message)


def require_elementwise(op: Operation) -> None:
    types = (*op.operand_types, *op.result_types)
    require_same_shape(types)
    require_same_encoding(types)


def element_bits(type_: Attribute, *pointers: type[Attribute]) -> int:
    """The width of its elements, which must be integers, floats or one of `pointers`."""
    if not isinstance(element_of(type_), (FixedBitwidthType, *pointers)):
        kinds = "an integer, a float or a pointer" if pointers else "an integer or a float"
        raise VerifyException(f"{element_of(type_)} is not {kinds}")
    return bit_width(type_)


def terminator_of(block: Block, kind: type[Operation]) -> Operation:
    last = block.last_op
    if not isinstance(last, kind):
        raise VerifyException(f"its region must end with '{kind.name}'")
    return last
