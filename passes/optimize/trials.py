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
from ...analysis.cost.occupancy import multiprocessor_of
from ...interpreter.comparison.roundings import Roundings, fuses, trips_for
from ...interpreter.faults import NoMeaning
from ...interpreter.launch import Kernel
from ...ir.interfaces import CountedLoop, LaunchQuery
from ...ir.refusal import Refusal, demand
from ...ir.structure import is_kernel
from ...ir.target import compute_capability
from ...rewriting import backward_slice, explained, is_pure
from ...rewriting.pass_options import options_of
from ...syntax.diagnostics import Diagnostic, collect, remarks_wanted, report
from ...syntax.numbering import line_of, numbered
from ...syntax.source import clone_with_aliases
from ...syntax.text import to_text
from ..keep_rounding import KeepRounding

Judge = Callable[[Assembly, Assembly], Sequence[Diagnostic] | None]
"""Of the kernel before and after. It raises `Refusal`, or may give remarks on what is gained."""


def spelled(passes: Iterable[ModulePass]) -> str:
    def option(name: str, value: object) -> str:
        value = str(value).lower() if type(value) is bool else value
        return f"{name}={','.join(map(str, value)) if type(value) is tuple else value}"  # pyright: ignore

    words: list[str] = []
    for each in passes:
        given = ((name, getattr(each, f.name), f) for name, f in options_of(type(each)).items())
        options = " ".join(option(name, value) for name, value, f in given if value != f.default)
        words.append(f"{each.name}{{{options}}}" if options else each.name)
    return ",".join(words)


def is_persistent(loop: Operation) -> bool:
    """Its bounds depend on the grid, as where few programs share out the work."""
    bounds = loop.operands[:3] if isinstance(loop, CountedLoop) else ()
    return any(isinstance(op, LaunchQuery) for op in backward_slice(*bounds, through=is_pure))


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
        self.grid_matters = 0, 0
        """The bounds of `ask_again`; 0 is none."""
        self._context, self.assemble = context, cache(assemble)
        self._ops = [module, *module.walk()]
        """The original of each line."""
        self.kernel = next(filter(is_kernel, self._ops), module)
        self.multiprocessor = multiprocessor_of(compute_capability(module) or 0)
        self._roundings: dict[int, Roundings] = {}
        copy = numbered(module)
        self._stock = self.current = Trial(copy, to_text(copy, locations=True), [])

    @property
    def chosen(self) -> list[ModulePass]:
        return self.current.passes

    def occupancy(self, assembly: Assembly) -> int:
        return self.multiprocessor.occupancy(assembly.warps, assembly.registers, assembly.shared)

    def expects_few(self, loops: Sequence[Operation]) -> bool:
        """The grid is not known, and these loops suggest a small one."""
        return self.ctas is None and bool(loops) and all(map(is_persistent, loops))

    def ask_again(self, *, below: int = 0, above: int = 0) -> None:
        """With fewer or more CTAs on a multiprocessor, the choice might differ."""
        fewest, most = self.grid_matters
        self.grid_matters = max(fewest, below), min(filter(None, (most, above)), default=0)

    def original(self, op: Operation) -> Operation:
        return self._ops[line_of(op)]

    def tried(self, passes: Sequence[ModulePass], base: Trial | None = None) -> Trial:
        module, text, changing, _ = base or self.current
        module, changing = clone_with_aliases(module), list(changing)
        with collect() as remarks:
            for each in passes:
                each.apply(self._context, module)
                if text != (text := to_text(module, locations=True)):
                    changing.append(each)
        return Trial(module, text, changing, remarks[-1].message if remarks else "")

    def attempt(self, rewrite: ModulePass, judge: Judge, *, keeps_sums: bool = False) -> None:
        if (trial := self.tried([rewrite])).passes != self.chosen:
            self.accept(trial, judge, trips=0 if keeps_sums else trips_for(1))

    def accept(self, trial: Trial, judge: Judge, trips: int, *, spare_spills: int = 0) -> bool:
        """Its sums are compared with the stock kernel's over so many trips; with 0, not at all."""
        with explained(self.kernel, f"dropped {spelled(trial.passes[len(self.chosen) :])}"):
            try:
                reasons = self._judged(trial, judge, spare_spills)
                if trips and not self._rounds_alike(trial, trips):
                    first = KeepRounding(assemble=self.assemble)
                    kept = self.tried([first, *trial.passes], self._stock)
                    is_mended = kept.text != trial.text and self._rounds_alike(kept, trips)
                    demand(is_mended, "LLVM would fuse other products, and change the last bits")
                    trial, reasons = kept, self._judged(kept, judge)
            except PassFailedException as error:
                raise Refusal(str(error)) from None
            except NoMeaning as error:
                raise Refusal(f"whether LLVM keeps the last bits cannot be told: {error}") from None
            for reason in reasons if remarks_wanted() else ():
                report(reason)
            self.current = trial
            return True
        return False

    def _judged(self, trial: Trial, judge: Judge, spare_spills: int = 0) -> Sequence[Diagnostic]:
        before, after = self.assemble(self.current.text), self.assemble(trial.text)
        spills = f"ptxas spills {after.spills} bytes, not {before.spills}"
        demand(after.spills <= before.spills + spare_spills, spills)
        demand(self.occupancy(after), f"{after.shared} bytes of shared memory do not fit")
        return judge(before, after) or ()

    def _rounds_alike(self, trial: Trial, trips: int) -> bool:
        before, after = self.assemble(self._stock.text), self.assemble(trial.text)
        if not fuses(before.ptx, after.ptx):
            return True
        if trips not in self._roundings:
            kernel = Kernel(self._stock.module, None)
            self._roundings[trips] = Roundings(kernel, before.ptx, 32 * before.warps, trips)
        return self._roundings[trips].are_kept_by(after.ptx)
