"""Kernels in `gpu`, `nvgpu` and `nvvm`."""

from .writer import MARK, Writer


class GpuWriter(Writer):
    index = "index"
    barrier = "gpu.barrier"
    fence = (
        "nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}"
    )
    statements = (
        *("load", "store") * 3,
        *("copy", "pipeline", "tma_load", "tma_store", "multiply", "some_threads", "own_element"),
        *("handshake", "two_roles"),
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

    def new_mbarrier(self, count):
        mbarrier = self.value("nvgpu.mbarrier.create -> !bars")
        self.emit(f"nvgpu.mbarrier.init {mbarrier}[%c0], %c{count}, predicate = %first : !bars")
        self.mark()
        return f"{mbarrier}[%c0]"

    def arrive(self, mbarrier):
        self.value(f"nvgpu.mbarrier.arrive {mbarrier} : !bars -> !nvgpu.mbarrier.token")

    def wait(self, mbarrier, parity):
        self.emit(f"nvgpu.mbarrier.try_wait.parity {mbarrier}, {parity}, %c4096 : !bars")

    def handshake(self):
        """All threads arrive and wait, in each trip of a loop."""
        if self.depth > 1:
            return self.store()
        mbarrier = self.new_mbarrier(128)

        def trip():
            self.store()
            self.arrive(mbarrier)
            self.mark()
            self.access()
            self.wait(mbarrier, self.value(f"arith.cmpi eq, {self.parity()}, %c1 : index"))
            self.mark()
            self.load()

        return self.loop(trip)

    def parity(self):
        return self.binary("andi", self.counters[-1][0], "%c1")

    def two_roles(self):
        """One thread fills a tile as often as the first warps, in a later branch, hand it back."""
        if self.depth > 1:
            return self.load()
        full, empty, tile = self.new_mbarrier(1), self.new_mbarrier(64), self.tile()
        is_consumer = self.value("arith.cmpi ult, %thread, %c64 : index")
        for role, first_parity in (("%second", "%c0"), (is_consumer, "%c1")):
            self.emit(f"scf.if {role} {{\nscf.for %k = %c0 to %n step %c1 {{")
            odd = self.value(
                f"arith.cmpi eq, {self.binary('andi', '%k', '%c1')}, {first_parity} : index"
            )
            self.wait(full if role == is_consumer else empty, odd)
            if role == is_consumer:
                self.value(f"memref.load {tile}[%thread, %c0] : !tile")
                self.emit(f"{MARK} FENCE")
                self.arrive(empty)
            else:
                self.emit(f"{MARK} FENCE\nnvgpu.mbarrier.arrive.expect_tx {full}, %c4096 : !bars")
                self.emit(
                    f"nvgpu.tma.async.load %map[%c0, %c0], {full} to {tile} : !map, !bars -> !tile"
                )
            self.emit("}\n}")
        return self.mark()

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
        self.wait("%full[%c0]", "%even")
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
{self.constants(64, 127, 128, 4096, 16384)}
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
