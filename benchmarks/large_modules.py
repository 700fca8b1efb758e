"""Grows a real kernel into a large module, for the speed and scaling benchmarks."""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Region

from warploom.dialects import cf
from warploom.syntax.text import parse


def count_ops(module):
    return sum(1 for _ in module.walk())


def _functions(module):
    return [op for op in module.walk() if op.name.endswith(".func") and op.regions[0].blocks]


def more_functions(text, times):
    module = parse(text)
    for function in _functions(module):
        for index in range(1, times):
            copy = function.clone()
            names = copy.properties if "sym_name" in copy.properties else copy.attributes
            names["sym_name"] = StringAttr(f"{names['sym_name'].data}_{index}")
            function.parent.insert_op_before(copy, function)
    return module


def longer_function(text, times):
    """The largest function does its work `times` over, each time on the same arguments."""
    module = parse(text)
    body = max(_functions(module), key=count_ops).regions[0]
    copies = [body.clone() for _ in range(1, times)]
    arguments = body.first_block.args
    last = body
    for copy in copies:
        for own, shared in zip(copy.first_block.args, arguments, strict=True):
            own.replace_all_uses_with(shared)
        for own in reversed(copy.first_block.args):
            copy.first_block.erase_arg(own)
        if len(copy.blocks) == 1:
            _append_ops(copy.block, body.block)
        else:
            _branch_from_exits(last, copy.first_block)
            last = copy
    for copy in copies:
        if len(copy.blocks) > 1:
            copy.move_blocks(body)
    return module


def _append_ops(source: Block, target: Block):
    source.erase_op(source.last_op)
    target.insert_ops_before([source.detach_op(op) for op in source.ops], target.last_op)


def _branch_from_exits(region: Region, target: Block):
    for block in region.blocks:
        if not block.last_op.successors:
            block.erase_op(block.last_op)
            block.add_op(cf.BranchOp(target))
