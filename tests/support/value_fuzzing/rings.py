"""A small Hopper matmul whose operands come by TMA through two rings, `b` as core matrices.

The depths, how far the refills run ahead, and the order of the steps of a trip are random. Each
order is free of races. Triton itself would make only one of them.
"""

from graphlib import TopologicalSorter

HEAD = """\
#loaded = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [2, 16], warpsPerCTA = [WARPS, 1], order = [1, 0]}>
#cut = #ttg.blocked<{sizePerThread = [1, 1, 8], threadsPerWarp = [1, 32, 1], warpsPerCTA = [HALF, 2, 1], order = [2, 1, 0]}>
#turned = #ttg.blocked<{sizePerThread = [1, 8, 1], threadsPerWarp = [1, 1, 32], warpsPerCTA = [HALF, 1, 2], order = [1, 2, 0]}>
#matrix = #ttg.linear<{register = [[1, 0], [2, 0], [4, 0]], lane = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16]], warp = [[0, 32], [8, 0]COPIES], block = []}>
#line = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [WARPS], order = [0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [WARPS, 1], instrShape = [16, 64, 16]}>
#a = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#b = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#at = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = true, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #plain, #ttg.shared_memory, mutable>
!bars = !ttg.memdesc<3x1xi64, #plain, #ttg.shared_memory, mutable>
!map_a = !tt.tensordesc<ROWSx16xf16, #a>
!map_b = !tt.tensordesc<8x128xf16, #b>
!ring_a = !ttg.memdesc<DEPTH_AxROWSx16xf16, #a, #ttg.shared_memory, mutable>
!ring_b = !ttg.memdesc<DEPTH_Bx8x128xf16, #b, #ttg.shared_memory, mutable>
!a = !ttg.memdesc<ROWSx16xf16, #a, #ttg.shared_memory, mutable>
!at = !ttg.memdesc<16xROWSxf16, #at, #ttg.shared_memory, mutable>
!b = !ttg.memdesc<8x128xf16, #b, #ttg.shared_memory, mutable>
!staged = !ttg.memdesc<16x64xf16, #b, #ttg.shared_memory>
!acc = tensor<ROWSx64xf32, #mma>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = WARPS : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
tt.func public @kernel(%a: !map_a, %b: !map_b, %out: !tt.ptr<f32>, %seen: !tt.ptr<f16>, %size: i32) {
%true = arith.constant true
%zeros = arith.constant dense<0.0> : !acc
%halves = arith.constant dense<0.5> : !acc
"""  # noqa: E501
STAGE = """\
%cut = tt.reshape %tile : tensor<8x128xf16, #loaded> -> tensor<2x64x8xf16, #cut>
%turned = tt.trans %cut {order = array<i32: 0, 2, 1>}
    : tensor<2x64x8xf16, #cut> -> tensor<2x8x64xf16, #turned>
%matrix = tt.reshape %turned : tensor<2x8x64xf16, #turned> -> tensor<16x64xf16, #matrix>
%staged = ttg.local_alloc %matrix : (tensor<16x64xf16, #matrix>) -> !staged"""
FENCE = "ttng.fence_async_shared {bCluster = false}"
TRANSPOSE = "{order = array<i32: 1, 0>}"


