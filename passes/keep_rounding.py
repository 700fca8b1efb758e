"""Fixes which products are rounded, so that LLVM does not pick others after a rewrite."""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from ..analysis.cost.assembly import Assemble
from ..analysis.cost.contraction import Contractions
from ..ir.refusal import demand
from ..ir.target import compute_capability, require_final_ttgir
from ..rewriting import explained
from ..rewriting.rounding import keep_rounding
from ..syntax.diagnostics import remark
from ..syntax.numbering import numbered
from ..syntax.text import to_text


@dataclass(frozen=True)
class KeepRounding(ModulePass):
    """Keep LLVM from fusing, after later rewrites, the products that it rounds now."""

    name = "keep-rounding"

    assemble: Assemble | None = field(default=None, metadata={"supplied": True})

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        def stock():
            if self.assemble is None:
                raise PassFailedException("keep-rounding needs a function that compiles")
            return Contractions(self.assemble(to_text(numbered(op), locations=True)))

        with explained(op, "no product is kept rounded"):
            require_final_ttgir(op)
            demand(compute_capability(op), "it is not for an NVIDIA GPU")
            for rounded in keep_rounding(op, stock):
                remark(rounded, "this product stays rounded")
