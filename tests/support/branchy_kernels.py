"""Kernels with any number of branches, each of which works on shared memory."""

HEAD = """\
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1],
                      order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4],
                      order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>,
                    #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
tt.func public @kernel(%x: !rows, %p: !tt.ptr<i32>, %n: i32, %m: i32ARGUMENTS) {
%c0 = arith.constant 0 : i32
%c1 = arith.constant 1 : i32
%tile = ttg.local_alloc : () -> !tile
"""
# `$` is the number of the branch, `%k$` that number, and `%i` the counter of a loop around it.
CONDITIONS = {
    "arguments": "%if$ = arith.cmpi sgt, %a$, %c1 : i32",
    "loaded": """%at$ = tt.addptr %p, %k$ : !tt.ptr<i32>, i32
        %flag$ = tt.load %at$ : !tt.ptr<i32>
        %if$ = arith.cmpi eq, %flag$, %c0 : i32""",
    "thresholds": "%if$ = arith.cmpi sgt, %n, %k$ : i32",
    "cases": "%if$ = arith.cmpi eq, %n, %k$ : i32",
    "bits": """%bit$ = arith.constant BIT : i32
        %and$ = arith.andi %wWORD, %bit$ : i32
        %if$ = arith.cmpi ne, %and$, %c0 : i32""",
    "shared": "%if$ = arith.cmpi sgt, %a$, %n : i32",
    "counter": """%sum$ = arith.addi %i, %k$ : i32
        %if$ = arith.cmpi slt, %sum$, %n : i32""",
}
STORE = "ttg.local_store %x, %tile : !rows -> !tile"
LOAD = "%y$ = ttg.local_load %tile : !tile -> !cols"
FETCH = f"""ttng.barrier_expect %bar, 8192, %true : !bar
    ttng.async_tma_copy_global_to_local %map[%c0, %c0] %tile, %bar, %true : !map, !bar -> !tile
    ttng.wait_barrier %bar, %c0 : !bar
    {LOAD}"""
FENCE = "ttng.fence_async_shared {bCluster = false}"
BODIES = {
    "store": f"{STORE}\nttg.barrier local\n{LOAD}\nttg.barrier local",
    "own buffer": f"""%own$ = ttg.local_alloc %x : (!rows) -> !tile
        ttg.barrier local
        {LOAD.replace("%tile", "%own$")}
        ttg.barrier local""",
    "scratch": "%y$ = ttg.convert_layout %x : !rows -> !cols\nttg.barrier local",
    "TMA load": f"""ttng.init_barrier %bar, 1 : !bar
        {FENCE}
        ttg.barrier local
        {FETCH}
        ttg.barrier local
        ttng.inval_barrier %bar : !bar""",
    "TMA store": f"""ttng.async_tma_store_wait {{pendings = 0 : i32}}
        ttg.barrier local
        {STORE}
        {FENCE}
        ttg.barrier local
        ttng.async_tma_copy_local_to_global %map[%c0, %c0] %tile : !map, !tile""",
}
SHAPES = ("scf", "cf", "loop", "loops", "exits")
"""In a row, as either dialect has them; all in one loop; each in its own; as early returns."""


def branchy(count, condition, shape, body="store", racy=()):
    """The branches in `racy` lack their first barrier."""
    arguments = [f"%a{k}" for k in range(count) if "%a$" in CONDITIONS[condition]]
    arguments += [f"%w{k}" for k in range(count // 16 + 1) if condition == "bits"]
    text = HEAD.replace(
        "ARGUMENTS", "".join(f", {name}: i32" for name in arguments) + ", %map: !map"
    )
    text += "%true = arith.constant true\n%bar = ttg.local_alloc : () -> !bar\n"
    end = "ttng.async_tma_store_wait {pendings = 0 : i32}\ntt.return"
    loop = "scf.for %i = %c0 to %m step %c1 : i32 {\n"
    text += {"loop": loop, "loops": ""}.get(shape, "%i = tt.get_program_id x : i32\n")
    for k in range(count):
        test = CONDITIONS[condition].replace("BIT", str(1 << k % 16)).replace("WORD", str(k // 16))
        work = BODIES[body].replace("ttg.barrier local", "", k in racy)
        branch = f"scf.if %if$ {{\n{work}\n}}"
        if shape in ("cf", "exits"):
            last = "cf.br ^next$" if shape == "cf" else end
            branch = f"cf.cond_br %if$, ^then$, ^next$\n^then$:\n{work}\n{last}\n^next$:"
        part = f"%k$ = arith.constant {k + 2} : i32\n{test}\n{branch}\n".replace("$", str(k))
        text += f"{loop}{part}}}\n" if shape == "loops" else part
    return text + "}\n" * (shape == "loop") + end + "\n}\n}\n"