class Rings:
    def __init__(self, random):
        self.random, self.lines, self.count = random, [], 0
        self.warps = random.choice((4, 4, 8))
        self.rows = 16 * self.warps
        self.depths = {ring: random.randint(1, 3) for ring in "ab"}
        self.leads = {r: random.choice((*range(d + 1), *[d] * 5)) for r, d in self.depths.items()}
        self.stops_early = random.random() < 0.5
        """There is no refill for a trip that does not come."""
        self.views = {}

    def value(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def binary(self, op, left, right):
        return self.value(f"arith.{op} {left}, {right} : i32")

    def view(self, ring, tile):
        index = self.binary("remsi", tile, f"%c{self.depths[ring]}")
        slot = self.value(f"ttg.memdesc_index %ring_{ring}[{index}] : !ring_{ring} -> !{ring}")
        if ring == "a" and self.random.random() < 0.2:
            slot = self.value(f"ttg.memdesc_trans {slot} {TRANSPOSE} : !a -> !at")
            slot = self.value(f"ttg.memdesc_trans {slot} {TRANSPOSE} : !at -> !a")
        return slot

    def barrier(self, ring, tile):
        index = self.binary("remsi", tile, f"%c{self.depths[ring]}")
        return self.value(f"ttg.memdesc_index %bars_{ring}[{index}] : !bars -> !bar")

    def refill(self, ring, tile, slot):
        barrier, wanted = self.barrier(ring, tile), "%true"
        if self.stops_early:
            wanted = self.value(f"arith.cmpi slt, {tile}, %n : i32")
        start = self.binary("muli", tile, "%c16" if ring == "a" else "%c8")
        where, size = (f"%c0, {start}", 32 * self.rows) if ring == "a" else (f"{start}, %c0", 2048)
        self.lines += [
            FENCE,
            f"ttng.barrier_expect {barrier}, {size}, {wanted} : !bar",
            f"ttng.async_tma_copy_global_to_local %{ring}[{where}] {slot}, {barrier}, {wanted}",
            f"    : !map_{ring}, !bar -> !{ring}",
        ]

    def wait(self, ring, tile):
        phase = self.binary("andi", self.binary("divsi", tile, f"%c{self.depths[ring]}"), "%c1")
        self.lines.append(f"ttng.wait_barrier {self.barrier(ring, tile)}, {phase} : !bar")

    def store(self, value, kind, size, element, base):
        numbers, pointers = (f"tensor<{size}x{e}, #line>" for e in ("i32", f"!tt.ptr<{element}>"))
        offsets = self.value(f"tt.make_range {{start = 0 : i32, end = {size} : i32}} : {numbers}")
        where = self.value(f"tt.splat {base} : !tt.ptr<{element}> -> {pointers}")
        where = self.value(f"tt.addptr {where}, {offsets} : {pointers}, {numbers}")
        line = f"tensor<{size}x{element}, #line>"
        value = self.value(f"tt.reshape {value} allow_reorder : {kind} -> {line}")
        self.lines.append(f"tt.store {where}, {value} : {pointers}")

    def peek(self, slot, trip):
        kind = f"tensor<{self.rows}x16xf16, #loaded>"
        tile = self.value(f"ttg.local_load {slot} : !a -> {kind}")
        start = self.binary("muli", trip, "%c4096")
        base = self.value(f"tt.addptr %seen, {start} : !tt.ptr<f16>, i32")
        self.store(tile, kind, 16 * self.rows, "f16", base)

    def dot(self):
        total = "%carried"
        if self.random.random() < 0.1:
            total = self.value(f"arith.mulf {total}, %halves : !acc")
        self.lines.append(FENCE)
        for _ in range(self.random.choice((1, 1, 2))):
            operands = f"{self.views['dot']}, %staged, {total} {{isAsync = true}}"
            total = self.value(f"ttng.warp_group_dot {operands} : !a * !staged -> !acc")
        self.views["sum"] = total

    def finish(self):
        operands = f"{self.views['sum']}, {self.views['dot']}, %staged {{pendings = 0 : i32}}"
        self.lines.append(f"%done:3 = ttng.warp_group_dot_wait {operands} : !acc, !a, !staged")

    def trip(self):
        """Each step has a name, what it writes, and the steps that must come before it."""
        steps, after, views = {}, {}, self.views

        def step(name, action, *earlier, slot=None):
            steps[name], after[name] = action, set(earlier)
            if slot is not None:
                step(f"view {name}", lambda: views.update({name: self.view(*slot)}))
                after[name].add(f"view {name}")

        ahead = {ring: self.binary("addi", "%i", f"%c{self.leads[ring]}") for ring in "ab"}
        load = "%tile = ttg.local_load {} : !b -> tensor<8x128xf16, #loaded>"
        step(
            "load",
            lambda: self.lines.append(load.format(views["load"])),
            "wait b",
            slot=("b", "%i"),
        )
        step("stage", lambda: self.lines.append(STAGE), "load")
        step("dot", self.dot, "stage", "wait a", slot=("a", "%i"))
        step("finish", self.finish, "dot")
        readers, peeks = {"a": ["finish"], "b": ["load"]}, self.random.random()
        if peeks < 0.2:
            step("peek", lambda: self.peek(views["peek"], "%i"), "wait a", slot=("a", "%i"))
            readers["a"].append("peek")
        elif peeks < 0.6 and not self.stops_early:
            step("wait ahead", lambda: self.wait("a", ahead["a"]), "a")
            step(
                "peek", lambda: self.peek(views["peek"], "%i"), "wait ahead", slot=("a", ahead["a"])
            )
        # Only then can the dot stay in flight.
        refills_last = all(self.leads.values()) and self.random.random() < 0.85
        for r in "ab":
            earlier = readers[r] * (self.leads[r] == self.depths[r]) + ["finish"] * refills_last
            step(r, lambda r=r: self.refill(r, ahead[r], views[r]), *earlier, slot=(r, ahead[r]))
            step(f"wait {r}", lambda r=r: self.wait(r, "%i"), *[r] * (not self.leads[r]))
        order, ready = TopologicalSorter(after), []
        order.prepare()
        while order.is_active():
            ready = sorted([*ready, *order.get_ready()])
            # A view is mostly taken late, and so right before its use.
            late = [name for name in ready if not name.startswith("view")]
            name = self.random.choice(late if late and self.random.random() < 0.7 else ready)
            ready.remove(name)
            steps[name]()
            order.done(name)

    def text(self):
        self.lines += [f"%c{n} = arith.constant {n} : i32" for n in (0, 1, 2, 3, 8, 11, 16, 4096)]
        self.lines.append("%n = arith.remui %size, %c11 : i32")
        for ring in "ab":
            self.lines.append(f"%ring_{ring} = ttg.local_alloc : () -> !ring_{ring}")
            self.lines.append(f"%bars_{ring} = ttg.local_alloc : () -> !bars")
            for tile in range(self.depths[ring]):
                self.lines.append(f"ttng.init_barrier {self.barrier(ring, f'%c{tile}')}, 1 : !bar")
            for tile in range(self.leads[ring]):
                self.refill(ring, f"%c{tile}", self.view(ring, f"%c{tile}"))
        carried = "iter_args(%carried = %zeros) -> (!acc)"
        self.lines.append(f"%sum = scf.for %i = %c0 to %n step %c1 {carried} : i32 {{")
        self.trip()
        self.lines.append("scf.yield %done#0 : !acc\n}")
        for ring in "ab" if not self.stops_early else ():
            for lead in range(self.leads[ring]):
                self.wait(ring, tile := self.binary("addi", "%n", f"%c{lead}"))
                if ring == "a" and self.random.random() < 0.3:
                    self.peek(self.view(ring, tile), tile)
        self.store("%sum", "!acc", 64 * self.rows, "f32", "%out")
        self.lines += [f"ttg.local_dealloc %ring_{ring} : !ring_{ring}" for ring in "ab"]
        words = {"WARPS": self.warps, "HALF": self.warps // 2, "ROWS": self.rows}
        words |= {"COPIES": ", [0, 0]" * (self.warps == 8)}
        head = HEAD
        for word, text in (
            words | {f"DEPTH_{r.upper()}": d for r, d in self.depths.items()}
        ).items():
            head = head.replace(word, str(text))
        return "\n".join([head, *self.lines, "tt.return\n}\n}\n"])
