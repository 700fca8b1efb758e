"""Constraints on an op's fields: by a predicate, and by what follows from another field."""

from collections.abc import Callable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from typing import Any, Self, cast

from xdsl.dialects.builtin import I32, DenseArrayBase, IndexType, IntegerAttr, IntegerType, i32, i64
from xdsl.ir import Attribute, AttributeCovT
from xdsl.irdl import (
    AttrConstraint,
    InferenceContext,
    IRDLAttrConstraint,
    ParamAttrConstraint,
    RangeConstraint,
    VarConstraint,
    VerificationContext,
    irdl_to_attr_constraint,
)
from xdsl.utils.exceptions import VerifyException

from ...ir.types import element_of, is_memref
from .checks import require_types


@dataclass(frozen=True, repr=False)
class Kind(AttrConstraint):
    """The types that pass a test, and the words for them in diagnostics and in the reference."""

    description: str
    test: Callable[[Attribute], bool]
    complaint: str = "expected {}, but got {}"

    def verify(self, attr: Attribute, constraint_context: VerificationContext) -> None:
        if not self.test(attr):
            raise VerifyException(self.complaint.format(self.description, attr))

    def mapping_type_vars(self, type_var_mapping: Mapping[Any, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return self.description


class _Inferred(Kind):
    def can_infer(self, var_constraint_names: AbstractSet[str]) -> bool:
        return True


inferred: AttrConstraint = _Inferred("any type", lambda _: True)
"""For a value whose type the format leaves out, and that the op's `infer_types` supplies."""


def satisfying(description: str, test: Callable[[Attribute], bool]) -> AttrConstraint:
    return Kind(description, test, "expected {}, got {}")


def one_of(description: str, *types: Attribute) -> AttrConstraint:
    return satisfying(description, types.__contains__)


def integer_of(of_type: IntegerType | IndexType) -> AttrConstraint[IntegerAttr]:
    """An integer attribute of this type, which a format prints without the type."""
    return ParamAttrConstraint.get(IntegerAttr, None, of_type)


I32_ATTR = cast(AttrConstraint[IntegerAttr[I32]], integer_of(i32))
I32_ARRAY = DenseArrayBase.constr(i32)
I64_ARRAY = DenseArrayBase.constr(i64)


def bound(
    variable: str, kind: IRDLAttrConstraint[AttributeCovT] = Attribute
) -> AttrConstraint[AttributeCovT]:
    """A type of `kind`, which other constraints of the op know as `variable`."""
    return VarConstraint(variable, irdl_to_attr_constraint(kind))


class Derived(AttrConstraint):
    """The type `derive(variable, *more)`. It is checked only if those are bound by then."""

    def __init__(
        self, variable: str, derive: Callable[..., Attribute], *more: str, description: str = ""
    ):
        self.names, self.derive, self.description = (variable, *more), derive, description

    def verify(self, attr: Attribute, constraint_context: VerificationContext) -> None:
        sources = [constraint_context.get_variable(name) for name in self.names]
        if None not in sources and attr != (expected := self.derive(*sources)):
            need = f"needs {self.description}: " if self.description else ""
            raise VerifyException(f"{need}expected {expected}, not {attr}")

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
