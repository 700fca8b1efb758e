"""Which products LLVM has fused into which sums, read from a kernel's PTX.

A fused product is not rounded, so the choice shows in the last bits of the results. In `a*b + c*d`
it depends on where the operands come from, and in an unrolled loop a sum can take in a product of
the trip before. So a rewrite that keeps every op may still change bits.

An op is known by its line, so each must be given one of its own, which its copies keep.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

_STATEMENT = re.compile(
    r"\.loc\s+\d+\s+(?P<line>\d+)|(?P<label>^\$\w+:)"
    r"|\b(?P<opcode>fma|mul|add|sub|neg)(?:\.\w+)*\.b?f\d+(?:x2)?\s+(?P<operands>[^;]*);"
    r"|\bxor\.b\d+\s+(?P<negated>[^;]*), -\d+;",
    re.MULTILINE,
)


class Sum(NamedTuple):
    is_fused: bool
    beside: int | None = None
    """The line of the product that is added to the fused one, and so is rounded."""


def contractions(ptx: str) -> Mapping[int, set[Sum]]:
    """For each line, the kinds of sum that it has become."""
    found: dict[int, set[Sum]] = defaultdict(set)
    line, products = 0, dict[str, int]()
    for match in _STATEMENT.finditer(ptx):
        if match["line"]:
            line = int(match["line"])
        elif match["label"]:
            products.clear()
        else:
            result, *_, last = map(str.strip, (match["operands"] or match["negated"]).split(","))
            if match["opcode"] == "mul":
                products[result] = line
            elif match["opcode"] not in ("neg", None):
                is_fused = match["opcode"] == "fma"
                found[line].add(Sum(is_fused, products.get(last) if is_fused else None))
            elif last in products:
                products[result] = products[last]
    return found
