"""Small Triton kernels at stage `ttgir`, each written as a line of words such as `store mma:C`.

A word is an op, and perhaps its buffer: the tiles `B` (the default) and `C`, the slots `R0` and
`R1` of a ring, or the mbarriers `M` (the default) and `N`. `for{`, `if{` and `ws{` open regions,
`|` starts a worker partition, and `}` or `}ws` close them.

Run with any release of Triton, it compares what the checker assumes of each line on standard
input with that release's PTX:

    echo 'store out' | PYTHONPATH=tests/support/judges python tests/support/sketches.py 3.9
"""

import re
import sys

from warploom.analysis.checker.kernels import kernels_of
from warploom.analysis.checker.releases import readings_of
from warploom.dialects import effects as fx
from warploom.dialects import tt
from warploom.ir.program import Program
from warploom.syntax.source import position_of
from warploom.syntax.text import parse

HEAD = """\
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [WARPS, 1],
                      order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, WARPS],
                      order = [0, 1]}>
#regs = #ttg.blocked<{sizePerThread = [1, 64], threadsPerWarp = [32, 1], warpsPerCTA = [WARPS, 1],
                      order = [0, 1]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [WARPS, 1],
                        instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
!a = !ttg.memdesc<128x64xf16, #tile, #ttg.shared_memory, mutable>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!ring = !ttg.memdesc<2x64x64xf16, #tile, #ttg.shared_memory, mutable>
!acc = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<BLOCK>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!regs = tensor<128x64xf32, #regs>
!sum = tensor<128x64xf32, #mma>
!from = tensor<64x64x!tt.ptr<f16>, #rows>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = WARPS : i32,
                   ttg.target = "cuda:ARCH", "ttg.threads-per-warp" = 32 : i32} {
tt.func public @kernel(%map: !map, %p: !tt.ptr<f16>, %q: !tt.ptr<f32>, %n: i32) {
"""
# `$` stands for a name of the word's own, `@` for its buffer, and `'` for the partition.
CONSTANTS = """\
%c0' = arith.constant 0 : i32
%c1' = arith.constant 1 : i32
%true' = arith.constant true
%ones' = arith.constant dense<1.0> : !rows
%twos' = arith.constant dense<2.0> : !regs
%zeros' = arith.constant dense<0.0> : !sum
"""
BUFFERS = {"A": "!a", "B": "!tile", "C": "!tile", "R": "!ring", "M": "!bar", "N": "!bar"}
ARGUMENTS = {"map": "!map", "p": "!tt.ptr<f16>", "q": "!tt.ptr<f32>", "n": "i32"}


def _kept(pointer, element, shape, layout):
    pointers = f"tensor<{shape}x!tt.ptr<{element}>, {layout}>"
    splat = f"$to = tt.splat {pointer}' : !tt.ptr<{element}> -> {pointers}"
    return f"\n{splat}\ntt.store $to, $x : {pointers}"


KEEP_TILE = _kept("%p", "f16", "64x64", "#cols")
MMA = "ttng.tc_gen5_mma %A', @, %D', %true', %true'"
WAIT_FOR_DOT = "$x = ttng.warp_group_dot_wait DOT {pendings = 0 : i32FLAG} : !sum"
WAIT_FOR_DOT += _kept("%q", "f32", "128x64", "#mma")
ON_TILES = {
    "new": "@ = ttg.local_alloc : () -> !tile",
    "keep": "ttg.local_dealloc @ : !tile",
    "store": "ttg.local_store %ones', @ : !rows -> !tile",
    "load": "$x = ttg.local_load @ : !tile -> !cols" + KEEP_TILE,
    "copy": """$line = tt.make_range {start = 0 : i32, end = 64 : i32}
            : tensor<64xi32, #ttg.slice<{dim = 0, parent = #rows}>>
        $row = tt.expand_dims $line {axis = 0 : i32}
            : tensor<64xi32, #ttg.slice<{dim = 0, parent = #rows}>> -> tensor<1x64xi32, #rows>
        $all = tt.broadcast $row : tensor<1x64xi32, #rows> -> tensor<64x64xi32, #rows>
        $base = tt.splat %p' : !tt.ptr<f16> -> !from
        $at = tt.addptr $base, $all {tt.divisibility = dense<16> : tensor<2xi32>}
            : !from, tensor<64x64xi32, #rows>
        $x = ttg.async_copy_global_to_local $at, @ : !from -> !tile
        $group = ttg.async_commit_group""",
    "tma": "ttng.async_tma_copy_global_to_local %map'[%c0', %c0'] @, %M', %true'"
    " : !map, !bar -> !tile",
    "out": "ttng.async_tma_copy_local_to_global %map'[%c0', %c0'] @ : !map, !tile",
    "mma": f"{MMA} : !a, !tile, !acc",
    "mma+commit": f"{MMA}, %M'[%true'] {{is_async}} : !a, !tile, !acc, !bar",
    "dot": "$x = ttng.warp_group_dot %A', @, %zeros' {isAsync = true} : !a * !tile -> !sum",
}
OTHERS = {
    "init": "ttng.init_barrier @, 1 : !bar",
    "inval": "ttng.inval_barrier @ : !bar",
    "expect": "ttng.barrier_expect @, 8192, %true' : !bar",
    "arrive": "ttng.arrive_barrier @, 1 : !bar",
    "commit": "ttng.tc_gen5_commit @, %true' : !bar",
    "wait": "ttng.wait_barrier @, %c0' : !bar",
    "wait1": "ttng.wait_barrier @, %c1' : !bar",
    "copied": "$x = ttg.async_wait {num = 0 : i32}",
    "sent": "ttng.async_tma_store_wait {pendings = 0 : i32}",
    "dotted": WAIT_FOR_DOT.replace("FLAG", ""),
    "dotted-locally": WAIT_FOR_DOT.replace("FLAG", ", warpGroupLocal"),
    "read": "$x = ttng.tmem_load %D' : !acc -> !regs" + _kept("%q", "f32", "128x64", "#regs"),
    "write": "ttng.tmem_store %twos', %D', %true' : !regs -> !acc",
    "convert": """$at = tt.splat %p' : !tt.ptr<f16> -> !from
        $y = tt.load $at {isVolatile = true} : !from
        $x = ttg.convert_layout $y : !rows -> !cols"""
    + KEEP_TILE,
    "barrier": "gpu.barrier",
    "fence": "ttng.fence_async_shared {bCluster = false}",
    "for{": "scf.for $i = %c0' to %n' step %c1' : i32 {",
    "if{": "$b = arith.cmpi sgt, %n', %c1' : i32\nscf.if $b {",
    "else": "} else {",
    "}": "}",
}


