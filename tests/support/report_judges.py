"""What Triton itself makes of a dump, for holding `warploom report` against it."""

import contextlib
import io
import re

from judges import triton_opt

from warploom.analysis.cost.global_accesses import GlobalAccess
from warploom.analysis.cost.resources import Resources
from warploom.analysis.scalars.axis_info import AxisInfo
from warploom.ir.program import Program
from warploom.syntax.numbering import line_of, numbered
from warploom.syntax.text import to_text
from warploom.tools.assembling import Assembled

_LINES = re.compile(
    r"\.loc\s+\d+ (?P<line>\d+)"
    r"|\b(?:ld|st|atom|red)(?P<suffixes>(?:\.[\w:]+)*\.global(?:\.[\w:]+)*)"
    r"|\bcp\.async\.c[ag]\.shared\.global[^;]*?\], (?P<bytes>0x\w+|\d+)[,;]"
)


def in_ptx(ptx):
    """The widest of each line."""
    line, found = 0, {}
    for match in _LINES.finditer(ptx):
        if match["line"]:
            line = int(match["line"])
        elif match["bytes"]:
            found[line] = max(found.get(line, 0), int(match["bytes"], 0))
        else:
            count = re.search(r"\.v(\d)", match["suffixes"])
            bits, pair = re.search(r"\.(?:bf|[bfsu])(\d+)(x2)?$", match["suffixes"]).groups()
            width = int(count[1] if count else 1) * int(bits) // 8 * (2 if pair else 1)
            found[line] = max(found.get(line, 0), width)
    return found


def widths(module):
    """For each access through a tensor of pointers that is in the PTX: the op and both widths."""
    copy = numbered(module)
    real = in_ptx(Assembled(to_text(copy, locations=True)).ptx)
    info = AxisInfo([copy], Program())
    accesses = filter(None, (GlobalAccess.of(op, info) for op in copy.walk()))
    return [(e.op, e.width, real[line_of(e.op)]) for e in accesses if line_of(e.op) in real]


def real_resources(path):
    """From Triton's own call of `ptxas`, on the file as it is. Its name tells the stage."""
    import triton

    stage = next((each for each in ("presync", "synced") if each in path.name), "ttgir")
    module = triton_opt.parse(path.read_text())
    with triton.knobs.nvidia.scope(), contextlib.redirect_stdout(io.StringIO()) as log:
        triton.knobs.nvidia.dump_ptxas_log = True
        triton_opt.compile_onward(module, "cubin", stage)
    registers, stores, loads = (
        list(map(int, re.findall(pattern, log.getvalue())))
        for pattern in (r"Used (\d+) reg", r"(\d+) bytes spill stores", r"(\d+) bytes spill loads")
    )
    names = "ttg.shared", "ttg.tensor_memory_size", "ttg.total-num-warps"
    return Resources(max(registers), sum(stores), sum(loads), *map(module.get_int_attr, names))
