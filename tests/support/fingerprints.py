"""A digest of what a module computes that ignores names, the order of pure ops and dead code.

Index arithmetic is compared by value, at one arbitrary point, so `a * 2 + b` equals `b + a * 2`.
"""

from hashlib import blake2b

from warploom.dialects import affine, arith, func, iree_gpu
from warploom.syntax.text import parse


def _digest(*parts):
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=7).digest())


def fingerprint(text):
    functions = [op for op in parse(text).walk() if isinstance(op, func.FuncOp)]
    assert functions
    return [_visit(function, {}, 0) for function in functions]


def _visit(op, known, depth):
    operands = [known[value] for value in op.operands]
    if isinstance(op, affine.ApplyOp):
        known[op.result] = op.evaluate(*operands)
        return None
    if isinstance(op, arith.ConstantOp) and str(op.result.type) == "index":
        known[op.result] = arith.constant_int(op.result)
        return None
    if isinstance(op, iree_gpu.ValueBarrierOp | iree_gpu.BarrierRegionOp):
        return _visit_barrier(op, operands, known, depth)
    entries = sorted((name, str(value)) for name, value in (op.attributes | op.properties).items())
    head = _digest(
        op.name, operands, entries, list(map(str, op.result_types)), depth * bool(op.regions)
    )
    blocks = [block for region in op.regions for block in region.blocks]
    for block in blocks:
        known.update((argument, _digest(head, argument.index)) for argument in block.args)
    whole = _digest(head, [_visit_block(block, known, depth + 1) for block in blocks])
    known.update((result, _digest(whole, result.index)) for result in op.results)
    return whole


def _visit_block(block, known, depth):
    """The digests of the ops that have no results: the others count only if those use them."""
    digests = [(op, _visit(op, known, depth)) for op in block.ops]
    return [digest for op, digest in digests if not op.results]


def _visit_barrier(op, operands, known, depth):
    """The order of a barrier's values does not matter; which values share a barrier does."""
    outputs = operands
    if op.regions:
        for argument, operand in zip(op.body.block.args, operands, strict=True):
            known[argument] = _digest(operand, sorted(operands))
        _visit_block(op.body.block, known, depth + 1)
        outputs = [known[value] for value in op.terminator.operands]
    for result, output in zip(op.results, outputs, strict=True):
        known[result] = _digest(op.name, output, sorted(outputs))
    return _digest(op.name, sorted(outputs))
