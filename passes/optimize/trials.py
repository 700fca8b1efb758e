"""Tries passes on a copy of a module, and keeps those that Triton's compiler bears out."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from ...analysis.cost.assembly import Assemble, Assembly
from ...analysis.cost.contraction import Contractions
from ...analysis.cost.occupancy import multiprocessor_of
from ...ir.refusal import Refusal, demand
from ...ir.structure import is_kernel
from ...ir.target import compute_capability
from ...rewriting import explained
from ...rewriting.pass_options import options_of
from ...rewriting.rounding import in_doubt, line_of, numbered
from ...syntax.diagnostics import collect
from ...syntax.text import to_text
from ..keep_rounding import KeepRounding


def spelled(passes: Iterable[ModulePass]) -> str:
    def option(name: str, value: object) -> str:
        return f"{name}={','.join(map(str, value)) if type(value) is tuple else value}"  # pyright: ignore

    words: list[str] = []
    for each in passes:
        given = ((name, getattr(each, f.name), f) for name, f in options_of(type(each)).items())
        options = " ".join(option(name, value) for name, value, f in given if value != f.default)
        words.append(f"{each.name}{{{options}}}" if options else each.name)
    return ",".join(words)


class Trial(NamedTuple):
    module: ModuleOp
    text: str
    passes: list[ModulePass]
    """Those that have changed it."""
    last_word: str = ""
    """The last remark."""


class Trials:
    """`current` is the module after the passes that are `chosen`, with its ops `numbered`."""

    def __init__(
        self, context: Context, module: ModuleOp, assemble: Assemble, ctas: int | None
    ) -> None:
        self.ctas = ctas
        """That each multiprocessor gets, if the grid is known."""
        self.grid_matters = [0, 0]
        """With fewer CTAs than the first, or more than the second, the choice might differ."""
        self._context, self.assemble = context, cache(assemble)
        self._ops = [module, *module.walk()]
        """The original of each line."""
        self.kernel = next(filter(is_kernel, self._ops), module)
        self.multiprocessor = multiprocessor_of(compute_capability(module) or 0)
        copy = numbered(module)
        self._stock = self.current = Trial(copy, to_text(copy, locations=True), [])

    @property
    def chosen(self) -> list[ModulePass]:
        return self.current.passes

    @property
    def stock(self) -> Assembly:
        return self.assemble(self._stock.text)

    def occupancy(self, assembly: Assembly) -> int:
        return self.multiprocessor.occupancy(assembly.warps, assembly.registers, assembly.shared)

    def original(self, op: Operation) -> Operation:
        return self._ops[line_of(op)]

    def tried(self, passes: Sequence[ModulePass], base: Trial | None = None) -> Trial:
        module, text, changing, _ = base or self.current
        module, changing = module.clone(), list(changing)
        with collect() as remarks:
            for each in passes:
                each.apply(self._context, module)
                if text != (text := to_text(module, locations=True)):
                    changing.append(each)
        return Trial(module, text, changing, remarks[-1].message if remarks else "")

    def attempt(
        self,
        passes: Sequence[ModulePass],
        *,
        may_crowd: bool = False,
        must_spill_less: bool = False,
    ) -> None:
        """Unless `may_crowd`, a multiprocessor must hold as many CTAs as before."""

        def judge(assembly: Assembly) -> None:
            before = self.assemble(self.current.text)
            demand(assembly.spills < before.spills or not must_spill_less, "it spares no spills")
            old, new = self.occupancy(before), self.occupancy(assembly)
            demand(may_crowd or new >= old, f"a multiprocessor would hold {new} CTAs, not {old}")

        if self.tried(passes).passes != self.chosen:
            self.accept(self.tried(passes, self.rounding_kept()), judge)

    def rounding_kept(self) -> Trial:
        return self.current if self.chosen else self.tried([KeepRounding(assemble=self.assemble)])

    def accept(self, trial: Trial, judge: Callable[[Assembly], None]) -> bool:
        """`judge` may refuse it."""
        with explained(self.kernel, f"dropped {spelled(trial.passes[len(self.chosen) :])}"):
            before = self.assemble(self.current.text)
            try:
                after = self.assemble(trial.text)
                for op in in_doubt(trial.module, Contractions(self.stock), Contractions(after)):
                    raise Refusal("LLVM might round a sum otherwise", self.original(op))
                spills = after.spills
            except PassFailedException as error:
                raise Refusal(str(error)) from None
            demand(spills <= before.spills, f"ptxas spills {spills} bytes, not {before.spills}")
            demand(self.occupancy(after), f"{after.shared} bytes of shared memory do not fit")
            judge(after)
            self.current = trial
            return True
        return False
