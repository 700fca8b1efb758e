"""What every op of `tt`, `ttg` and `ttng` has in common."""

from collections.abc import Sequence

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation, ParsePropInAttrDict, opt_prop_def, traits_def

from ...ir.release import Release, release_of
from ...ir.types import element_of, encoding_of, shape_of
from ..upstream.checks import require
from .clues import FromTriton, mark_as_oldest
from .constraints import Case, i32_array
from .directives import BareDescriptor, BarePointer, CacheHints, Enum
from .enums import CacheModifier, EvictionPolicy
from .fit import LayoutsFit

Value = SSAValue | Operation
"""What a constructor takes for an operand: a value, or an op that has one result."""


_CLAUSES = {"cache", "evict"}
"""3.9 cannot read these as clauses, but every release can in the dictionary, so there they stay."""


def type_of(value: Value) -> Attribute:
    return SSAValue.get(value).type


class TritonOp(IRDLOperation, FromTriton):
    irdl_options = (ParsePropInAttrDict(),)
    traits = traits_def(LayoutsFit())
    custom_directives = (Enum, CacheHints, BarePointer, BareDescriptor)

    def __post_init__(self) -> None:
        # MLIR takes a property from the attribute dictionary even if the syntax has a place for it.
        if self.attributes:
            properties = self.get_irdl_definition().properties
            for name in sorted((self.attributes.keys() & properties.keys()) - _CLAUSES):
                self.properties[name] = self.attributes.pop(name)
        for name, sizes in self.implied_segments().items():
            if name not in self.properties:
                self.properties[name] = i32_array(sizes)
                mark_as_oldest(self)
        super().__post_init__()

    def implied_segments(self) -> dict[str, Sequence[int]]:
        """Segment sizes for the generic form of 3.6, in which the op needed none."""
        return {}

    def generic_parts(self) -> tuple[Sequence[SSAValue], dict[str, Attribute]]:
        """The operands and properties that the generic form has in the module's release."""
        implied = self.implied_segments()
        if not (implied and release_of(self) is Release.V3_6):
            return self.operands, self.properties
        return self.operands, {k: v for k, v in self.properties.items() if k not in implied}


class CachedAccessOp(TritonOp):
    """A global access with cache hints: `cachePolicy` since 3.9, `cache` and `evict` before."""

    cache_policy = opt_prop_def(Attribute, prop_name="cachePolicy")
    cache = opt_prop_def(Case(CacheModifier), CacheModifier.NONE.attribute)
    evict = opt_prop_def(Case(EvictionPolicy), EvictionPolicy.EVICT_NORMAL.attribute)


def require_same_shape(types: Sequence[Attribute], what: str = "operands and results") -> None:
    require(len({shape_of(type) for type in types}) <= 1, f"{what} must have the same shape")


def require_same_encoding(types: Sequence[Attribute], what: str = "operands and results") -> None:
    """Scalars, and tensors that have no layout yet, go with any layout."""
    encodings = [encoding for type in types if (encoding := encoding_of(type)) is not None]
    require(all(e == encodings[0] for e in encodings[1:]), f"{what} must have the same layout")


def require_same_element(source: Attribute, result: Attribute) -> None:
    require(
        element_of(source) == element_of(result),
        "source and result must have the same element type",
    )


def require_elementwise(op: Operation) -> None:
    types = (*op.operand_types, *op.result_types)
    require_same_shape(types)
    require_same_encoding(types)
