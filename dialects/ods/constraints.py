"""Short ways to constrain operands and to word a verifier's complaint."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from xdsl.dialects.builtin import IntegerAttr, IntegerType, VectorType
from xdsl.ir import Attribute
from xdsl.irdl import AttrConstraint, ParamAttrConstraint
from xdsl.utils.exceptions import VerifyException


@dataclass(frozen=True)
class _Satisfying(AttrConstraint):
    description: str
    predicate: Callable[[Attribute], bool]

    def verify(self, attr: Attribute, constraint_context: Any) -> None:
        if not self.predicate(attr):
            raise VerifyException(f"expected {self.description}, got {attr}")

    def mapping_type_vars(self, type_var_mapping: Any) -> AttrConstraint:
        return self

    def __repr__(self) -> str:
        return self.description


class _Inferred(_Satisfying):
    def can_infer(self, var_constraint_names: Any) -> bool:
        return True


inferred: AttrConstraint = _Inferred("any type", lambda _: True)
"""For a value whose type the format leaves out, and that the op's `infer_types` supplies."""


def satisfying(description: str, predicate: Callable[[Attribute], bool]) -> AttrConstraint:
    return _Satisfying(description, predicate)


def one_of(description: str, *types: Attribute) -> AttrConstraint:
    return _Satisfying(description, types.__contains__)


def integer_of(of_type: Attribute) -> AttrConstraint[IntegerAttr]:
    """An integer attribute of this type, which a format prints without the type."""
    return ParamAttrConstraint.get(IntegerAttr, None, of_type)


def flag(attribute: Attribute | None) -> bool:
    """Whether a unit attribute is present, or a boolean one is true."""
    if isinstance(attribute, IntegerAttr):
        return cast(IntegerAttr[IntegerType], attribute).value.data != 0
    return attribute is not None


def vector_length(of_type: Attribute) -> int:
    """The number of elements of a vector type; 1 for a scalar."""
    return of_type.element_count() if isinstance(of_type, VectorType) else 1
