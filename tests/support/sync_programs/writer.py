"""Writes a kernel one random statement at a time."""

import random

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
