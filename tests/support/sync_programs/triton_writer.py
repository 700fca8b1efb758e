"""Kernels in `ttg` and `ttng`, with shared memory allocated."""

import re

from .writer import MARK, Writer


class TritonWriter(Writer):
    barrier = "ttg.barrier local"
    fence = "ttng.fence_async_shared {bCluster = false}"
    statements = (
        *("load", "store") * 3,
        *("copy", "pipeline", "tma_load", "tma_store", "multiply", "convert", "call"),
        *("halves", "specialize", "global_access"),
    )

    def tile(self, ring=None, slot=None):
        ring = self.random.randrange(2) if ring is None else ring
        slot = slot or self.slot(ring)
        return self.value(f"ttg.memdesc_index %ring{ring}[{slot}] : !ring{ring} -> !tile")

    def load(self, tile=None):
        self.value(f"ttg.local_load {tile or self.tile()} : !tile -> !columns")
        self.mark()

    def store(self):
        self.emit(f"ttg.local_store %data, {self.tile()} : !rows -> !tile")
        self.mark()

    def halves(self):
        start = self.random.choice((0, 32))
        half = self.value(f"ttg.memdesc_subslice {self.tile()}[{start}, 0] : !tile -> !half")
        if self.random.random() < 0.5:
            self.value(f"ttg.local_load {half} : !half -> tensor<32x64xf16, #columns>")
        else:
            self.emit(f"ttg.local_store %less, {half} : tensor<32x64xf16, #rows> -> !half")
        self.mark()

    def global_access(self):
        load, store = "%x{} = tt.load %p : !pointers", "tt.store %p, %data : !pointers"
        self.emit(self.random.choice((load.format(len(self.lines)), store)))
        self.mark()

    def convert(self):
        offset = self.random.choice((0, 8192, 65536))
        scratch = f"{{allocation.offset = {offset} : i32, allocation.size = 8192 : i32}}"
        self.value(f"ttg.convert_layout %data {scratch} : !rows -> !columns")
        self.mark()

    def call(self):
        self.emit(f"tt.call @copy({self.tile()}, {self.tile()}) : (!tile, !tile) -> ()")
        self.mark()

    def start_copy(self, tile):
        self.value(f"ttg.async_copy_global_to_local %p, {tile} : !pointers -> !tile")
        self.value("ttg.async_commit_group")
        self.mark()

    def wait_for_copies(self, pending):
        self.value(f"ttg.async_wait {{num = {pending} : i32}}")
        self.mark()

    def multiply(self, tile=None):
        operands = f"{tile or self.tile()}, {self.tile()}, %zero"
        sum_ = self.value(
            f"ttng.warp_group_dot {operands} {{isAsync = true}} : !tile * !tile -> !sum"
        )
        self.mark()
        self.access()
        local = self.random.choice(("", ", warpGroupLocal"))
        self.value(f"ttng.warp_group_dot_wait {sum_} {{pendings = 0 : i32{local}}} : !sum")
        self.mark()

    def signal(self, *lines):
        for line in lines:
            self.emit(f"ttng.{line} : !bar")
            self.mark()

    def fill(self, descriptor, tile, full):
        self.signal(f"barrier_expect {full}, 8192, %true")
        self.emit(
            f"ttng.async_tma_copy_global_to_local {descriptor}[%c0, %c0] {tile}, {full}, %true "
            ": !map, !bar -> !tile"
        )
        self.mark()

    def tma_load(self):
        self.signal("init_barrier %full, 1")
        self.fill("%map", self.tile(), "%full")
        self.access()
        self.signal("wait_barrier %full, %c0")
        self.access()
        self.signal("inval_barrier %full")

    def tma_store(self):
        self.emit(f"ttng.async_tma_copy_local_to_global %map[%c0, %c0] {self.tile()} : !map, !tile")
        self.mark()
        self.access()
        self.emit("ttng.async_tma_store_wait {pendings = 0 : i32}")
        self.mark()

    def specialize(self):
        """A partition fills a tile by TMA as often as the first warps hand it back."""
        if self.depth > 1:
            return self.load()
        tile = self.tile()
        self.signal("init_barrier %full, 1", "init_barrier %empty, 1")
        self.emit(f"ttg.warp_specialize(%map, {tile}, %full, %empty, %n)\ndefault {{")
        self.emit("scf.for %k = %c0 to %n step %c1 : i32 {")
        self.signal(f"wait_barrier %full, {self.binary('andi', '%k', '%c1')}")
        self.random.choice((self.load, self.multiply))(tile)
        self.access()
        self.signal("arrive_barrier %empty, 1")
        self.emit("}\nttg.warp_yield\n}")
        captures = "%m: !map, %t: !tile, %f: !bar, %e: !bar, %trips: i32"
        self.emit(f"partition0({captures}) num_warps({self.random.choice((1, 2))}) {{")
        start = len(self.lines)
        self.emit(f"{self.constants()}\n%true = arith.constant true")
        self.emit("scf.for %k = %c0 to %trips step %c1 : i32 {")
        self.signal(
            f"wait_barrier %e, {self.binary('xori', self.binary('andi', '%k', '%c1'), '%c1')}"
        )
        self.fill("%m", "%t", "%f")
        self.lines[start:] = [re.sub(r"%(c\d|true)", r"%own_\1", x) for x in self.lines[start:]]
        self.emit("}\nttg.warp_return\n} : (!map, !tile, !bar, !bar, i32) -> ()")
        self.mark()
        return self.signal("inval_barrier %full", "inval_barrier %empty")

    def text(self):
        self.body(5)
        warps = self.random.choice((4, 8))
        # The second ring may lie on the bytes of the first.
        second = self.random.choice((32768, 32768, 8192))
        statements = "\n".join(self.lines)
        return f"""\
#rows = #ttg.blocked<{{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [{warps}, 1], order = [1, 0]}}>
#columns = #ttg.blocked<{{sizePerThread = [8, 1], threadsPerWarp = [4, 8], warpsPerCTA = [1, {warps}], order = [0, 1]}}>
#mma = #ttg.nvidia_mma<{{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, {warps // 4}], instrShape = [16, {256 // warps}, 16]}}>
#tile = #ttg.nvmma_shared<{{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}}>
#flat = #ttg.swizzled_shared<{{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}}>
!rows = tensor<64x64xf16, #rows>
!columns = tensor<64x64xf16, #columns>
!pointers = tensor<64x64x!tt.ptr<f16>, #rows>
!sum = tensor<64x64xf32, #mma>
!map = !tt.tensordesc<64x64xf16, #tile>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!half = !ttg.memdesc<32x64xf16, #tile, #ttg.shared_memory, mutable, 64x64>
!ring0 = !ttg.memdesc<{self.rings[0]}x64x64xf16, #tile, #ttg.shared_memory, mutable>
!ring1 = !ttg.memdesc<{self.rings[1]}x64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {{"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = {warps} : i32, ttg.shared = 73744 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32}} {{
tt.func private @copy(%from: !tile, %to: !tile) attributes {{noinline = true}} {{
{MARK}
%x = ttg.local_load %from : !tile -> !columns
{MARK}
%data = arith.constant dense<1.0> : !rows
ttg.local_store %data, %to : !rows -> !tile
{MARK}
tt.return
}}
tt.func public @kernel(%map: !map, %base: !tt.ptr<f16>, %n: i32) {{
{self.constants()}
%true = arith.constant true
%data = arith.constant dense<1.0> : !rows
%less = arith.constant dense<1.0> : tensor<32x64xf16, #rows>
%zero = arith.constant dense<0.0> : !sum
%p = tt.splat %base : !tt.ptr<f16> -> !pointers
%ring0 = ttg.local_alloc {{allocation.offset = 0 : i32}} : () -> !ring0
%ring1 = ttg.local_alloc {{allocation.offset = {second} : i32}} : () -> !ring1
%full = ttg.local_alloc {{allocation.offset = 73728 : i32}} : () -> !bar
%empty = ttg.local_alloc {{allocation.offset = 73736 : i32}} : () -> !bar
{statements}
tt.return
}}
}}
"""  # noqa: E501
