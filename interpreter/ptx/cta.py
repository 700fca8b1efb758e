"""Runs one CTA of a whole kernel's PTX, to see how LLVM has made it round.

All threads go in step. Global memory is a function of the address that no store changes, so this
says nothing of races.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from ..elements import BOOL, Array
from ..faults import NoMeaning
from ..threads import LANES
from . import conversions, floats, integers
from .opcodes import PRED, U32, U64, Computation, Opcode, Type, Unknown, resized, vector
from .syntax import Statement, members_of, number_in, statements_in

Content = Callable[[Array], Array]
"""From addresses to the bytes there."""
_Step = Callable[[], None]
_Reader = Callable[[], Array]

_SHARED_BYTES = 1 << 18
_IGNORED = ("bar", "barrier", "fence", "membar", "createpolicy", "prefetch", "griddepcontrol")
_COLLECTIVE = ("bar", "barrier", "shfl", "redux", "ldmatrix", "stmatrix")
_ADDRESS = re.compile(r"\[\s*([\w$%]+)\s*(?:\+\s*(-?\w+))?\s*\]")


class Cta:
    """Raises `NoMeaning` at an instruction that it does not know, such as an MMA."""

    def __init__(
        self, ptx: str, threads: int, arguments: Sequence[Array], content: Content
    ) -> None:
        body = ptx[ptx.index("\n{", ptx.index(".entry")) + 2 :].partition("\n}\n\t.file")[0]
        self._statements = statements_in(re.sub(r"(?m)^\s*\.loc\s.*", "", body))
        self._steps: dict[int, _Step] = {}
        self._arguments, self._content = arguments, content
        self._thread = np.arange(threads)
        self._registers: dict[str, Array] = {}
        self._shared = np.zeros(_SHARED_BYTES, np.uint8)
        self._active: Array | None = None
        self._sums: list[Array] = [np.zeros(0)]

    def run(self, budget: int) -> Array:
        """Gives the magnitude of each sum of floats. `budget` counts instructions."""
        statements, waiting = self._statements, {0: np.ones(len(self._thread), BOOL)}
        meets = [each.opcode.startswith(_COLLECTIVE) for each in statements]
        with np.errstate(all="ignore"):
            for _ in range(budget):
                if not waiting:
                    return np.unique(np.concatenate(self._sums))
                # Threads that have taken a detour catch up before the others exchange anything.
                here = min(waiting, key=lambda at: (meets[at], at))
                for target, threads in self._advance(here, waiting.pop(here)):
                    waiting[target] = waiting[target] | threads if target in waiting else threads
        raise NoMeaning(f"it runs for more than {budget:,} instructions")

    def share_reached(self, opcode: str) -> float:
        """Of such instructions, how many have run; 1 if there are none."""
        places = [at for at, each in enumerate(self._statements) if each.opcode.startswith(opcode)]
        return sum(at in self._steps for at in places) / len(places) if places else 1

    def _advance(self, here: int, present: Array) -> list[tuple[int, Array]]:
        statement, active = self._statements[here], present
        if statement.guard:
            active = present & resized(self._reader(statement, statement.guard, PRED)(), BOOL)
        if statement.opcode.startswith(("bra", "ret", "exit")):
            ways = [(here + 1, present & ~active)]
            ways += [(statement.scope.label(label), active) for label in statement.operands]
            return [(target, threads) for target, threads in ways if threads.any()]
        self._active = None if active.all() else active
        try:
            if here not in self._steps:
                self._steps[here] = self._step(statement)
            self._steps[here]()
        except (Unknown, TypeError, ValueError, IndexError, KeyError):
            raise NoMeaning(f"the PTX instruction '{statement.opcode}' is not known") from None
        return [(here + 1, present)]

    def _reader(self, statement: Statement, text: str, type: Type) -> _Reader:
        if len(members := members_of(text)) > 1:
            whole = vector(type.bits // len(members), len(members))
            parts = [self._reader(statement, each, whole._replace(elements=1)) for each in members]
            return lambda: whole.joined([resized(read(), whole.dtype) for read in parts])
        if (text := members[0]).startswith("!"):
            plain = self._reader(statement, text[1:].strip(), type)
            return lambda: ~resized(plain(), BOOL)
        if (name := statement.scope.register(text)) is not None:
            zero = np.zeros(1, U64.dtype)
            return lambda: self._registers.get(name, zero)
        if text in ("%tid.x", "%laneid"):
            return lambda: self._thread % (LANES if text == "%laneid" else len(self._thread))
        is_first = text == "global_smem" or text.startswith("%ctaid")
        number = 0 if is_first else 1 if text.startswith("%nctaid") else number_in(text)
        if isinstance(number, int):
            value = np.array([number % 2**64], U64.dtype)
        else:
            value = np.array([float(number)], f"f{type.bits // 8}")
        return lambda: value

    def _write(self, statement: Statement, text: str, type: Type) -> Callable[[Array], None]:
        if len(members := members_of(text)) > 1:
            whole = vector(type.bits // len(members), len(members))
            parts = [self._write(statement, each, type) for each in members]

            def scatter(value: Array) -> None:
                for write, part in zip(parts, whole.split(value), strict=True):
                    write(part)

            return scatter
        name = statement.scope.register(members[0]) or "_"

        def write(value: Array) -> None:
            if self._active is not None:
                old = self._registers.get(name, np.zeros(1, value.dtype))
                value = np.where(self._active, value, resized(old, value.dtype))
            self._registers[name] = value

        return write

    def _step(self, statement: Statement) -> _Step:
        opcode, operands = Opcode(statement.opcode), statement.operands
        if opcode.name in _IGNORED or statement.opcode.startswith(
            ("cp.async.commit", "cp.async.wait")
        ):
            return lambda: None
        if opcode.name in ("ld", "st", "atom", "red", "cp", "ldmatrix", "stmatrix"):
            return self._access(statement, opcode)
        computation = self._computation(opcode, len(operands) - 1)
        result, sources, function, _ = computation
        pairs = zip(operands[1:], sources, strict=True)
        readers = [(self._reader(statement, text, type), type) for text, type in pairs]
        write = self._write(statement, operands[0].partition("|")[0], result)
        is_sum = result.is_float and opcode.name in ("add", "sub", "fma")

        def step() -> None:
            given = [type.split(read()) for read, type in readers]
            found = [function(*each) for each in zip(*given, strict=True)]
            write(result.joined(found))
            for each in found if is_sum else ():
                sizes = np.broadcast_to(abs(each.astype(np.float64)), self._thread.shape)
                self._sums.append(sizes if self._active is None else sizes[self._active])

        return step

    def _computation(self, opcode: Opcode, count: int) -> Computation:
        match opcode.name:
            case "cvt":
                return conversions.convert(opcode, count)
            case "mov" | "cvta":
                return Computation(opcode.type, [opcode.type], lambda x: x)
            case "selp":
                types = [opcode.type, opcode.type, PRED]
                return Computation(opcode.type, types, lambda a, b, c: np.where(c, a, b))
            case "setp" if opcode.type.elements == 1:
                relation = (floats if opcode.type.is_float else integers).relation(opcode)
                return Computation(PRED, [opcode.type] * 2, relation)
            case "shfl":
                mode = opcode.need("bfly", "idx", "up")
                return Computation(U32, [U32] * 4, lambda x, n, *_: self._shuffled(mode, x, n))
            case "redux":
                how = {"add": np.sum, "min": np.min, "max": np.max}[
                    opcode.need("add", "min", "max")
                ]
                return Computation(
                    opcode.type, [opcode.type, U32], lambda x, _: self._of_warps(how, x)
                )
            case name:
                is_float = any(type.is_float for type in opcode.types)
                return (floats if is_float else integers).BUILDERS[name](opcode, count)

    def _shuffled(self, mode: str, value: Array, amount: Array) -> Array:
        lane, amount = self._thread % LANES, amount.astype(np.int64) % LANES
        source = {"bfly": lane ^ amount, "idx": amount, "up": lane - amount}[mode]
        source = self._thread - lane + np.where(source < 0, lane, source)
        return np.broadcast_to(value, self._thread.shape)[source]

    def _of_warps(self, how: Callable[..., Array], value: Array) -> Array:
        return how(np.broadcast_to(value, self._thread.shape).reshape(-1, LANES), 1).repeat(LANES)

    def _place(self, statement: Statement, text: str, type: Type) -> _Reader:
        if (match := _ADDRESS.fullmatch(text)) is None:
            raise Unknown
        base, offset = self._reader(statement, match[1], type), int(match[2] or "0", 0)
        shape = self._thread.shape
        return lambda: np.broadcast_to(resized(base(), type.dtype).astype(np.int64) + offset, shape)

    def _access(self, statement: Statement, opcode: Opcode) -> _Step:
        name, operands = opcode.name, statement.operands
        is_shared = any(word.startswith("shared") for word in opcode.modifiers)
        if "param" in opcode.modifiers:
            index = int(re.findall(r"_param_(\d+)", operands[1])[0])
            given = (
                self._arguments[index] if index < len(self._arguments) else np.zeros(1, np.int64)
            )
            write = self._write(statement, operands[0], opcode.type)
            return lambda: write(resized(given, opcode.type.dtype))
        if name == "cp":
            return self._copy(statement)
        if "local" in opcode.modifiers or (is_shared and name in ("atom", "red")):
            raise Unknown
        is_load, at = name.startswith("ld"), int(name in ("ld", "ldmatrix", "atom"))
        place = self._place(statement, operands[at], U32 if is_shared else U64)
        type = U32 if name.endswith("matrix") else opcode.type
        members = members_of(operands[0 if is_load else at + 1])
        size, dtype = type.bits // 8, np.dtype(f"u{type.bits // 8}")
        writers = [self._write(statement, each, type) for each in members]
        readers = [self._reader(statement, each, type) for each in members]

        def step() -> None:
            start = place()
            for index, (write, read) in enumerate(zip(writers, readers, strict=True)):
                if name.endswith("matrix"):
                    bytes_ = self._in_matrix(start, index, "trans" in opcode.modifiers)
                else:
                    bytes_ = start[:, None] + (index * size + np.arange(size))
                if is_load:
                    found = (
                        self._shared[bytes_ % _SHARED_BYTES] if is_shared else self._content(bytes_)
                    )
                    value = np.ascontiguousarray(found).view(dtype)[:, 0]
                    write(value.view(type.dtype) if type.dtype.kind == "i" else value)
                elif is_shared:
                    value = np.broadcast_to(resized(read(), dtype), start.shape).copy()
                    self._store(bytes_, value.view(np.uint8).reshape(-1, size))

        return step

    def _store(self, places: Array, bytes_: Array) -> None:
        threads = slice(None) if self._active is None else self._active
        self._shared[places[threads] % _SHARED_BYTES] = bytes_[threads]

    def _in_matrix(self, rows: Array, matrix: int, is_transposed: bool) -> Array:
        """A lane's four bytes of 8 x 8 halves. Eight lanes give the addresses of its rows."""
        lane, byte = self._thread[:, None] % LANES, np.arange(4)
        row, column = lane // 4 + 0 * byte, lane % 4 * 2 + byte // 2
        row, column = (column, row) if is_transposed else (row, column)
        return rows[self._thread[:, None] - lane + 8 * matrix + row] + 2 * column + byte % 2

    def _copy(self, statement: Statement) -> _Step:
        """`cp.async`, which fills up with zeros, and here lands at once."""
        if not statement.opcode.startswith(("cp.async.ca", "cp.async.cg")):
            raise Unknown
        target, source, size, wanted, *_ = statement.operands
        to, start = self._place(statement, target, U32), self._place(statement, source, U64)
        byte, count = np.arange(int(size, 0)), self._reader(statement, wanted, U32)

        def step() -> None:
            is_read = byte < resized(count(), U32.dtype)[:, None]
            self._store(to()[:, None] + byte, self._content(start()[:, None] + byte) * is_read)

        return step
