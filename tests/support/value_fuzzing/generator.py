"""Writes a Triton kernel one random statement at a time, and stores much of what it computes.

Tiles are 16 x 16. All accesses to global memory are whole tiles in one layout, so pointers may
overlap by any number of tiles and each element still belongs to one thread.
"""

import re

STAGES = ("ttir", "ttgir", "synced")
TILE = 256
OVERLAPS = ([], [], ["b=a"], [f"b=a+{TILE}"], [f"a=b+{2 * TILE}"])

LAYOUTS = """\
#rows = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [2, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#plain = #ttg.swizzled_shared<{vec = 2, perPhase = 1, maxPhase = 4, order = [1, 0]}>
#turned = #ttg.swizzled_shared<{vec = 2, perPhase = 1, maxPhase = 4, order = [0, 1]}>
!ring = !ttg.memdesc<2x16x16xf32, #plain, #ttg.shared_memory, mutable>
!slot = !ttg.memdesc<16x16xf32, #plain, #ttg.shared_memory, mutable>
!turned = !ttg.memdesc<16x16xf32, #turned, #ttg.shared_memory, mutable>
!half = !ttg.memdesc<8x16xf32, #plain, #ttg.shared_memory, mutable, 16x16>
"""  # noqa: E501
TYPES = """\
!tile = tensor<16x16xf32, #rows>
!cols = tensor<16x16xf32, #cols>
!ints = tensor<16x16xi32, #rows>
!mask = tensor<16x16xi1, #rows>
!ptrs = tensor<16x16x!tt.ptr<f32>, #rows>
!down = tensor<16xi32, #ttg.slice<{dim = 1, parent = #rows}>>
!across = tensor<16xi32, #ttg.slice<{dim = 0, parent = #rows}>>
!sums = tensor<16xf32, #ttg.slice<{dim = 1, parent = #rows}>>
"""
OFFSETS = """\
%down = tt.make_range {start = 0 : i32, end = 16 : i32} : !down
%across = tt.make_range {start = 0 : i32, end = 16 : i32} : !across
%down2 = tt.expand_dims %down {axis = 1 : i32} : !down -> tensor<16x1xi32, #rows>
%across2 = tt.expand_dims %across {axis = 0 : i32} : !across -> tensor<1x16xi32, #rows>
%row = tt.broadcast %down2 : tensor<16x1xi32, #rows> -> !ints
%column = tt.broadcast %across2 : tensor<1x16xi32, #rows> -> !ints
%width = arith.constant dense<16> : !ints
%start = arith.muli %row, %width : !ints
%offsets = arith.addi %start, %column : !ints
"""
POINTER = "!tt.ptr<f32>"
ARGUMENTS = {"%a": POINTER, "%b": POINTER, "%out": POINTER, "%n": "i32", "%m": "i32"}
INTEGER_OPS = "addi addi subi muli andi ori xori minsi maxsi minui maxui".split()  # noqa: SIM905
DIVISIONS = ("divsi", "divui", "remsi", "remui", "ceildivsi")
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
TRANSPOSE = "{order = array<i32: 1, 0>}"

QUIET = "integer integer division widths condition arithmetic arithmetic divide load load"
QUIET += " select shapes regroup constants reduce pure_ptx read_ptx again again"
LOUD = "store store observe atomic write_ptx call reload reload"
SHARED = "view shared_load shared_load shared_store shared_store copy fresh halves barrier"
SHARED += " narrow narrow"


