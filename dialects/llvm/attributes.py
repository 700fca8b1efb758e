"""LLVM's attributes, and the integer enumerations that its ops spell in words."""

from xdsl.ir import Attribute, Data
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from .._definitions.attributes import Verbatim
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_attr_definition
from .._definitions.llvm_releases import LlvmKeyword

ORDERINGS = Case("not_atomic unordered monotonic - acquire release acq_rel seq_cst")
VISIBILITIES = Case("- hidden protected")
UNNAMED_ADDRESSES = Case("- local_unnamed_addr unnamed_addr")


@irdl_attr_definition
class LinkageAttr(LlvmKeyword):
    name = "llvm.linkage"
    KEYWORDS = (
        "external available_externally linkonce linkonce_odr weak weak_odr appending internal"
        " private extern_weak common"
    )


@irdl_attr_definition
class CConvAttr(LlvmKeyword):
    name = "llvm.cconv"
    KEYWORDS = (
        "ccc fastcc coldcc tailcc ptx_kernelcc ptx_devicecc amdgpu_kernelcc spir_funccc"
        " spir_kernelcc"
    )


@irdl_attr_definition
class TailCallKindAttr(LlvmKeyword):
    name = "llvm.tailcallkind"
    KEYWORDS = "none notail musttail tail"


@irdl_attr_definition
class FastmathFlagsAttr(Data[tuple[str, ...]]):
    name = "llvm.fastmath"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[str, ...]:
        flags = ("none", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "fast")
        return tuple(
            parser.parse_comma_separated_list(
                parser.Delimiter.ANGLE, lambda: parser.parse_keyword_in(flags)
            )
        )

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{', '.join(self.data)}>")


NO_FASTMATH = FastmathFlagsAttr(("none",))
FASTMATH_24 = "(`fastmath` `` $fastmathFlags^)?"


@irdl_attr_definition
class ConstantRangeAttr(Verbatim):
    name = "llvm.constant_range"


_HINTS = """
    access_group alias_scope alias_scope_domain dereferenceable framePointerKind loop_annotation
    loop_unroll loop_unroll_and_jam loop_licm loop_vectorize loop_pipeline memory_effects mmra_tag
    target_features tbaa_root tbaa_member tbaa_tag tbaa_type_desc uwtableKind denormal_fpenv
    di_basic_type di_compile_unit di_composite_type di_derived_type di_expression di_file
    di_global_variable di_global_variable_expression di_lexical_block di_lexical_block_file
    di_local_variable di_namespace di_null_type di_subprogram di_subrange di_subroutine_type
"""


def _hint(mnemonic: str) -> type[Attribute]:
    class_name = f"{mnemonic.title().replace('_', '')}Attr"
    return type(class_name, (Verbatim,), {"__module__": __name__, "name": f"llvm.{mnemonic}"})


globals().update((hint.__name__, hint) for hint in map(_hint, _HINTS.split()))
