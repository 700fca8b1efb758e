"""Seeded nvvm kernels that mix wgmma chains, shapes, branches, loops and register writes.

They are right in all but their fences: the first wgmma has none, some later ones do, and each
accumulator is waited for before it is touched.
"""

import random
from contextlib import contextmanager
from dataclasses import dataclass

ARGUMENTS = (
    "%out: !llvm.ptr<1>, %da: i64, %db: i64, %n: i32, %alpha: f32, %p0: i1, %p1: i1, %p2: i1"
)
FRAGMENT = "!llvm.struct<(i32, i32, i32, i32)>"
HELPER = """llvm.func internal @helper(%to: !llvm.ptr<1>, %x: f32) attributes {no_inline} {
  llvm.store volatile %x, %to : f32, !llvm.ptr<1>
  llvm.return
}"""


@dataclass(frozen=True)
class Accumulator:
    name: str
    n: int

    @property
    def registers(self):
        return self.n // 2

    @property
    def type(self):
        return f"!llvm.struct<({', '.join(['f32'] * self.registers)})>"


class Kernel:
    """Writes one kernel, a step at a time."""

    def __init__(self, name):
        self.name = name
        self.lines = []
        self.depth = 1
        self.count = 0
        self.slots = 0
        self.line("%lane = nvvm.read.ptx.sreg.tid.x : i32")
        self.line("%c0 = arith.constant 0 : i32")
        self.line("%c1 = arith.constant 1 : i32")

    def text(self):
        body = "\n".join(self.lines)
        return f"gpu.func @{self.name}({ARGUMENTS}) kernel {{\n{body}\n  gpu.return\n}}"

    def line(self, text):
        self.lines.append("  " * self.depth + text)

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def value(self, text):
        name = self.fresh()
        self.line(f"{name} = {text}")
        return name

    def slot(self):
        """An address that no other access has, so that LLVM merges none of them."""
        self.slots += 1
        return self.value(
            f"llvm.getelementptr %out[%lane, {self.slots}] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>,"
            " !llvm.array<4096 x array<32 x f32>>"
        )

    def load(self, n):
        kind = Accumulator("", n).type
        return Accumulator(self.value(f"llvm.load {self.slot()} : !llvm.ptr<1> -> {kind}"), n)

    def zero(self, n):
        return Accumulator(self.value(f"llvm.mlir.zero : {Accumulator('', n).type}"), n)

    def store(self, acc):
        self.line(f"llvm.store {acc.name}, {self.slot()} : {acc.type}, !llvm.ptr<1>")

    def fragment(self):
        loaded = self.value(f"llvm.load volatile {self.slot()} : !llvm.ptr<1> -> {FRAGMENT}")
        return [self.value(f"llvm.extractvalue {loaded}[{i}] : {FRAGMENT}") for i in range(4)]

    def split(self, acc):
        return [
            self.value(f"llvm.extractvalue {acc.name}[{i}] : {acc.type}")
            for i in range(acc.registers)
        ]

    def join(self, registers):
        kind = Accumulator("", 2 * len(registers)).type
        name = self.value(f"llvm.mlir.poison : {kind}")
        for i, register in enumerate(registers):
            name = self.value(f"llvm.insertvalue {register}, {name}[{i}] : {kind}")
        return Accumulator(name, 2 * len(registers))

    def rescale(self, acc):
        return self.join([self.value(f"arith.mulf {r}, %alpha : f32") for r in self.split(acc)])

    def select(self, condition, first, second):
        picked = self.value(
            f"llvm.select {condition}, {first.name}, {second.name} : i1, {first.type}"
        )
        return Accumulator(picked, first.n)

    def convert(self, acc):
        """An A fragment made of an accumulator, as attention's second product has."""
        registers = self.split(acc)[:4]
        return [self.value(f"llvm.bitcast {r} : f32 to i32") for r in registers]

    def descriptor(self):
        """A new one for each wgmma, as in a real kernel: ptxas merges wgmmas that are equal."""
        offset = self.value(f"arith.constant {2 * self.count} : i64")
        return self.value(f"arith.addi %db, {offset} : i64")

    def mma(self, acc, fragment=None):
        matrix_b = self.descriptor()
        if fragment is None:
            text = (
                f"nvvm.wgmma.mma_async %da, {matrix_b}, {acc.name}, <m = 64, n = {acc.n}, k = 16>,"
                " D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>]"
                f" : {acc.type} -> {acc.type}"
            )
            return Accumulator(self.value(text), acc.n)
        count = acc.registers
        outputs = ", ".join(f"${i}" for i in range(count))
        inputs = ", ".join(f"${2 * count + i}" for i in range(4))
        constraints = ["=f"] * count + [str(i) for i in range(count)] + ["r"] * 4 + ["l"]
        operands = ", ".join([*self.split(acc), *fragment, matrix_b])
        types = ", ".join(["f32"] * count + ["i32"] * 4 + ["i64"])
        text = (
            f'llvm.inline_asm has_side_effects "wgmma.mma_async.sync.aligned.m64n{acc.n}k16.f32.f16'
            f'.f16 {{{outputs}}}, {{{inputs}}}, ${2 * count + 4}, 1, 1, 1, 0;",'
            f' "{",".join(constraints)}" {operands} : ({types}) -> {acc.type}'
        )
        return Accumulator(self.value(text), acc.n)

    def fence(self):
        self.line("nvvm.wgmma.fence.aligned")

    def commit(self):
        self.line("nvvm.wgmma.commit.group.sync.aligned")

    def wait(self, pending=0):
        self.line(f"nvvm.wgmma.wait.group.sync.aligned {pending}")

    def barrier(self):
        self.line("gpu.barrier")

    def mbarrier_wait(self):
        address = self.value("llvm.inttoptr %n : i32 to !llvm.ptr<3>")
        self.line(f"nvvm.mbarrier.try_wait.parity {address}, %c0, %n : !llvm.ptr<3>, i32, i32")

    def call(self):
        self.line(f"llvm.call @helper({self.slot()}, %alpha) : (!llvm.ptr<1>, f32) -> ()")

    @contextmanager
    def nested(self, opening):
        self.line(opening + " {")
        self.depth += 1
        yield
        self.depth -= 1
        self.line("}")

    def _results(self, accs):
        name = self.fresh()
        prefix = f"{name}:{len(accs)} = " if accs else ""
        return prefix, [Accumulator(f"{name}#{i}", acc.n) for i, acc in enumerate(accs)]

    def _yield(self, accs):
        if accs:
            names, types = (", ".join(getattr(a, f) for a in accs) for f in ("name", "type"))
            self.line(f"scf.yield {names} : {types}")

    def branch(self, condition, accs, then, otherwise=lambda accs: accs):
        prefix, results = self._results(accs)
        with self.nested(f"{prefix}scf.if {condition} -> ({', '.join(a.type for a in accs)})"):
            self._yield(then(list(accs)))
        with self.nested("else"):
            self._yield(otherwise(list(accs)))
        return results

    def loop(self, accs, body, trips="%n"):
        prefix, results = self._results(accs)
        carried = [Accumulator(self.fresh(), acc.n) for acc in accs]
        pairs = ", ".join(
            f"{new.name} = {old.name}" for new, old in zip(carried, accs, strict=True)
        )
        state = f" iter_args({pairs}) -> ({', '.join(a.type for a in accs)})" if accs else ""
        with self.nested(f"{prefix}scf.for {self.fresh()} = %c0 to {trips} step %c1{state} : i32"):
            self._yield(body(carried))
        return results


