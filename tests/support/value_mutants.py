"""Single slips to plant in the text of a Triton kernel, most of which change what it computes."""

import random
import re
from typing import NamedTuple

from warploom.tools import api

VALUE = r"%[\w.#-]+"
_RELATIVES = [
    ("arith.addf", "arith.subf"),
    ("arith.mulf", "arith.divf"),
    ("arith.addi", "arith.subi"),
    ("arith.muli", "arith.addi"),
    ("arith.divsi", "arith.remsi"),
    ("arith.minsi", "arith.maxsi"),
    ("arith.minnumf", "arith.maxnumf"),
    ("arith.andi", "arith.ori"),
    ("arith.shli", "arith.shrui"),
    ("math.exp", "math.exp2"),
    ("math.log", "math.log2"),
    ("math.sqrt", "math.rsqrt"),
    ("tt.get_program_id x", "tt.get_program_id y"),
]
OTHER_OP = {second: first for first, second in _RELATIVES} | dict(_RELATIVES)
OTHER_PREDICATE = {"slt": "sle", "sle": "slt", "sgt": "sge", "sge": "sgt", "eq": "ne", "ne": "eq"}


def _plus(match, operation, amount):
    """`match` has the text before an integer, the integer, and its type if that is not i32."""
    type = match.groupdict().get("type") or "i32"
    constant = f"%slip = arith.constant {amount} : {type}"
    changed = f"%slipped = arith.{operation} {match['value']}, %slip : {type}"
    return f"{constant}\n{changed}\n{match['before']}%slipped"


def _through_fp16(match):
    name, type = match["name"], match["type"]
    narrow = type.replace("f32", "f16")
    return (
        f"%wide = {match['op']} : {type}\n%narrow = arith.truncf %wide : {type} to {narrow}\n"
        f"{name} = arith.extf %narrow : {narrow} to {type}"
    )


_BOUND = r"(?P<before>^.*scf\.for .*{}) ?(?P<value>" + VALUE + r")(?=(?:.* : (?P<type>i\d+) \{{$)?)"
SLIPS = {
    "another op": (
        f"(?<== )({'|'.join(map(re.escape, OTHER_OP))})(?= )",
        lambda match: OTHER_OP[match[1]],
    ),
    "another predicate": (
        f"(?<=arith.cmpi )({'|'.join(OTHER_PREDICATE)})(?=,)",
        lambda match: OTHER_PREDICATE[match[1]],
    ),
    "swapped operands": (
        rf"(arith\.(?:sub[if]|div[sf]i?|remsi|select {VALUE},)) ({VALUE}), ({VALUE})",
        r"\1 \3, \2",
    ),
    "an integer off by one": (
        r"(arith\.constant (?:dense<)?)(-?\d+)(?=>? : )",
        lambda match: f"{match[1]}{int(match[2]) + 1}",
    ),
    "a float off by 1%": (
        r"(arith\.constant (?:dense<)?)(-?\d\.\d+(?:[eE][-+]\d+)?)(?=>? : )",
        lambda match: f"{match[1]}{float(match[2]) * 1.01 or 0.01:e}",
    ),
    "no mask": (
        rf"(tt\.load {VALUE}|tt\.store {VALUE}, {VALUE})(, {VALUE})+",
        r"\1",
    ),
    "no store": (r"^ *(tt\.store|\w+\.(descriptor|local)_store|\S+local_to_global) .*", ""),
    "a loop ends early": (_BOUND.format(" to "), lambda match: _plus(match, "subi", 16)),
    "a loop ends late": (_BOUND.format(" to "), lambda match: _plus(match, "addi", 1)),
    "another slot": (
        rf"(?P<before>^.*ttg\.memdesc_index {VALUE}\[)(?P<value>{VALUE})",
        lambda match: _plus(match, "xori", 1),
    ),
    "another transposition": (r"(?<=order = array<i32: )1, 0(?=>\} : tensor<(\d+)x\1x)", "0, 1"),
    "a sum through fp16": (
        rf"(?P<name>{VALUE}) = (?P<op>arith\.addf \S+ \S+) : (?P<type>(\S+x)?f32.*?)(?= loc|$)",
        _through_fp16,
    ),
}


class Mutant(NamedTuple):
    kind: str
    line: int
    """Counted from 1."""
    new: str

    def applied(self, text):
        lines = text.splitlines()
        lines[self.line - 1] = self.new
        return "\n".join(lines) + "\n"


def mutants(text):
    for number, line in enumerate(text.splitlines(), 1):
        for kind, (pattern, replacement) in SLIPS.items():
            if (new := re.sub(pattern, replacement, line, count=1)) != line:
                yield Mutant(kind, number, new)


def sample(text, count, seed):
    """Mutants that verify, with their modules. Each kind of slip is as likely as any other."""
    chance, by_kind = random.Random(seed), {}
    for mutant in mutants(text):
        by_kind.setdefault(mutant.kind, []).append(mutant)
    while count and by_kind:
        choices = by_kind[kind := chance.choice(sorted(by_kind))]
        mutant = choices.pop(chance.randrange(len(choices)))
        if not choices:
            del by_kind[kind]
        try:
            yield mutant, api.parse(mutant.applied(text))
        except api.DiagnosticError:
            continue
        count -= 1
