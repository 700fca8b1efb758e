"""Two reports on one kernel, side by side."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .results import Advice, KernelReport


class Row(NamedTuple):
    what: str
    before: int
    after: int

    def cells(self) -> list[str]:
        change = f"{self.after - self.before:+}" if self.after != self.before else ""
        return [self.what, str(self.before), str(self.after), change]


class Change(NamedTuple):
    before: KernelReport
    after: KernelReport

    def rows(self, *, everything: bool) -> Iterator[Row]:
        """Of the mnemonics, those whose counts have changed, the most first."""
        before, after = map(_figures, self)
        yield from (Row(what, before[what], after[what]) for what in before)
        if bool(self.before.triton) != bool(self.after.triton):
            return
        old, new = (Counter(each.instructions) for each in self)
        unit = "instructions" if self.after.triton else "ops"
        yield Row(unit, old.total(), new.total())
        yield Row("  in loops", self.before.in_loops, self.after.in_loops)
        names = sorted(old | new, key=lambda name: (-abs(new[name] - old[name]), name))
        changed = [name for name in names if old[name] != new[name]]
        yield from (Row(f"  {n}", old[n], new[n]) for n in (names if everything else changed))

    def findings(self) -> list[tuple[str, Advice]]:
        """Each as `gone`, `new` or `stays`. They are matched by kind and by line of the source."""
        left, found = list(self.before.findings), list[tuple[str, Advice]]()
        for each in self.after.findings:
            key = each.kind, each.place.source
            twin = next((old for old in left if (old.kind, old.place.source) == key), None)
            found.append(("new" if twin is None else "stays", each))
            left = [old for old in left if old is not twin]
        return [*(("gone", each) for each in left), *found]


def _figures(report: KernelReport) -> dict[str, int]:
    own = report.resources
    return {
        "registers": own.registers,
        "spill stores, bytes": own.spill_store_bytes,
        "spill loads, bytes": own.spill_load_bytes,
        "shared memory, bytes": own.shared_bytes,
        "tensor memory, columns": own.tensor_memory_columns,
        "warps": own.warps,
        "CTAs on a multiprocessor": report.ctas,
    }


def paired(
    before: Sequence[KernelReport], after: Sequence[KernelReport]
) -> tuple[list[Change], list[KernelReport]]:
    """By name and GPU, the most alike first; two lone kernels are a pair anyway. With the rest."""
    if len(before) == len(after) == 1:
        return [Change(before[0], after[0])], []
    namesakes: dict[tuple[str, int], list[int]] = {}
    for old, each in enumerate(before):
        namesakes.setdefault((each.name, each.arch), []).append(old)
    pairs = (
        (len(each.traits ^ before[old].traits), new, old)
        for new, each in enumerate(after)
        for old in namesakes.get((each.name, each.arch), ())
    )
    twins, taken = dict[int, int](), set[int]()
    for _, new, old in sorted(pairs):
        if new not in twins and old not in taken:
            twins[new] = old
            taken.add(old)
    alone = [each for old, each in enumerate(before) if old not in taken]
    alone += (each for new, each in enumerate(after) if new not in twins)
    return [Change(before[twins[new]], after[new]) for new in sorted(twins)], alone