class Generator:
    def __init__(self, random, stage):
        self.random, self.stage = random, stage
        self.lines, self.functions, self.scope, self.counters = [], [], [], []
        self.count = self.depth = self.outputs = 0
        self.is_quiet = self.is_callee = False
        """A quiet loop writes nothing, so that its loads may move."""
        self.target = None
        """The pointers or the slot that the next accesses are to prefer."""

    def chance(self, share):
        return self.random.random() < share

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def value(self, text, kind=None):
        """With a `kind`, later statements may use it."""
        self.lines.append(f"{(name := self.name())} = {text}")
        if kind:
            self.scope.append((name, kind, text))
        return name

    def pick(self, kind):
        found = [name for name, each, _ in self.scope if each == kind]
        if self.target in found and self.chance(0.8):
            return self.target
        if kind in ("i32", "!ints", "!tile", "i1") and (not found or self.chance(0.2)):
            numbers = (0, 1) if kind == "i1" else (0, 0, 1, 1, -1, 2, 3, 7)
            return self.constant(self.random.choice(numbers), kind)
        return self.random.choice(found[-3:] if self.chance(0.6) else found)

    def constant(self, number, kind="i32"):
        if kind == "i1":
            return self.value(f"arith.constant {'true' if number else 'false'}")
        if kind == "!tile":
            number = "-0.0" if not number and self.chance(0.5) else float(number)
        text = f"dense<{number}>" if kind[0] == "!" else number
        return self.value(f"arith.constant {text} : {kind}")

    def binary(self, op, left, right, kind="i32", keep=False):
        return self.value(f"arith.{op} {left}, {right} : {kind}", keep and kind)

    def below(self, power):
        """Most depend on an argument, so that little code is dead."""
        number = self.pick("i32")
        if self.chance(0.85):
            argument = self.random.choice(("%n", "%m"))
            mixed = self.binary("remui", argument, self.constant(self.random.choice((17, 19, 23))))
            number = self.binary("addi", number, mixed) if self.chance(0.5) else mixed
        return self.binary("andi", number, self.constant(power - 1))

    def test(self):
        if self.chance(0.15):
            return self.pick("i1")
        return self.value(f"arith.cmpi ne, {self.below(4)}, {self.constant(1)} : i32", "i1")

    def pointers(self, base=None, tiles=None):
        if base is None and self.chance(0.8 if self.target else 0.5):
            return self.pick("!ptrs")
        base = base or self.random.choice(("%a", "%b"))
        if tiles is None and self.counters and self.chance(0.5):
            tiles = self.binary("andi", self.counters[-1], self.constant(63))
        step = self.binary("muli", tiles or self.below(4), self.constant(TILE))
        moved = self.value(f"tt.addptr {base}, {step} : {POINTER}, i32")
        spread = self.value(f"tt.splat {moved} : {POINTER} -> !ptrs")
        kind = base != "%out" and "!ptrs"
        return self.value(f"tt.addptr {spread}, %offsets : !ptrs, !ints", kind)

    def mask(self):
        if self.chance(0.3):
            return self.value(f"tt.splat {self.test()} : i1 -> !mask")
        limit = self.value(f"tt.splat {self.below(16)} : i32 -> !ints")
        return self.value(f"arith.cmpi sle, %column, {limit} : !ints")

    def integer(self):
        kind = self.random.choice(("i32", "i32", "!ints"))
        if kind == "!ints" and self.chance(0.4):
            self.value(f"tt.splat {self.pick('i32')} : i32 -> !ints", kind)
        if kind == "i32" and self.chance(0.2):
            shift = self.random.choice(("shli", "shrsi", "shrui"))
            self.binary(shift, self.pick(kind), self.below(32), keep=True)
        op = self.random.choice(INTEGER_OPS)
        self.binary(op, self.pick(kind), self.pick(kind), kind, keep=True)

    def division(self):
        """It runs only where the divisor is positive."""
        divisor, number = self.below(4), self.pick("i32")
        zero, one, result = self.constant(0), self.constant(1), self.name()
        if self.chance(0.5) or self.counters:  # Some passes take only innermost loops.
            test = self.value(f"arith.cmpi sgt, {divisor}, {zero} : i32")
            head, tail = f"scf.if {test} -> (i32)", f" else {{\nscf.yield {number} : i32\n}}"
        else:
            head, tail = f"scf.for {self.name()} = {zero} to {divisor} step {one}", ""
            head += f" iter_args({self.name()} = {number}) -> (i32) : i32"
        self.lines.append(f"{result} = {head} {{")
        quotient = self.binary(self.random.choice(DIVISIONS), number, divisor)
        self.lines.append(f"scf.yield {quotient} : i32\n}}{tail}")
        self.scope.append((result, "i32", None))

    def widths(self):
        kind, extend = self.random.choice(("i8", "i16", "i64")), ("extsi", "extui")
        there, back = self.random.choice(extend), "trunci"
        there, back = (there, back) if kind == "i64" else (back, there)
        number = self.value(f"arith.{there} {self.pick('i32')} : i32 to {kind}")
        if self.chance(0.7):
            other = self.constant(self.random.choice((0, 1, -1, 100, -128)), kind)
            number = self.binary(self.random.choice(INTEGER_OPS), number, other, kind)
        self.value(f"arith.{back} {number} : {kind} to i32", "i32")

    def condition(self):
        operands = f"{self.random.choice(PREDICATES)}, {self.pick('i32')}, {self.pick('i32')}"
        self.value(f"arith.cmpi {operands} : i32", "i1")
        if self.chance(0.3):
            op = self.random.choice(("andi", "ori", "xori"))
            self.binary(op, self.pick("i1"), self.pick("i1"), "i1", keep=True)

    def arithmetic(self):
        if self.chance(0.2):
            self.value(f"arith.sitofp {self.pick('!ints')} : !ints to !tile", "!tile")
        op = self.random.choice(("addf", "addf", "subf", "mulf", "maxnumf"))
        self.binary(op, self.pick("!tile"), self.pick("!tile"), "!tile", keep=True)

    def divide(self):
        size = self.value(f"math.absf {self.pick('!tile')} : !tile")
        divisor = self.binary("addf", size, self.constant(3, "!tile"), "!tile")
        self.binary("divf", self.pick("!tile"), divisor, "!tile", keep=True)

    def select(self):
        kind = self.random.choice(("i32", "!tile", "!ptrs", "i1"))
        operands = f"{self.pick('i1')}, {self.pick(kind)}, {self.pick(kind)}"
        self.value(f"arith.select {operands} : {kind}", kind)

    def converted(self, tile, source, target, kind=None):
        if self.stage == "ttir":
            self.scope += [(tile, kind, None)] * bool(kind)
            return tile
        scratch = "{allocation.offset = 4096 : i32, allocation.size = 1024 : i32}"
        scratch *= self.stage == "synced"
        self.sync()
        return self.value(f"ttg.convert_layout {tile} {scratch} : {source} -> {target}", kind)

    def shapes(self):
        tile, kinds = self.pick("!tile"), ["!tile", "!cols"]
        for _ in range(self.random.randint(1, 3)):
            if self.chance(0.6):
                tile = self.value(f"tt.trans {tile} {TRANSPOSE} : {kinds[0]} -> {kinds[1]}")
            else:
                tile = self.converted(tile, *kinds)
            kinds.reverse()
        if kinds[0] == "!cols":
            tile = self.converted(tile, *kinds)
        self.scope.append((tile, "!tile", None))

    def regroup(self):
        """A chain of ops that only move elements or bits. With layouts, only bits."""
        tile, shape, element = self.pick("!tile"), (16, 16), "f32"

        def kind():
            return f"tensor<{'x'.join(map(str, shape))}x{element}, #rows>"

        for _ in range(self.random.randint(1, 4)):
            old, form = kind(), self.random.randrange(4 if self.stage == "ttir" else 1)
            if form == 0:
                element = self.random.choice(("i32", "f32"))
                tile = self.value(f"tt.bitcast {tile} : {old} -> {kind()}")
            elif form == 1 or len(shape) == 2:
                shape = self.random.choice(((4, 32, 2), (8, 16, 2), (4, 8, 8)))
                tile = self.value(f"tt.reshape {tile} : {old} -> {kind()}")
            elif form == 2 or shape[-1] != 2:
                order = self.random.sample(range(3), 3)
                shape, text = [shape[axis] for axis in order], str(order)[1:-1]
                tile = self.value(
                    f"tt.trans {tile} {{order = array<i32: {text}>}} : {old} -> {kind()}"
                )
            else:
                halves, half = (
                    [self.name(), self.name()],
                    old.replace(f"x2x{element}", f"x{element}"),
                )
                self.lines.append(f"{', '.join(halves)} = tt.split {tile} : {old} -> {half}")
                halves = ", ".join(self.random.choices(halves, k=2) if self.chance(0.5) else halves)
                tile = self.value(f"tt.join {halves} : {half} -> {old}")
        if len(shape) == 3:
            old, shape = kind(), (16, 16)
            tile = self.value(f"tt.reshape {tile} : {old} -> {kind()}")
        self.value(f"tt.bitcast {tile} : {kind()} -> !tile", "!tile")

    def constants(self):
        """For `canonicalize` to fold, at the ends of their type."""
        kind = self.random.choice(("i8", "i16", "i64"))
        width = int(kind[1:])
        half = 1 << width - 1
        left, right = self.random.choices((1, 2, -2, 7, -7, half - 1, -half), k=2)
        op = self.random.choice((*INTEGER_OPS, *DIVISIONS, "floordivsi", "shli", "shrsi", "shrui"))
        right = right % width if op.startswith("sh") else right
        operands = [self.constant(number, kind) for number in (left, right)]
        number = self.binary(op, *operands, kind)
        self.value(
            f"arith.cmpi {self.random.choice(PREDICATES)}, {number}, {operands[0]} : {kind}", "i1"
        )
        cast = "trunci" if width > 32 else self.random.choice(("extsi", "extui"))
        self.value(f"arith.{cast} {number} : {kind} to i32", "i32")

    def narrow(self):
        wide = self.converted(self.pick("!tile"), "!tile", "!cols")
        half = "tensor<16x16xf16, #cols>"
        less = self.value(f"arith.truncf {wide} : !cols to {half}")
        more = self.value(f"arith.extf {less} : {half} to !cols")
        self.converted(more, "!cols", "!tile", "!tile")

    def reduce(self):
        size = self.value(f"math.absf {self.pick('!tile')} : !tile")
        size = self.binary("addf", size, self.constant(1, "!tile"), "!tile")
        x, y, z, column = self.name(), self.name(), self.name(), "tensor<16x1xf32, #rows>"
        sums = self.value(
            f'"tt.reduce"({size}) <{{axis = 1 : i32}}> ({{\n^bb0({x}: f32, {y}: f32):\n'
            f"{z} = arith.addf {x}, {y} : f32\ntt.reduce.return {z} : f32\n}}) : (!tile) -> !sums"
        )
        sums = self.value(f"tt.expand_dims {sums} {{axis = 1 : i32}} : !sums -> {column}")
        sums = self.value(f"tt.broadcast {sums} : {column} -> !tile")
        self.binary("divf", self.pick("!tile"), sums, "!tile", keep=True)

    def ptx(self, code, constraints, operands, kinds, is_pure=False):
        pure = "true" if is_pure else "false"
        attributes = f'{{constraints = "{constraints}", packed_element = 1 : i32, pure = {pure}}}'
        text = f"{attributes} {', '.join(operands)} : {kinds} -> !tile"
        self.value(f'tt.elementwise_inline_asm "{code}" {text}', "!tile")

    def pure_ptx(self):
        operands = self.pick("!tile"), self.pick("!tile")
        self.ptx("max.f32 $0, $1, $2;", "=f,f,f", operands, "!tile, !tile", is_pure=True)

    def read_ptx(self):
        if not self.is_quiet:
            self.ptx("ld.global.f32 $0, [$1];", "=f,l", [self.pointers()], "!ptrs")

    def write_ptx(self):
        code = self.random.choice(
            ("st.global.f32 [$1], $2; mov.f32 $0, $2;", "atom.global.add.f32 $0, [$1], $2;")
        )
        self.ptx(code, "=f,l,f", (self.pointers(), self.pick("!tile")), "!ptrs, !tile")

    def load(self):
        operands = self.pointers()
        if self.chance(0.4):
            operands += f", {self.mask()}, {self.pick('!tile')}"
        self.value(f"tt.load {operands} : !ptrs", "!tile")

    def store(self):
        mask = f", {self.mask()}" if self.chance(0.3) else ""
        self.lines.append(f"tt.store {self.pointers()}, {self.pick('!tile')}{mask} : !ptrs")

    def atomic(self):
        operands = f"fadd, relaxed, gpu, {self.pointers()}, {self.pick('!tile')}"
        self.value(f"tt.atomic_rmw {operands} : (!ptrs, !tile) -> !tile", "!tile")

    def again(self):
        """An op that has been seen, for `cse` to merge or to leave."""
        if seen := [(text, kind) for _, kind, text in self.scope if text and "alloc" not in text]:
            text, kind = self.random.choice(seen[-6:])
            if not self.is_quiet or not re.search("pure = false|atomic|tt.call", text):
                self.value(text, kind)

    def reload(self):
        """Twice the same load, around something that may write there."""
        if self.stage != "ttir" and self.chance(0.5):
            text = f"ttg.local_load {(target := self.view())} : !slot -> !tile"
            writers = [self.shared_store, self.halves, self.copy]
        else:
            text = f"tt.load {(target := self.pointers())} : !ptrs"
            writers = [self.store, self.atomic, self.write_ptx]
        self.sync()
        first, self.target = self.value(text, "!tile"), target
        self.random.choice([*writers, self.call, self.branch if self.depth < 3 else self.store])()
        self.sync()
        self.target = None
        self.binary("subf", first, self.value(text, "!tile"), "!tile", keep=True)
        self.observe(self.scope[-1:])

    def observe(self, values=None):
        """Adds them to tiles of their own, so that every trip leaves a trace."""
        for name, kind, _ in values or self.scope[-2:]:
            if kind == "i1":
                name, kind = self.value(f"arith.extui {name} : i1 to i32"), "i32"
            if kind == "i32":
                name, kind = self.value(f"tt.splat {name} : i32 -> !ints"), "!ints"
            if kind == "!ints":
                name = self.binary("remui", name, self.constant(1021, kind), kind)
                name, kind = self.value(f"arith.sitofp {name} : !ints to !tile"), "!tile"
            if kind == "!tile":
                self.outputs += 1
                where = self.pointers("%out", self.constant(self.outputs))
                if self.depth:
                    name = self.binary("addf", name, self.value(f"tt.load {where} : !ptrs"), kind)
                self.lines.append(f"tt.store {where}, {name} : !ptrs")

    def sync(self):
        if self.stage == "synced":
            self.lines += ["ttg.barrier local"] * self.random.choice((1, 1, 2))

    def barrier(self):
        fence = "ttng.fence_async_shared {bCluster = false}"
        self.lines.append(self.random.choice(("ttg.barrier local", fence)))

    def view(self):
        if self.chance(0.3):
            operands = f"{self.pick('i1')}, {self.pick('!slot')}, {self.pick('!slot')}"
            return self.value(f"arith.select {operands} : !slot", "!slot")
        operands = f"{self.pick('!ring')}[{self.below(2)}]"
        return self.value(f"ttg.memdesc_index {operands} : !ring -> !slot", "!slot")

    def slot(self):
        slot, kinds = self.view() if self.chance(0.4) else self.pick("!slot"), ["!slot", "!turned"]
        for _ in range(self.random.choice((0, 0, 1, 2))):
            slot = self.value(f"ttg.memdesc_trans {slot} {TRANSPOSE} : {kinds[0]} -> {kinds[1]}")
            kinds.reverse()
        self.sync()
        return slot, kinds[0]

    def shared_load(self):
        slot, kind = self.slot()
        self.value(f"ttg.local_load {slot} : {kind} -> !tile", "!tile")

    def shared_store(self):
        slot, kind = self.slot()
        self.lines.append(f"ttg.local_store {self.pick('!tile')}, {slot} : !tile -> {kind}")

    def halves(self):
        source, target = (
            self.value(f"ttg.memdesc_subslice {self.pick('!slot')}[{start}, 0] : !slot -> !half")
            for start in self.random.choices((0, 8), k=2)
        )
        self.sync()
        half = self.value(f"ttg.local_load {source} : !half -> tensor<8x16xf32, #rows>")
        self.sync()
        self.lines.append(f"ttg.local_store {half}, {target} : tensor<8x16xf32, #rows> -> !half")

    def copy(self):
        operands = f"{self.pointers()}, {self.pick('!slot')}"
        self.sync()
        token = self.value(f"ttg.async_copy_global_to_local {operands} : !ptrs -> !slot")
        token = self.value(f"ttg.async_commit_group tokens {token}")
        self.value(f"ttg.async_wait {token} {{num = 0 : i32}}")

    def fresh(self):
        if self.stage == "ttgir":
            slot = self.value(f"ttg.local_alloc {self.pick('!tile')} : (!tile) -> !slot")
            self.scope.append((slot, "!slot", None))

    def region(self, kinds, arguments=(), end="scf.yield", first=()):
        outer = len(self.scope)
        self.scope += [(name, kind, None) for name, kind in arguments]
        self.depth += 1
        for _ in range(self.random.randint(1, 6 - self.depth)):
            self.statement()
        if not self.is_quiet and self.chance(0.4):
            self.observe()
        values = [self.yielded(kind, outer) for kind in kinds]
        if first:
            values, kinds = [self.binary("addi", *first), *values], ["i32", *kinds]
        self.lines.append(f"{end} {', '.join(values)} : {', '.join(kinds)}" if kinds else end)
        self.depth -= 1
        del self.scope[outer:]

    def yielded(self, kind, outer):
        # A buffer of one trip that the next still holds would need memory of its own.
        if kind == "!slot":
            return self.value(f"ttg.memdesc_index %ring0[{self.below(2)}] : !ring -> !slot")
        own = [name for name, each, _ in self.scope[outer:] if each == kind]
        if kind in ("i32", "!tile") and own[1:] and self.chance(0.6):
            return self.binary("addi" if kind == "i32" else "addf", own[0], own[-1], kind)
        return self.random.choice(own) if own and self.chance(0.8) else self.pick(kind)

    def results(self, least=0):
        kinds = ["i32", "!tile", "!tile", "!ptrs", "i1", *["!slot"] * (self.stage != "ttir")]
        kinds = self.random.choices(kinds, k=self.random.randint(least, 3))
        names = [self.name() for _ in kinds]
        found = [(name, kind, None) for name, kind in zip(names, kinds, strict=True)]
        return kinds, f"{', '.join(names)} = " * bool(names), found

    def bounds(self):
        """At most 16 trips, some of them next to where the counter's type ends."""
        kind = self.random.choice(("i32", "i32", "i32", "i64", "i8"))
        is_unsigned, half = self.chance(0.2), 1 << int(kind[1:]) - 1
        starts = (0, 0, 1, 3, half - 9, -22) if is_unsigned else (0, 0, 1, -3, -half, half - 22)

        def number(choices, power, plus):
            if self.chance(0.5):
                return self.constant(self.random.choice(choices) + plus, kind)
            found = self.below(power)
            if kind != "i32":
                cast = "extui" if kind == "i64" else "trunci"
                found = self.value(f"arith.{cast} {found} : i32 to {kind}")
            return self.binary("addi", found, self.constant(plus, kind), kind)

        start, limits = self.random.choice(starts), (0, 1, *[*range(2, 9)] * 2)
        lower, upper = number((0,), 4, start), number(limits, 8 if self.depth else 16, start)
        return "unsigned " * is_unsigned, lower, upper, number((0, 0, 0, 1, 2), 4, 1), kind

    def loop(self):
        sign, lower, upper, step, kind = self.bounds()
        was_quiet, self.is_quiet = self.is_quiet, self.is_quiet or self.chance(0.4)
        kinds, head, found = self.results(least=self.is_quiet)
        arguments, counter = [(self.name(), each) for each in kinds], self.name()
        initial = ", ".join(f"{name} = {self.pick(each)}" for name, each in arguments)
        carried = f"iter_args({initial}) -> ({', '.join(kinds)})" * bool(kinds)
        bounds = f"{counter} = {lower} to {upper} step {step}"
        self.lines.append(f"{head}scf.for {sign}{bounds} {carried} : {kind} {{")
        if kind != "i32":
            cast = "trunci" if kind == "i64" else "extsi"
            counter = self.value(f"arith.{cast} {counter} : {kind} to i32")
        self.counters.append(counter)
        self.region(kinds, [*arguments, (counter, "i32")])
        self.counters.pop()
        self.lines.append("}")
        self.scope, self.is_quiet = self.scope + found, was_quiet

    def while_loop(self):
        kinds, head, found = self.results(least=1)
        limit, zero, one = self.below(4), self.constant(0), self.constant(1)
        every = ["i32", *kinds]
        initial, types = [zero, *map(self.pick, kinds)], ", ".join(every)
        before, after = ([self.name() for _ in every] for _ in range(2))
        pairs = ", ".join(map(" = ".join, zip(before, initial, strict=True)))
        self.lines.append(f"{self.name()}, {head}scf.while ({pairs}) : ({types}) -> ({types}) {{")
        test = self.value(f"arith.cmpi slt, {before[0]}, {limit} : i32")
        arguments = list(zip(after, every, strict=True))
        self.lines.append(f"scf.condition({test}) {', '.join(before)} : {types}\n}} do {{")
        self.lines.append(f"^bb0({', '.join(map(': '.join, arguments))}):")
        self.region(kinds, arguments, first=(after[0], one))
        self.lines.append("}")
        self.scope += found

    def branch(self):
        kinds, head, found = self.results()
        self.lines.append(f"{head}scf.if {self.test()} -> ({', '.join(kinds)}) {{")
        self.region(kinds)
        if kinds or self.chance(0.5):
            self.lines.append("} else {")
            self.region(kinds)
        self.lines.append("}")
        self.scope += found

    def call(self):
        if self.is_callee or self.depth > 2:
            return
        shared = {"%offsets": "!ints", "%column": "!ints", **ARGUMENTS}
        kinds = ["!tile", "!ptrs", "i32"]
        if self.stage != "ttir":
            shared, kinds = shared | {"%ring0": "!ring"}, [*kinds, "!slot"]
        operands = [*shared, *map(self.pick, kinds)]
        arguments = [*shared.items(), *((self.name(), kind) for kind in kinds)]
        outer, name = (self.lines, self.scope, self.counters), f"@callee{self.count}"
        self.lines, self.scope, self.counters, self.is_callee = [], [], [], True
        self.region(["!tile"], arguments, end="tt.return")
        signature = f"{name}({', '.join(map(': '.join, arguments))}) -> !tile"
        head = f"tt.func private {signature} attributes {{noinline = true}} {{"
        self.functions += [head, *self.lines, "}"]
        (self.lines, self.scope, self.counters), self.is_callee = outer, False
        types = ", ".join(kind for _, kind in arguments)
        self.value(f"tt.call {name}({', '.join(operands)}) : ({types}) -> !tile", "!tile")

    def statement(self):
        words = QUIET.split()
        if not self.is_quiet:
            words += LOUD.split() * 2 + SHARED.split() * 2 * (self.stage != "ttir")
        elif self.stage != "ttir":
            words += ["view", "shared_load", "load"]
        if self.depth < 3 and self.chance(0.25 / (1 + self.depth)):
            words = ["loop", "loop", "loop", "branch", "branch", "while_loop"]
        getattr(self, self.random.choice(words))()

    def buffers(self):
        for number in range(2):
            offset = f"{{allocation.offset = {2048 * number} : i32}}" * (self.stage == "synced")
            self.lines.append(f"%ring{number} = ttg.local_alloc {offset} : () -> !ring")
            self.scope.append((f"%ring{number}", "!ring", None))
            for index in map(self.constant, range(2)):
                text = f"ttg.memdesc_index %ring{number}[{index}] : !ring -> !slot"
                slot = self.value(text, "!slot")
                self.lines.append(f"ttg.local_store {self.pick('!tile')}, {slot} : !tile -> !slot")

    def text(self):
        self.scope += [("%n", "i32", None), ("%m", "i32", None), ("%offsets", "!ints", None)]
        for base in ("%a", "%b"):
            self.value(f"tt.load {self.pointers(base, self.constant(0))} : !ptrs", "!tile")
        if self.stage != "ttir":
            self.buffers()
        known = len(self.scope)
        steps = [self.loop, *[self.statement] * self.random.randint(2, 6)]
        for step in self.random.sample(steps, len(steps)):
            step()
        if self.stage != "ttir":
            self.shared_load()
        self.observe(self.scope[known:] or self.scope)
        attributes = '"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"'
        attributes += ', "ttg.threads-per-warp" = 32 : i32'
        attributes += ", ttg.shared = 5120 : i32" * (self.stage == "synced")
        head = f"tt.func public @kernel({', '.join(map(': '.join, ARGUMENTS.items()))}) {{"
        body = "\n".join([*self.functions, head, OFFSETS, *self.lines, "tt.return\n}\n}\n"])
        if self.stage == "ttir":
            return re.sub(r", #(ttg.slice<{.*?}>|rows|cols)", "", f"{TYPES}module {{\n{body}")
        return f"{LAYOUTS}{TYPES}module attributes {{{attributes}}} {{\n{body}"
