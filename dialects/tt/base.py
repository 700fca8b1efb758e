"""What every op of `tt`, `ttg` and `ttng` has in common."""

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import ParsePropInAttrDict, opt_prop_def, traits_def

from ...ir import assembly
from ...ir.release import Release, release_of
from .._definitions.keywords import Case, Enum
from .._definitions.op import Op
from .._definitions.values import i32_array
from .clues import FromTriton, mark_as_oldest
from .directives import BareDescriptor, BarePointer, CacheHints
from .enums import CacheModifier, EvictionPolicy
from .fit import LayoutsFit

_CLAUSES = {"cache", "evict"}
"""3.9 cannot read these as clauses, but every release can in the dictionary, so there they stay."""


class TritonOp(Op, FromTriton, assembly.OwnGenericForm):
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
