"""What Gluon's front end adds to `ttg`: layouts that its first passes choose."""

from collections.abc import Iterator

from xdsl.ir import Attribute
from xdsl.irdl import operand_def, result_def, traits_def

from ..ir import effects as fx
from ..ir.types import element_of, encoding_of, shape_of
from ._definitions.checks import require, require_same_element, require_same_shape
from ._definitions.dialect import dialect_of
from ._definitions.lazy import irdl_attr_definition, irdl_op_definition
from ._definitions.op import Value, type_of
from .encodings.base import OpenEncoding
from .tt.base import TritonOp
from .tt.constraints import TENSOR
from .tt.types import tensor


@irdl_attr_definition
class AutoEncodingAttr(OpenEncoding):
    """A layout that is still to be inferred from the ops around the tensor."""

    name = "gluon.auto_encoding"


@irdl_attr_definition
class CoalescedEncodingAttr(OpenEncoding):
    """A layout that is still to be chosen, to suit the tensor's global loads and stores."""

    name = "gluon.coalesced_encoding"


@irdl_op_definition
class SetAutoLayoutOp(TritonOp):
    """The same tensor, whose open layout is to become that of the result."""

    name = "gluon.set_auto_layout"

    src = operand_def(TENSOR)
    result = result_def(TENSOR)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, encoding: Attribute):
        shape, element = shape_of(type_of(src)), element_of(type_of(src))
        super().__init__(operands=[src], result_types=[tensor(shape, element, encoding)])

    assembly_format = "$src attr-dict `:` type($src) `->` type($result)"

    def verify_(self) -> None:
        source, result = self.src.type, self.result.type
        require_same_shape((source, result))
        require_same_element(source, result)
        is_open = isinstance(encoding_of(source), AutoEncodingAttr)
        require(is_open, "the source must have #gluon.auto_encoding")
        layout = encoding_of(result)
        require(
            layout is not None and not isinstance(layout, AutoEncodingAttr),
            "the result needs a layout other than #gluon.auto_encoding",
        )

    def effects(self) -> Iterator[fx.Effect]:
        # Even with no use, it settles the layout of its source.
        yield fx.SideEffect()


DIALECT = dialect_of("gluon", globals())
