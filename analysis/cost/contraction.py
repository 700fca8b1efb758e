"""Which products LLVM has fused into which sums, read from what it has made of a kernel.

A fused product is not rounded, so the choice shows in the last bits of the results. In `a*b + c*d`
it depends on where the operands come from, and in an unrolled loop a sum can take in a product of
the trip before. So a rewrite that keeps every op may still change bits.

An op is known by its line, so each must be given one of its own, which its copies keep.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .assembly import Assembly

_STATEMENT = re.compile(
    r"\.loc\s+\d+\s+(?P<line>\d+)|(?P<label>^\$\w+:)"
    r"|\b(?P<opcode>fma|mul|add|sub|neg)(?:\.\w+)*\.b?f\d+(?:x2)?\s+(?P<operands>[^;]*);",
    re.MULTILINE,
)
_ANY_STATEMENT = re.compile(r"^\s*\.loc\s+\d+\s+(\d+)|^(\$L__BB)|^\s*([a-z][\w.]*)\s([^;]*);", re.M)
_REGISTER = re.compile(r"%\w+")
_PRODUCT = re.compile(r"= fmul .*, !dbg (!\d+)")
_LOCATION = re.compile(r"(?m)^(!\d+) = (?:distinct )?!DILocation\(line: (\d+)")


class _Addend(NamedTuple):
    """A rounded product."""

    line: int
    is_negated: bool = False


class Contractions:
    def __init__(self, assembly: Assembly) -> None:
        self._ptx = assembly.ptx
        lines = dict(_LOCATION.findall(assembly.llvm_ir))
        self._products = {int(lines.get(each, 0)) for each in _PRODUCT.findall(assembly.llvm_ir)}
        self._fused: dict[int, set[_Addend | None]] = defaultdict(set)
        self._plain: set[int] = set()
        line, products = 0, dict[str, _Addend]()
        for match in _STATEMENT.finditer(assembly.ptx):
            if match["line"]:
                line = int(match["line"])
            elif match["label"]:
                products.clear()
            else:
                result, *_, last = map(str.strip, match["operands"].split(","))
                if match["opcode"] == "mul":
                    products[result] = _Addend(line)
                elif match["opcode"] == "fma":
                    self._fused[line].add(products.get(last))
                elif match["opcode"] != "neg":
                    self._plain.add(line)
                elif last in products:
                    products[result] = products[last]._replace(is_negated=True)

    @property
    def fused_sums(self) -> set[int]:
        """The lines of which some copy takes in a product."""
        return set(self._fused) - {0}

    def is_fused(self, line: int) -> bool:
        """Whether each copy takes in a product."""
        return line in self._fused and line not in self._plain

    def rounded(self, line: int, products: Sequence[int], is_difference: bool) -> int | None:
        """Which of a fused sum's two products is the rounded one, if that can be told."""
        addends = self._fused.get(line, set())
        if line in self._plain or len(addends) != 1 or (addend := next(iter(addends))) is None:
            return None
        if is_difference and addend.is_negated:
            return 1
        # Two products that LLVM has made one vector of have only one of their lines left.
        is_known = addend.line in products and self._products.issuperset(products)
        return products.index(addend.line) if is_known else None

    def rounded_by_register(self, line: int, products: Sequence[int]) -> list[int] | None:
        """As `rounded`, for each register of a thread, if the sum is there once and each of its
        elements comes from that of a wgmma. LLVM may choose anew for each."""
        at, found = 0, dict[int, int]()
        origins: dict[str, frozenset[int]] = {}
        made, counts = dict[str, int](), Counter[int]()
        for new_line, label, opcode, operands in _ANY_STATEMENT.findall(self._ptx):
            at, names = int(new_line or at), _REGISTER.findall(operands)
            if label:
                origins, made, counts = {}, {}, Counter[int]()
            elif opcode.startswith("wgmma.mma_async"):
                for name in _REGISTER.findall(operands.partition("}")[0]):
                    if not origins.get(name):
                        origins[name] = frozenset({counts[at]})
                        counts[at] += 1
            elif names:
                origin = frozenset[int]().union(*(origins.get(each, ()) for each in names[1:]))
                origins[names[0]] = origin
                if opcode.startswith("mul"):
                    made[names[0]] = at
                elif opcode.startswith("fma") and at == line:
                    addend = made.get(operands.rpartition(",")[2].strip())
                    if len(origin) != 1 or min(origin) in found or addend not in products:
                        return None
                    found[min(origin)] = products.index(addend or 0)
        is_whole = line not in self._plain and found.keys() == set(range(len(found)))
        return [found[register] for register in sorted(found)] if is_whole else None
