"""Whether all threads come by an op, so that a rewrite may put a barrier there."""

from collections.abc import Iterable
from functools import cache, cached_property, partial

from xdsl.ir import Operation, SSAValue

from ...ir.program import Program
from ...ir.refusal import demand
from ...ir.structure import ancestors, enclosing_function
from .uniformity import Uniformity


class Convergence:
    """Of one function. It knows the blocks and values that there were when it was first asked."""

    def __init__(self, function: Operation) -> None:
        self._function, self._program = function, Program()
        self._threads = cache(partial(Uniformity, self._program))

    def require(self, ops: Iterable[Operation], conditions: Iterable[SSAValue] = ()) -> None:
        """`conditions` decide a branch that is to be put round the ops."""
        varies = any(self._threads(self._function).varies(each) for each in conditions)
        for op in ops:
            call = self._divergent_call
            demand(not call, "it needs a barrier, and only some threads may call it", call)
            reason = "it needs a barrier, which only some threads may come by"
            demand(not self._is_split(op), reason, op)
            demand(not varies, "it needs a barrier, and threads may disagree on its guard", op)

    def agrees_on(self, op: Operation, values: Iterable[SSAValue]) -> bool:
        """Whether all threads come by `op`, and with the same `values`."""
        varies = any(map(self._threads(self._function).varies, values))
        return not (varies or self._divergent_call or self._is_split(op))

    def _is_split(self, op: Operation) -> bool:
        threads = self._threads(enclosing_function(op))
        return any(each.parent and threads.splits(each.parent) for each in (op, *ancestors(op)))

    @cached_property
    def _divergent_call(self) -> Operation | None:
        """One that leads here in only some threads, or with arguments that differ between them."""
        module, callees = self._function.parent_op() or self._function, [self._function]
        calls = [(op, target) for op in module.walk() for target in self._program.callees(op)]
        for callee in callees:
            for op in (op for op, target in calls if target is callee):
                caller = enclosing_function(op)
                if self._is_split(op) or any(map(self._threads(caller).varies, op.operands)):
                    return op
                if caller not in callees:
                    callees.append(caller)
        return None
