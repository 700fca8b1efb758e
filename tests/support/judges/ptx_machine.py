"""Runs straight-line integer PTX on the CPU, all threads in step, with Blackwell's tensor memory.

It knows nothing of warploom's layouts: the cells of each `tcgen05` shape are written out from the
figures of the PTX ISA. So it shows what Triton's lowering of some IR really moves, with no GPU.
"""

import operator
import re

import numpy as np

# The row and column of `register` in `lane`, for each shape.
CELLS = {
    "32x32b": lambda lane, r: (lane, r),
    "16x32bx2": lambda lane, r: (lane % 16, r),
    "16x64b": lambda lane, r: (lane // 4 + lane % 2 * 8, 2 * r + lane // 2 % 2),
    "16x128b": lambda lane, r: (lane // 4 + r % 2 * 8, r // 2 * 4 + lane % 4),
    "16x256b": lambda lane, r: (lane // 4 + r // 2 % 2 * 8, r // 4 * 8 + lane % 4 * 2 + r % 2),
}
ARITHMETIC = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "max": np.maximum,
    "min": np.minimum,
    "neg": operator.neg,
    "not": operator.invert,
    "mad": lambda a, b, c: a * b + c,
    "selp": lambda a, b, c: np.where(c, a, b),
}
IGNORED = ("bar", "barrier", "fence", "ret")
ARRAY_BYTES = 1 << 20


def _wrap(value, kind):
    bits = 1 if kind == "pred" else int(kind[1:])
    if bits == 64:
        return value
    sign = 1 << bits - 1 if kind[0] == "s" else 0
    return (value + sign) % (1 << bits) - sign


class Machine:
    """Each pointer argument has `ARRAY_BYTES` of `memory["global"]`, filled at random."""

    def __init__(self, ptx):
        self.thread = np.arange(int(re.search(r"\.reqntid (\d+)", ptx)[1]))
        self.lane = self.thread % 32
        random = np.random.default_rng(0)
        self.memory = {
            "global": random.integers(0, 256, 4 * ARRAY_BYTES),
            "shared": np.zeros(1 << 18, np.int64),
        }
        self.writer = np.full(4 * ARRAY_BYTES, -1)
        """The thread that last wrote each global byte."""
        self.tensor = random.integers(0, 1 << 32, (128, 512))
        self.registers = {"%tid.x": self.thread, "global_smem": 0}
        body = re.sub(r"//.*|^\s*(\.|\$L|[{}]$).*", "", ptx[ptx.index("\n{") :], flags=re.M)
        for statement in body[: body.index("ret;")].split(";")[:-1]:
            self._execute(statement.strip())

    def _value(self, operand, kind="b64"):
        if operand.startswith("["):
            return sum(self._value(term.strip()) for term in operand[1:-1].split("+"))
        is_number = operand[0] in "-0123456789"
        # LLVM leaves the registers that pad a narrow element undefined.
        value = int(operand.rstrip("U"), 0) if is_number else self.registers.get(operand, 0)
        return _wrap(value + np.zeros_like(self.thread), kind)

    def _set(self, name, value, kind):
        value = _wrap(value, "pred" if kind == "pred" else f"b{kind[1:]}")
        self.registers[name] = np.where(self.active, value, self.registers.get(name, 0))

    def _execute(self, statement):
        negated, guard, name, rest = re.fullmatch(
            r"(?s)(?:@(!?)(\S+)\s+)?(\S+)(.*)", statement
        ).groups()
        self.active = (self._value(guard or "1") != 0) != bool(negated)
        operands = re.findall(r"\{[^}]*\}|\[[^\]]*\]|[^,\s]+", rest)
        opcode, *flags = name.split(".")
        if opcode in ARITHMETIC and flags[-1].endswith("16x2"):
            inputs = [self._value(operand) for operand in operands[1:]]
            halves = ([_wrap(i >> bit, flags[-1][:3]) for i in inputs] for bit in (0, 16))
            low, high = (ARITHMETIC[opcode](*half) % (1 << 16) for half in halves)
            self._set(operands[0], low | high << 16, "b32")
        elif opcode in ARITHMETIC:
            kind = flags[-1]
            kinds = [kind, kind, "b64" if "wide" in flags else kind]
            inputs = map(self._value, operands[1:], kinds)
            wide = f"b{2 * int(kind[1:])}" if "wide" in flags else kind
            self._set(operands[0], ARITHMETIC[opcode](*inputs), wide)
        elif opcode not in IGNORED:
            getattr(self, f"_{opcode}")(flags, *operands)

    def _mov(self, flags, target, source):
        targets, sources, kind = _names(target), _names(source), flags[-1]
        if len(targets) == len(sources):
            return self._set(targets[0], self._value(sources[0]), kind)
        bits = int(kind[1:]) // max(len(targets), len(sources))
        if len(sources) > 1:
            parts = (self._value(s, f"b{bits}") << bits * i for i, s in enumerate(sources))
            return self._set(target, sum(parts), kind)
        for index, name in enumerate(targets):
            self._set(name, self._value(source) >> bits * index, f"b{bits}")

    def _cvt(self, flags, target, source):
        self._set(target, _wrap(self._value(source, flags[-1]), flags[-2]), "b64")

    def _setp(self, flags, target, *inputs):
        compare = getattr(operator, flags[0])
        self._set(target, compare(*(self._value(i, flags[-1]) for i in inputs)), "pred")

    def _bfe(self, flags, target, source, start, length):
        kind = flags[-1]
        self._set(target, _wrap(self._value(source) >> int(start), kind[0] + length), kind)

    def _prmt(self, _, target, low, high, selector):
        pair = self._value(low, "b32") | self._value(high, "b32") << 32
        picks = [self._value(selector) >> 4 * index & 15 for index in range(4)]
        parts = [pair >> 8 * (pick & 7) & 255 for pick in picks]
        parts = [np.where(k & 8, (p >> 7) * 255, p) for k, p in zip(picks, parts, strict=True)]
        self._set(target, sum(part << 8 * index for index, part in enumerate(parts)), "b32")

    def _shfl(self, flags, target, source, lane, *_):
        lanes = self._value(lane) % 32 ^ (self.lane if "bfly" in flags else 0)
        self._set(target, self._value(source)[self.thread - self.lane + lanes], "b32")

    def _read(self, space, address, size):
        return sum(self.memory[space][address + byte] << 8 * byte for byte in range(size))

    def _write(self, space, address, size, value):
        for byte in range(size):
            self.memory[space][address[self.active] + byte] = (value >> 8 * byte & 255)[self.active]
            if space == "global":
                self.writer[address[self.active] + byte] = self.thread[self.active]

    def _ld(self, flags, targets, address):
        space, size = flags[0].partition("::")[0], int(flags[-1][1:]) // 8
        if space == "param":
            return self._set(targets, int(address[:-1].rpartition("_")[2]) * ARRAY_BYTES, "b64")
        start = self._value(address) * self.active
        for index, name in enumerate(_names(targets)):
            value = self._read(space, start + index * size, size)
            self._set(name, _wrap(value, flags[-1]), "b64")

    def _st(self, flags, address, sources):
        space, size = flags[0].partition("::")[0], int(flags[-1][1:]) // 8
        for index, name in enumerate(_names(sources)):
            self._write(space, self._value(address) + index * size, size, self._value(name))

    def _halves(self, flags, address, matrix):
        """Where each thread's two 16-bit elements of an 8x8 matrix are."""
        assert "m8n8" in flags
        for half in (0, 1):
            row, column = self.lane // 4, self.lane % 4 * 2 + half
            row, column = (column, row) if "trans" in flags else (row, column)
            yield self._value(address)[self.thread - self.lane + 8 * matrix + row] + 2 * column

    def _ldmatrix(self, flags, targets, address):
        loaded = [
            [self._read("shared", place, 2) for place in self._halves(flags, address, matrix)]
            for matrix in range(len(_names(targets)))
        ]
        for name, (low, high) in zip(_names(targets), loaded, strict=True):
            self._set(name, low | high << 16, "b32")

    def _stmatrix(self, flags, address, sources):
        for matrix, name in enumerate(_names(sources)):
            for half, place in enumerate(self._halves(flags, address, matrix)):
                self._write("shared", place, 2, self._value(name) >> 16 * half)

    def _tcgen05(self, flags, *operands):
        if flags[0] not in ("ld", "st"):
            return  # the one allocation is at address 0, which shared memory holds already
        names, address, *offset = operands
        if flags[0] == "st":
            address, *offset, names = operands
        start = self._value(address) + self.lane // 16 * sum(map(int, offset))
        spread = 2 if any("pack" in flag for flag in flags) else 1
        for index, name in enumerate(_names(names)):
            row, column = CELLS[flags[3]](self.lane, index)
            row, column = row + (start >> 16), column * spread + start % (1 << 16)
            assert (row // 32 == self.thread // 32 % 4).all(), "a warp left its own rows"
            bits = 32 // spread
            if flags[0] == "ld":
                parts = (
                    self.tensor[row, column + i] % (1 << bits) << bits * i for i in range(spread)
                )
                self._set(name, sum(parts), "b32")
                continue
            for half in range(spread):
                part = (self._value(name) >> bits * half) % (1 << bits)
                self.tensor[row[self.active], column[self.active] + half] = part[self.active]


def _names(operand):
    return re.findall(r"[^{},\s]+", operand)
