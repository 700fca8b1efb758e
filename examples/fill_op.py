"""A new op. It declares what it does, for the passes and the checker, and what it computes."""

from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, traits_def

from warploom.dialects import effects, ttg
from warploom.interpreter import Flow, computes


@irdl_op_definition
class FillOp(IRDLOperation):
    """The threads set every element of a shared-memory buffer to a scalar, by plain stores."""

    name = "demo.fill"

    buffer = operand_def(ttg.MemDescType)
    value = operand_def()

    traits = traits_def(effects.Declared())

    assembly_format = "$buffer `,` $value attr-dict `:` type($buffer) `,` type($value)"

    def effects(self):
        yield effects.Write(self.buffer, proxy=effects.Proxy.GENERIC)


@computes(FillOp, Flow.TILES)
def fill(op):
    return lambda content, value: value


DEMO = Dialect("demo", [FillOp])
