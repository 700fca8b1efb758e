"""Traits that call a method of the op. xDSL's own interfaces would import its whole rewriter."""

from collections.abc import Sequence
from typing import Protocol, cast

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import ConditionallySpeculatable, HasFolder

Folded = Sequence[SSAValue | Attribute] | None


class _Op(Protocol):
    def fold(self) -> Folded: ...
    def is_speculatable(self) -> bool: ...


class Folds(HasFolder):
    """The op's `fold` gives a value or a constant for each result, or `None`."""

    @classmethod
    def fold(cls, op: Operation) -> Folded:
        return cast(_Op, op).fold()


class MaybeSpeculatable(ConditionallySpeculatable):
    """The op's `is_speculatable` says whether it may run where it otherwise would not."""

    @classmethod
    def is_speculatable(cls, op: Operation) -> bool:
        return cast(_Op, op).is_speculatable()
