"""What `warploom tune` ends with."""

from collections.abc import Sequence
from typing import NamedTuple

from ..tables import aligned


class Row(NamedTuple):
    kernel: str
    programs: int
    outcome: str
    """The winner, or why there is none."""
    stock_us: float | None = None
    tuned_us: float | None = None

    def cells(self) -> list[str]:
        figures = ["", "", ""]
        if self.stock_us and self.tuned_us:
            gain = self.stock_us / self.tuned_us
            figures = [f"{self.stock_us:.1f}", f"{self.tuned_us:.1f}", f"{gain:.2f}x"]
        return [self.kernel, str(self.programs), *figures, self.outcome]


def table_of(rows: Sequence[Row], plan: str) -> str:
    if not rows:
        return "warploom: warning: nothing was tuned: no kernel was launched outside CUDA graphs\n"
    lines = [["kernel", "programs", "stock, us", "tuned, us", "gain", "passes"]]
    lines += (row.cells() for row in rows)
    figures = aligned([line[:-1] for line in lines])
    text = "".join(f"{start}  {line[-1]}\n" for start, line in zip(figures, lines, strict=True))
    return f"{text}The plan is in {plan}.\n"
