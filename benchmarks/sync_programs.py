"""Seeded kernels that mix shared-memory accesses, rings, copies and control flow.

`generate` leaves a mark wherever a barrier or a fence could stand, and `synchronise` fills any
share of the marks. Some programs race whatever the marks hold, as when a wait is too weak:
`check-sync` sorts those out.
"""

import random
import re

MARK = "// SYNC"


class Writer:
    """What the two families share: control flow, and arithmetic on ring slots."""

    index = "i32"
    statements = ()

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.count = 0
        self.rings = [self.random.choice((1, 2, 2, 3, 4)) for _ in range(2)]
        self.counters = []
        """The values in scope that grow with a loop, each with the size at which it wraps."""
        self.depth = 0

    def emit(self, text):
        self.lines.append(text)

    def value(self, text):
        self.count += 1
        self.emit(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def mark(self):
        self.emit(MARK)

    def constants(self, *more):
        numbers = (*range(5), *more)
        return "\n".join(f"%c{n} = arith.constant {n} : {self.index}" for n in numbers)

    def binary(self, name, left, right):
        return self.value(f"arith.{name} {left}, {right} : {self.index}")

    def slot(self, ring, ahead=None):
        size = self.rings[ring]
        usable = [counter for counter in self.counters if counter[1] in (None, size)]
        if not usable or (ahead is None and self.random.random() < 0.2):
            return f"%c{self.random.randrange(size)}"
        counter, _ = self.random.choice(usable) if ahead is None else usable[-1]
        moved = self.binary(
            "addi", counter, f"%c{self.random.randrange(3) if ahead is None else ahead}"
        )
        return self.binary(self.random.choice(("remsi", "remui")), moved, f"%c{size}")

    def body(self, most=4):
        self.depth += 1
        for _ in range(self.random.randint(1, most)):
            nested = ("loop", "loop", "branch") if self.depth < 3 else ()
            getattr(self, self.random.choice((*self.statements, *nested)))()
        self.depth -= 1

    def access(self):
        """Something that may go between the start of a copy and its wait."""
        if self.random.random() < 0.4:
            self.random.choice((self.load, self.store))()

    def loop(self, inside=None):
        size = self.random.choice(self.rings)
        limit = self.random.choice(("%n", "%n", "%c2", "%c3"))
        self.count += 1
        trip, slot = f"%i{self.count}", f"%s{self.count}"
        first, kind = f"%c{self.random.randrange(size)}", self.index
        suffix = "" if kind == "index" else f" : {kind}"
        self.value(
            f"scf.for {trip} = %c0 to {limit} step %c1 "
            f"iter_args({slot} = {first}) -> ({kind}){suffix} {{"
        )
        self.counters += [(slot, size), (trip, None)]
        self.mark()
        (inside or self.body)()
        del self.counters[-2:]
        after = self.binary("addi", slot, "%c1")
        wraps = self.value(f"arith.cmpi sge, {after}, %c{size} : {kind}")
        self.emit(
            f"scf.yield {self.value(f'arith.select {wraps}, %c0, {after} : {kind}')} : {kind}"
        )
        self.emit("}")
        self.mark()

    def branch(self):
        tested = self.counters[-1][0] if self.counters and self.random.random() < 0.5 else "%n"
        self.emit(f"scf.if {self.value(f'arith.cmpi sgt, {tested}, %c1 : {self.index}')} {{")
        self.body(2)
        if self.random.random() < 0.5:
            self.emit("} else {")
            self.body(2)
        self.emit("}")
        self.mark()

    def pipeline(self):
        """A loop that copies ahead into a ring, and waits for all but the newest copies."""
        ring = self.random.randrange(2)
        ahead = self.random.randrange(self.rings[ring])
        for slot in range(ahead):
            self.start_copy(self.tile(ring, f"%c{slot}"))

        def trip():
            self.start_copy(self.tile(ring, self.slot(ring, ahead)))
            self.wait_for_copies(ahead)
            self.random.choice((self.load, self.multiply))(self.tile(ring, self.slot(ring, 0)))

        self.loop(trip)
        self.wait_for_copies(0)

    def copy(self):
        self.start_copy(self.tile())
        self.access()
        self.wait_for_copies(0)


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


class GpuWriter(Writer):
    index = "index"
    barrier = "gpu.barrier"
    fence = (
        "nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}"
    )
    statements = (
        *("load", "store") * 3,
        *("copy", "pipeline", "tma_load", "tma_store", "multiply", "some_threads", "own_element"),
    )

    def tile(self, ring=None, slot=None):
        ring = self.random.randrange(2) if ring is None else ring
        start = self.binary("muli", slot or self.slot(ring), "%c4096")
        start = self.binary("addi", start, "%c16384") if ring else start
        return self.value(f"memref.view %memory[{start}][] : memref<32768xi8, 3> to !tile")

    def load(self, tile=None):
        self.value(f"memref.load {tile or self.tile()}[%other, %c0] : !tile")
        self.mark()

    def store(self):
        self.emit(f"memref.store %one, {self.tile()}[%thread, %c0] : !tile")
        self.mark()

    def multiply(self, tile=None):
        operands = f"{tile or self.tile()}[%other, %c0] {{numTiles = 4 : i32, transpose = false}}"
        self.value(f"nvgpu.ldmatrix {operands} : !tile -> vector<4x2xf16>")
        self.mark()

    def own_element(self):
        if self.random.random() < 0.5:
            self.emit("memref.store %one, %cells[%thread] : memref<128xf16, 3>")
        else:
            reader = self.random.choice(("%thread", "%other"))
            self.value(f"memref.load %cells[{reader}] : memref<128xf16, 3>")
        self.mark()

    def some_threads(self):
        tile = self.tile()
        self.emit(f"scf.if {self.random.choice(('%first', '%first', '%second'))} {{")
        if self.random.random() < 0.5:
            self.emit(f"memref.store %one, {tile}[%c4, %c0] : !tile")
        else:
            self.value(f"memref.load {tile}[%c4, %c0] : !tile")
        self.emit("}")
        self.mark()

    def start_copy(self, tile):
        operands = f"%in[%thread, %c0], {tile}[%thread, %c0], 8"
        token = self.value(f"nvgpu.device_async_copy {operands} : memref<128x16xf16> to !tile")
        self.value(f"nvgpu.device_async_create_group {token}")
        self.mark()

    def wait_for_copies(self, pending):
        self.emit(f"nvvm.cp.async.wait.group {pending}")
        self.mark()

    def by_first(self, *lines):
        """The one thread may also be the only one to fence."""
        own_fence = (f"{MARK} FENCE",) if self.random.random() < 0.3 else ()
        self.emit("\n".join(("scf.if %first {", *own_fence, *lines, "}")))
        self.mark()

    def tma_load(self):
        tile = self.tile()
        self.emit("nvgpu.mbarrier.init %full[%c0], %c1, predicate = %first : !bars")
        self.mark()
        self.by_first(
            "nvgpu.mbarrier.arrive.expect_tx %full[%c0], %c4096 : !bars",
            f"nvgpu.tma.async.load %map[%c0, %c0], %full[%c0] to {tile} : !map, !bars -> !tile",
        )
        self.access()
        self.emit("nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c4096 : !bars")
        self.mark()
        self.by_first("nvvm.mbarrier.inval %address : !llvm.ptr<3>")

    def tma_store(self):
        self.by_first(
            f"nvgpu.tma.async.store {self.tile()} to %map[%c0, %c0] : !tile -> !map",
            "nvvm.cp.async.bulk.commit.group",
        )
        self.access()
        self.by_first("nvvm.cp.async.bulk.wait_group 0")

    def text(self):
        self.body(5)
        statements = "\n".join(self.lines)
        return f"""\
!tile = memref<128x16xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 1>
gpu.module @kernels {{
memref.global "private" @memory : memref<32768xi8, 3> {{alignment = 128 : i64}}
memref.global "private" @cells : memref<128xf16, 3>
gpu.func @kernel(%raw: !llvm.ptr, %in: memref<128x16xf16>, %n: index) kernel attributes {{known_block_size = array<i32: 128, 1, 1>}} {{
{self.constants(127, 4096, 16384)}
%one = arith.constant 1.0 : f16
%even = arith.constant false
%thread = gpu.thread_id x
%other = arith.subi %c127, %thread : index
%first = arith.cmpi eq, %thread, %c0 : index
%second = arith.cmpi eq, %thread, %c127 : index
%map = builtin.unrealized_conversion_cast %raw : !llvm.ptr to !map
%memory = memref.get_global @memory : memref<32768xi8, 3>
%cells = memref.get_global @cells : memref<128xf16, 3>
%full = nvgpu.mbarrier.create -> !bars
%number = nvgpu.mbarrier.get %full[%c0] : !bars -> i32
%address = builtin.unrealized_conversion_cast %number : i32 to !llvm.ptr<3>
{statements}
gpu.return
}}
}}
"""  # noqa: E501


FAMILIES = {"triton": TritonWriter, "gpu": GpuWriter}


def generate(family, seed):
    return FAMILIES[family](seed).text()


def synchronise(family, text, seed, barriers, fences):
    """Gives each mark a fence, then a barrier, then seldom a second fence, with these chances."""
    writer, chance = FAMILIES[family], random.Random(seed).random

    def fill(mark):
        lines = [writer.fence] * (chance() < fences)
        if not mark[1]:
            lines += [writer.barrier] * (chance() < barriers)
            lines += [writer.fence] * (chance() < fences / 4)
        return "\n".join(lines)

    return re.sub(f"{MARK}( FENCE)?", fill, text)