class _Generator:
    def __init__(self, seed, regroups=False):
        self.regroups = regroups
        self.random = random.Random(seed)
        self.kernel = Kernel(f"kernel_{seed}")
        self.fence_chance = 0

    def generate(self):
        kernel = self.kernel
        accs = [self.start() for _ in range(self.random.choice([1, 1, 2]))]
        if self.random.random() < 0.5:
            accs = self.steps(accs, 0)
        accs = self.sequence(accs)
        self.fence_chance = self.random.choice([0, 0.4])
        accs = self.steps(accs, 0)
        for acc in accs:
            kernel.store(acc)
        return kernel.text()

    def start(self, n=None):
        make = self.random.choice([self.kernel.load, self.kernel.zero])
        return make(n or self.random.choice([8, 16, 32]))

    def steps(self, accs, depth):
        kinds = [self.sequence] * 3 + [
            self.rescale,
            self.reshape,
            self.bystander,
            self.restart,
            self.fork,
        ]
        kinds += (
            [self.branch, self.loop, self.pipelined] * 2 + [self.late_commit] if depth < 2 else []
        )
        if self.regroups and depth < 3:
            kinds += [self.narrow, self.rotate, self.rescale_part, self.keep_part, self.as_fragment]
        for _ in range(self.random.randint(1, 3)):
            accs = self.random.choice(kinds)(list(accs), depth)
        return accs

    def chain(self, accs):
        """Issues and commits some wgmmas on some of the accumulators."""
        kernel, pick = self.kernel, self.random
        fragments = [kernel.fragment() if pick.random() < 0.25 else None for _ in accs]
        if pick.random() < self.fence_chance:
            kernel.fence()
        for i in pick.sample(range(len(accs)), pick.randint(1, len(accs))):
            for _ in range(pick.randint(1, 3)):
                if fragments[i] is not None and pick.random() < 0.3:
                    fragments[i] = kernel.fragment()
                accs[i] = kernel.mma(accs[i], fragments[i])
        kernel.commit()
        return accs

    def sequence(self, accs, depth=0):
        accs = self.chain(list(accs))
        self.kernel.wait()
        return accs

    def rescale(self, accs, depth):
        i = self.random.randrange(len(accs))
        scaled = self.kernel.rescale(accs[i])
        choose = self.random.random() < 0.3
        accs[i] = self.kernel.select(self.condition(), scaled, accs[i]) if choose else scaled
        return accs

    def reshape(self, accs, depth):
        """Uses the first half of an accumulator in a narrower wgmma."""
        i = self.random.randrange(len(accs))
        registers = self.kernel.split(accs[i])
        half = len(registers) // 2
        if half >= 4:
            (narrow,) = self.sequence([self.kernel.join(registers[:half])])
            accs[i] = self.kernel.join(self.kernel.split(narrow) + registers[half:])
        return accs

    def narrow(self, accs, depth):
        """Takes any four consecutive registers of an accumulator through further steps."""
        i = self.random.randrange(len(accs))
        registers = self.kernel.split(accs[i])
        first = self.random.randrange(len(registers) - 3)
        (part,) = self.steps([self.kernel.join(registers[first : first + 4])], depth + 1)
        registers[first : first + 4] = self.kernel.split(part)
        accs[i] = self.kernel.join(registers)
        return accs

    def rotate(self, accs, depth):
        i = self.random.randrange(len(accs))
        registers = self.kernel.split(accs[i])
        first = self.random.randrange(1, len(registers))
        accs[i] = self.kernel.join(registers[first:] + registers[:first])
        return accs

    def rescale_part(self, accs, depth):
        i = self.random.randrange(len(accs))
        registers = self.kernel.split(accs[i])
        count = self.random.randrange(1, len(registers))
        scaled = self.kernel.split(self.kernel.rescale(self.kernel.join(registers[:count])))
        accs[i] = self.kernel.join(scaled + registers[count:])
        return accs

    def keep_part(self, accs, depth):
        """Needs half of an accumulator's old value after further steps."""
        registers = self.kernel.split(self.random.choice(accs))
        accs = self.steps(accs, depth + 1)
        self.kernel.store(self.kernel.join(registers[: len(registers) // 2]))
        return accs

    def as_fragment(self, accs, depth):
        fragment = self.kernel.convert(self.random.choice(accs))
        product = self.kernel.mma(self.start(), fragment)
        self.kernel.commit()
        self.kernel.wait()
        self.kernel.store(product)
        return accs

    def restart(self, accs, depth):
        i = self.random.randrange(len(accs))
        self.kernel.store(accs[i])
        accs[i] = self.start(accs[i].n)
        return accs

    def fork(self, accs, depth):
        """Starts a product from an accumulator that is needed again afterwards."""
        for result in self.sequence([self.random.choice(accs)]):
            self.kernel.store(result)
        return accs

    def bystander(self, accs, depth):
        kernel = self.kernel
        choices = [kernel.barrier, kernel.mbarrier_wait, kernel.call, lambda: kernel.store(accs[0])]
        self.random.choice(choices)()
        return accs

    def condition(self):
        return f"%p{self.random.randrange(3)}"

    def branch(self, accs, depth):
        def arm(values):
            return self.steps(values, depth + 1)

        arms = [arm] * self.random.randint(1, 2)
        return self.kernel.branch(self.condition(), accs, *arms)

    def loop(self, accs, depth):
        return self.kernel.loop(accs, lambda values: self.steps(values, depth + 1), self.trips())

    def trips(self):
        """Now and then a constant, so that LLVM unrolls the loop."""
        count = self.random.choice([None, None, None, 2, 4])
        return self.kernel.value(f"arith.constant {count} : i32") if count else "%n"

    def late_commit(self, accs, depth):
        """One group for all trips of a loop."""
        accs = self.kernel.loop(accs, lambda values: [*map(self.kernel.mma, values)], self.trips())
        self.kernel.commit()
        self.kernel.wait()
        return accs

    def pipelined(self, accs, depth):
        """A main loop that leaves its newest group in flight."""

        def body(values):
            for i, acc in enumerate(values):
                values[i] = self.kernel.mma(acc)
            self.kernel.commit()
            self.kernel.wait(1)
            return values

        accs = self.kernel.loop(accs, body, self.trips())
        self.kernel.wait()
        return accs


def generate(seed, regroups=False):
    """The text of the function `@kernel_SEED`. With `regroups`, it mixes registers in more ways."""
    return _Generator(seed, regroups).generate()


def module_of(functions):
    return "\n".join(["gpu.module @kernels {", HELPER, *functions, "}\n"])
