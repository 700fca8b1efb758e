"""Runs a TTGIR kernel on NumPy arrays, only to see which elements each MMA is given.

Each TMA load gives elements that no other load gives. Nothing is asynchronous, and layouts play no
part: `check-sync` judges the timing, and Triton's verifier the layouts of views.
"""

import zlib

import numpy as np

from warploom.dialects import arith, scf, ttg, ttng

_MMAS = (ttng.WarpGroupDotOp, ttng.TCGen5MMAOp, ttng.TCGen5MMAScaledOp)


def trace(module, **arguments):
    """The digests of A and B for each 16 steps along K of each MMA.

    Integer arguments are given by position, as `arg3=...`.
    """
    function = next(op for op in module.walk() if op.name == "tt.func")
    given = {int(name.removeprefix("arg")): value for name, value in arguments.items()}
    values = {argument: given.get(argument.index, argument.index) for argument in function.args}
    run = _Run(values)
    assert all(step != "blocked" for step in run.block(function.body.block)), "deadlock"
    return run.operands


def _digest(array):
    return array.shape, zlib.crc32(np.ascontiguousarray(array))


class _Run:
    def __init__(self, values):
        self.values, self.operands, self.phases = values, [], {}

    def block(self, block, arguments=None):
        """A generator that pauses at each mbarrier wait, and returns what the block yields."""
        if arguments is not None:
            self.values.update(zip(block.args, arguments, strict=True))
        for op in block.ops:
            operands = [self.values.get(value) for value in op.operands]
            if op is block.last_op:
                return operands
            if op.regions:
                results = yield from self._nested(op, operands)
            elif isinstance(op, ttng.WaitBarrierOp):
                results = yield from self._wait(op, operands)
            else:
                results = [self._compute(op, operands)]
                results = results[0] if isinstance(results[0], list) else results
            self.values.update(zip(op.results, results or (), strict=False))

    def _nested(self, op, operands):
        if isinstance(op, scf.ForOp):
            carried = operands[3:]
            for trip in range(*operands[:3]):
                carried = yield from self.block(op.body.block, [trip, *carried])
            return carried
        if isinstance(op, scf.IfOp):
            region = op.regions[0 if operands[0] else 1]
            return (yield from self.block(region.block)) if region.blocks else None
        if isinstance(op, ttg.WarpSpecializeOp):
            captures = [self.values[value] for value in op.partitions_op.operands]
            running = [self.block(region.block, captures) for region in op.partition_regions]
            running.append(self.block(op.default_region.block))
            while running:
                steps = {partition: next(partition, "done") for partition in running}
                assert set(steps.values()) != {"blocked"}, "deadlock"
                running = [partition for partition in running if steps[partition] != "done"]
        return None

    def _wait(self, op, operands):
        if op.pred is None or self.values[op.pred]:
            while self.phases[operands[0].ctypes.data] == operands[1] & 1:
                yield "blocked"
            yield "passed"

    def _arrive(self, barrier):
        self.phases[barrier.ctypes.data] ^= 1

    def _compute(self, op, operands):
        pred = getattr(op, "pred", None)
        if pred is not None and not self.values[pred]:
            return None
        if isinstance(op, arith.ConstantOp):
            return None if hasattr(op.result.type, "shape") else arith.constant_int(op.result)
        if isinstance(op, arith.Elementwise):
            return op.evaluate(*operands) if all(type(v) is int for v in operands) else None
        if isinstance(op, _MMAS):
            a, b = operands[:2]
            for k in range(0, len(b), 16):
                self.operands.append((_digest(a[:, k : k + 16]), _digest(b[k : k + 16])))
            for barrier in getattr(op, "barriers", ()):
                self._arrive(self.values[barrier])
            return None
        if isinstance(op, ttng.AsyncTMACopyGlobalToLocalOp):
            tile = self.values[op.result]
            first = zlib.crc32(repr([self.values[v] for v in (op.desc, *op.coord)]).encode())
            tile[...] = (first << 20) + np.arange(tile.size).reshape(tile.shape)
            return None
        return self._move(op, operands)

    def _move(self, op, operands):
        source = operands[0] if operands else None
        shape = getattr(op.results[0].type, "get_shape", tuple)() if op.results else ()
        match op.name.partition(".")[2]:
            case "get_program_id":
                return 0
            case "get_num_programs":
                return 3
            case "local_alloc" | "tmem_alloc":
                return np.zeros(shape, np.int64) if source is None else source.copy()
            case "init_barrier":
                self.phases[source.ctypes.data] = 0
            case "barrier_expect" | "arrive_barrier" | "tc_gen5_commit":
                self._arrive(source)
            case "local_store" | "tmem_store":
                data = self.values.get(op.src)
                self.values[op.dst][...] = 0 if data is None else data
            case _ if not isinstance(source, np.ndarray):
                return None
            case "local_load" | "convert_layout":
                return source.copy()
            case "reshape" | "memdesc_reshape":
                return source.reshape(shape)
            case "trans" | "memdesc_trans":
                return source.transpose(op.order.get_values())
            case "split":
                return [source[..., 0], source[..., 1]]
            case "memdesc_index":
                return source[operands[1]]
            case "memdesc_subslice":
                starts = op.offsets.get_values()
                return source[tuple(map(slice, starts, np.add(starts, shape)))]
        return operands if isinstance(op, ttng.WarpGroupDotWaitOp) else None
