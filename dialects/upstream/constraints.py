"""Constraints that let a declarative format leave out a type that follows from another."""

from collections.abc import Callable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Any, Self

from xdsl.ir import Attribute, AttributeCovT
from xdsl.irdl import (
    AttrConstraint,
    InferenceContext,
    IRDLAttrConstraint,
    RangeConstraint,
    VarConstraint,
    VerificationContext,
    irdl_to_attr_constraint,
)

from ...ir.types import element_of, is_memref
from .checks import require, require_types


def bound(
    variable: str, kind: IRDLAttrConstraint[AttributeCovT] = Attribute
) -> AttrConstraint[AttributeCovT]:
    """A type of `kind`, which other constraints of the op know as `variable`."""
    return VarConstraint(variable, irdl_to_attr_constraint(kind))


class Derived(AttrConstraint):
    """The type `derive(variable, *more)`. It is checked only if those are bound by then."""

    def __init__(self, variable: str, derive: Callable[..., Attribute], *more: str):
        self.names, self.derive = (variable, *more), derive

    def verify(self, attr: Attribute, constraint_context: VerificationContext) -> None:
        sources = [constraint_context.get_variable(name) for name in self.names]
        if None not in sources and attr != (expected := self.derive(*sources)):
            require(False, f"expected {expected}, not {attr}")

    def can_infer(self, var_constraint_names: AbstractSet[str]) -> bool:
        return all(name in var_constraint_names for name in self.names)

    def infer(self, context: InferenceContext) -> Attribute:
        return self.derive(*map(context.get_variable, self.names))

    def mapping_type_vars(self, type_var_mapping: Mapping[Any, Any]) -> Self:
        return self


class DerivedRange(RangeConstraint):
    """As `Derived`, for the types of a variadic operand or result."""

    def __init__(self, variable: str, derive: Callable[[Any], Sequence[Attribute]]):
        self.variable, self.derive = variable, derive

    def verify(self, attrs: Sequence[Attribute], constraint_context: VerificationContext) -> None:
        source = constraint_context.get_variable(self.variable)
        if source is not None:
            require_types(attrs, self.derive(source), "these values")

    def verify_length(self, length: int, constraint_context: VerificationContext) -> None:
        pass

    def can_infer(self, var_constraint_names: AbstractSet[str], *, length_known: bool) -> bool:
        return self.variable in var_constraint_names

    def infer(self, context: InferenceContext, *, length: int | None) -> Sequence[Attribute]:
        return self.derive(context.get_variable(self.variable))

    def mapping_type_vars(self, type_var_mapping: Mapping[Any, Any]) -> Self:
        return self


def element(variable: str) -> Derived:
    """The element type of the container `variable`."""
    return Derived(variable, element_of)


def updated(variable: str) -> DerivedRange:
    """The results of writing into `variable`: its own type, or none if it is a memref."""
    return DerivedRange(variable, lambda type_: () if is_memref(type_) else (type_,))