def kernel(sketch, release):
    """Hopper's, with two warpgroups, if it has a `dot`. Buffers live to the end, but for `new`."""
    words = [word.partition(":")[::2] for word in sketch.split()]
    warps, arch = (8, 90) if any(op == "dot" for op, _ in words) else (4, 100)
    block = "tensor<64x64xf16, #tile>" if release < "3.8" else "64x64xf16, #tile"
    text = HEAD.replace("WARPS", str(warps)).replace("ARCH", str(arch)).replace("BLOCK", block)
    text += CONSTANTS.replace("'", "")
    text += "".join(f"%{name} = ttg.local_alloc : () -> {kind}\n" for name, kind in BUFFERS.items())
    captured = BUFFERS | ARGUMENTS
    if arch == 100:
        text, captured = text + "%D = ttng.tmem_alloc : () -> !acc\n", captured | {"D": "!acc"}
    suffix, dot = "", ""
    for number, (op, name) in enumerate(words):
        buffer, code = f"%{name or ('B' if op in ON_TILES else 'M')}'", ""
        if name in ("R0", "R1"):
            buffer, code = (
                "$slot",
                f"$slot = ttg.memdesc_index %R'[%c{name[1]}'] : !ring -> !tile\n",
            )
        if op == "ws{":
            code = f"ttg.warp_specialize({', '.join(f'%{name}' for name in captured)})\ndefault {{"
        elif op == "|":
            suffix, arguments = "_w", ", ".join(f"%{n}': {kind}" for n, kind in captured.items())
            code = f"ttg.warp_yield\n}}\npartition0({arguments}) num_warps({warps}) {{\n{CONSTANTS}"
        elif op == "}ws":
            suffix, code = "", f"ttg.warp_return\n}} : ({', '.join(captured.values())}) -> ()"
        else:
            code += (ON_TILES | OTHERS)[op].replace("@", buffer).replace("DOT", dot)
            dot = f"%w{number}x" if op == "dot" else dot
        text += f"// {number} {op}\n" + code.replace("$", f"%w{number}").replace("'", suffix) + "\n"
    text += "// end\n"
    if release > "3.6":
        text = text.replace("gpu.barrier", "ttg.barrier local")
    text += "".join(f"ttg.local_dealloc %{name} : {kind}\n" for name, kind in BUFFERS.items())
    return text + "tt.return\n}\n}\n"


def assumed(text, release):
    """The lines at which the checker takes the release to have a barrier or a proxy fence."""
    with tt.assume_release(release):
        (found,) = kernels_of(parse(text), program := Program())
        ((reading, _),) = readings_of(found, program, "ttgir")
    return {
        (position_of(op).line, type(effect).__name__)
        for op, effects in reading.code.effects.items()
        for effect in effects.sure()
        if isinstance(effect, fx.Barrier | fx.Fence)
    }


def lowered(text):
    import triton_opt

    ptx = triton_opt.compile_onward(triton_opt.parse(text), "ptx").decode()
    found, line = set(), 0
    for loc, instruction in re.findall(r"\.loc\s+\d+ (\d+)|(bar\.sync|fence\.proxy\.async)", ptx):
        line = int(loc or line)
        if instruction:
            found.add((line, "Barrier" if instruction == "bar.sync" else "Fence"))
    return found


def by_word(places, text):
    words, word = {}, None
    for number, line in enumerate(text.splitlines(), 1):
        word = words[number] = line[3:] if line.startswith("// ") else word
    return {(words[n], kind) for n, kind in places if words.get(n) not in (None, "end")}


def main(release):
    for sketch in sys.stdin.read().splitlines():
        text = kernel(sketch, release)
        ours, theirs = by_word(assumed(text, release), text), by_word(lowered(text), text)
        for word, kind in sorted(ours ^ theirs):
            # The start and the end of partitions are barriers with no declaration.
            if kind == "Fence" or "ws{" not in sketch:
                print(
                    f"{sketch}: {kind} at {word}, {'assumed' if (word, kind) in ours else 'real'}"
                )


if __name__ == "__main__":
    main(sys.argv[1])
