"""Runs small programs on tensors one worker at a time, switching workers only at barriers.

Tensors are values, except those in workgroup memory: these are updated in place and seen by every
worker, as they are after bufferization. Memory that nobody has written holds NaN. So a missing
barrier shows as a wrong result in some order of the workers.
"""

from itertools import product

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX

from warploom.dialects import func

_BARRIER = "barrier"


class Shared(np.ndarray):
    """Workgroup memory, or a view of it."""


def _writable(array):
    return array if isinstance(array, Shared) else np.array(array)


def _own(array):
    return np.array(array, subok=False)


class Interpreter:
    def __init__(self, order, skipped_barrier=None):
        """`order` permutes a list of workers. `skipped_barrier` is (op, "before" or "after")."""
        self._order = order
        self._skipped = skipped_barrier

    def run(self, module, *arguments):
        (function,) = (op for op in module.walk() if isinstance(op, func.FuncOp))
        steps = self._block(function.body.block, arguments, {})
        try:
            while True:
                next(steps)
        except StopIteration as end:
            return [_own(value) for value in end.value]

    def _block(self, block, arguments, outer):
        """A generator that yields at each barrier, and returns the terminator's operands."""
        values = outer | dict(zip(block.args, arguments, strict=True))
        for op in block.ops:
            operands = [values[operand] for operand in op.operands]
            if op.name == "scf.forall.in_parallel":
                return [
                    (write.dest, _box(write, values), _own(values[write.source]))
                    for write in op.region.block.ops
                ]
            if op.next_op is None:
                return operands
            method = getattr(self, op.name.replace(".", "_"), None)
            if method is None:
                results = [_STRAIGHT[op.name](op, values, *operands)]
                results = results[0] if isinstance(results[0], list) else results
            else:
                results = yield from method(op, values, *operands)
            values.update(zip(op.results, results, strict=True))

    def _barrier(self, op, side):
        if self._skipped != (op, side):
            yield _BARRIER

    def iree_gpu_barrier_region(self, op, values, *inputs):
        yield from self._barrier(op, "before")
        results = yield from self._block(op.body.block, inputs, values)
        yield from self._barrier(op, "after")
        return results

    def iree_gpu_value_barrier(self, op, values, *inputs):
        yield from self._barrier(op, "before")
        return inputs

    def scf_for(self, op, values, start, stop, step, *carried):
        for counter in range(start, stop, step):
            carried = yield from self._block(op.body.block, (counter, *carried), values)
        return carried

    def scf_forall(self, op, values, *_):
        initial = [values[output] for output in op.outputs]
        results = dict(zip(op.shared_outs, map(_own, initial), strict=True))
        points = product(*(range(_index(size, values)) for size in op.upper_bounds))
        running = self._order([self._block(op.body.block, (*p, *initial), values) for p in points])
        while running:
            waiting = []
            for worker in running:
                try:
                    next(worker)
                    waiting.append(worker)
                except StopIteration as end:
                    for output, box, part in end.value:
                        results[output][box] = part.reshape(results[output][box].shape)
            assert len(waiting) in (0, len(running)), "only some workers reach a barrier"
            running = waiting
            if running:
                yield _BARRIER
        return list(results.values())


def _index(index, values):
    return index if isinstance(index, int) else values[index]


def _box(op, values):
    offsets, sizes, strides = ([_index(index, values) for index in part] for part in op.box)
    return tuple(
        slice(offset, offset + size * stride, stride)
        for offset, size, stride in zip(offsets, sizes, strides, strict=True)
    )


def _shape(op, sizes=()):
    dynamic = iter(sizes)
    return [next(dynamic) if n == DYNAMIC_INDEX else n for n in op.results[0].type.get_shape()]


def _update(destination, value, box=Ellipsis):
    destination = _writable(destination)
    destination[box] = np.reshape(value, destination[box].shape)
    return destination


def _delinearize(op, values, index, *_):
    basis = [_index(size, values) for size in op.basis]
    return [int(part) for part in np.unravel_index(index, basis)]


_STRAIGHT = {
    "affine.apply": lambda op, _, *operands: op.evaluate(*operands),
    "affine.delinearize_index": _delinearize,
    "arith.addf": lambda op, _, a, b: _own(a) + _own(b),
    "arith.constant": lambda op, _: op.value.value.data,
    "bufferization.alloc_tensor": lambda op, _, *n: np.full(_shape(op, n), np.nan).view(Shared),
    "linalg.copy": lambda op, _, source, out: _update(out, source),
    "linalg.matmul": lambda op, _, a, b, out: _update(out, _own(out) + _own(a) @ _own(b)),
    "tensor.collapse_shape": lambda op, _, source: source.reshape(_shape(op)),
    "tensor.empty": lambda op, _, *n: np.full(_shape(op, n), np.nan),
    "tensor.expand_shape": lambda op, _, source: source.reshape(_shape(op)),
    "tensor.extract_slice": lambda op, v, source, *_: source[_box(op, v)].reshape(_shape(op)),
    "tensor.insert_slice": lambda op, v, part, whole, *_: _update(whole, part, _box(op, v)),
}
