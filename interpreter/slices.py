"""Which values are computed from which, across control flow, calls and on-chip memory."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.traits import SymbolTable

from ..dialects import nvws, tt
from ..dialects.llvm.inline_ptx import names_in
from ..dialects.tt.atomics import AtomicOp
from ..ir import effects as fx
from ..ir.dataflow import edges_of, root_of
from ..ir.interfaces import ControlFlow, CountedLoop, exits
from ..ir.types import element_of


def is_address(value: SSAValue) -> bool:
    is_descriptor = isinstance(value.type, tt.TensorDescriptor)
    return is_descriptor or isinstance(element_of(value.type), tt.PointerType)


def callee_of(op: tt.CallOp) -> tt.FuncOp | None:
    callee = SymbolTable.lookup_symbol(op, op.callee)
    return callee if isinstance(callee, tt.FuncOp) and callee.body.blocks else None


def _is_global(accesses: Iterable[fx.Access]) -> bool:
    return any(access.space & fx.Space.GLOBAL for access in accesses)


def _ptx_of(op: Operation) -> str:
    code = op.properties.get("asm_string")
    return code.data if isinstance(code, StringAttr) else ""


def runs_ptx(op: Operation, *names: str) -> bool:
    """Whether it has inline PTX with one of these instructions."""
    return not names_in(_ptx_of(op)).isdisjoint(names)


def _waits_for_grid(op: Operation) -> bool:
    return isinstance(op, tt.GridDependencyWaitOp) or "griddepcontrol.wait" in _ptx_of(op)


class Slices:
    def __init__(self, kernel: tt.FuncOp) -> None:
        self.arguments = kernel.body.blocks[0].args
        self.ops: list[Operation] = []
        """Of the kernel and of all that it calls."""
        self.loads: list[tuple[SSAValue, SSAValue]] = []
        """Each value or buffer that is filled from global memory, and its address."""
        self._sources: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        self._functions = [kernel]
        for function in self._functions:
            for op in function.walk():
                self.ops.append(op)
                self._add(op)

    def _link(self, sources: Iterable[SSAValue], targets: Iterable[SSAValue]) -> None:
        for source, target in zip(sources, targets, strict=False):
            self._sources[target].append(source)

    def _add(self, op: Operation) -> None:
        effects = fx.of(op)
        for edge in edges_of(op, effects):
            self._link(edge.sources, edge.targets)
        if isinstance(op, CountedLoop):
            self._sources[op.counter] += op.lb, op.step
        elif isinstance(op, tt.CallOp) and (callee := callee_of(op)) is not None:
            self._functions += {callee}.difference(self._functions)
            self._link(op.operands, callee.body.blocks[0].args)
            for end in exits(callee.body):
                self._link(end.operands, op.results)
        elif not isinstance(op, ControlFlow) and not effects.sure((fx.Forward, fx.Concurrent)):
            written = (write.buffer for write in effects.sure(fx.Write))
            filled = [*op.results, *(root_of(b) for b in written if isinstance(b, SSAValue))]
            reads = _is_global(effects.sure((fx.Read, fx.Update)))
            for value in filled:
                if reads and op.operands:
                    self.loads.append((value, op.operands[0]))
                else:
                    self._sources[value] += op.operands

    def behind(
        self, values: Iterable[SSAValue], through: Callable[[SSAValue], object] = lambda _: True
    ) -> set[SSAValue]:
        """`values` and all that they are computed from, as far back as a load."""
        found = set(values)
        pending = list(found)
        while pending:
            fresh = {
                v for v in self._sources.get(pending.pop(), ()) if v not in found and through(v)
            }
            found |= fresh
            pending += fresh
        return found

    def origins(self, address: SSAValue) -> set[SSAValue]:
        """The arguments that a pointer or a descriptor may lead into."""
        chain = self.behind([address], is_address)
        is_made = any(isinstance(value.owner, tt.IntToPtrOp) for value in chain)
        if is_made or any(value in chain for value, _ in self.loads):
            return set(filter(is_address, self.arguments))
        return chain.intersection(self.arguments)

    def written(self) -> set[SSAValue]:
        """The arguments whose memory the kernel may change."""
        found = set[SSAValue]()
        for op in self.ops:
            effects = fx.of(op)
            is_opaque = effects.is_unknown and op.operands and not op.regions
            if (is_opaque and not isinstance(op, nvws.HandshakeOp)) or runs_ptx(
                op, "st", "atom", "red"
            ):
                return set(self.arguments)
            if _is_global(effects.sure(fx.Write)):
                found |= self._reached(op)
        return found

    def _reached(self, op: Operation) -> set[SSAValue]:
        return set[SSAValue]().union(*map(self.origins, filter(is_address, op.operands)))

    def orders_global_memory(self) -> bool:
        """Whether one program's accesses to global memory can be wrongly ordered at all."""
        accesses = [op for op in self.ops if _is_global(fx.of(op).sure(fx.Access))]
        uses = Counter(argument for op in accesses for argument in self._reached(op))
        writes = [write for op in accesses for write in fx.of(op).sure(fx.Write)]
        is_copied_out = _is_global(write for write in writes if write.until is not None)
        return (
            any(uses[argument] > 1 for argument in self.written())
            or (is_copied_out and any(isinstance(op, AtomicOp) for op in accesses))
            or any(map(_waits_for_grid, self.ops))
        )

    def offsets(self) -> set[SSAValue]:
        """The values that an address is made from."""
        return self.behind(op.result for op in self.ops if isinstance(op, tt.AddPtrOp))
