"""Applies the rewrites from which the cost model expects a gain: `warploom run -O`.

Each step is tried on a copy, which `trials` has Triton compile. It is dropped if `ptxas` then
spills more, or if LLVM rounds otherwise. `prefetching` asks the model how deep each loop should go,
and `dots` picks the schedule of attention and its kin.
"""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i32
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from ...analysis.cost.assembly import Assemble, Assembly
from ...ir.refusal import Refusal, demand
from ...ir.target import compute_capability, require_final_ttgir
from ...rewriting import explained
from ...syntax.diagnostics import remark

GRID_MATTERS = ("warploom.fewest-ctas", "warploom.most-ctas")
"""Tell the hook for which launches to ask again, with `ctas`."""


@dataclass(frozen=True)
class Optimize(ModulePass):
    """Apply the rewrites that the cost model expects to be faster; needs Triton."""

    name = "optimize"

    ctas: int | None = field(
        default=None, metadata={"help": "how many CTAs of the grid each multiprocessor gets"}
    )
    assemble: Assemble | None = field(default=None, metadata={"supplied": True})
    in_hook: bool = field(default=False, metadata={"supplied": True})

    def __post_init__(self) -> None:
        if self.ctas is not None and self.ctas < 1:
            raise ValueError("ctas must be at least 1")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with explained(op, "not optimised"):
            require_final_ttgir(op)
            demand(compute_capability(op), "it is not for an NVIDIA GPU")
            if self.assemble is None:
                raise PassFailedException("optimize needs a function that compiles")
            self._optimize(ctx, op, self.assemble)

    def _optimize(self, ctx: Context, module: ModuleOp, assemble: Assemble) -> None:
        from ...analysis.memory.dependences import loops_that_load
        from ..merge_reductions import MergeReductions
        from ..narrow_tmem_messages import NarrowTmemMessages
        from ..propagate_swizzle0 import PropagateSwizzle0
        from .dots import speed_up_dots
        from .prefetching import prefetch
        from .trials import Trials, spelled

        trials = Trials(ctx, module, assemble, self.ctas)

        def spills_less(before: Assembly, after: Assembly) -> None:
            demand(after.spills < before.spills, "it spares no spills")

        def spares_waiting(before: Assembly, after: Assembly) -> None:
            old, new = trials.occupancy(before), trials.occupancy(after)
            demand(new >= old, f"a multiprocessor would hold {new} CTAs, not {old}")
            if (ctas := min(old, self.ctas or old)) <= 1:
                return
            if not trials.expects_few(loops_that_load(module)):
                trials.ask_again(below=2)
                raise Refusal(f"{ctas} CTAs on a multiprocessor hide each other's barriers")
            trials.ask_again(above=1)

        # These two move tiles, and leave the arithmetic as it is.
        trials.attempt(
            PropagateSwizzle0(in_hook=self.in_hook), lambda _old, _new: None, keeps_sums=True
        )
        trials.attempt(NarrowTmemMessages(), spills_less, keeps_sums=True)
        trials.attempt(MergeReductions(), spares_waiting)
        prefetch(trials)
        speed_up_dots(trials)
        chosen = spelled(trials.chosen)
        remark(trials.kernel, f"chose {chosen}" if chosen else "left as it is: no gain is expected")
        for each in trials.chosen:
            each.apply(ctx, module)
        if self.in_hook and self.ctas is None:
            for name, ctas in zip(GRID_MATTERS, trials.grid_matters, strict=True):
                module.attributes |= {name: IntegerAttr(ctas, i32)} if ctas else {}
