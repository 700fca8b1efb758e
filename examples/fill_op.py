"""A new op. It declares what it does, and that is all that the passes and the checker need."""

from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, traits_def

from warploom.dialects import effects, ttg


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


DEMO = Dialect("demo", [FillOp])
